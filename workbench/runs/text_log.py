"""The run as text: what the console shows (`report-trace.txt`), and everything said (`report-trace-long.txt`)."""

import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from workbench.files import write_atomically
from workbench.runs import events
from workbench.runs.events import Event
from workbench.runs.history import History
from workbench.runs.report import challenges
from workbench.runs.results import notation
from workbench.text import printable, shorten

SHORT_NAME = "report-trace.txt"
LONG_NAME = "report-trace-long.txt"
_CONSOLE_OUTPUT = 1500

Role = Literal["heading", "text", "code", "output", "warning"]
Passage = tuple[Role, str]


def removal(task: events.Started) -> str:
    names = shorten(", ".join(task.removed), 300)
    return f"Removed the last run's variables, which your cells had not used: {names}."


def console(history: History, event: Event) -> Iterator[Passage]:
    """What someone who watches the run is told of `event`."""
    match event:
        case events.Started():
            yield "heading", f"Task: {event.task}"
            yield "text", f"{event.provenance} {removal(event)}" if event.removed else event.provenance
            yield from _plan("Plan", event.plan)
        case events.Turn(move=events.Move() as move):
            yield from _move(move)
        case events.Turn():
            yield "warning", f"The model is asked again: {event.objection}"
        case events.PlanReviewed(edited=True):
            yield from _plan("Plan, as edited", event.plan)
        case events.Declined():
            yield "warning", f"The {event.what} was refused: {event.reason}"
        case events.CellStarted():
            yield "text", f"Cell {event.cell}{', as edited' if event.edited else ''}:"
            yield "code", textwrap.indent(event.code, "    ")
        case events.CellFinished():
            if text := history.cells[event.cell - 1].text:
                yield "output", shorten(text, _CONSOLE_OUTPUT)
            if event.outcome.status == "ok" and event.outcome.results:
                recorded = "\n".join(f"Recorded {notation.listed(r)}" for r in event.outcome.results)
                yield "output", shorten(recorded, _CONSOLE_OUTPUT)
            yield from (("warning", line) for line in (event.outcome.error, *event.outcome.notices) if line)
        case events.Remark():
            yield "warning" if event.author == "workbench" else "text", event.text
        case events.Challenged():
            yield "warning" if event.findings else "text", f"Challenge: {challenges.text(event)}"
        case events.Resumed():
            yield "heading", f"\nResumed with {event.model}."
        case events.Ended():
            yield "heading", f"\nResult: {event.result}"
            yield "text", event.summary


def _move(move: events.Move) -> Iterator[Passage]:
    if move.decision in ("plan", "replan"):
        yield from _plan("Plan" if move.decision == "plan" else "New plan", move.plan)
    if move.code and move.plan and move.decision not in ("continue", "debug"):
        yield "heading", f"\nStep {move.step} of {len(move.plan)}: {move.plan[move.step - 1]}"
    if move.thought:
        yield "text", f"\n{move.thought}"


def _plan(title: str, steps: tuple[str, ...]) -> Iterator[Passage]:
    if steps:
        yield "heading", f"\n{title}:"
        yield "text", "\n".join(f"  {number}. {step}" for number, step in enumerate(steps, 1))


def _short(history: History, event: Event) -> str:
    return printable("".join(f"{text}\n" for _, text in console(history, event)))


def _long(history: History, event: Event) -> str:
    match event:
        case events.Started():
            told = [event.background, *event.variables, *event.files]
            body = _short(history, event) + "\n".join(filter(None, told))
        case events.Turn():
            body = f"{event.reply}\n{event.objection}"
        case events.CellShowed():
            body = event.output.text
        case events.CellFinished():
            ending = event.outcome
            body = "\n".join(
                [
                    f"{ending.status} after {ending.seconds:.2f} s",
                    ending.traceback,
                    ending.error,
                    *ending.notices,
                ]
            )
        case events.Spent():
            body = "\n".join(map(str, event.spends))
        case events.Drafted():
            body = event.reply
        case _:
            body = _short(history, event)
    return printable(f"--- {event.type}, {event.time:%Y-%m-%d %H:%M:%S} UTC\n{body.strip(chr(10))}\n\n")


class TraceFiles:
    def __init__(self, folder: Path, history: History) -> None:
        self._history = history
        self._forms = {folder / SHORT_NAME: _short, folder / LONG_NAME: _long}
        for path, form in self._forms.items():
            write_atomically(path, "".join(form(history, event) for event in history.events))

    def update(self, event: Event) -> None:
        for path, form in self._forms.items():
            if text := form(self._history, event):
                with path.open("a", encoding="utf-8") as file:
                    file.write(text)
