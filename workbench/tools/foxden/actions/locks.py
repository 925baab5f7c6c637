"""File locks between the processes of one user."""

import contextlib
import hashlib
from typing import Any

from workbench import settings


def locked(name: str) -> contextlib.AbstractContextManager[Any]:
    from filelock import FileLock

    folder = settings.home() / "locks"
    folder.mkdir(parents=True, exist_ok=True)
    return FileLock(folder / f"foxden-{hashlib.sha256(name.encode()).hexdigest()[:16]}.lock")
