"""Renders the report as text, as an HTML page and as an HTML fragment. No model is called."""

from collections import Counter
from datetime import timedelta
from itertools import pairwise
from pathlib import Path
from typing import Any

from workbench._version import __version__
from workbench.display import templates
from workbench.runs import events
from workbench.runs.checks import seals
from workbench.runs.folders import REPORT_HTML, REPORT_TEXT
from workbench.runs.history import History
from workbench.runs.numbers import drafts
from workbench.runs.report import appendix, papers
from workbench.runs.report.body import Body
from workbench.runs.report.endings import shortfall
from workbench.runs.report.marks import Marked
from workbench.text import one_line, shorten


def render(folder: Path, history: History) -> None:
    """Write `report.txt` and `report.html`. If the model drafted nothing, the run's summary is their body."""
    content = _content(folder, history, linked=True)
    seals.write_sealed(folder / REPORT_TEXT, templates.render(__package__, "report.txt", **content))
    figures = {png: exhibit.number for png, exhibit in content["body"].figures.items()}
    page = templates.render(__package__, "page.html", **content, appendix=appendix.export(history, figures))
    seals.write_sealed(folder / REPORT_HTML, page)


def fragment(folder: Path, history: History) -> str:
    """The report without its appendix, as HTML that is safe inside another page and takes on its colours."""
    return templates.render(__package__, "fragment.html", **_content(folder, history, linked=False))


def _content(folder: Path, history: History, linked: bool) -> dict[str, Any]:
    draft = drafts.final(history.drafts)
    summary = history.ending.template or history.ending.summary if history.ending else ""
    # The workbench's own account of an ending is not the model's claim, so it is a notice and is not checked.
    body = draft or (drafts.tidy(summary) if history.concluded else "")
    marked = Marked(body, "report" if draft else "summary", history, papers.fetched(folder), linked)
    return {
        "marked": marked,
        "body": Body(marked, history),
        "linked": linked,
        "history": history,
        "task": shorten(history.task.task, 1_500),
        "notices": _notices(history, has_draft=bool(draft)),
        "counts": Counter(number.status for number in marked.numbers),
        "untraced": [number for number in marked.numbers if number.status == "untraced"],
        "duration": _duration(history),
        "version": __version__,
    }


def _notices(history: History, has_draft: bool) -> list[tuple[str, str]]:
    notices = []
    if why := shortfall(history):
        if history.ending and not history.concluded:
            why += f" {one_line(history.ending.summary, 600)}"
        notices.append(("The task was not completed.", why))
    if history.recorded_model:
        played = "The model's replies were played back from an earlier run. The cells ran for real."
        notices.append(("Recorded model.", played))
    if history.task.stand_ins:
        names = ", ".join(history.task.stand_ins)
        notices.append(("Stand-in services.", f"The data from these are simulated: {names}."))
    if not has_draft:
        notices.append(("No report was drafted.", "This is what the run itself left."))
    return notices


def _duration(history: History) -> str:
    """The time spent on the latest task, without the pauses before it was resumed."""
    start = max(n for n, event in enumerate(history.events) if isinstance(event, events.Started))
    steps = pairwise(history.events[start:])
    worked = sum((b.time - a.time for a, b in steps if not isinstance(b, events.Resumed)), timedelta())
    seconds = max(worked.total_seconds(), 0)
    return f"{seconds:.1f} seconds" if seconds < 90 else f"{seconds / 60:.1f} minutes"
