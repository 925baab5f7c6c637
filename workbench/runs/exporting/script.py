"""The cells that a run's results need, as a script that needs no run folder."""

import ast
import json
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from workbench.calls import store
from workbench.calls.codec import open_files
from workbench.display import templates
from workbench.errors import FormatError, UsageError
from workbench.kernel import source
from workbench.kernel.inputs import manifest, named_paths
from workbench.kernel.inputs.manifest import Input
from workbench.runs import cell_requests, results, slicing
from workbench.runs.exporting.paths import Paths
from workbench.runs.history import Cell, History
from workbench.runs.results import notation
from workbench.text import count, one_line, printable

_DISPLAY_MAGIC = re.compile(r"^%(?:matplotlib|config)\b.*\n?", re.MULTILINE)
_OWN = {"record_result", "write_report"}  # which the script defines for itself


def build(folder: Path, history: History, beside: str) -> tuple[str, dict[str, bytes], list[str]]:
    """The script, the copies of its inputs by their paths, which begin with `beside`, and what these lack."""
    cells = slicing.needed_cells(folder, history)
    if not cells:
        raise UsageError(f"No cell of the run in {folder} succeeded, so there is no script to export.")
    code = {cell.number: _python(cell) for cell in cells}
    words = source.mentioned("\n".join(code.values()))
    first = {(e.kind, e.name): e for e in reversed(manifest.read(folder)) if e.cell <= cells[-1].number}
    inputs = list(first.values())[::-1]
    directory = Path(cells[0].directory)
    files = {_relative(entry.name, directory): entry for entry in inputs if entry.kind == "file"}
    copied = {name: entry for name, entry in files.items() if entry.stored and not Path(name).is_absolute()}
    extras = {f"{beside}/{name}": _content(folder, entry.stored, name) for name, entry in copied.items()}
    lacking = [entry.name for name, entry in files.items() if name not in copied]
    paths = Paths(
        directory, bool(copied) and not any(Path(name).is_relative_to(directory) for name in lacking)
    )
    variables = [
        paths.moved(_variable(folder, entry, beside, extras, paths))
        for entry in inputs
        if entry.kind == "variable"
    ]
    written = [Path(entry.name) for entry in inputs if entry.kind == "written"]
    body = "\n\n\n".join(_body(history, {number: paths.moved(text) for number, text in code.items()}))
    notes = _notes(lacking, paths.fixed([*written, *(Path(entry.name) for entry in files.values())]))
    # The folders that the run found in place, and wrote in.
    folders = {_relative(str(path.parent), directory) for path in written if path.parent not in written}
    bound = {name for cell in history.cells for name in source.assigned(source.parse(cell.code))}
    bound |= {entry.name for entry in inputs}
    needed = {name for text in code.values() for name in source.needed(source.parse(text))}
    called = {call.tool for call in store.calls(folder) if call.cell in code} - _OWN - {"help"}
    text = templates.render(
        __package__,
        "script.txt",
        header=_commented(_header(history, cells, list(files), called)),
        notes=[repr(note) for note in notes],
        directory=repr(str(directory)) if paths.movable else "",
        folders=sorted(repr(name) for name in folders - {"."} if not Path(name).is_absolute()),
        words=words,
        tools=sorted(name for name in needed - bound - _OWN if _is_tool(name)),
        beside=repr(beside),
        copied=repr(list(copied)) if copied else "",
        variables=variables,
        body=body,
    )
    return text, extras, notes


def _notes(lacking: list[str], fixed: list[str]) -> list[str]:
    kinds = {
        "The script has no copy of these files, and needs the originals": lacking,
        "Wherever the script is run, it reads or writes at these paths, and not in a copy": [
            path for path in fixed if path not in lacking
        ],
    }
    return [f"{words}: {one_line(', '.join(names), 600)}" for words, names in kinds.items() if names]


def _is_tool(name: str) -> bool:
    import workbench

    return name in workbench.tools.__all__


def _relative(name: str, directory: Path) -> str:
    path = Path(name)
    is_inside = path.is_relative_to(directory) and ".." not in path.parts
    return path.relative_to(directory).as_posix() if is_inside else name


