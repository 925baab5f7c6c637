"""A run as a plain script, and its report as Markdown, LaTeX or Word."""

from pathlib import Path
from typing import Literal, get_args

from workbench.errors import UsageError
from workbench.files import write_atomically
from workbench.runs import folders, journal
from workbench.runs.exporting import document, pandoc, script

Format = Literal["script", "markdown", "latex", "docx"]
_SUFFIXES = {"script": ".py", "markdown": ".md", "latex": ".tex", "docx": ".docx"}


def export(folder: str | Path, to: Format, output: str | Path | None = None) -> list[Path]:
    """Export a run, and return the files that were written, the main one first. No model is called.

    Args:
        to: `script` for the cells that the results need, which run with no run folder; `markdown`, `latex`
            or `docx` for the report. The last two need pandoc.
        output: the file to write, or a folder to write it in. By default, it is named after the run and goes
            in the working directory. Figures and data go beside it, in a folder named `<its stem>-files`.
    """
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
    if to == "script":
        content, extras = script.build(run, history, beside)
    else:
        content, extras = document.build(run, history, "figures" if to == "docx" else beside, to)
        if to == "latex":
            content = pandoc.to_latex(content)
        elif to == "docx":
            content, extras = pandoc.to_docx(content, extras), {}
    files = {path: content, **{path.parent / name: data for name, data in extras.items()}}
    for target, data in files.items():
        write_atomically(target, data)
    return list(files)
