"""The conditions in which each of a run's cells ran, so that a replay can give it the same."""

import dataclasses
from pathlib import Path

from workbench.kernel.interface import CellRequest
from workbench.runs.history import Cell, History


def is_repeatable(cell: Cell) -> bool:
    """Failed cells are, since later ones may use their partial effects. Those that hung or died are not."""
    return cell.outcome is not None and not cell.outcome.cut_short


def for_cell(history: History, cell: Cell) -> CellRequest:
    before = history.cells[cell.number - 2] if cell.number > 1 else None
    first = before is None or before.task is not cell.task
    lost = bool(before and before.outcome and not before.outcome.variables_survived)
    moved = before is None or first or lost or before.directory != cell.directory
    # A cell that is not repeated may have drawn random numbers, so the next one is seeded afresh.
    seeded = before is None or first or not is_repeatable(before)
    return CellRequest(
        cell.number,
        cell.code,
        history.limits.cell_timeout,
        fresh=lost or (first and not cell.task.keeps_variables),
        seed=cell.task.seed + cell.number if seeded else None,
        directory=Path(cell.directory) if moved else None,
    )


def for_replay(history: History) -> list[CellRequest]:
    """What a replay runs. Of a cell that was cut short, that is the statements which had finished, if any."""
    # The limit is doubled because another machine may be slower.
    timeout = 2 * max(history.limits.cell_timeout, *(task.limits.cell_timeout for task in history.tasks), 15)
    return [
        dataclasses.replace(for_cell(history, cell), code=repeatable_code(cell), timeout=timeout)
        for cell in history.cells
    ]


def repeatable_code(cell: Cell) -> str:
    return cell.code if is_repeatable(cell) else cell.outcome.completed if cell.outcome else ""
