"""Previews of the binary formats that scientists use. Run as a program, it prints a line of JSON for each file."""

import contextlib
import itertools
import json
import math
import re
import sys
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from workbench.calls.secrets import mask
from workbench.text import one_line

_ROWS = 1000
_NODES = 3000
_VALUES = 20_000_000  # of an HDF5 file, read for their ranges
_ENTRIES, _BRANCHES = 10_000, 60  # of a ROOT tree
_LINES = 150
_LARGEST_READ_WHOLE = 50_000_000
_FLAT_TYPE = re.compile(r"(?:std::)?(?:u?int[0-9]+_t|float|double|bool|string)|char\*")
_SMALL_WORKBOOK = 1_000_000  # bytes
_TELLING_ATTRIBUTES = ("NX_class", "units", "unit", "long_name", "signal", "axes", "default", "_FillValue")


def _short(value: Any, limit: int = 80) -> str:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list):
        return one_line(", ".join(_short(item) for item in value[:8]), limit)
    if isinstance(value, float):
        return f"{value:.7g}"
    return one_line(mask(value.decode(errors="replace") if isinstance(value, bytes) else str(value)), limit)


def _rows(frame: Any, number: int = 3, header: bool = True) -> str:
    lines = mask(frame.head(number).to_csv(index=False, header=header)).splitlines()
    return "\n".join(one_line(line, 300) for line in lines)


def _table(frame: Any, rows: int = 3) -> str:
    from workbench.kernel.cell.descriptions import columns_of

    return f"{columns_of(frame, ranges=True)}\n{_rows(frame, rows)}"


class _Allowance:
    """How many values may still be read from a file."""

    left = _VALUES

    def takes(self, size: int) -> bool:
        fits = size <= self.left
        self.left -= size * fits
        return fits


def _hdf5(path: Path) -> Iterator[str]:
    """The tree. In a large one, the arrays come before the single values."""
    import h5py

    with h5py.File(path, locking=False) as file:
        is_netcdf = "_NCProperties" in file.attrs
        yield f"{'netCDF-4 (xarray)' if is_netcdf else 'HDF5 (h5py)'} {_attributes(file, every=True)}"
        nodes = list(itertools.islice(_hdf5_nodes(file, {file.id}, _Allowance()), _NODES))
    if sum(len(line) for _, line, _ in nodes) > 4500:
        nodes.sort(key=lambda node: not node[2])
    for group, members in itertools.groupby(nodes, key=lambda node: node[0]):
        yield f"{group}: {'; '.join(line for _, line, _ in members)}"


def _hdf5_nodes(group: Any, seen: set[Any], allowance: _Allowance) -> Iterator[tuple[str, str, bool]]:
    """Each member's group, its description, and whether it is an array. Links are named, not followed."""
    import h5py

    label, below = f"{group.name} {_attributes(group) if group.name != '/' else ''}".strip(), []
    for name in itertools.islice(group, 60):
        link = group.get(name, getlink=True)
        if not isinstance(link, h5py.HardLink):
            yield label, f"{name} -> {getattr(link, 'filename', '')}{link.path}", True
        elif isinstance(member := group[name], h5py.Dataset):
            line = f"{name} {_dataset(member, allowance)} {_attributes(member)}"
            yield label, line.strip(), (member.size or 0) > 1
        elif isinstance(member, h5py.Group) and member.id not in seen:
            seen.add(member.id)
            below.append(member)
    if len(group) > 60:
        yield label, f"… {len(group):,} members in all", True
    for member in below:
        yield from _hdf5_nodes(member, seen, allowance)


def _dataset(dataset: Any, allowance: _Allowance) -> str:
    import numpy as np

    kind = f"{dataset.shape} {'text' if dataset.dtype.kind in 'SO' else dataset.dtype}"
    with contextlib.suppress(OSError, TypeError, ValueError):  # as for a compression filter that is missing
        if dataset.is_virtual or dataset.external:
            return kind
        if dataset.size == 1:
            return f"{dataset.shape or ''} = {_short(dataset[()], 60)}".lstrip()
        if dataset.dtype.kind in "iuf" and dataset.size and allowance.takes(dataset.size):
            values = dataset[()]
            peak = np.unravel_index(np.nanargmax(values), values.shape)
            where = f", largest at [{', '.join(map(str, peak))}]" * (peak != (values.size - 1,))
            return f"{kind} from {_short(np.nanmin(values))} to {_short(values[peak])}{where}"
    return kind


