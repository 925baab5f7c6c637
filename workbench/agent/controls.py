"""The callbacks and signals by which a user watches, approves and stops a run, in any interface."""

import contextlib
import queue
import sys
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from workbench.errors import Stopped
from workbench.runs.journal import Journal
from workbench.text import printable


@dataclass(frozen=True)
class Refusal:
    """What `approve` returns to refuse a cell. The model is told the reason."""

    reason: str


Approver = Callable[[str], bool | str | Refusal]


@dataclass
class Controls:
    """`approve` and `review_plan` return True, the edited code or plan, or False or a `Refusal`.

    `confirm` answers a tool's question before a write that cannot be undone. `watch` is entered once
    the journal is open, and may add itself to its listeners. All are called on the run's thread.
    """

    approve: Approver | None = None
    review_plan: Callable[[tuple[str, ...]], bool | Sequence[str] | Refusal] | None = None
    confirm: Callable[[str], bool] = lambda question: False
    watch: Callable[[Journal], contextlib.AbstractContextManager[object]] = contextlib.nullcontext
    stop: threading.Event = field(default_factory=threading.Event)
    remarks: queue.SimpleQueue[str] = field(default_factory=queue.SimpleQueue)


def read_line(prompt: str) -> str | None:
    """A line from the keyboard, or None if there is none to be had. stdout stays clean for results."""
    try:
        if in_jupyter():
            return input(prompt)
        print(prompt, end="", file=sys.stderr, flush=True)
        return input()
    except (EOFError, OSError, RuntimeError):  # the last is what a notebook run by a program raises
        return None


def read_paragraph(first_prompt: str, quits: Sequence[str] = ()) -> str | None:
    """Lines up to a blank one. None if the input ends first, or the first line is one of `quits`."""
    lines: list[str] = []
    while (line := read_line("... " if lines else first_prompt)) is not None:
        if not lines and line.strip().lower() in quits:
            return None
        if line.strip():
            lines.append(line)
        elif lines:
            break
    return "\n".join(lines) or None


def approve_at_keyboard(code: str) -> bool | str | Refusal:
    _show(f"The agent wants to run:\n\n{code}\n")
    while (answer := read_line("Run it? [y]es, [e]dit, [n]o, [s]top: ")) is not None:
        choice = answer.strip().lower()
        if choice in ("y", "yes"):
            return True
        if choice in ("n", "no"):
            return Refusal(read_line("Why not? The model is told: ") or "")
        if choice in ("e", "edit") and (
            edited := read_paragraph("The code to run instead (end with a blank line): ")
        ):
            return edited
        if choice in ("s", "stop"):
            break
    raise Stopped


def confirm_at_keyboard(question: str, read: Callable[[str], str | None] = read_line) -> bool:
    if not (in_jupyter() or (sys.stdin and sys.stdin.isatty())):
        return False
    _show(question)
    return (read("Go ahead? [y/N] ") or "").strip().lower() in ("y", "yes")


def _show(text: str) -> None:
    print(printable(text), file=sys.stdout if in_jupyter() else sys.stderr, flush=True)


def in_jupyter() -> bool:
    from IPython.core.getipython import get_ipython

    return hasattr(get_ipython(), "kernel")
