"""Tells the processes that a cell starts which run they work for, so that one budget and one record cover them.

A forked process has its parent's recorder. Any other, such as joblib's, is told through a file that an
environment variable names. It reads the file at each call, since it may outlive the cell that started it.
"""

import contextlib
import dataclasses
import functools
import json
import os
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path

from workbench.calls import recorder
from workbench.calls.recorder import Recorder, Replayer
from workbench.calls.usage import Budget, Spend, Usage

_NAME = uuid.uuid4().hex


@contextlib.contextmanager
def informed(active: Recorder) -> Iterator[None]:
    """For the length of a cell."""
    if active.folder is None:
        yield
        return
    path = Path(tempfile.gettempdir(), f"workbench-cell-{_NAME}.json")
    told = {
        "process": os.getpid(),
        "folder": str(active.folder),
        "cell": active.cell,
        "model": active.model,
        "replay": isinstance(active, Replayer),
        "budget": dataclasses.asdict(active.budget),
        "spent": [vars(spend) for spend in active.usage.models],
        "counted": active.counted,
    }
    path.write_text(json.dumps(told))
    os.environ[recorder.WORKER_FILE] = str(path)
    try:
        yield
    finally:
        os.environ.pop(recorder.WORKER_FILE, None)
        path.unlink(missing_ok=True)


def recorder_for(path: str) -> Recorder | None:
    """The recorder of the cell that is running in another process, if one is."""
    try:
        return _recorder(Path(path).read_text())
    except (OSError, ValueError):
        return None


@functools.lru_cache(maxsize=1)
def _recorder(text: str) -> Recorder | None:
    told = json.loads(text)
    if told["process"] == os.getpid():
        return None
    folder = Path(told["folder"])
    made = Replayer(folder, lambda _: None, str) if told["replay"] else Recorder(folder, model=told["model"])
    made.begin_cell(told["cell"])
    spent = Usage(tuple(Spend(**spend) for spend in told["spent"]))
    made.limit(Budget(**told["budget"]), spent, told["counted"])
    return made
