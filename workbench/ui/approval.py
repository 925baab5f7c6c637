"""The card on which a person approves, edits or refuses what a run is about to do."""

import queue
import re
import threading
from collections.abc import Callable, Sequence

import ipywidgets as w
from markupsafe import Markup

from workbench.agent.controls import Refusal
from workbench.display.html import count, tag
from workbench.errors import Stopped
from workbench.text import printable, shorten
from workbench.ui import parts

_NUMBERING = re.compile(r"^\s*\d+[.)]\s+")


class Approval(w.VBox):
    """Its methods are called on the run's thread, and wait for the answer.

    Each question has buttons of its own, so that a second click on one cannot approve the next.
    """

    def __init__(
        self, stop: threading.Event, on_waiting: Callable[[], object], thought: Callable[[], str]
    ) -> None:
        super().__init__(_dom_classes=["wb-column", "wb-card", "wb-asking", "wb-hidden"])
        self._stop, self._on_waiting, self._thought = stop, on_waiting, thought

    @property
    def waiting(self) -> bool:
        return bool(self.children)

    def cell(self, code: str) -> bool | str | Refusal:
        hint = f"It has {count(len(code.splitlines()), 'line')}. You can edit it first."
        return self._review("Run this cell?", hint, code, "wb-editor")

    def plan(self, steps: tuple[str, ...]) -> bool | Sequence[str] | Refusal:
        listed = "\n".join(f"{number}. {' '.join(step.split())}" for number, step in enumerate(steps, 1))
        verdict = self._review(
            "Follow this plan?", "You can edit it first: one step to a line.", listed, "wb-steps"
        )
        if isinstance(verdict, str):
            return [_NUMBERING.sub("", line).strip() for line in verdict.splitlines() if line.strip()]
        return verdict

    def write(self, question: str) -> bool:
        """A tool's question before a write that cannot be undone."""
        words = parts.title("Allow this write?") + tag("pre", "wb-preview", question)
        return self._ask(words, [], "Allow", [])

    def _review(self, question: str, hint: str, text: str, classes: str) -> bool | str | Refusal:
        # Approval must be of what is seen, so characters that would not show are not run either.
        editor = w.Textarea(
            printable(text),
            rows=text.count("\n") + 2,
            continuous_update=False,
            _dom_classes=[classes],
        )
        reason = w.Text(placeholder="If you refuse, tell the agent why", continuous_update=False)
        words = parts.title(question, hint) + tag("div", "wb-thought", shorten(self._thought(), 1_500))
        if not self._ask(words, [editor], "Approve", [reason]):
            return Refusal(reason.value.strip())
        return True if editor.value == text else str(editor.value)

    def _ask(self, words: Markup, above: list[w.Widget], yes: str, beside: list[w.Widget]) -> bool:
        answers: queue.SimpleQueue[bool] = queue.SimpleQueue()
        buttons = [
            parts.button(yes, lambda: answers.put(True), "wb-primary"),
            parts.button("Refuse", lambda: answers.put(False)),
        ]
        self._show(parts.Html(parts.in_view(words)), *above, parts.row(*buttons, *beside))
        try:
            while answers.empty():
                if self._stop.wait(0.05):
                    raise Stopped
            return answers.get()
        finally:
            self._show()

    def _show(self, *children: w.Widget) -> None:
        parts.replace(self, *children)
        parts.reveal(self, bool(children))
        self._on_waiting()
