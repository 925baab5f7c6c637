"""A run as a plain script, and its report as Markdown, LaTeX or Word."""

import itertools
import shutil
import sys
from pathlib import Path
from typing import Literal, get_args

from workbench.errors import UsageError
from workbench.files import write_atomically
from workbench.runs import folders, journal
from workbench.runs.exporting import document, pandoc, script
from workbench.text import one_line, printable

Format = Literal["script", "markdown", "latex", "docx"]
_SUFFIXES = {"script": ".py", "markdown": ".md", "latex": ".tex", "docx": ".docx"}


def export(folder: str | Path, to: Format, output: str | Path | None = None) -> list[Path]:
    """Export a run, and return the files that were written, the main one first. No model is called.

    Args:
        to: `script` for the cells that the results need, which run with no run folder; `markdown`, `latex`
            or `docx` for the report. The last two need pandoc.
        output: the file to write, or a folder to write it in. By default, it is named after the run and goes
            in the working directory. Figures and data go beside it, in a folder named `<its stem>-files`.
            A file that would be lost is first moved to `<its stem>-replaced-1`, or the next free number.
    """
    files, notes = write(folder, to, output)
    for note in notes:
        print(printable(note), file=sys.stderr)
    return files


def write(folder: str | Path, to: Format, output: str | Path | None) -> tuple[list[Path], list[str]]:
    """The files of the export, and what the user must be told of it."""
    if to not in get_args(Format):
        raise UsageError(f"A run cannot be exported to {to!r}. Choose one of: {', '.join(get_args(Format))}.")
    run = folders.locate(folder)
    history = journal.read(run)
    path = Path(output or ".").expanduser().resolve()
    if path.is_dir() or str(output).endswith("/"):
        path /= f"{run.name}{_SUFFIXES[to]}"
    if path.suffix.lower() != _SUFFIXES[to]:  # or a slip of the shell's completion would write over the data
        raise UsageError(f"{path.name} is no name for this export. Give one that ends in {_SUFFIXES[to]}.")
    if path.exists() and run in path.parent.parents:
        raise UsageError(f"{path} is part of the run's record. Choose another name for the export.")
    beside = f"{path.stem}-files"
    content: str | bytes
    notes: list[str] = []
    if to == "script":
        content, extras, notes = script.build(run, history, beside)
    else:
        content, extras = document.build(run, history, "figures" if to == "docx" else beside, to)
        if to == "latex":
            content = pandoc.to_latex(content)
        elif to == "docx":
            content, extras = pandoc.to_docx(content, extras, history.task.time), {}
    main = content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content
    files = {path: main, **{path.parent / name: data for name, data in extras.items()}}
    if in_the_way := [target for target, data in files.items() if _differs(target, data)]:
        notes = [*notes, _set_aside(in_the_way, path)]
    for target, data in files.items():
        write_atomically(target, data)
    return list(files), notes


def _differs(path: Path, data: bytes) -> bool:
    return path.is_file() and (path.stat().st_size != len(data) or path.read_bytes() != data)


def _set_aside(files: list[Path], main: Path) -> str:
    """They may be the user's own, or an export that was edited. Among the data, a script's glob would find them."""
    places = (main.with_name(f"{main.stem}-replaced-{number}") for number in itertools.count(1))
    place = next(place for place in places if not place.exists())
    names = [file.relative_to(main.parent) for file in files]
    for file, name in zip(files, names, strict=True):
        (place / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(file, place / name)
    return f"Replaced {one_line(', '.join(map(str, names)), 300)}. What was there is now in {place}."
