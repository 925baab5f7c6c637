"""Prepares an item's run folder: the run's saved inputs with one replaced, and the cells to run on them."""

import ast
import dataclasses
import re
import shutil
from dataclasses import dataclass
from pathlib import Path, PurePath

import numpy as np

from workbench.applying.analysis import Analysis
from workbench.applying.items import Item, plain_name
from workbench.errors import UsageError
from workbench.kernel import source
from workbench.kernel.inputs import manifest
from workbench.kernel.inputs.files import FileInputs
from workbench.kernel.inputs.manifest import Input
from workbench.kernel.inputs.save import InputStore
from workbench.kernel.inputs.user_variables import VariableInputs
from workbench.runs import cell_requests, folders
from workbench.text import text_and_encoding

_READERS = {".parquet": "parquet", ".feather": "feather", ".xlsx": "excel", ".xls": "excel", ".json": "json"}
_SAMPLE_BYTES = 2**20


@dataclass(frozen=True)
class Step:
    code: str
    thought: str
    origin: int | None = None  # its number in the run that it comes from
    may_fail: bool = False
    gaps: tuple[str, ...] = ()


def stage(analysis: Analysis, item: Item, folder: Path) -> list[Step]:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    folders.copy_inputs(analysis.folder, folder)
    steps = [
        Step(cell_requests.repeatable_code(cell), cell.thought, cell.number, not cell.ok)
        for cell in analysis.cells
    ]
    old = analysis.input
    if item.path and old.kind == "variable":
        steps.insert(0, Step(_loading(old.name, analysis.original, item.path), f"Load {item.label}."))
    replaced = {old.name, str(item.path)}
    entries = manifest.read(folder)
    # What a cell that is left out first read may be read again by the next one that is kept.
    kept = [
        dataclasses.replace(entry, cell=number)
        for entry in entries
        if (entry.name not in replaced or entry.kind == "written")
        and entry not in analysis.intermediates
        and (number := next((n for n, s in enumerate(steps, 1) if (s.origin or -1) >= entry.cell), 0))
    ]
    dropped = {entry.stored for entry in entries} - {entry.stored for entry in kept}
    for path in list((folder / manifest.FOLDER).rglob("*")):
        if path.relative_to(folder).as_posix() in dropped:
            path.unlink()
    manifest.write(folder, [])
    gaps = _save(analysis, item, folder)
    if item.path and old.kind == "file":
        steps = _redirect(Path(old.name), item.path, folder, kept, steps)
    manifest.write(folder, [*manifest.read(folder), *kept])
    return [dataclasses.replace(steps[0], gaps=gaps), *steps[1:]]


def _save(analysis: Analysis, item: Item, folder: Path) -> tuple[str, ...]:
    """Save the item as any run's input is saved. Returns the gaps."""
    gaps: list[str] = []
    store = InputStore(folder, gaps.append)
    store.cell = 1
    files = FileInputs(store, Path(analysis.history.directory))
    if item.path:
        files.save_copy(str(item.path), item.path, item.path.stat())
    else:
        VariableInputs(store, files).save(analysis.input.name, {analysis.input.name: item.value})
    return tuple(gaps)


def _redirect(old: Path, new: Path, folder: Path, others: list[Input], steps: list[Step]) -> list[Step]:
    """The old path becomes a link to the new file, however a cell comes by it.

    Where cells spell the name they get the new one, so that titles and whatever is read from it are right.
    """
    links, beside = {old}, old.with_name(plain_name(new.name))
    is_taken = any(e.name == str(beside) or (e.name == str(old.parent) and e.entries) for e in others)
    has_namesake = any(entry.kind != "link" and PurePath(entry.name).name == old.name for entry in others)
    if old.suffix and not is_taken and not has_namesake:
        links.add(beside)
        steps = [dataclasses.replace(step, code=_renamed(step.code, old.name, beside.name)) for step in steps]
    for link in sorted(links - {new}):
        manifest.append(folder, Input(1, "link", str(link), target=str(new)))
    return steps


def _renamed(code: str, old: str, new: str) -> str:
    """`code` with the name changed, unless it also stands outside a string, as `data.csv` could."""
    spelt = re.compile(rf"(?<![\w.+-]){re.escape(old)}(?![\w+-]|\.\w)")
    attributes = (node for node in ast.walk(source.parse(code)) if isinstance(node, ast.Attribute))
    return code if any(ast.unparse(node).endswith(old) for node in attributes) else spelt.sub(new, code)


def _loading(name: str, original: object, path: Path) -> str:
    """A cell that gives the variable `name` the file, in the form that it had in the run."""
    suffix, spelt = path.suffix.lower(), repr(str(path))
    if isinstance(original, str):
        return f"{name} = {spelt}"
    if isinstance(original, PurePath):
        return f"import pathlib\n\n{name} = pathlib.Path({spelt})"
    if suffix == ".npy":
        return f"import numpy\n\n{name} = numpy.load({spelt})"
    if isinstance(original, np.ndarray):
        dialect = _dialect(path)
        options = f"delimiter={dialect.get('sep')!r}, encoding={dialect['encoding']!r}"
        return f"import numpy\n\n{name} = numpy.loadtxt({spelt}, {options})"
    kind = type(original)
    if original is not None and (kind.__module__.partition(".")[0], kind.__name__) != ("pandas", "DataFrame"):
        raise UsageError(
            f"{name} was a {kind.__name__}, which cannot be read from a file. Give values instead"
        )
    if suffix in _READERS:
        return f"import pandas\n\n{name} = pandas.read_{_READERS[suffix]}({spelt})"
    options = "".join(f", {key}={value!r}" for key, value in _dialect(path).items())
    return f"import pandas\n\n{name} = pandas.read_csv({spelt}{options})"


def _dialect(path: Path) -> dict[str, str]:
    with path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES) + file.readline(_SAMPLE_BYTES)
    if b"\0" in sample[:200] and not sample.startswith((b"\xff\xfe", b"\xfe\xff")):  # compressed
        return {"encoding": "utf-8"}
    text, encoding = text_and_encoding(sample)
    header, _, body = text.lstrip().partition("\n")
    separator = max(",;\t", key=header.count)
    found = {"sep": separator} if separator in header else {}
    has_commas = found and separator != "," and re.search(r"\d,\d", body) and not re.search(r"\d\.\d", body)
    return found | ({"decimal": ","} if has_commas else {}) | {"encoding": encoding}
