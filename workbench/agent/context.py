"""The model's context window: a stable prefix, then the history, whose old part is compacted to a line a cell."""

import json
from dataclasses import dataclass
from typing import Literal

from workbench.agent import controller
from workbench.agent.controller import State
from workbench.kernel import source
from workbench.models import Message
from workbench.models.messages import MIXED_CHARACTERS_PER_TOKEN
from workbench.models.prompts import render
from workbench.runs import events
from workbench.runs.events import Event
from workbench.runs.history import Cell, History
from workbench.runs.results import notation
from workbench.text import as_shown, one_line, shorten
from workbench.tools import registry, toolbox

_RECENT = 40_000  # characters of history in full. Beyond it a block is folded, so the prefix changes rarely.
_KEPT_SHARE = 0.4
_DIGEST = 20_000
_OUTPUT = 6_000
_FIGURES = 3
_ROOM_FOR_TOOLS = 20_000
_OVERTAKEN = "Your last reply was not carried out, because the user spoke meanwhile. Decide again."


@dataclass(frozen=True)
class _HistoryMessage:
    role: Literal["user", "assistant"]
    text: str
    line: str = ""  # what remains of it when folded
    pinned: bool = False  # the line is never dropped
    figures: tuple[str, ...] = ()


class Context:
    """Follows a history as it grows. `state` is the controller's, as of the last `catch_up`."""

    def __init__(self, history: History, context_tokens: int, sees_images: bool) -> None:
        self.state = State()
        self._history = history
        self._sees_images = sees_images
        self._seen = 0
        self._entries: list[_HistoryMessage] = []
        self._task = 0  # the index of the current task's entry
        self._folded = 0
        self._head = ""
        self._fit(int(context_tokens * 0.75 * MIXED_CHARACTERS_PER_TOKEN))

    def _fit(self, window: int) -> None:
        self._window = window
        main = [
            tool for tool in registry.tools() if tool.main and (window > _ROOM_FOR_TOOLS or not tool.built_in)
        ]
        task = self._history.task
        self._system = render(
            "agent/system",
            tools=main,
            workflows=toolbox.workflows(),
            allow_shortcuts=task.allow_shortcuts,
            force_report=task.force_report,
        )

    def shrink(self) -> None:
        """The model found the last prompt too long: aim at half its size from now on."""
        self._fit(sum(len(message.text) for message in self.messages()) // 2)
        self._fold(0)

    def catch_up(self) -> None:
        for event in self._history.events[self._seen :]:
            was_pending = self.state.pending is not None
            self.state = controller.advance(self.state, event)
            if isinstance(event, events.Remark) and was_pending and self.state.pending is None:
                self._entries.append(_HistoryMessage("user", _OVERTAKEN))
            if isinstance(event, events.Started):
                if not event.keeps_dialog:
                    self._entries, self._folded, self._head = [], 0, ""
                self._task = len(self._entries)
            if entry := self._entry(event):
                self._entries.append(entry)
        self._seen = len(self._history.events)

    def messages(self) -> list[Message]:
        self.catch_up()
        room = min(_RECENT, int(self._characters_left() * 0.7))
        if (
            sum(
                len(entry.text)
                for entry in self._entries[self._folded :]
                if entry is not self._entries[self._task]
            )
            > room
        ):
            self._fold(int(room * _KEPT_SHARE))
        recent = self._entries[self._folded :]
        last_reply = max((i for i, entry in enumerate(recent) if entry.role == "assistant"), default=-1)
        messages = [Message("system", self._system), *([Message("user", self._head)] if self._head else [])]
        for index, entry in enumerate(recent):
            whole = entry is self._entries[self._task]
            text = entry.text if whole else shorten(entry.text, max(room // 2, 600))
            images = entry.figures if index > last_reply else ()
            if messages[-1].role == entry.role:
                before = messages.pop()
                text, images = f"{before.text}\n\n{text}", (*before.images, *images)
            messages.append(Message(entry.role, text, images))
        return messages

    def _characters_left(self) -> int:
        return max(0, self._window - len(self._system) - len(self._entries[self._task].text))

    def _fold(self, keep: int) -> None:
        """Fold all but about `keep` characters, and at least the last exchange, which starts with a reply."""
        size, boundary = 0, None
        for index in range(len(self._entries) - 1, self._folded - 1, -1):
            size += len(self._entries[index].text)
            if self._entries[index].role == "assistant" and (boundary is None or size <= keep):
                boundary = index
        self._folded = boundary or self._folded
        room = min(_DIGEST, int(self._characters_left() * 0.3))
        lines: list[str] = []
        dropped = 0
        for entry in reversed(self._entries[: self._folded]):
            room -= len(entry.line)
            if entry.line and (room > 0 or entry.pinned):
                lines.append(entry.line)
            else:
                dropped += bool(entry.line)
        task = self._entries[self._task].text if self._task < self._folded else ""
        if self._folded:
            self._head = render(
                "agent/digest", task=task, lines=lines[::-1], dropped=dropped, plan=self.state.plan
            )

    def _entry(self, event: Event) -> _HistoryMessage | None:
        match event:
            case events.Started():
                text = render("agent/task", task=event, follows=bool(self._entries))
                return _HistoryMessage("user", text, f"Task: {one_line(event.task, 400)}")
            case events.Turn():
                self._entries.append(_HistoryMessage("assistant", _as_sent(event)))
                return (
                    _HistoryMessage("user", f"{event.objection}\nReply with one JSON object.")
                    if event.objection
                    else None
                )
            case events.CellFinished():
                return self._observation(self._history.cells[event.cell - 1])
            case events.CellStarted(edited=True):
                return _HistoryMessage("user", f"The user edited your cell. This is what ran:\n{event.code}")
            case events.PlanReviewed(edited=True):
                return _HistoryMessage("user", render("agent/edited_plan", plan=event.plan))
            case events.Declined():
                text = f"The user refused your {event.what}, so nothing ran. Their reason: {event.reason}"
                return _HistoryMessage("user", text, one_line(text, 300), pinned=True)
            case events.Remark():
                text = f"{'The user adds' if event.author == 'person' else 'Notice'}: {event.text}"
                return _HistoryMessage("user", text, shorten(text, 1000), pinned=event.author == "person")
            case events.Ended(error=""):
                return _HistoryMessage(
                    "user", f"That ended as {event.result}.", f"Answer: {one_line(event.summary, 600)}"
                )
            case events.Challenged(told=True):
                text = render("challenge/findings", findings=event.findings)
                return _HistoryMessage("user", text, shorten(text, 1000))
            case events.Resumed():
                left = self.state.limits.max_cells - self.state.cells
                return _HistoryMessage(
                    "user", f"The user has resumed the run. You may run {left} more cells."
                )
        return None

    def _observation(self, cell: Cell) -> _HistoryMessage:
        assert cell.outcome
        shown = "\n".join(_seen(output.text, output.kind) for output in cell.outputs)
        figures = tuple(cell.figures[-_FIGURES:]) if self._sees_images else ()
        recorded = cell.outcome.results if cell.ok else ()
        listed = "\n".join(notation.listed(result) for result in recorded)
        text = render(
            "agent/observation",
            recorded=shorten(listed, _OUTPUT).replace("</results>", "<\\/results>"),
            withdrawn="" if cell.ok else ", ".join(result.name for result in cell.outcome.results),
            number=cell.number,
            outcome=cell.outcome,
            output=shorten(shown, _OUTPUT).replace("</output>", "<\\/output>"),
            unseen_figures=len(cell.figures) - len(figures),
            state=self.state,
            must_replan=self.state.failures > controller.MAX_DEBUGGING,
        )
        names = one_line(", ".join(source.bound(source.parse(cell.code))), 80)
        result = one_line(cell.outcome.error or shown, 140) or "no output"
        line = f"Cell {cell.number}: {one_line(cell.thought, 80)}{f' [sets {names}]' if names else ''} -> {result}"
        line += f" [records {one_line(', '.join(r.name for r in recorded), 300)}]" if recorded else ""
        return _HistoryMessage("user", text, line, figures=figures)


def _as_sent(turn: events.Turn) -> str:
    """The reply as the controller took it, which also shows the model the form that is wanted."""
    if turn.move is None:
        return shorten(turn.reply, 1500).strip() or "(empty)"
    move = turn.move
    plan = move.plan if move.decision in ("plan", "replan") else None
    step = move.step if move.decision == "retry_earlier_step" else None
    fields = {"explanation": move.thought, **move.model_dump(exclude={"thought"}), "plan": plan, "step": step}
    return json.dumps(fields, ensure_ascii=False)


def _seen(text: str, kind: str) -> str:
    """Warnings may not crowd out results."""
    settled = as_shown(text).rstrip("\n")
    return shorten(settled, 1200) if kind == "stderr" else settled
