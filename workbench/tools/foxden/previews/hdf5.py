"""The tree of an HDF5 file, and its default plot by the NeXus rules, old and new.

silx's NXdata reader refuses files of the older convention, whose attributes are on the datasets.
"""

import contextlib
import math
import re
from collections import deque
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from workbench.errors import UsageError
from workbench.text import one_line, text_and_encoding
from workbench.tools.foxden.previews.result import Plot, chosen_frame, reduced

MOST_ENTRIES = 2_000
_MOST_MEMBERS = 500  # of one group, so that a group of frames does not crowd out the rest
_SMALL = 6  # values, which the tree shows


def read(
    path: Path, item: str | None, frame: int | None, notes: list[str]
) -> tuple[pd.DataFrame, Plot | None]:
    with h5py.File(path, "r", locking=False) as file:  # the beamline may be writing it
        start = file if item is None else _member(file, item)
        if not isinstance(start, h5py.Group | h5py.Dataset):
            raise UsageError(f"{path} has no readable {item}. Take a path from the preview's tree.")
        top = start if isinstance(start, h5py.Group) else start.parent
        entries = _walk(top, top.name if start is not top else (item or ""), notes)
        tree = pd.DataFrame([_row(*entry) for entry in entries], columns=["path", "type", "value"])
        signal = _default(start, [node for _, node, _ in entries], notes)
        if signal is None:
            notes.append("There is no array of numbers to plot.")
            return tree, None
        if signal[1].chunks or signal[1].is_virtual:  # else it cannot be compressed
            with contextlib.suppress(ImportError):
                import hdf5plugin  # noqa: F401 (it registers the detectors' filters)
        try:
            return tree, _plot(*signal, frame, notes)
        except OSError as error:
            remedy = "If it is compressed, `pip install hdf5plugin`."
            notes.append(f"{signal[1].name} cannot be read: {one_line(str(error), 200)}. {remedy}")
            return tree, None


def _member(group: h5py.Group, name: str) -> Any:
    try:
        return group[name] if name else None
    except (KeyError, OSError, RuntimeError, ValueError):  # a link that leads nowhere, or in a circle
        return None


def _walk(top: h5py.Group, name: str, notes: list[str]) -> list[tuple[str, Any, Any]]:
    """The path, object and link of each entry. The upper levels are read first, in case there are too many."""
    entries: list[tuple[str, Any, Any]] = []
    waiting, seen, cut = deque([(f"/{name.strip('/')}".rstrip("/"), top)]), {top.id}, False
    while waiting and len(entries) < MOST_ENTRIES:
        path, group = waiting.popleft()
        cut |= len(group) > _MOST_MEMBERS
        for _, member in zip(range(_MOST_MEMBERS), group, strict=False):
            node = _member(group, member)
            link = group.get(member, getlink=True) if node is None and isinstance(member, str) else None
            entries.append((f"{path}/{_text(member)}", node, link))
            if isinstance(node, h5py.Group) and node.id not in seen:
                seen.add(node.id)
                waiting.append((entries[-1][0], node))
    if cut or waiting:
        notes.append("The file has more entries than are listed. To list one group, give its path as item.")
    if broken := [path for path, node, _ in entries if node is None]:
        notes.append(f"{len(broken):,} link(s) lead to something that is missing, such as {broken[0]}.")
    return sorted(entries, key=lambda entry: entry[0].split("/"))


def _row(path: str, node: Any, link: Any) -> tuple[str, str, str]:
    if node is None:
        return (
            path,
            "broken link",
            ":".join(getattr(link, part, "") for part in ("filename", "path")).strip(":"),
        )
    if not isinstance(node, h5py.Dataset):
        return path, _attribute(node, "NX_class") or "group", ""
    kind = "text" if h5py.check_string_dtype(node.dtype) else "table" if node.dtype.names else node.dtype.name
    shape = f"[{', '.join(map(str, node.shape))}]" if node.shape and node.size != 1 else ""
    value = ""
    if node.size and node.size <= _SMALL and node.nbytes < 10_000:
        with contextlib.suppress(OSError, TypeError, ValueError):
            value = one_line(_text(node[()]), 80)
    return path, kind + shape, f"{value} {_attribute(node, 'units')}".strip()


def _texts(value: Any) -> list[str]:
    """Old files have Å and ° in Latin-1, which h5py hands on as bytes or surrogates."""
    raw = (v if isinstance(v, bytes) else str(v).encode("utf-8", "surrogateescape") for v in np.ravel(value))
    return [text_and_encoding(bytes(each))[0] for each in raw]


def _text(value: Any) -> str:
    return ", ".join(_texts(value)).strip()


def _attribute(node: Any, name: str) -> str:
    try:
        return _text(node.attrs.get(name, ""))
    except (OSError, TypeError):
        return ""


def _plottable(node: Any) -> bool:
    return isinstance(node, h5py.Dataset) and node.dtype.kind in "biufc" and (node.size or 0) > 1


