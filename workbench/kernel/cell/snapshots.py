"""Copies and fingerprints of live values. The pickles made here stay in memory."""

import contextlib
import copy
import hashlib
import pickle
import types
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd


@dataclass(frozen=True)
class Snapshot:
    original: Any  # the object itself
    copy: Any  # its content before any cell could change it
    fingerprint: bytes | None = None  # None if there is no telling

    @classmethod
    def of(cls, value: Any) -> Self:
        return cls(value, _copy(value), _fingerprint(value))

    def is_changed(self) -> bool:
        """Whether the object has been changed in place."""
        return self.fingerprint is not None and _fingerprint(self.original) != self.fingerprint


def _copy(value: Any) -> Any:
    if isinstance(value, pd.DataFrame | pd.Series):
        # pandas copies on write, so a shallow copy is enough, unless the cells hold lists and the like.
        dtypes = list(value.dtypes) if isinstance(value, pd.DataFrame) else [value.dtype]
        with contextlib.suppress(Exception):
            if any(pd.api.types.is_object_dtype(dtype) for dtype in dtypes):
                return pickle.loads(pickle.dumps(value))
        return value.copy(deep=False)
    try:
        return copy.deepcopy(value)
    except Exception:  # connections, modules and the like
        return value


def _fingerprint(value: Any) -> bytes | None:
    digest = hashlib.blake2b()
    return digest.digest() if _scan(value, digest.update) else None


def _scan(value: Any, take: Callable[[Any], None]) -> bool:
    """Pass the content of `value` to `take` in chunks, with no second copy in memory. False if it cannot be read."""
    pickler = pickle.Pickler(types.SimpleNamespace(write=take), pickle.HIGHEST_PROTOCOL)
    # No memo for tables, whose inner layout may change while their content does not.
    pickler.fast = isinstance(value, pd.DataFrame | pd.Series)
    try:
        if isinstance(value, pd.DataFrame):
            pickler.dump([value.index, list(value.columns)])
            for _, column in value.items():
                pickler.dump(column.to_numpy().copy() if column.dtype.kind in "biufc" else column.array)
        else:
            pickler.dump(value)
    except Exception:  # pickling runs the value's own code
        return False
    return True
