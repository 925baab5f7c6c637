"""A DataFrame as a result, with a title and an account of what it covers."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import pandas as pd

from workbench.display.blocks import Block, Heading, Paragraph, Record, Table, as_text, remarks
from workbench.display.tables import unrounded_rows_of


@dataclass(frozen=True, repr=False, eq=False)
class Listing(Record):
    """A DataFrame, `table`, with the time that it covers and whether anything is missing from it."""

    title: str
    table: pd.DataFrame
    complete: bool
    window: str
    notes: list[str] = field(default_factory=list)
    shown: list[str] = field(default_factory=list)  # the columns to display, if not all
    simulated: bool = False
    _float_format: ClassVar[str] = ""

    def to_dict(self) -> dict[str, Any]:
        about = {name: getattr(self, name) for name in ("title", "complete", "window", "notes", "simulated")}
        return {**about, "rows": unrounded_rows_of(self.table)}

    def to_text(self) -> str:
        """Every row as text. Printing the record shows only the first 25."""
        return as_text(self.blocks(len(self.table)))

    def blocks(self, rows: int = 25) -> list[Block]:
        size = "1 row" if len(self.table) == 1 else f"{len(self.table):,} rows"
        extent = f"{size}, {'complete' if self.complete else 'INCOMPLETE'}. Covers {self.window}."
        blocks: list[Block] = [Heading(self.title), Paragraph(extent)]
        if len(self.table):
            blocks.append(Table(self.table[self.shown or self.table.columns].head(rows), self._float_format))
        if len(self.table) > rows:
            columns = ", ".join(self.table.columns)
            blocks.append(
                Paragraph(f"The first {rows} rows are shown. The DataFrame .table has all: {columns}.")
            )
        labelled = any("stand-in" in note for note in self.notes)
        return blocks + remarks(self.notes, self.simulated and not labelled)
