"""What happened in a run, entry by entry: thoughts, cells with their outputs, remarks and refusals."""

import functools
import re
from collections.abc import Iterator

from markupsafe import Markup

from workbench.display import sanitize
from workbench.display.html import action_link, code, count, join, notice, pill, prose, tag
from workbench.kernel.outputs import Outcome, Output
from workbench.runs import events, rich_html
from workbench.runs.history import Cell, History
from workbench.runs.results import notation
from workbench.text import one_line, printable, shorten

ROOM = 1_200_000  # characters for the cells that are drawn in full
_FAILURES = {"error": "failed", "timeout": "timed out", "interrupted": "stopped", "died": "kernel died"}
_LONGEST_TEXT = 6_000
_LONGEST_TABLE = 40_000
_BRIEF = 300
_FRAME = re.compile('class="dataframe"|<table id="T_')  # a DataFrame's, or a Styler's


def entries(history: History, room: int = ROOM, live: bool = False, in_panel: bool = False) -> list[Markup]:
    """The entries, oldest first. Cells are folded, but for the last of a `live` run.

    The latest have all their outputs while `room` lasts, and the rest are shortened.
    """
    drawn, left = [], room
    for entry in reversed(list(_items(history))):
        if isinstance(entry, Cell):
            parts = (entry.number, entry.code, tuple(entry.outputs), entry.outcome)
            whole = _whole(*parts) if left > 0 else None
            if whole and len(whole) <= room:  # one huge cell is shortened alone
                left -= len(whole)
            body = whole if whole and len(whole) <= room and left >= 0 else _shortened(entry)
            entry = _cell(entry, body, live and entry is history.cells[-1], in_panel)
        drawn.append(entry)
    return drawn[::-1]


def _items(history: History) -> Iterator[Markup | Cell]:
    """A move is drawn with its cell, so one that a remark overtook is not drawn at all."""
    earlier_tasks = len(history.tasks) - 1
    move, plan, step = events.Move(thought="", decision="act"), history.tasks[0].plan, ""
    for event in list(history.events):
        match event:
            case events.Started() if len(history.tasks) > 1:
                earlier_tasks -= event is not history.tasks[0]
                yield _message("Task" if event is history.tasks[0] else "Follow-up", event.task)
            case events.Ended() if earlier_tasks:
                yield tag("div", "wb-entry", prose(shorten(event.summary, _LONGEST_TEXT)))
            case events.Turn(move=events.Move() as move):
                plan = move.plan
            case events.Turn():
                yield _note(f"The model is asked again: {event.objection}")
            case events.PlanReviewed(edited=True):
                yield _note("You edited the plan.")
            case events.Declined():
                refused = (
                    _aside("The code, which did not run", move.code or "") if event.what == "cell" else None
                )
                yield _message(f"You refused the {event.what}", event.reason, refused)
            case events.CellStarted() if event.cell <= len(history.cells):
                title = f"Step {move.step}. {plan[move.step - 1]}" if move.step <= len(plan) else ""
                yield from [tag("div", "wb-entry wb-step", one_line(title, 300))] * (title not in ("", step))
                step = title
                yield history.cells[event.cell - 1]
            case events.Remark():
                yield _message("You", event.text) if event.author == "person" else _note(event.text)
            case events.Accepted():
                yield _message(f"You accepted {event.number}", event.reason)
            case events.Challenged(told=True):
                yield _message("Challenge, sent back to the model", " ".join(f.text for f in event.findings))
            case events.Resumed():
                yield _note("Resumed.")


def _message(who: str, text: str, more: Markup | None = None) -> Markup:
    return tag("div", "wb-entry", tag("div", "wb-said", tag("b", "", who), " ", shorten(text, 2_000)), more)


def _aside(words: str, source: str) -> Markup:
    return tag("details", "wb-aside", tag("summary", "wb-muted wb-small", words), code(source))


def _note(text: str) -> Markup:
    return tag("div", "wb-entry wb-muted wb-small", shorten(text, 1_000))


