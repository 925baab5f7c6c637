"""Changes input files: by rewriting the replay's copy, or else by changing what their reader returns."""

import functools
import gzip
import io
import json
import os
import pkgutil
import shutil
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from workbench.kernel.perturb import text_tables, values
from workbench.kernel.perturb.columns import Editor

LARGEST = 200 * 2**20
_PROSE = (".yaml", ".yml", ".toml", ".ini", ".cfg", ".md", ".xml", ".html", ".tex", ".log")
# For formats that cannot be written back faithfully.
_READERS = {
    "pandas": ("read_excel", "read_stata", "read_sas", "read_spss", "read_pickle", "read_xml", "read_html"),
    "pandas:ExcelFile": ("parse",),
    "numpy": ("fromfile",),
    "scipy.io": ("loadmat",),
    "uproot.behaviors.TBranch:TBranch": ("array",),
    "uproot.behaviors.TBranch:HasBranches": ("arrays",),
    "uproot.behaviors.RNTuple:HasFields": ("arrays",),
}


def rewrite(editor: Editor, source: str, path: Path) -> None:
    """Change the file at `path`, if its format is one that can be written back."""
    if path.stat().st_size > LARGEST:
        return
    content = path.read_bytes()
    is_zipped = content.startswith(b"\x1f\x8b")
    suffix = Path(path.stem if is_zipped else path.name).suffix.lower()
    if (
        new := _changed(editor, source, gzip.decompress(content) if is_zipped else content, suffix)
    ) is not None:
        path.unlink()  # it may be a link to the original
        path.write_bytes(gzip.compress(new, 1) if is_zipped else new)


def _changed(editor: Editor, source: str, content: bytes, suffix: str) -> bytes | None:
    old, new = io.BytesIO(content), io.BytesIO()
    if content.startswith(b"\x89HDF"):
        shutil.copyfileobj(old, new)
        _edit_hdf5(editor, source, new)
        return new.getvalue()  # a nudge leaves whole counts alone, but not the settings beside them
    if content.startswith(b"PAR1"):
        values.changed(editor, source, pd.read_parquet(old)).to_parquet(new)
    elif content.startswith(b"ARROW1"):
        values.changed(editor, source, pd.read_feather(old)).to_feather(new)
    elif content.startswith(b"\x93NUMPY"):
        np.save(new, values.changed(editor, source, np.load(old)))
    elif suffix == ".npz":
        np.savez(new, **values.changed(editor, source, dict(np.load(old))))
    elif suffix == ".json":
        new.write(json.dumps(values.changed(editor, source, json.loads(content))).encode())
    elif suffix in (".jsonl", ".ndjson"):
        rows = values.changed(
            editor, source, [json.loads(line) for line in content.splitlines() if line.strip()]
        )
        new.writelines(json.dumps(row).encode() + b"\n" for row in rows)
    elif b"\0" not in content[:4096] and suffix not in _PROSE:
        # Latin-1 gives back every byte, whatever the encoding is.
        mark = b"\xef\xbb\xbf" if content.startswith(b"\xef\xbb\xbf") else b""
        text = text_tables.changed(editor, source, content.removeprefix(mark).decode("latin-1"))
        return None if text is None else mark + text.encode("latin-1")
    return new.getvalue() if source in editor.survey.changed else None


def _edit_hdf5(editor: Editor, source: str, content: io.BytesIO) -> None:
    """Datasets keep their shapes, so that links, attributes and dimensions all stay valid."""
    import h5py

    def edit(name: str, item: Any) -> None:
        for key, value in item.attrs.items():
            if isinstance(value, float) and (moved := editor.scalar(value)) != value and key != "_FillValue":
                item.attrs.modify(key, moved)
        if isinstance(item, h5py.Dataset) and item.size and (item.dtype.kind in "iufb" or item.dtype.names):
            old = np.asarray(item[()])
            if (new := values.array(editor, source, old, name, keep_length=True)) is not old:
                item[()] = new

    with h5py.File(content, "r+") as file:
        edit("", file)
        file.visititems(edit)


def intercept_readers(editor: Editor, sources: Mapping[str, str]) -> None:
    """For the rest of this process. `sources` names the inputs by their real paths; other files are left alone."""
    reading = False

    def intercepted(reader: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(reader)
        def read(*args: Any, **options: Any) -> Any:
            nonlocal reading
            source = next(
                (sources[p] for p in map(_path_of, (*args, *options.values())) if p in sources), None
            )
            is_load = (
                sys._getframe(1).f_globals.get("__name__", "").startswith("numpy.")
            )  # of a file that is rewritten
            if reading or is_load or source is None:
                return reader(*args, **options)
            reading = True
            try:
                return values.changed(
                    editor, source, reader(*args, **options), getattr(args[0], "name", "") if args else ""
                )
            finally:
                reading = False

        return read

    for home, names in _READERS.items():
        if home.partition(":")[0] in sys.modules:
            owner = pkgutil.resolve_name(home)
            for name in names:
                setattr(owner, name, intercepted(getattr(owner, name)))


def _path_of(given: Any) -> str:
    if isinstance(given, pd.ExcelFile):
        given = given._io
    if type(given).__module__.startswith("uproot"):
        given = getattr(getattr(given, "file", None), "file_path", None)
    if isinstance(given, io.IOBase):
        given = getattr(given, "name", None)
    return os.path.realpath(given) if isinstance(given, str | Path) else ""
