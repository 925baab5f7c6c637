"""The environment that a run records at its start: files, libraries and package versions."""

import contextlib
import importlib.util
import itertools
import os
import platform
from importlib import metadata
from pathlib import Path

from workbench._version import __version__
from workbench.kernel.sandbox.policy import is_placeholder
from workbench.text import one_line

_LISTED = 20
_LOOKED_AT = 2000
_LIBRARIES = """numpy pandas scipy matplotlib h5py pyarrow openpyxl xlrd statsmodels sklearn xarray h5netcdf netCDF4
uproot awkward joblib tifffile PIL skimage polars duckdb dask zarr tables hdf5plugin seaborn plotly sympy networkx
numba lmfit iminuit uncertainties pint astropy pyFAI fabio nexusformat larch pymatgen ase hist vector ROOT Bio rdkit
geopandas pymc xgboost torch jax"""


def libraries() -> tuple[str, ...]:
    """The well-known scientific libraries that a cell can import, by the names that it would import."""
    found = []
    for name in _LIBRARIES.split():
        with contextlib.suppress(ValueError):  # a module that was made at run time
            if (spec := importlib.util.find_spec(name)) and spec.origin:  # not a mere folder of that name
                found.append(name)
    return tuple(found)


def packages() -> dict[str, str]:
    """The versions that decide what cells print and draw."""
    found = {name: metadata.version(name) for name in ("numpy", "pandas", "scipy", "matplotlib")}
    return {"workbench": __version__, "python": platform.python_version(), **found}


def files(directory: Path, task: str, output: Path) -> tuple[str, ...]:
    """A line about some of the directory's entries, other than `output`, those that the task names first."""
    entries: list[os.DirEntry[str]] = []
    with contextlib.suppress(OSError), os.scandir(directory) as found:
        entries = [
            entry for entry in itertools.islice(found, _LOOKED_AT) if not entry.name.startswith((".", "__"))
        ]
    entries = [entry for entry in entries if Path(entry.path) != output and not is_placeholder(entry.path)]
    entries.sort(key=lambda entry: (entry.name not in task, entry.name))
    lines = [
        f"{one_line(entry.name, 150)} ({entry.stat().st_size:,} bytes)"
        if entry.is_file()
        else f"{one_line(entry.name, 150)}/"
        for entry in entries[:_LISTED]
    ]
    return (*lines, "and more") if len(entries) > _LISTED else tuple(lines)
