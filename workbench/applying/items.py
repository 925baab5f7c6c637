"""The files or values that an analysis is applied to, each with the name of its run folder."""

import glob
import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workbench.applying.analysis import Analysis
from workbench.calls import codec
from workbench.errors import UsageError
from workbench.kernel.inputs import manifest, save, serialize

MAX_ITEMS = 100_000


@dataclass(frozen=True)
class Item:
    label: str  # a file as it was given, or a value's name
    key: str  # what it is known by from one time to the next: a file's real path, or the label
    run: str = ""  # the name of its folder, which depends on its content and on the analysis
    path: Path | None = None
    value: Any = None
    problem: str = ""  # why it cannot be run


def collect(analysis: Analysis, given: Any) -> list[Item]:
    if isinstance(given, str | os.PathLike):
        given = [given]
    if hasattr(given, "shape") and len(given.shape) != 1:
        raise UsageError("That is one table or array. Give a list of them, or a dict of them by name.")
    if not isinstance(given, Iterable):
        raise UsageError(f"{given!r:.60} cannot be gone through. Give a list of files or values.")
    takes_words, digest = analysis.takes_words, analysis.digest
    items: list[Item] = []
    labelled = given.items() if isinstance(given, Mapping) else ((None, each) for each in given)
    for place, (label, each) in enumerate(labelled):
        if isinstance(each, os.PathLike) or (isinstance(each, str) and not takes_words):
            paths = _expanded(os.fspath(each), analysis) if label is None else [os.fspath(each)]
            items += (_file(path if label is None else str(label), path, digest) for path in paths)
        elif analysis.input.kind == "file":
            raise UsageError(f"{analysis.name} is a file, so give files, not a {type(each).__name__}.")
        else:
            unnamed = str(each) if isinstance(each, str | int | float) else f"{analysis.name}[{place}]"
            items.append(_value(unnamed if label is None else str(label), each, digest))
        if len(items) > MAX_ITEMS:
            raise UsageError(f"That is over {MAX_ITEMS:,} files. Apply the analysis to a part at a time.")
    if not items:
        raise UsageError("There is nothing to apply the analysis to. Name some files.")
    return items


def _expanded(given: str, analysis: Analysis) -> Iterator[str]:
    """A folder means its files of the input's type, and a pattern its matches."""
    path = Path(os.path.expanduser(given))
    found = []
    if os.path.isdir(path):
        suffix = Path(analysis.input.name).suffix.lower()
        files = (file for file in path.iterdir() if file.is_file() and not file.name.startswith("."))
        found = [os.path.join(given, file.name) for file in files if file.name.lower().endswith(suffix)]
    elif not os.path.lexists(path):
        found = glob.glob(str(path), recursive=True)
        if not found and glob.escape(given) != given:
            raise UsageError(f"No file matches {given}. Check the pattern, and the working directory.")
    yield from sorted(found, key=_natural_order) or [given]


def _natural_order(name: str) -> list[tuple[str, int]]:
    return [(text, int(digits or -1)) for text, digits in re.findall(r"(\D*)(\d{0,18})", name)]


def _file(label: str, given: str, digest: str) -> Item:
    path = Path(os.path.realpath(os.path.expanduser(given)))
    if os.path.isdir(path):
        return Item(label, str(path), problem="the folder has no file of the input's type")
    if not os.path.isfile(path):
        return Item(label, str(path), problem="there is no such file")
    if not os.access(path, os.R_OK):
        return Item(label, str(path), problem="the file cannot be read")
    return Item(label, str(path), _run_name(path.stem, str(path), manifest.identity(path), digest), path)


def _value(label: str, value: Any, digest: str) -> Item:
    try:
        content = serialize.write(
            "value", {"value": value}, None, codec.Packing(save.MAX_INPUT_BYTES, {}, [])
        )
    except codec.TooLarge:
        return Item(label, label, problem="it is too large to keep with a run: give it as a file")
    except codec.NotStorable as error:
        return Item(label, label, problem=f"it cannot be kept with a run: {error}")
    return Item(
        label, label, _run_name(label, label, hashlib.sha256(content).hexdigest(), digest), value=value
    )


def plain_name(name: str) -> str:
    """`name` with nothing that means anything to Python, a shell or a query."""
    return re.sub(r"[^\w.+-]|^[.-]", "_", name)


def _run_name(stem: str, *identity: object) -> str:
    return f"{plain_name(stem)[:50]}-{hashlib.sha256(ascii(identity).encode()).hexdigest()[:10]}"
