"""A run's cells as code for the user's own notebook."""

from collections.abc import Sequence
from pathlib import Path

from workbench import tools
from workbench.kernel import source
from workbench.runs.history import Cell, History
from workbench.text import one_line, printable


def for_notebook(history: History, cells: Sequence[Cell]) -> list[str]:
    """Each says where it is from, and imports the tools that a run would have given it."""
    bound = {name for cell in history.cells for name in source.assigned(source.parse(cell.code))}
    unimported = set(tools.__all__) - bound - {"help"}
    copies: list[str] = []
    for cell in cells:
        lines = [f"# Cell {cell.number} of the run “{one_line(cell.task.task, 70)}”"]
        if cell.directory and Path(cell.directory) != Path.cwd() and not copies:
            lines.append(f"# It ran in {one_line(cell.directory, 300)}")
        if cell.outcome and not cell.ok:
            lines.append(f"# It did not finish there: {one_line(cell.outcome.error, 100)}")
        if used := sorted(source.needed(source.parse(cell.code)) & unimported):
            lines.append(f"from workbench.tools import {', '.join(used)}")
            unimported -= set(used)
        copies.append(printable("\n".join([*lines, cell.code])))
    return copies