def _default(start: Any, nodes: list[Any], notes: list[str]) -> tuple[h5py.Group, h5py.Dataset] | None:
    """The dataset to plot, and the group in which its axes are."""
    if isinstance(start, h5py.Dataset):
        return (start.parent, start) if _plottable(start) else None
    group = start
    for _ in range(10):
        if isinstance(inner := _member(group, _attribute(group, "default")), h5py.Group):
            group = inner
    groups = [
        node for node in nodes if isinstance(node, h5py.Group) and _attribute(node, "NX_class") == "NXdata"
    ]
    for candidate in (group, *groups):
        if (signal := _signal(candidate)) is not None:
            return candidate, signal
    data = [member for each in groups for member in _members(each)]  # and not a larger mask or flat field
    largest = max(data or filter(_plottable, nodes), key=lambda node: node.size, default=None)
    if largest is not None:
        among = " of data" if data else ""
        notes.append(f"The file names no plot that can be read, so this is its largest array{among}.")
    return None if largest is None else (largest.parent, largest)


def _members(group: h5py.Group) -> list[h5py.Dataset]:
    named = zip(range(_MOST_MEMBERS), group, strict=False)
    return [node for _, name in named if _plottable(node := _member(group, name))]


def _signal(group: h5py.Group) -> h5py.Dataset | None:
    if _plottable(named := _member(group, _attribute(group, "signal"))):
        return named
    return next((node for node in _members(group) if _attribute(node, "signal") == "1"), None)


def _axis(group: h5py.Group, signal: h5py.Dataset, dimension: int) -> h5py.Dataset | None:
    listed = _attribute(group, "axes") or _attribute(signal, "axes")
    names = [name.strip("[]'\" ") for name in re.split("[:,]", listed)]
    found = [_member(group, n) for n in names if _attribute(group, f"{n}_indices") == str(dimension)]
    found += [_member(group, names[dimension])] if len(names) == signal.ndim else []
    # Writers disagree on the end from which `axis` counts, so the length decides, and then the standard.
    numbered = [node for node in _members(group) if _attribute(node, "axis")]
    numbered.sort(
        key=lambda n: (_attribute(n, "axis") != str(signal.ndim - dimension), _attribute(n, "primary") != "1")
    )
    length = signal.shape[dimension]
    fitting = (n for n in [*found, *numbered] if _plottable(n) and n.shape in ((length,), (length + 1,)))
    return next((node for node in fitting if node != signal), None)


def _plot(group: h5py.Group, signal: h5py.Dataset, frame: int | None, notes: list[str]) -> Plot:
    drawn = [dimension for dimension, length in enumerate(signal.shape) if length > 1]
    if len(drawn) > 2 and signal.shape[-1] in (3, 4) and signal.dtype == "uint8":
        notes.append("The last axis is taken for a camera's colours, and each colour counts as a frame.")
        drawn.pop()
    drawn = drawn[-2:]
    if _attribute(signal, "interpretation") == "spectrum":
        drawn = drawn[-1:]
    stacked = [1 if dimension in drawn else length for dimension, length in enumerate(signal.shape)]
    place = np.unravel_index(chosen_frame(frame, math.prod(stacked), notes), stacked)
    # A compressed chunk is unpacked whole each time that a part of it is read.
    packed = signal.is_virtual or signal.id.get_create_plist().get_nfilters()
    rows = (signal.chunks or signal.shape)[drawn[0]] if packed else 1
    values, indices = reduced(
        signal, [None if d in drawn else int(at) for d, at in enumerate(place)], notes, rows
    )
    if signal.is_virtual:
        notes.append("This is a virtual dataset: where a source file is missing, it shows its fill value.")
    plain = ["index"] if len(drawn) == 1 else ["row", "column"]
    axes = [
        _coordinates(_axis(group, signal, d), signal.shape[d], at, name)
        for d, at, name in zip(drawn, indices, plain, strict=True)
    ]
    titles = (_member(holder, "title") for holder in (group, group.parent))
    title = [_row("", node, None)[2] for node in titles if isinstance(node, h5py.Dataset)][:1]
    return Plot(
        "\n".join(filter(None, [*title, _text(signal.name)])),
        values,
        _label(signal),
        *axes[-1],
        *(axes[0] if len(axes) > 1 else ()),
    )


def _coordinates(
    axis: h5py.Dataset | None, length: int, indices: np.ndarray, plain: str
) -> tuple[np.ndarray, str]:
    if axis is not None:
        step = int(indices[1]) if len(indices) > 1 else 1
        values = axis[:length:step].real.astype(float)
        if len(axis) > length:  # the edges of bins
            values = (values + axis[1::step].real) / 2
        if np.isfinite(values).all():
            return values, _label(axis)
    return indices, plain


def _label(node: h5py.Dataset) -> str:
    name, units = (
        _attribute(node, "long_name") or _text(node.name).rpartition("/")[2],
        _attribute(node, "units"),
    )
    return f"{name} ({units})" if units and f"({units})" not in name and units != name else name