def _attributes(node: Any, every: bool = False) -> str:
    names = [name for name in node.attrs if name in _TELLING_ATTRIBUTES or (every and name[:1] != "_")]
    text = ", ".join(f"{name}={_short(node.attrs[name], 60)}" for name in names[:8])
    return f"({text})" if text else ""


def _netcdf(path: Path) -> Iterator[str]:
    import xarray

    from workbench.kernel.cell.descriptions import describe

    with xarray.open_dataset(path) as dataset:
        yield describe(dataset)


def _root(path: Path) -> Iterator[str]:
    import uproot

    yield "ROOT (uproot)"
    with uproot.open({path: None}) as file:
        for name, kind in itertools.islice(file.classnames(cycle=False).items(), _LINES):
            if kind == "TTree" or kind.endswith("RNTuple"):
                tree = file[name]
                branches = ", ".join(f"{branch} ({held})" for branch, held in tree.typenames().items())
                yield f"{name}: {kind}, {tree.num_entries:,} entries, branches {one_line(branches, 3000)}"
                with contextlib.suppress(Exception):  # uproot cannot read every class
                    yield from _entries(tree)
            else:
                yield f"{name}: {kind}"


def _entries(tree: Any) -> Iterator[str]:
    """The ranges and first rows of the branches that have one number or word for each entry."""
    import pandas as pd

    flat = [name for name, held in tree.typenames().items() if _FLAT_TYPE.fullmatch(held)][:_BRANCHES]
    if flat and tree.num_entries:
        arrays = tree.arrays(filter_name=flat, entry_stop=_ENTRIES)
        frame = pd.DataFrame({name: arrays[name].to_list() for name in arrays.fields})
        part = " at its start" * (tree.num_entries > _ENTRIES)
        yield f"The flat branches{part}: {_table(frame, rows=5)}"


def _workbook(path: Path) -> Iterator[str]:
    """The first rows are shown as they stand, since a sheet may open with a title."""
    import pandas as pd

    from workbench.kernel.cell.descriptions import columns_of

    with pd.ExcelFile(path) as book:
        yield f"workbook with the sheets {book.sheet_names}"
        rows = None if path.stat().st_size < _SMALL_WORKBOOK else _ROWS
        for name in book.sheet_names[:12]:
            size = _stated_rows(book, name)  # before pandas reads the sheet, and resets it
            frame = pd.read_excel(book, name, nrows=rows)
            first = _rows(pd.read_excel(book, name, header=None, nrows=5), 5, header=False)
            part = f"{size}its start has " * (len(frame) == rows)
            yield f"Sheet {name!r}: {part}{columns_of(frame, ranges=True)}\n{first}"
            if len(frame) > 4 and not part:  # it may end with a total
                yield f"[…]\n{_rows(frame.tail(1), header=False)}"


def _stated_rows(book: Any, name: str) -> str:
    rows = None
    if book.engine == "openpyxl":
        rows = book.book[name].max_row
    elif book.engine == "xlrd":
        rows = book.book.sheet_by_name(name).nrows
    return f"{rows:,} rows with any heading; " if rows and rows > _ROWS else ""


def _parquet(path: Path) -> Iterator[str]:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        first = next(file.iter_batches(_ROWS), None) or file.schema_arrow.empty_table()
        part = "its start has " * (file.metadata.num_rows > len(first))
        yield f"Parquet, {file.metadata.num_rows:,} rows: {part}{_table(first.to_pandas())}"


