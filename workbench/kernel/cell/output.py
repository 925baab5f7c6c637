"""Bounds a cell's output while it is being produced."""

import threading
import time
from collections.abc import Callable
from typing import Any, Literal

from workbench.kernel import bundles
from workbench.kernel.outputs import PDF, Output

HEAD_CHARACTERS = 100_000
TAIL_CHARACTERS = 10_000
MAX_DISPLAYS = 200
MAX_FIGURES = 20
MAX_RICH = 4_000_000  # characters of one form such as SVG or plotly's JSON
MAX_RICH_IN_CELL = 10_000_000
_MAX_HTML = 200_000
_MAX_PNG = 4_000_000
_PROMPT_LINES = 5  # this many lines are passed on at once, and later ones in batches
_BATCH_SECONDS = 0.25
_LONGEST_KEY = 200

Stream = Literal["stdout", "stderr"]


class Collector:
    """Passes on the head of the output as it comes, and at the end the tail and the amount left out.

    Text is passed on in whole lines, so that a key is never split between two pieces and missed by masking.
    """

    def __init__(self, show: Callable[[Output], None]) -> None:
        self._show = show
        self._lock = threading.RLock()
        self._stream: Stream = "stdout"
        self._pending: list[str] = []
        self._batches = 0
        self._last_batch = 0.0
        # Progress bars on stderr vary with timing, and must not decide how much of stdout is kept.
        self._room: dict[Stream, int] = {"stdout": HEAD_CHARACTERS, "stderr": HEAD_CHARACTERS}
        self._tail: dict[Stream, str] = {"stdout": "", "stderr": ""}
        self._beyond: dict[Stream, int] = {"stdout": 0, "stderr": 0}
        self._displays = 0
        self._rich_room = MAX_RICH_IN_CELL
        self._displays_left_out = 0
        self._figures: set[str] = set()

    def write(self, stream: Stream, text: str) -> None:
        with self._lock:
            room = self._room[stream]
            if len(text) > room:
                self._beyond[stream] += len(text) - room
                rest = text[max(room, len(text) - TAIL_CHARACTERS) :]
                self._tail[stream] = (self._tail[stream] + rest)[-TAIL_CHARACTERS:]
            if not (room and text):
                return
            if stream != self._stream:
                self._flush()
                self._stream = stream
            self._pending.append(text[:room])
            self._room[stream] = max(0, room - len(text))
            due = self._batches < _PROMPT_LINES or time.monotonic() - self._last_batch > _BATCH_SECONDS
            if due and text.endswith("\n") and self._room[stream]:
                self._flush()

    def display(self, kind: Literal["result", "display"], bundle: dict[str, Any]) -> None:
        """Take a Jupyter MIME bundle."""
        shown = bundles.output(kind, bundle)
        png = shown.png
        with self._lock:
            if png in self._figures:
                return
            if self._displays >= MAX_DISPLAYS or (png and len(self._figures) >= MAX_FIGURES):
                self._displays_left_out += 1
                return
            self._displays += 1
            if png:
                self._figures.add(png)
            self._flush()
            self._show(self._within_limits(shown))

    def _within_limits(self, shown: Output) -> Output:
        text, html, png, omitted = shown.text, shown.html, shown.png, list(shown.omitted)
        rich = []
        for mime, form in shown.rich or ():
            if png and mime == PDF:  # it goes to a file, and a replay has none, so it takes no room
                rich += [(mime, form)] * (len(form) <= MAX_RICH and len(png) <= _MAX_PNG)
            elif len(form) <= min(MAX_RICH, self._rich_room):
                rich.append((mime, form))
                self._rich_room -= len(form)
            else:
                omitted.append(mime)
        if png and len(png) > _MAX_PNG:
            text, png = f"{text}\n[The image is too large to keep: draw it smaller.]", None
            omitted.append("image/png")
        if html and shown.needs_jupyter and not rich:  # the HTML is itself the figure
            if len(html) <= min(MAX_RICH, self._rich_room):
                self._rich_room -= len(html)
            else:
                html, omitted = None, [*omitted, "text/html"]
        elif html and len(html) > _MAX_HTML // self._displays**0.5:
            html = None
        return Output(
            kind=shown.kind, text=text, html=html, png=png, rich=tuple(rich), omitted=tuple(omitted)
        )

    def close(self) -> None:
        with self._lock:
            for stream in (self._stream, "stderr" if self._stream == "stdout" else "stdout"):
                self._close_stream(stream)
            if self._displays_left_out:
                self._show(
                    Output(kind="display", text=f"[… {self._displays_left_out:,} more displays left out …]")
                )

    def _close_stream(self, stream: Stream) -> None:
        head, tail = "".join(self._pending), self._tail[stream]
        self._pending.clear()
        if left_out := self._beyond[stream] - len(tail):
            # Each cut may have fallen inside a key, so the text beside it goes too.
            head, tail, size = head[:-_LONGEST_KEY], tail[_LONGEST_KEY:], len(head) + len(tail)
            head += f"\n[… {left_out + size - len(head) - len(tail):,} characters left out …]\n"
        if head or tail:
            self._show(Output(kind=stream, text=head + tail))

    def _flush(self) -> None:
        if self._pending:
            text = "".join(self._pending)
            self._pending.clear()
            self._batches += 1
            self._last_batch = time.monotonic()
            self._show(Output(kind=self._stream, text=text))
