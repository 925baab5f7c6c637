"""A run's heading, plan and answer, and the page that holds them with its timeline."""

import re
from pathlib import Path

from markupsafe import Markup

from workbench.display.html import Tone, count, file_link, join, notice, style, tag
from workbench.runs import notebook, text_log
from workbench.runs.folders import REPORT_HTML
from workbench.runs.history import History
from workbench.runs.view import timeline
from workbench.text import dollars, one_line, shorten

# The browser sends the interrupt. A widget's click would wait behind the very cell that it is meant to stop.
STOP = tag("button", "wb-stop", "Stop", data_commandlinker_command="notebook:interrupt-kernel")
RESULTS: dict[str, tuple[str, Tone]] = {
    "done": ("Done", "good"),
    "stopped": ("Stopped", "warn"),
    "abort_shortcuts": ("Gave up", "warn"),
    "abort_impossible": ("Cannot be done", "warn"),
    "abort_iterations": ("Out of attempts", "warn"),
    "abort_budget": ("Over budget", "warn"),
    "abort_model_error": ("Model failed", "bad"),
    "abort_python_error": ("Workbench failed", "bad"),
}
LATEST_ENTRIES = 12
_LIVE_ROOM = 400_000


def page(folder: Path, history: History, live: bool = False) -> Markup:
    """The whole view. A live one is sent again at every change, so it has only the latest entries."""
    if live:
        latest = timeline.entries(history, _LIVE_ROOM, live=True)[-LATEST_ENTRIES:]
        parts = [heading(history, live), tag("div", "wb-timeline", *latest)]
    else:
        entries = timeline.entries(history)
        work = tag("div", "wb-timeline", *entries)
        if len(entries) > LATEST_ENTRIES:
            work = tag("details", "wb-fold", tag("summary", "", count(len(history.cells), "cell")), work)
        parts = [
            heading(history),
            answer(folder, history),
            links(folder),
            join([report(folder, history), work]),
        ]
    # Several runs share a notebook's page.
    own = f"run-{history.events[-1].time:%Y%m%d%H%M%S%f}-cell-"
    drawn = str(join(parts)).replace('href="#cell-', f'href="#{own}').replace('name="cell-', f'name="{own}')
    return style() + _framed(Markup(drawn))


def card(folder: Path, history: History) -> Markup:
    """What a run found, with links to its files in place of its cells."""
    found = re.sub(r' href="#cell-[0-9]+"', "", answer(folder, history))
    return _framed(join([heading(history), Markup(found), links(folder)]))


def _framed(content: Markup) -> Markup:
    return tag("div", "wb wb-run tex2jax_ignore mathjax_ignore", content)


def heading(history: History, live: bool = False, waiting: bool = False) -> Markup:
    """The task, how it stands, what it has cost, and the plan with the current step."""
    task = history.task
    model = "recorded model" if history.recorded_model else history.model
    cells = sum(cell.task is task for cell in history.cells)
    facts = [
        model,
        *["sandboxed"] * task.sandbox,
        count(cells, "cell"),
        count(history.usage.total_tokens, "token"),
        dollars(history.usage.cost),
    ]
    is_labelled = history.recorded_model or task.stand_ins or task.applied_from
    return tag(
        "div",
        "wb-heading",
        tag("div", "wb-meta", _state(history, live, waiting), " ", " · ".join(facts)),
        tag("div", "wb-task", shorten(task.task, 600)),
        notice(task.model_copy(update={"model": history.model}).provenance) if is_labelled else None,
        tag("div", "wb-muted wb-small", text_log.removal(task)) if task.removed else None,
        None if history.concluded and not live else _plan(history),
    )


def result(history: History) -> tuple[str, Tone]:
    """How a run that nobody is working on stands."""
    return RESULTS[history.ending.result] if history.ending else ("Unfinished", "warn")


def can_resume(history: History) -> bool:
    """Whether resuming has anything to do: the task is open, or the report that was asked for is missing."""
    return not history.concluded or (history.task.force_report and not history.drafts)


def _state(history: History, live: bool, waiting: bool) -> Markup:
    if not live:
        words, tone = result(history)
        return tag("span", f"wb-pill wb-state wb-{tone}", words)
    if waiting:
        return tag("span", "wb-pill wb-state wb-warn", "Waiting for you")
    running = history.cells and history.cells[-1].outcome is None
    words = "Finishing" if history.ending else f"Running cell {len(history.cells)}" if running else "Thinking"
    return tag("span", "wb-pill wb-state wb-info wb-busy", words)


def _plan(history: History) -> Markup | None:
    done = history.ending is not None and history.ending.result == "done"
    current = history.move.step if history.move else 1
    steps = [
        tag(
            "li",
            "wb-past" if number < current or (done and number == current) else "",
            one_line(step, 300),
            aria_current="step" if number == current and not done else None,
        )
        for number, step in enumerate(history.plan, 1)
    ]
    return tag("ol", "wb-plan", *steps, aria_label="Plan") if steps else None


def answer(folder: Path, history: History, in_panel: bool = False, verdict: Markup | None = None) -> Markup:
    """What the run found or, if it did not conclude, why not."""
    from workbench.runs.view import findings

    if history.concluded:
        return findings.answer(folder, history, in_panel, verdict)
    why = notice(history.ending.summary, result(history)[1]) if history.ending else None
    return join([why, findings.gaps(folder, history)])


def report(folder: Path, history: History) -> Markup | None:
    from workbench.runs.view import findings

    return findings.folded_report(folder, history)


def links(folder: Path) -> Markup:
    files = {"Open the notebook": folder / notebook.FILE_NAME, "Open the report": folder / REPORT_HTML}
    return tag(
        "div", "wb-links", *(file_link(words, path) + " " for words, path in files.items() if path.exists())
    )