@functools.lru_cache(maxsize=256)  # a live view draws every cell again at each event
def _whole(number: int, source: str, outputs: tuple[Output, ...], outcome: Outcome | None) -> Markup:
    shown = [_output(output, number) for output in outputs]
    if outcome and outcome.status == "ok" and outcome.results:
        recorded = "\n".join(f"Recorded {notation.listed(result)}" for result in outcome.results)
        shown.append(tag("pre", "", shorten(recorded, _LONGEST_TEXT)))
    if outcome and outcome.status != "ok":
        shown.append(tag("pre", "wb-error", shorten(outcome.traceback or outcome.error, _LONGEST_TEXT)))
    shown += map(notice, outcome.notices if outcome else ())
    return join([code(source), tag("div", "wb-outputs", *shown) if shown else None])


def _shortened(cell: Cell) -> Markup:
    figures = f" and its {count(len(cell.figures), 'figure')}" if cell.figures else ""
    shown = [
        tag("pre", "", shorten(cell.text, _BRIEF)),
        tag("pre", "wb-error", one_line(cell.outcome.error, _BRIEF))
        if cell.outcome and not cell.ok
        else None,
        tag("div", "wb-muted wb-small", f"Shortened here. The run's notebook has the whole cell{figures}."),
    ]
    return join([tag("pre", "wb-code", shorten(cell.code, _BRIEF)), tag("div", "wb-outputs", *shown)])


def _cell(cell: Cell, body: Markup, is_open: bool, in_panel: bool) -> Markup:
    if cell.outcome is None:
        state = pill("in progress", "info")
    elif cell.ok:
        state = tag("span", "wb-muted", f"{cell.outcome.seconds:.1f} s")
    else:
        state = pill(
            _FAILURES[cell.outcome.status], "warn" if cell.outcome.status == "interrupted" else "bad"
        )
    thought = "" if cell.proposed else cell.thought
    marks = {"edited by you": cell.proposed, "withdrawn": cell.retracted, "figure": cell.figures}
    title = [
        tag("b", "", f"Cell {cell.number}"),
        tag("span", "wb-gist", one_line(thought or cell.code, 160)),
        *(pill(words) for words, applies in marks.items() if applies),
        state,
    ]
    links = [
        action_link("Copy to notebook", f"copy:{cell.number}"),
        action_link("Branch from here", f"branch:{cell.number}", "wb-branch"),
    ] * in_panel
    # A browser unfolds a cell when a link leads into it. JupyterLab would only scroll, if it found an id.
    anchor = Markup('<a name="cell-{}"></a>').format(cell.number)
    about = tag("div", "wb-about", tag("div", "wb-thought", anchor, shorten(thought, 1_500)), *links)
    proposed = _aside("What the agent had proposed", cell.proposed) if cell.proposed else None
    summary = tag("summary", "", Markup(" ").join(title))
    return tag(
        "details", "wb-entry wb-cell", summary, about, body, proposed, open=is_open, data_cell=cell.number
    )


def _output(output: Output, cell: int) -> Markup:
    if output.image:
        return tag("img", src=output.image, alt=f"A figure from cell {cell}", style="max-width:100%")
    if typeset := rich_html.typeset(output):
        return tag("div", "wb-prose", typeset)
    if note := rich_html.note(output):
        return join([tag("pre", "", shorten(output.text, _BRIEF)), tag("div", "wb-muted wb-small", note)])
    if output.html and len(output.html) <= _LONGEST_TABLE and (table := sanitize.table(output.html)):
        # A DataFrame says below its table how many rows it has, and the table alone would hide that.
        last_line = output.text.rpartition("\n")[2]
        extent = tag("div", "wb-muted wb-small", last_line) if last_line.endswith(" columns]") else None
        if extent or (output.html.count("<table") == 1 and _FRAME.search(output.html)):
            return tag("div", "wb-frame", Markup(printable(table)), extent)
    text = shorten(output.text.rstrip("\n"), _LONGEST_TEXT)
    return tag("pre", "wb-muted" if output.kind == "stderr" else "", text)
