"""One run in the Research panel: drawn from its journal, and steered while it lasts."""

import contextlib
import threading
from collections.abc import Iterator
from pathlib import Path

from markupsafe import Markup

from workbench.agent.controls import Controls
from workbench.display.html import tag
from workbench.runs import events, view
from workbench.runs.history import History
from workbench.runs.journal import Journal
from workbench.runs.view.overview import LATEST_ENTRIES, STOP
from workbench.runs.view.redraw import repainting
from workbench.ui import parts
from workbench.ui.approval import Approval

_AGREED = "I now agree to the write that was declined in the last cell. Make the same call again."
_BRIEF_SECONDS = 0.2


class LiveRun:
    """`above` and `below` are what goes on either side of the panel's box."""

    def __init__(self, approve: bool = False) -> None:
        self.controls = Controls(confirm=self._confirm, watch=self._watch)
        self.folder: Path | None = None
        self.history: History | None = None
        self.verdict: Markup | None = None  # of the last verification
        self._is_live = False
        self._approval = Approval(self.controls.stop, self._draw_heading, self._thought)
        if approve:
            self.controls.approve, self.controls.review_plan = self._approval.cell, self._approval.plan
        self._heading, self._stop = parts.Html(classes="wb-grow"), parts.Html()
        self._answer, self._report, self._pending = parts.Html(), parts.Html(), parts.Html()
        self._entries = parts.column(classes="wb-entries wb-latest")
        self._earlier = parts.button("Show earlier cells", self._show_earlier, "wb-link wb-hidden")
        self._drawing = threading.RLock()
        self._declined: list[str] = []
        self._agreed: set[str] = set()
        self._unread: list[str] = []
        top = parts.row(self._heading, self._stop, classes="wb-top")
        self.above = parts.column(top, self._answer, self._approval)
        self.below = parts.column(self._pending, self._report, self._earlier, self._entries)

    def begin(self, words: str) -> None:
        """Show that the run is on its way, until its journal is open."""
        self._is_live = True
        self._heading.show(tag("span", "wb-working wb-busy", words))
        self._stop.show(STOP)

    def show(self, folder: Path | None, history: History | None) -> None:
        """Draw a run that nobody here is working on any more."""
        self.folder, self.history, self._is_live = folder, history, False
        self._stop.show()
        if folder and history:
            answer, report = view.answer(folder, history, True, self.verdict), view.report(folder, history)
            self._answer.show(answer)
            self._report.show(report)
            self._draw()
        else:
            self._heading.show()

    def remark(self, text: str) -> None:
        self._unread.append(text)
        self.controls.remarks.put(text)
        self._draw_heading()

    @contextlib.contextmanager
    def _watch(self, journal: Journal) -> Iterator[None]:
        self.folder, self.history = journal.folder, journal.history
        journal.listeners.append(self._on_event)
        with repainting(journal, self._draw):
            yield

    def _thought(self) -> str:
        return self.history.move.thought if self.history and self.history.move else ""

    def _show_earlier(self) -> None:
        self._entries.remove_class("wb-latest")
        parts.reveal(self._earlier, False)

    def _draw(self) -> None:
        assert self.history
        with self._drawing:
            self._draw_heading()
            drawn = view.entries(self.history, live=self._is_live, in_panel=True)
            shown = list(self._entries.children)
            for widget, entry in zip(shown, drawn, strict=False):
                widget.value = str(entry)  # only one that has changed is sent
            parts.replace(self._entries, *shown[: len(drawn)], *map(parts.Html, drawn[len(shown) :]))
            parts.reveal(
                self._earlier, len(drawn) > LATEST_ENTRIES and "wb-latest" in self._entries._dom_classes
            )

    def _draw_heading(self) -> None:
        with self._drawing:
            if self.history:
                self._heading.show(view.heading(self.history, self._is_live, self._approval.waiting))
            label = "Not read yet" if self._is_live else "The run ended before it read this"
            self._pending.show(
                *(tag("div", "wb-said", tag("b", "", label), " ", text) for text in self._unread)
            )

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
                self.remark(_AGREED)
            if self.history and self.history.task.kernel == "here" and event.outcome.seconds > _BRIEF_SECONDS:
                self._receive_remarks()

    def _receive_remarks(self) -> None:
        """Let the kernel handle the clicks that waited for the cell, before the model is paid for its next turn."""
        handled = threading.Event()
        parts.on_main_thread(handled.set, _BRIEF_SECONDS)
        handled.wait(2)  # a cell of the user's may be next
