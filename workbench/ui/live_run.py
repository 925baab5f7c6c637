"""One run in the Research panel: drawn from its journal, and steered while it lasts."""

import contextlib
import threading
from collections.abc import Iterator
from pathlib import Path

import ipywidgets as w

from workbench.agent.controls import Controls
from workbench.display.html import tag
from workbench.runs import events, view
from workbench.runs.history import History
from workbench.runs.journal import Journal
from workbench.runs.view.overview import STOP
from workbench.runs.view.redraw import repainting
from workbench.ui import parts
from workbench.ui.approval import Approval

_AGREED = "I now agree to the write that was declined in the last cell. Make the same call again."


class LiveRun(w.VBox):
    def __init__(self, approve: bool = False) -> None:
        self.controls = Controls(confirm=self._confirm, watch=self._watch)
        self.folder: Path | None = None
        self.history: History | None = None
        self._is_live = False
        self._approval = Approval(self.controls.stop, self._draw_heading)
        if approve:
            self.controls.approve, self.controls.review_plan = self._approval.cell, self._approval.plan
        self._heading, self._stop = parts.Html(classes="wb-grow"), parts.Html()
        self._entries, self._answer, self._pending = (
            parts.column(classes="wb-entries"),
            parts.Html(),
            parts.Html(),
        )
        self._remark = parts.Line("Add a remark: the agent reads it before its next turn", self._send_remark)
        self._remarking = parts.row(
            self._remark, parts.button("Send", self._send_remark), classes="wb-hidden"
        )
        self._drawing = threading.RLock()
        self._declined: list[str] = []
        self._agreed: set[str] = set()
        self._unread: list[str] = []
        top = parts.row(self._heading, self._stop, classes="wb-top")
        scroller = parts.column(self._entries, classes="wb-scroller")
        super().__init__(
            [top, scroller, self._approval, self._pending, self._remarking, self._answer],
            _dom_classes=["wb-column"],
        )

    def begin(self, words: str) -> None:
        """Show that the run is on its way, until its journal is open."""
        self._is_live = True
        self._heading.show(tag("span", "wb-working wb-busy", words))
        self._stop.show(STOP)

    def show(self, folder: Path | None, history: History | None) -> None:
        """Draw a run that nobody here is working on any more."""
        self.folder, self.history, self._is_live = folder, history, False
        self._stop.show()
        parts.reveal(self._remarking, False)
        if folder and history:
            self._draw()
            self._answer.show(view.answer(folder, history))
        else:
            self._heading.show()

    @contextlib.contextmanager
    def _watch(self, journal: Journal) -> Iterator[None]:
        self.folder, self.history = journal.folder, journal.history
        journal.listeners.append(self._on_event)
        parts.reveal(self._remarking)
        with repainting(journal, self._draw):
            yield

    def _draw(self) -> None:
        assert self.history
        with self._drawing:
            self._draw_heading()
            drawn, shown = view.entries(self.history), list(self._entries.children)
            for widget, entry in zip(shown, drawn, strict=False):
                widget.value = str(entry)  # only one that has changed is sent
            parts.replace(self._entries, *shown[: len(drawn)], *map(parts.Html, drawn[len(shown) :]))

    def _draw_heading(self) -> None:
        with self._drawing:
            if self.history:
                self._heading.show(view.heading(self.history, self._is_live, self._approval.waiting))
            label = "Not read yet" if self._is_live else "The run ended before it read this"
            self._pending.show(
                *(tag("div", "wb-said", tag("b", "", label), " ", text) for text in self._unread)
            )

    def _send_remark(self) -> None:
        if text := self._remark.value.strip():
            self._remark.value = ""
            self._unread.append(text)
            self.controls.remarks.put(text)
            self._draw_heading()

    def _confirm(self, question: str) -> bool:
        """No click reaches the kernel while a cell holds its main thread, so there the first answer is no.

        The person is asked once the cell has ended. After a yes, the agent may repeat that very write.
        """
        if self.history and self.history.task.kernel == "child":
            return self._approval.write(question)
        if question in self._agreed:
            self._agreed.remove(question)
            return True
        self._declined.append(question)
        return False

    def _on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Remark) and event.author == "person":
            del self._unread[:1]
        if isinstance(event, events.CellFinished):
            questions, self._declined = dict.fromkeys(self._declined), []
            if agreed := [question for question in questions if self._approval.write(question)]:
                self._agreed.update(agreed)
                self._unread.append(_AGREED)
                self.controls.remarks.put(_AGREED)
