"""Tells the processes that a cell starts which run they work for, so that one budget and one record cover them.

A forked process has its parent's recorder. Any other, such as joblib's, is told through a file that an
environment variable names. It reads the file at each call, since it may outlive the cell that started it.
"""

import contextlib
import dataclasses
import json
import os
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path

from workbench.calls import recorder
from workbench.calls.recorder import Recorder, Replayer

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
