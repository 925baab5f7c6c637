"""Copies and fingerprints of live values. The pickles made here stay in memory, and large arrays go to disk."""

import contextlib
import copy
import hashlib
import pickle
import shutil
import sys
import tempfile
import types
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from workbench import settings

_LARGE = 2**24  # bytes of an array that is copied to disk, and of the pieces in which it is read
MAX_COPY_BYTES = 16 * 10**9


@dataclass(frozen=True)
class Snapshot:
    original: Any  # the object itself
    copy: Any  # its content before any cell could change it; the original if no copy could be made
    fingerprint: bytes | None = None  # None if there is no telling
    is_too_large: bool = False  # for a copy

    @classmethod
    def of(cls, value: Any) -> Self:
        scan = _Scan(value)
        kept = _copy(value, scan)
        return cls(value, kept, scan.fingerprint, kept is value and bool(scan.large_arrays))

    def is_changed(self) -> bool:
        """Whether the object has been changed in place."""
        if self.fingerprint is None or _Scan(self.original).fingerprint == self.fingerprint:
            return False
        return self.copy is self.original or not _was_only_loaded(self.original, self.copy)


def _is(value: Any, library: str, *classes: str) -> bool:
    module = sys.modules.get(library)
    return module is not None and isinstance(value, tuple(getattr(module, name) for name in classes))


def _was_only_loaded(value: Any, before: Any) -> bool:
    """xarray keeps what it reads from a file, which changes no value."""
    if not _is(value, "xarray", "Dataset", "DataArray"):
        return False
    with contextlib.suppress(Exception):  # the file may have been closed and removed
        if not hasattr(value, "data_vars"):
            return bool(value.identical(before))
        lazy = [name for name, variable in value.variables.items() if not variable._in_memory]
        return bool(value.drop_vars(lazy).identical(before.drop_vars(lazy)))
    return False


def _copy(value: Any, scan: "_Scan") -> Any:
    """`deepcopy` takes from its memo the parts that need no copy in memory."""
    try:
        memo = {id(part): _shallow(part) for part in scan.shared}
        memo |= {id(array): _on_disk(array) for array in scan.large_arrays}
        return copy.deepcopy(value, memo)
    except Exception:  # connections, modules and the like, or a full disk
        return value


def _shallow(value: Any) -> Any:
    """pandas copies on write, so a shallow copy is enough, except where the cells hold lists and the like."""
    if isinstance(value, pd.Series):
        return pickle.loads(pickle.dumps(value)) if value.dtype == object else value.copy(deep=False)
    if not isinstance(value, pd.DataFrame):
        return value
    frame = value.copy(deep=False)
    for position in np.flatnonzero(value.dtypes == np.dtype(object)):
        with contextlib.suppress(Exception):
            frame.isetitem(position, _shallow(value.iloc[:, position]))
    return frame


def _on_disk(array: np.ndarray) -> np.ndarray:
    """A copy that takes no memory until it is read. Its file has no name, and goes when the copy does."""
    (folder := settings.home()).mkdir(parents=True, exist_ok=True)  # the temporary folder may be in memory
    if array.nbytes > min(MAX_COPY_BYTES, shutil.disk_usage(folder).free // 2):
        raise OSError("no room for a copy")
    with tempfile.TemporaryFile(dir=folder) as file:
        file.writelines(_pieces(array))
        file.flush()
        mapped = np.memmap(
            file, array.dtype, "c", shape=array.shape, order="F" if np.isfortran(array) else "C"
        )
    kept = mapped.view(np.ndarray if isinstance(array, np.memmap) else type(array))
    if hasattr(kept, "__dict__"):  # such as a unit or a mask
        vars(kept).update(copy.deepcopy(vars(array)))
    return kept


def _pieces(array: np.ndarray) -> Iterator[bytes]:
    plain = np.asarray(array).T if np.isfortran(array) else np.asarray(array)
    size = max(1, _LARGE // 16 // array.itemsize)
    for piece in np.nditer(plain, ["external_loop", "buffered", "zerosize_ok"], order="C", buffersize=size):
        yield np.asarray(piece).tobytes()


class _Scan(pickle.Pickler):
    """Reads a value for its fingerprint, with no second copy in memory, and notes its bulky parts."""

    def __init__(self, value: Any) -> None:
        self._digest = hashlib.sha256()
        self._sink = types.SimpleNamespace(write=self._digest.update)
        self.large_arrays: list[np.ndarray] = []
        self.shared: list[Any] = []  # tables that copy on write or never change, and read-only files
        self.fingerprint: bytes | None = None
        super().__init__(self._sink, pickle.HIGHEST_PROTOCOL)
        with contextlib.suppress(Exception):  # pickling runs the value's own code
            self.dump(value)
            self.fingerprint = self._digest.digest()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, pd.DataFrame | pd.Series):
            self.shared.append(value)
            self._take_table(value)
        elif _is(value, "pyarrow", "Table", "RecordBatch", "Array", "ChunkedArray") or (
            isinstance(value, np.memmap) and value.mode == "r"
        ):
            self.shared.append(value)
        elif _is(value, "polars", "DataFrame"):
            self._digest.update(repr(value.schema).encode())
            self._take_array(value.hash_rows().to_numpy())
        elif isinstance(value, np.ndarray) and value.nbytes > _LARGE and not value.dtype.hasobject:
            self.large_arrays.append(value)
            self._take_array(value)
            return tuple, ([] if isinstance(value, np.memmap) else [getattr(value, "__dict__", None)],)
        else:
            return NotImplemented
        return tuple, ()

    def _take_array(self, array: np.ndarray) -> None:
        self._digest.update(repr((array.shape, array.dtype)).encode())
        for piece in _pieces(array):
            self._digest.update(zlib.crc32(piece).to_bytes(4))

    def _take_table(self, table: pd.DataFrame | pd.Series) -> None:
        """Column by column and with no memo, since its inner layout may change while its content does not."""
        pickler = pickle.Pickler(self._sink, pickle.HIGHEST_PROTOCOL)
        pickler.fast = True
        pickler.dump(table.index)
        for name, column in table.items() if isinstance(table, pd.DataFrame) else [(table.name, table)]:
            pickler.dump(name)
            if isinstance(column.dtype, np.dtype) and not column.dtype.hasobject:
                self._take_array(column.to_numpy())
            else:
                pickler.dump(column.array)
