"""Which cells would change the user's files if they were replayed with no isolation."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from workbench.kernel import source
from workbench.kernel.inputs import named_paths
from workbench.kernel.inputs.manifest import Input
from workbench.kernel.inputs.system_paths import belongs_to_machine, within
from workbench.runs import cell_requests
from workbench.runs.history import Cell, History

# The ways of writing past Python's file functions that a cell's own text shows.
_WRITES_NATIVELY = re.compile(
    r"\b(?:subprocess|os\.system|get_ipython|to_(?:hdf|parquet|netcdf)|write_\w+|sink_\w+|duckdb|recreate)\b"
    r"""|\b(?:File|Dataset|HDFStore)\([^\n]{0,300}["'](?:[wax]|w-|r\+)["']|^[ \t]*[!%]""",
    re.MULTILINE,
)
_NATIVE_READERS = {"duckdb", "h5py", "netCDF4", "polars", "pyarrow", "silx", "subprocess", "xarray"}


def by_cell(entries: Sequence[Input], history: History) -> dict[int, str]:
    """For each such cell, one of the paths.

    A run notes these writes where it has inotify. Release 0.1.0 did not, so there the code is all that can tell.
    """
    codes = {cell.number: cell_requests.repeatable_code(cell) for cell in history.cells}
    found = {entry.cell: entry.name for entry in reversed(entries) if entry.escapes and codes.get(entry.cell)}
    absolute: list[str] = []
    for number in (cell.number for cell in history.cells if not cell.task.watched):
        named = named_paths.located(named_paths.in_code(source.parse(codes[number])), Path(os.sep))
        absolute += [path for path, is_absolute in named.items() if is_absolute and _may_be_data(path)]
        if absolute and _WRITES_NATIVELY.search(codes[number]):
            found.setdefault(number, absolute[-1])
    return found


def reads_original(path: str, cells: Sequence[Cell]) -> bool:
    """Whether the cells may hand a C library or a program the absolute `path`, which no redirection reaches."""
    trees = [source.parse(cell.code) for cell in cells]
    named = named_paths.located({text for tree in trees for text in named_paths.in_code(tree)}, Path(os.sep))
    libraries = {name.partition(".")[0] for tree in trees for name in source.imported(tree)}
    return bool(libraries & _NATIVE_READERS) and within(path, *filter(named.get, named))


def _may_be_data(path: str) -> bool:
    return os.path.isdir(os.path.dirname(path)) and not belongs_to_machine(path, Path(os.sep))
