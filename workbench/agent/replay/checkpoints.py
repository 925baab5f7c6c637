"""Private pickles of a run's variables after a slow cell, so that resuming need not compute it again.

They stay in the home folder: loading a pickle runs code, so none may travel with a run.
"""

import contextlib
import hashlib
import os
from pathlib import Path

from workbench import settings
from workbench.errors import WorkbenchError
from workbench.kernel.interface import Kernel
from workbench.runs import cell_requests
from workbench.runs.history import History

SLOW_SECONDS = 30.0
MAX_BYTES = 2 * 10**9
MAX_TOTAL_BYTES = 5 * 10**9


def save(kernel: Kernel, history: History) -> None:
    """After the last cell, if it was slow. A run goes on without a checkpoint that cannot be made."""
    cell = history.cells[-1]
    if not (cell.outcome and cell_requests.is_repeatable(cell) and cell.outcome.seconds > SLOW_SECONDS):
        return
    path = _path(history, cell.number)
    partial = path.with_suffix(".partial")
    with contextlib.suppress(OSError, WorkbenchError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if _is_private(path.parent):
            kernel.save_state(partial, limit=MAX_BYTES)
            partial.chmod(0o600)
            partial.replace(path)
            for number in range(1, cell.number):
                _path(history, number).unlink(missing_ok=True)
            _prune(path.parent)


def latest(history: History) -> tuple[int, Path] | None:
    """The last cell after which there is a checkpoint of this user's own, and that file."""
    paths = ((cell.number, _path(history, cell.number)) for cell in reversed(history.cells))
    return next(((n, path) for n, path in paths if path.is_file() and _is_private(path.parent, path)), None)


def _path(history: History, number: int) -> Path:
    """Named for the cells and when they ran, so it is found after the folder has moved, and fits no other run."""
    cells = [(cell.code, cell.began, cell.task.seed) for cell in history.cells[:number]]
    return settings.home() / "checkpoints" / f"{hashlib.sha256(repr(cells).encode()).hexdigest()[:32]}.pickle"


def _is_private(*paths: Path) -> bool:
    found = [path.lstat() for path in paths]
    return os.name != "posix" or all(s.st_uid == os.getuid() and not s.st_mode & 0o077 for s in found)


def _prune(folder: Path) -> None:
    room = MAX_TOTAL_BYTES
    for path in sorted(folder.iterdir(), key=lambda path: -path.stat().st_mtime):
        room -= path.stat().st_size
        if room < 0:
            path.unlink()
