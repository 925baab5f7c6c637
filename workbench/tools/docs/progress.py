"""Progress bars and progress lines for long operations."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

from workbench.calls import recorder

Progress = Callable[[str, int, int], None]  # the stage, how much of it is done, and its total
_QUIET = 2  # seconds of work that need no telling
_BETWEEN_LINES = 30


@contextlib.contextmanager
def shown(progress: Progress | None) -> Iterator[Progress]:
    """`progress`, or else a bar on stderr for each stage that lasts. A file or a model gets a few lines."""
    if progress:
        yield progress
    elif (sys.stderr.isatty() or in_kernel()) and not recorder.in_run():
        with _bars() as advance:
            yield advance
    else:
        yield _lines()


@contextlib.contextmanager
def _bars() -> Iterator[Progress]:
    bars: dict[str, Any] = {}

    def advance(stage: str, done: int, total: int) -> None:
        from tqdm import tqdm

        if stage not in bars:
            for finished in bars.values():
                finished.close()
            bars[stage] = tqdm(desc=stage, total=total, unit="", delay=_QUIET, leave=False, mininterval=0.2)
        bars[stage].update(done - bars[stage].n)

    try:
        yield advance
    finally:
        for bar in bars.values():
            bar.close()


def _lines() -> Progress:
    due = time.monotonic() + _QUIET

    def advance(stage: str, done: int, total: int) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _BETWEEN_LINES
            print(f"{stage}: {done:,} of {total:,}" if total else stage, file=sys.stderr, flush=True)

    return advance


def in_kernel() -> bool:
    """Whether this process is IPython or a Jupyter kernel, which lives on after the question."""
    return "IPython" in sys.modules and sys.modules["IPython"].get_ipython() is not None
