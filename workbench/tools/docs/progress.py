"""How long work tells of its progress."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

Progress = Callable[[str, int, int], None]  # the stage, how much of it is done, and its total


@contextlib.contextmanager
def shown(progress: Progress | None) -> Iterator[Progress]:
    """`progress`, or else a bar on stderr for each stage that lasts."""
    if progress:
        yield progress
        return
    bars: dict[str, Any] = {}

    def advance(stage: str, done: int, total: int) -> None:
        from tqdm import tqdm

        if stage not in bars:
            for finished in bars.values():
                finished.close()
            interval = 0.2 if sys.stderr.isatty() or in_kernel() else 10  # a log file wants few lines
            bars[stage] = tqdm(desc=stage, total=total, unit="", delay=2, leave=False, mininterval=interval)
        bars[stage].update(done - bars[stage].n)

    try:
        yield advance
    finally:
        for bar in bars.values():
            bar.close()


def in_kernel() -> bool:
    """Whether this process is IPython or a Jupyter kernel, which lives on after the question."""
    return "IPython" in sys.modules and sys.modules["IPython"].get_ipython() is not None
