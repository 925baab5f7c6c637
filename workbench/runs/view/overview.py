"""A run's heading, plan and answer, and the page that holds them with its timeline."""

from pathlib import Path

from markupsafe import Markup

from workbench.display.html import Tone, count, file_link, join, notice, pill, style, tag
from workbench.runs import notebook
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
_LIVE_ENTRIES = 12
_UNSCROLLED_CELLS = 10
_LIVE_ROOM = 400_000
_LONGEST_REPORT = 1_500_000


def page(folder: Path, history: History, live: bool = False) -> Markup:
    """The whole view. A live one is sent again at every change, so it has only the latest entries."""
    if live:
        latest = timeline.entries(history, _LIVE_ROOM)[-_LIVE_ENTRIES:]
        parts = [tag("div", "wb-top", heading(history, live), STOP), tag("div", "wb-timeline", *latest)]
    else:
        classes = "wb-timeline wb-long" if len(history.cells) > _UNSCROLLED_CELLS else "wb-timeline"
        work = tag("div", classes, *timeline.entries(history))
        parts = [heading(history), work, answer(folder, history), links(folder)]
    return join([style(), tag("div", "wb wb-run tex2jax_ignore mathjax_ignore", *parts)])


def heading(history: History, live: bool = False, waiting: bool = False) -> Markup:
    """The task, how it stands, what it has cost, and the plan with the current step."""
    task = history.task
    model = "recorded model" if history.recorded_model else history.model
    cells = sum(cell.task is task for cell in history.cells)
    facts = [
        model,
        count(cells, "cell"),
        count(history.usage.total_tokens, "token"),
        dollars(history.usage.cost),
    ]
    is_labelled = history.recorded_model or task.stand_ins
    return tag(
        "div",
        "wb-heading",
        tag("div", "wb-meta", _state(history, live, waiting), " ", " · ".join(facts)),
        tag("div", "wb-task", shorten(task.task, 600)),
        notice(task.model_copy(update={"model": history.model}).provenance) if is_labelled else None,
        _plan(history),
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


def answer(folder: Path, history: History) -> Markup:
    """The report or, without one, the summary. In either, each number says where it came from."""
    from workbench.runs import report

    if history.ending is None:
        return Markup()
    if history.drafts and len(written := report.fragment(folder, history)) <= _LONGEST_REPORT:
        return tag("div", "wb-answer", Markup(written))
    if not history.concluded:
        return notice(history.ending.summary, result(history)[1])
    return tag("div", "wb-answer", tag("div", "wb-label", "Answer"), _summary(history), _challenge(history))


def _challenge(history: History) -> Markup | None:
    from workbench.runs.report import challenges

    if history.challenge is None:
        return None
    tone = "wb-notice wb-warn" if history.challenge.findings else ""
    return tag(
        "div",
        tone,
        tag("div", "wb-label", "Challenge"),
        tag("div", "wb-prose", challenges.html(history.challenge)),
    )


def _summary(history: History) -> Markup:
    from workbench.runs.numbers import drafts
    from workbench.runs.report.marks import Marked

    assert history.ending
    marked = Marked(
        drafts.tidy(history.ending.template or history.ending.summary), "summary", history, [], linked=False
    )
    untraced = sum(number.status == "untraced" for number in marked.numbers)
    computed = sum(number.status in ("placed", "computed") for number in marked.numbers)
    key = [
        pill(f"{computed} computed", "info") if computed else None,
        pill(f"{untraced} untraced", "bad") if untraced else None,
        " Point at a number to see where it came from.",
    ]
    return join(
        [
            tag("div", "wb-prose", marked.html(marked.markdown)),
            tag("div", "wb-meta", *key) if marked.numbers else None,
        ]
    )


def links(folder: Path) -> Markup:
    files = {"Open the notebook": folder / notebook.FILE_NAME, "Open the report": folder / REPORT_HTML}
    return tag(
        "div", "wb-links", *(file_link(words, path) + " " for words, path in files.items() if path.exists())
    )
