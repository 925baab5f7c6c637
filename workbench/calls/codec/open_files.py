"""An open file as its path and the way to open it again, for `codec`."""

import contextlib
import io
import mmap
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from workbench.calls.codec.values import NotStorable

_Stored = tuple[str, dict[str, Any]] | None


def store(value: Any) -> _Stored:
    """The stored kind of `value` and its parts, of which one is its `path`. None if it is no open file."""
    storer = _BY_LIBRARY.get(type(value).__module__.partition(".")[0])
    if not (stored := storer(value) if storer else None):
        return None
    kind, parts = stored
    if not (isinstance(parts["path"], str | os.PathLike) and os.path.isfile(parts["path"])):
        raise NotStorable("the file that it was opened from cannot be found")
    return kind, {**parts, "path": os.path.abspath(parts["path"])}


def _stream(file: Any) -> _Stored:
    if not isinstance(file, io.TextIOWrapper | io.BufferedReader | io.FileIO):
        return None
    plain = isinstance(getattr(file, "buffer", file), io.BufferedReader | io.FileIO)  # and not gzip's
    if file.closed or file.writable() or not plain:
        raise NotStorable("it is a file that is closed, compressed or open for writing")
    try:
        position = file.tell()
    except OSError:
        raise NotStorable("it is a file whose position cannot be told") from None
    text = {"encoding": file.encoding, "errors": file.errors} if isinstance(file, io.TextIOWrapper) else {}
    return "open file", {"path": file.name, "position": position, **text}


def _reopen_stream(path: Path, position: int, **text: Any) -> Any:
    file = path.open("r" if text else "rb", **text)
    file.seek(position)
    return file


def _hdf5(node: Any) -> _Stored:
    import h5py

    if not isinstance(node, h5py.Group | h5py.Dataset):
        return None
    if not node.id.valid:
        raise NotStorable("its HDF5 file is closed")
    node.file.flush()
    name = None if isinstance(node, h5py.File) else node.name
    return "open HDF5", {"path": node.file.filename, "name": name, "writable": node.file.mode != "r"}


def _mode(path: Path, writable: bool) -> Literal["r", "r+"]:
    """A replay has a link in place of a file too large to copy, and must not write through it."""
    return "r+" if writable and not path.is_symlink() else "r"


def _reopen_hdf5(path: Path, name: str | None, writable: bool) -> Any:
    import h5py

    file = h5py.File(path, _mode(path, writable))
    return file[name] if name else file


def _memory_map(array: Any) -> _Stored:
    if not (hasattr(array, "filename") and isinstance(array.base, mmap.mmap)) or array.mode == "c":
        return None  # a part of one, or one with changes of its own, is stored by its values
    from numpy.lib.format import dtype_to_descr

    array.flush()
    return "memmap", {
        "path": array.filename,
        "dtype": dtype_to_descr(array.dtype),
        "writable": array.mode != "r",
        "offset": array.offset,
        "shape": array.shape,
        "order": "C" if array.flags.c_contiguous else "F",
    }


def _reopen_memory_map(path: Path, dtype: Any, writable: bool, **layout: Any) -> Any:
    import numpy as np

    return np.memmap(path, np.lib.format.descr_to_dtype(dtype), _mode(path, writable), **layout)


def _lazy_dataset(dataset: Any) -> _Stored:
    """Only if opening the file again gives the same. A selection, or one with changes, is stored by its values."""
    import xarray as xr

    if not (isinstance(dataset, xr.Dataset) and (path := dataset.encoding.get("source"))):
        return None
    loaded = [name for name, variable in dataset.variables.items() if variable._in_memory]
    if len(loaded) == len(dataset.variables):
        return None

    def sample(variable: Any, whole: bool) -> Any:
        return variable[tuple(slice(None, None, 1 if whole else n // 3 + 1) for n in variable.shape)]

    with contextlib.suppress(OSError, ValueError), xr.open_dataset(path) as again:
        if (
            (list(again.variables), list(again.coords)) == (list(dataset.variables), list(dataset.coords))
            and dict(again.sizes) == dict(dataset.sizes)
            and repr(again.attrs) == repr(dataset.attrs)
            and all(
                sample(variable, name in loaded).identical(sample(again.variables[name], name in loaded))
                for name, variable in dataset.variables.items()
            )
        ):
            return "open Dataset", {"path": path, "loaded": loaded}
    return None


def _reopen_dataset(path: Path, loaded: list[str]) -> Any:
    import xarray as xr

    dataset = xr.open_dataset(path)
    for name in loaded:
        dataset.variables[name].load()
    return dataset


def _root(value: Any) -> _Stored:
    import uproot

    if not isinstance(value, uproot.ReadOnlyDirectory | uproot.TTree):
        return None
    return "open ROOT", {"path": value.file.file_path, "name": value.object_path.strip("/")}


def _reopen_root(path: Path, name: str) -> Any:
    import uproot

    return uproot.open({path: name or None})


_BY_LIBRARY = {"_io": _stream, "h5py": _hdf5, "numpy": _memory_map, "xarray": _lazy_dataset, "uproot": _root}
LOADERS: dict[str, Callable[..., Any]] = {
    "open file": _reopen_stream,
    "open HDF5": _reopen_hdf5,
    "memmap": _reopen_memory_map,
    "open Dataset": _reopen_dataset,
    "open ROOT": _reopen_root,
}
