"""The disk caches: PanDA's, whose entries expire, and `cached`, for what never changes, such as papers."""

import contextlib
import hashlib
import json
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from workbench import settings
from workbench.calls.secrets import mask
from workbench.errors import check_version
from workbench.files import write_atomically

T = TypeVar("T")

VERSION = 1
FORMAT = "workbench.pandawms"
KEPT_SECONDS = 14 * 86400
_OWN_NAME = re.compile(
    r"(job|jobs|listing|queues|reports|log)-[0-9a-f]{16}\.(json|log)|\.[0-9a-f]{32}\.partial"
)


def digest(*parts: object, length: int = 16) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:length]


def cached(path: Path, make: Callable[[], T]) -> T:
    """The value stored at `path`, or `make()`, which is stored unless it is empty. Failures are never kept."""
    with contextlib.suppress(OSError, ValueError):
        return cast(T, json.loads(path.read_bytes()))
    value = make()
    if value:
        with contextlib.suppress(OSError):  # a full disk is no reason to lose the answer
            write_atomically(path, json.dumps(mask(value)))
    return value


def save(path: Path, value: Any) -> None:
    entry = {"format": FORMAT, "version": VERSION, "saved": time.time(), "value": value}
    write_atomically(path, json.dumps(entry))


def load(path: Path) -> tuple[Any, float] | None:
    """What `save` wrote and its age in seconds, or None if the file is absent, damaged or not ours."""
    try:
        entry = json.loads(path.read_bytes())
        if entry["format"] != FORMAT:
            return None
        check_version(path, entry["version"], VERSION, "delete the file")
        return entry["value"], time.time() - min(entry["saved"], path.stat().st_mtime)
    except (OSError, ValueError, KeyError, TypeError):
        return None


class Cache:
    """One PanDA service's entries. Each service has a folder of its own, so their data never mix."""

    def __init__(self, service_url: str) -> None:
        self.folder = _root() / digest(service_url)

    def get(self, kind: str, key: object, max_age: float = KEPT_SECONDS) -> Any:
        found = load(self.path(kind, key))
        return found[0] if found and 0 <= found[1] <= max_age else None

    def put(self, kind: str, key: object, value: Any) -> None:
        with contextlib.suppress(OSError):  # a full or read-only disk must not cost the answer
            self.prepare()
            save(self.path(kind, key), value)

    def path(self, kind: str, key: object) -> Path:
        return self.folder / f"{kind}-{digest(key)}.{'log' if kind == 'log' else 'json'}"

    def prepare(self) -> None:
        # Logs are kept as they came, credentials included, so nobody else may read them.
        _root().mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.mkdir(mode=0o700, exist_ok=True)


def prune() -> None:
    """Remove the entries that are too old to be used."""
    for path in _root().glob("*/*"):
        with contextlib.suppress(OSError):  # another process may be pruning too
            if _OWN_NAME.fullmatch(path.name) and time.time() - path.stat().st_mtime > KEPT_SECONDS:
                path.unlink()
                path.parent.rmdir()  # fails unless that was the last


def _root() -> Path:
    return settings.home() / "cache" / "panda"