def _feather(path: Path) -> Iterator[str]:
    import pyarrow.ipc

    with pyarrow.ipc.open_file(pyarrow.memory_map(str(path))) as file:
        yield f"Arrow (Feather): its start has {_table(file.get_batch(0).slice(0, _ROWS).to_pandas())}"


def _stata(path: Path) -> Iterator[str]:
    import pandas as pd

    whole = path.stat().st_size < _LARGEST_READ_WHOLE
    with pd.read_stata(path, iterator=True) as reader:
        yield f"Stata: {'' if whole else 'its start has '}{_table(reader.read(None if whole else _ROWS))}"
        if labels := [f"{name}: {label}" for name, label in reader.variable_labels().items() if label]:
            yield f"Labels: {'; '.join(labels)}"


def _array_header(file: IO[bytes]) -> str:
    """Only the header is read, so an array of objects is never unpickled."""
    from numpy.lib import format

    old = format.read_magic(file) == (1, 0)
    shape, _, dtype = (format.read_array_header_1_0 if old else format.read_array_header_2_0)(file)
    return f"shape {shape}, dtype {dtype}{' (pickled)' * (dtype.hasobject and math.prod(shape) > 0)}"


def _npy(path: Path) -> Iterator[str]:
    with path.open("rb") as file:
        yield f"NumPy array, {_array_header(file)}"


def _zip(path: Path) -> Iterator[str]:
    with zipfile.ZipFile(path) as archive:
        yield f"{'NumPy archive' if path.suffix == '.npz' else 'ZIP archive'} of {len(archive.infolist()):,}"
        for member in archive.infolist()[:40]:
            if member.filename.endswith(".npy"):
                yield f"{member.filename.removesuffix('.npy')}: {_array_header(archive.open(member))}"
            else:
                yield f"{member.filename} ({member.file_size:,} bytes)"


def _matlab(path: Path) -> Iterator[str]:
    import h5py
    import scipy.io

    if h5py.is_hdf5(path):
        yield from _hdf5(path)
    else:
        yield "MATLAB (scipy.io.loadmat)"
        yield from (f"{name}: {shape} {kind}" for name, shape, kind in scipy.io.whosmat(path))


def _tiff(path: Path) -> Iterator[str]:
    import tifffile

    with tifffile.TiffFile(path) as file:
        yield from (f"TIFF (tifffile), {s.shape} {s.dtype}, axes {s.axes}" for s in file.series)


_Reader = Callable[[Path], Iterator[str]]
_BY_SUFFIX: dict[str, _Reader] = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], _workbook),
    **dict.fromkeys([".npz", ".zip"], _zip),
    **dict.fromkeys([".h5", ".hdf5", ".nxs"], _hdf5),  # the signature may follow a user block
    ".nc": _netcdf,
    ".dta": _stata,
    ".mat": _matlab,
}
_BY_SIGNATURE: dict[bytes, _Reader] = {
    b"\x89HDF": _hdf5,
    b"CDF\x01": _netcdf,
    b"CDF\x02": _netcdf,
    b"root\0": _root,
    b"PAR1": _parquet,
    b"ARROW1": _feather,
    b"\x93NUMPY": _npy,
    b"II*\0": _tiff,
    b"II+\0": _tiff,
    b"MM\0*": _tiff,
}


def reader_for(path: Path) -> _Reader | None:
    try:
        with path.open("rb") as file:
            start = file.read(8)
    except OSError:
        return None
    signed = (reader for signature, reader in _BY_SIGNATURE.items() if start.startswith(signature))
    return _BY_SUFFIX.get(path.suffix.lower()) or next(signed, None)


def preview(path: Path) -> str:
    lines: list[str] = []
    try:
        if reader := reader_for(path):
            lines.extend(itertools.islice(reader(path), _LINES))
    except ImportError as error:
        lines.append(f"a library that reads it is not installed: {_short(error, 200)}")
    except Exception as error:  # each library has errors of its own for a damaged file
        lines.append(f"it could not be read: {type(error).__name__}: {_short(error, 200)}")
    return "\n".join(lines)


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        print(json.dumps({argument: preview(Path(argument))}), flush=True)
