"""What was fetched or paid for once, kept under the home folder. Failures are never kept."""

import contextlib
import hashlib
import json
from collections.abc import Callable
from typing import Any, TypeVar, cast

from workbench import settings
from workbench.calls.secrets import mask
from workbench.files import write_atomically
from workbench.tools.literature import arxiv, scholar

T = TypeVar("T")

_VERSION = 1  # part of each file's path, so that releases never read each other's entries


def cached(kind: str, key: Any, make: Callable[[], T]) -> T:
    """The stored value for `key`, or `make()`, which is stored unless it is empty."""
    # The addresses count, or a stand-in's papers would later pass for real ones.
    name = hashlib.sha256(json.dumps([scholar.base_url(), arxiv.base_url(), key]).encode()).hexdigest()[:32]
    path = settings.home() / "literature" / f"v{_VERSION}" / kind / f"{name}.json"
    with contextlib.suppress(OSError, ValueError):
        return cast(T, json.loads(path.read_bytes()))
    value = make()
    if value:
        with contextlib.suppress(OSError):  # a full disk is no reason to lose the answer
            write_atomically(path, json.dumps(mask(value)))
    return value
