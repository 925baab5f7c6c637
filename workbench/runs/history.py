"""A run as its events add up: the one reading of the journal that reports, widgets and replay share."""

import os
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from workbench.calls.store import Seal
from workbench.calls.usage import Usage
from workbench.kernel.inputs import credentials
from workbench.kernel.outputs import Outcome, Output
from workbench.runs import events
from workbench.runs.events import Event
from workbench.text import as_shown


@dataclass
class Cell:
    number: int  # from 1, running on through follow-ups
    code: str
    task: events.Started
    thought: str = ""
    step: int = 1
    directory: str = ""
    outputs: list[Output] = field(default_factory=list)  # adjacent pieces of one stream are joined
    outcome: Outcome | None = None  # None while it runs, or if the process was killed meanwhile
    seal: Seal | None = None
    retracted: bool = (
        False  # the model withdrew it, retried its step or replaced its plan, so it is no evidence
    )
    began: datetime | None = None
    proposed: str = ""  # if the user edited it, the agent's code, which is what `thought` is about

    @property
    def ok(self) -> bool:
        return self.outcome is not None and self.outcome.status == "ok"

    @property
    def text(self) -> str:
        """Everything that it showed, as text."""
        return "\n".join(as_shown(output.text).rstrip("\n") for output in self.outputs)

    @property
    def figures(self) -> list[str]:
        return [output.png for output in self.outputs if output.png]

    def show(self, output: Output) -> None:
        last = self.outputs[-1] if self.outputs else None
        if last and last.kind == output.kind and last.kind in ("stdout", "stderr"):
            self.outputs[-1] = Output(kind=last.kind, text=last.text + output.text)
        else:
            self.outputs.append(output)


class History:
    """`events`, `tasks` and `cells` include the runs that this one follows up. The rest is of the latest task."""

    def __init__(self, started: events.Started) -> None:
        self.events: list[Event] = [started]
        self.tasks: list[events.Started] = []
        self.cells: list[Cell] = []
        self.recordings_read = 0
        self._begin(started)

    def _begin(self, started: events.Started) -> None:
        self.tasks.append(started)
        self.task = started
        self.model = started.model
        self.directory = started.directory
        self.limits = started.limits
        self.plan = started.plan
        self.move: events.Move | None = None
        self._planned: list[Cell] = []  # the cells that ran under the present plan
        self.turns = 0
        self.usage = Usage()
        self.ending: events.Ended | None = None
        self.drafts: list[str] = []
        self.accepted: dict[str, str] = {}  # untraced numbers, each with the user's reason
        self.challenge: events.Challenged | None = None

    @property
    def concluded(self) -> bool:
        return self.ending is not None and self.ending.is_final

    @property
    def recorded_model(self) -> bool:
        """Whether the model's turns were played back from an earlier run."""
        return self.model.startswith("recorded:")

    def _retract(self) -> None:
        """The last move is being carried out. It withdraws the cells that it names, or else those it goes back on."""
        if self.move and self.move.withdraw is not None:
            for cell in self.cells:
                cell.retracted |= cell.number in self.move.withdraw
        elif self.move and self.move.decision in ("replan", "retry_earlier_step"):
            for cell in self._planned:
                cell.retracted |= cell.step >= self.move.step

    @property
    def gaps(self) -> list[str]:
        """What the record lacks, so that a replay cannot be complete or needs more than the folder."""
        told = ((cell.number, text) for cell in self.cells if cell.outcome for text in cell.outcome.notices)
        return [f"Cell {number}: {text}" for number, text in told]

    def may_have_written(self, path: str) -> bool:
        """A sandboxed cell can forge the record of what it wrote, to be handed a file that it may not read."""
        if not any(task.sandbox for task in self.tasks):
            return True
        real = Path(os.path.realpath(path))
        is_hidden = credentials.is_named_like_one(real.as_posix()) or real.name == "config.yaml"
        return str(real) == path and real.is_relative_to(self.directory) and not is_hidden

    def add(self, event: Event) -> None:
        self.events.append(event)
        match event:
            case events.Started():
                self._begin(event)
            case events.Turn():
                self.turns += 1
                self.move = event.move or self.move
                self.plan = event.move.plan if event.move else self.plan
            case events.PlanReviewed():
                self.plan = event.plan
                self._retract()
            case events.Challenged():
                self.challenge = event
            case events.CellStarted():
                self.challenge = None
                self._retract()
                thought, step = (self.move.thought, self.move.step) if self.move else (event.thought, 1)
                self.cells.append(
                    Cell(event.cell, event.code, self.task, thought, step, self.directory, began=event.time)
                )
                self.cells[-1].proposed = self.move.code or "" if event.edited and self.move else ""
                self._planned += self.cells[-1:] if self.plan else []
            case events.CellShowed():
                self.cells[-1].show(event.output)
            case events.CellFinished():
                self.cells[-1].outcome = event.outcome
                self.cells[-1].seal = event.seal
            case events.Spent():
                self.usage = self.usage.plus(event.spends)
                self.recordings_read = max(self.recordings_read, event.recordings_read)
            case events.Resumed():
                self.model, self.limits, self.ending, self.drafts = event.model, event.limits, None, []
                self.directory = event.directory or self.directory
                self.accepted = {}
            case events.Ended():
                self.ending = event
            case events.Drafted():
                self.drafts.append(event.reply)
            case events.Accepted():
                self.accepted[event.number] = event.reason
