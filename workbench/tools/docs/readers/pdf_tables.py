"""Finds the tables among a PDF page's lines by how their pieces line up, and tells a header from data."""

import itertools
import re
import statistics
from collections.abc import Iterator
from typing import NamedTuple

from workbench.tools.docs.readers.lines import Line, table

_NUMBER = re.compile(r"(?!(19|20)\d\d$)[-−+<>(]?\.?\d[^A-Za-z]*$")  # a year may head a column


class Cell(NamedTuple):
    text: str
    left: float
    right: float
    base: float


def prose_and_tables(rows: list[list[Cell]]) -> Iterator[Line]:
    """Three lines or more whose gaps line up are a table, though it has no rules between its columns."""
    above = ""
    for run in _runs(rows):
        if grid := _grid(run):
            count = header_rows(grid)
            # A header whose words stand close together was taken for a line of prose.
            repeated = above if not count or above.lower().startswith("tab") else ""
            for line in table(grid, count):
                is_row = bool(line.header) or not count
                yield line._replace(header=f"{repeated}\n{line.header}".strip()) if is_row else line
            above = ""
        else:
            for row in run:
                above = "  ".join(cell.text for cell in row)
                yield Line(above, 0)


def _runs(rows: list[list[Cell]]) -> Iterator[list[list[Cell]]]:
    """Evenly spaced lines with gaps, and the short lines of wrapped cells among them; other lines singly."""

    def has_gaps(at: int) -> bool:
        row, near = rows[at], [rows[other] for other in (at - 1, at + 1) if 0 <= other < len(rows)]
        if len(row) > 1 or len(near) < 2 or min(map(len, near)) < 2:
            return len(row) > 1
        return sum(cell.left < row[0].right and row[0].left < cell.right for cell in near[0]) == 1

    for gapped, group in itertools.groupby(range(len(rows)), has_gaps):
        run = [rows[at] for at in group]
        steps = [upper[0].base - lower[0].base for upper, lower in itertools.pairwise(run)]
        usual = statistics.median(steps or [0])
        breaks = [at + 1 for at, step in enumerate(steps) if not gapped or not 0 < step < 2.2 * usual]
        yield from (run[start:end] for start, end in itertools.pairwise([0, *breaks, len(run)]))


def _grid(rows: list[list[Cell]]) -> list[list[str]]:
    """The cells in their columns; nothing for numbered equations, or for prose that is merely widely spaced."""
    if len(rows) < 3 or all(re.fullmatch(r"\(\d+\)", row[-1].text) for row in rows):
        return []
    columns = _columns(rows)
    met = [
        [[c.text for c in row if c.left < right and left < c.right] for left, right in columns]
        for row in rows
    ]
    placed = [sum(map(len, texts)) for texts in met]
    untidy = sum(placed[at] != len(row) or max(map(len, met[at])) > 1 for at, row in enumerate(rows) if at)
    if (
        len(columns) < 2
        or 4 * untidy > len(rows)
        or any(n < len(row) for n, row in zip(placed, rows, strict=True))
    ):
        return []
    return [[" ".join(texts) for texts in row] for row in met]


def _columns(rows: list[list[Cell]]) -> list[tuple[float, float]]:
    """The stretches that cells cover. A cell that reaches over two of them is taken to span them."""
    columns: list[tuple[float, float]] = []
    for row in sorted(rows, key=len, reverse=True):
        for cell in row:
            met = [at for at, (left, right) in enumerate(columns) if cell.left < right and left < cell.right]
            if not met:
                columns.append((cell.left, cell.right))
            elif len(met) == 1:
                left, right = columns[met[0]]
                columns[met[0]] = (min(left, cell.left), max(right, cell.right))
    return sorted(columns)


def unruled_rows(band: list[list[Cell]]) -> list[list[str]]:
    """The rows between two rules, from the pieces in each column. Words may wrap, but stacked numbers are rows."""
    stacked = any(
        len({cell.base for cell in column}) > 1 and all(_NUMBER.match(cell.text) for cell in column)
        for column in band
    )
    heights = sorted({cell.base for cell in band[0]}, reverse=True) if stacked and band[0] else [0]

    def nearest(cell: Cell) -> float:
        return min(heights, key=lambda height: abs(height - cell.base))

    return [
        [" ".join(c.text for c in column if nearest(c) == height) for column in band] for height in heights
    ]


def header_rows(grid: list[list[str]]) -> int:
    """None if the first row has numbers where the second has; two if words under a span stand above numbers."""
    first, second, *third = ([bool(_NUMBER.match(cell)) for cell in row] for row in grid[:3])
    if any(first) and first == second:
        return 0
    spans = len(set(filter(None, grid[0]))) < len(grid[0])
    return 2 if spans and not any(second) and any(map(any, third)) else 1
