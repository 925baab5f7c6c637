"""Renders the report as text, as an HTML page and as an HTML fragment. No model is called."""

import os
from collections import Counter
from datetime import timedelta
from itertools import pairwise
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2.filters import do_filesizeformat

from workbench._version import __version__
from workbench.display import templates
from workbench.display.html import file_link, style, tag
from workbench.runs import events, figure_files, written_files
from workbench.runs.checks import seals
from workbench.runs.folders import REPORT_HTML, REPORT_TEXT
from workbench.runs.history import History
from workbench.runs.numbers import drafts
from workbench.runs.report import appendix, challenges, opening, papers
from workbench.runs.report.body import Body
from workbench.runs.report.endings import shortfall, stand_ins_used
from workbench.runs.report.marks import Marked
from workbench.text import one_line, shorten

_MOST_FILES = 40


def render(folder: Path, history: History) -> None:
    """Write `report.txt` and `report.html`. If the model drafted nothing, the run's summary is their body."""
    history = _naming_only_used(folder, history)
    shown = content(folder, history, linked=True)
    seals.write_sealed(folder / REPORT_TEXT, templates.render(__package__, "report.txt", **shown))
    figures = {key: exhibit.number for key, exhibit in shown["body"].figures.items()}
    shown["shared_style"] = style("page.css")
    page = templates.render(__package__, "page.html", **shown, appendix=appendix.export(history, figures))
    seals.write_sealed(folder / REPORT_HTML, page)


def fragment(folder: Path, history: History) -> str:
    """The report without its appendix, as HTML that is safe inside another page and takes on its colours."""
    return templates.render(__package__, "fragment.html", **content(folder, history, linked=False))


def content(folder: Path, history: History, linked: bool) -> dict[str, Any]:
    """All that a report shows, in whatever format. `linked`: it lies in the run's folder, with its appendix."""
    draft = drafts.final(history.drafts)
    summary = history.ending.template or history.ending.summary if history.ending else ""
    # The workbench's own account of an ending is not the model's claim, so it is a notice and is not checked.
    body = draft or (drafts.tidy(summary) if history.concluded else "")
    marked = Marked(body, "report" if draft else "summary", history, papers.fetched(folder))
    parts = Body(marked, history)
    model = "a recorded model" if history.recorded_model else history.model
    return {
        "marked": marked,
        "body": parts,
        "answer": opening.take_answer(parts),
        "key_results": opening.key_results(body, history),
        "checks": opening.checks(folder, history),
        "files": _files(folder, linked),
        "vector": lambda part: linked and figure_files.vector(folder, part.cell, part.output),
        "model": model,
        "byline": f"Workbench report · {history.task.time.strftime('%d %B %Y').lstrip('0')} · {model}",
        "linked": linked,
        "history": history,
        "task": shorten(history.task.task, 1_500),
        "notices": _notices(folder, history, has_draft=bool(draft)),
        "counts": Counter(number.status for number in marked.numbers),
        "untraced": [number for number in marked.numbers if number.status == "untraced"],
        "challenges": challenges,
        "duration": _duration(history),
        "version": __version__,
    }


def _naming_only_used(folder: Path, history: History) -> History:
    """`history` without the stand-in services that no cell used, for the notebook in the appendix."""
    used = tuple(stand_ins_used(folder, history))
    if used == history.task.stand_ins:
        return history
    first, *later = (
        event.model_copy(update={"stand_ins": used}) if event is history.task else event
        for event in history.events
    )
    assert isinstance(first, events.Started)
    narrowed = History(first)
    for event in later:
        narrowed.add(event)
    return narrowed


def _files(folder: Path, linked: bool) -> list[tuple[str, str]]:
    """Each file that cells wrote, as a link if it was kept, and a note on it."""
    written = written_files.read(folder)
    lines: list[tuple[str, str]] = []
    for file in written[:_MOST_FILES]:
        name = Path(file.name).name if Path(file.name).is_absolute() else file.name
        if file.stored and linked:
            name = tag("a", "file", name, href=quote(os.fsencode(file.stored)))
        elif file.stored:
            name = file_link(name, folder / file.stored)
        kept = "" if file.stored else f"; not kept, as {file.withheld}"
        lines.append(
            (name, f"{do_filesizeformat(file.size).replace('Byte', 'byte')}, from cell {file.cell}{kept}")
        )
    if len(written) > _MOST_FILES:
        lines.append((f"And {len(written) - _MOST_FILES} more", f"listed in {written_files.FILE_NAME}"))
    return lines


def _notices(folder: Path, history: History, has_draft: bool) -> list[tuple[str, str]]:
    notices = []
    if why := shortfall(history):
        if history.ending and not history.concluded:
            why += f" {one_line(history.ending.summary, 600)}"
        notices.append(("The task was not completed.", why))
    if history.challenge and history.challenge.findings:
        doubted = "; ".join(finding.number for finding in history.challenge.findings)
        notices.append(("A challenge casts doubt on:", f"{doubted}. See “Challenge” below."))
    if history.recorded_model:
        played = "The model's replies were played back from an earlier run. The cells ran for real."
        notices.append(("Recorded model.", played))
    if names := ", ".join(stand_ins_used(folder, history)):
        notices.append(("Stand-in services.", f"The data from these are simulated: {names}."))
    if not has_draft:
        notices.append(("No report was drafted.", "This is what the run itself left."))
    return notices


def _is_pause(before: events.Event, after: events.Event) -> bool:
    is_later_challenge = isinstance(after, events.Challenged) and not isinstance(before, events.Turn)
    return is_later_challenge or isinstance(after, events.Resumed | events.Accepted)


def _duration(history: History) -> str:
    """The time spent on the latest task, without the pauses before it was resumed."""
    start = max(n for n, event in enumerate(history.events) if isinstance(event, events.Started))
    steps = pairwise(history.events[start:])
    worked = sum((b.time - a.time for a, b in steps if not _is_pause(a, b)), timedelta())
    seconds = max(worked.total_seconds(), 0)
    return f"{seconds:.1f} seconds" if seconds < 90 else f"{seconds / 60:.1f} minutes"