def _content(folder: Path, stored: str | None, name: str) -> bytes:
    path = (folder / (stored or "")).resolve()
    if not (path.is_relative_to(folder) and path.is_file()):
        raise FormatError(f"The run's copy of {name} is missing. Restore {folder} from a copy.")
    return path.read_bytes()


def _variable(folder: Path, entry: Input, beside: str, extras: dict[str, bytes], paths: Paths) -> str:
    """Code that makes one of the user's variables again."""
    if not entry.stored:
        return _commented([f"Define {entry.name} here. The run did not keep it: {entry.withheld}."])
    content = _content(folder, entry.stored, entry.name)
    match json.loads(content) if entry.stored.endswith(".json") else None:
        case {"source": text}:
            return str(text).rstrip()
        case {"module": module, "attribute": attribute}:
            return f"from {module} import {attribute} as {entry.name}"
        case {"module": module}:
            return f"import {module} as {entry.name}"
        case {"same_as": other}:
            return f"{entry.name} = {other}"
        case {"value": bool() | int() | str() | None as value}:
            return f"{entry.name} = {value!r}"
    stored = Path(entry.stored)
    extras[f"{beside}/variables/{stored.name}"] = content

    def visit(part: dict[str, Any]) -> Any:
        match part:
            case {"$": "attachment", "value": {"file": file}}:
                attached = stored.with_name(Path(file).name)
                extras[f"{beside}/variables/{attached.name}"] = _content(folder, str(attached), entry.name)
            case {"$": kind} if kind in open_files.LOADERS and paths.movable:
                return None  # the script opens it where it has moved
        return part

    paths.stay(named_paths.in_values([json.loads(content, object_hook=visit)], depth=10))
    return f"_restore({entry.name!r}, (_VARIABLES / {stored.name!r}).read_bytes(), globals(), _PLACES)"


def _header(history: History, cells: list[Cell], files: list[str], called: set[str]) -> Iterator[str]:
    yield f"Task: {one_line(history.task.task, 1_000)}"
    yield ""
    share = f"{len(cells)} of its {count(len(history.cells), 'cell')}"
    yield f"Exported from a Workbench run of {history.task.time:%Y-%m-%d}: {share}."
    if files:
        yield f"Files that the run read: {one_line(', '.join(files), 600)}"
    if called or any(task.own_tools for task in history.tasks):
        yield "It calls models or services afresh, which may cost money, and may answer otherwise than they did."
    if own := sorted({name for task in history.tasks for name in task.own_tools}):
        yield f"Define your own tools before you run it: {', '.join(own)}."
    if standing := results.current(history):
        yield from ("", "The run found:")
        yield from (f"  {name}: {notation.in_full(result)}" for name, result in standing.items())


def _commented(lines: Iterator[str] | list[str]) -> str:
    wrapped = (part for line in lines for part in textwrap.wrap(printable(line), 110) or [""])
    return "\n".join(f"# {line}".rstrip() for line in wrapped)


def _python(cell: Cell) -> str:
    code = _DISPLAY_MAGIC.sub("", cell_requests.repeatable_code(cell))
    try:
        ast.parse(code)
    except SyntaxError:
        return source.as_python(code).rstrip()
    return code


def _body(history: History, code: dict[int, str]) -> Iterator[str]:
    """A cell that is left out passes its seed on, so that the next draws what it drew in the run."""
    seed = None
    for cell in history.cells:
        request = cell_requests.for_cell(history, cell)
        seed = seed if request.seed is None else request.seed
        if (text := code.get(cell.number)) is None:
            continue
        lines = [f"# %% Cell {cell.number}", *([_commented([cell.thought])] if cell.thought else [])]
        if seed is not None and slicing.draws_random_numbers("\n".join(code.values())):
            lines.append(f"_seed({seed})")
        if cell.outcome and cell.outcome.status == "error":
            failed = (
                f"It failed part-way in the run ({cell.outcome.error}), and later cells may use what it did."
            )
            text = f"{_commented([failed])}\ntry:\n{textwrap.indent(ast.unparse(source.parse(text)), '    ')}"
            text += f"\nexcept (Exception, SystemExit) as error:\n    print('Cell {cell.number} failed:', repr(error))"
        seed = None
        yield "\n".join([*lines, text])
