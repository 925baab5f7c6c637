"""A sortable, paged table. The rows stay in the kernel, and the browser gets one page."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import ipywidgets as w
import numpy as np
import pandas as pd
from markupsafe import Markup

from workbench.display import tables
from workbench.display.html import count, tag
from workbench.text import one_line, printable
from workbench.ui import parts

Formats = Mapping[str, Callable[[Any], object]]
_MOST_COLUMNS = 20
_LONG = 28  # characters: a column with longer values gives way when there is little room


class Table(w.VBox):
    """With `on_open`, the first column's values are buttons. It and `selected` give rows by position.

    Buttons and check boxes are widgets, and all other cells one piece of HTML. They share one CSS grid.
    """

    def __init__(
        self,
        on_open: Callable[[int], object] | None = None,
        on_select: Callable[[], object] | None = None,
        page_size: int = 10,
    ) -> None:
        self._on_open, self._on_select, self._size = on_open, on_select, page_size
        self._grid = w.GridBox(_dom_classes=["wb-grid"])
        self._cells, self._extent = (
            parts.Html(classes="wb-cells"),
            parts.Html(classes="wb-muted wb-small wb-grow"),
        )
        self._previous = parts.button("Previous", lambda: self.turn_to(self._page - 1), "wb-link")
        self._next = parts.button("Next", lambda: self.turn_to(self._page + 1), "wb-link")
        self._all = parts.button("", self._select_all, "wb-link")
        self._foot = parts.row(self._all, self._extent, self._previous, self._next, classes="wb-foot")
        super().__init__([self._grid, self._foot], _dom_classes=["wb-table", "wb-hidden"])
        self._heads: list[w.Button] = []
        self._openers: list[w.Button] = []
        self._boxes: list[w.Checkbox] = []
        self._frame, self._order = pd.DataFrame(), np.arange(0)
        self._formats: Formats = {}
        self._page, self._drawing = 0, False
        self._sorted_by: tuple[int, bool] | None = None
        self._selected: set[int] = set()
        self._opened: int | None = None

    @property
    def spares(self) -> list[w.Widget]:
        """Widgets that are kept for the next page, and must be closed with the table."""
        return [self._cells, *self._heads, *self._openers, *self._boxes]

    @property
    def selected(self) -> list[int]:
        return sorted(self._selected)

    def show(self, frame: pd.DataFrame, formats: Formats | None = None) -> "Table":
        """`formats` says, by column, how a value is drawn. Sorting goes by the value itself."""
        self._frame, self._formats = frame.reset_index(drop=True), formats or {}
        self._order, self._sorted_by, self._selected, self._opened = np.arange(len(frame)), None, set(), None
        self.turn_to(0)
        parts.reveal(self, not frame.empty)
        return self

    def sort_by(self, column: int) -> None:
        ascending = self._sorted_by != (column, True)
        values = self._frame.iloc[:, column]
        if not pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_datetime64_any_dtype(values):
            values = _sortable(values)
        self._order = values.sort_values(ascending=ascending, kind="stable").index.to_numpy()
        self._sorted_by = (column, ascending)
        self.turn_to(0)

    def turn_to(self, page: int) -> None:
        self._page = max(0, min(page, (len(self._frame) - 1) // self._size))
        self._drawing = True
        try:
            self._draw()
        finally:
            self._drawing = False

    @property
    def _rows(self) -> list[int]:
        return list(self._order[self._page * self._size : (self._page + 1) * self._size].tolist())

    def _draw(self) -> None:
        page = self._frame.iloc[self._rows, :_MOST_COLUMNS]
        right = [
            pd.api.types.is_numeric_dtype(kind) and not pd.api.types.is_bool_dtype(kind) and number > 0
            for number, kind in enumerate(page.dtypes)
        ]
        values = [
            [self._formats.get(name, cell)(value) for name, value in zip(page.columns, values, strict=True)]
            for values in page.itertuples(index=False)
        ]
        heads = [self._head(number, str(name), right[number]) for number, name in enumerate(page.columns)]
        controls = [made for line, row in enumerate(values) for made in self._controls(line, row[0])]
        self._cells.show(*(self._row(line, row, right) for line, row in enumerate(values)))
        widths = [_width([row[number] for row in values]) for number in range(len(heads))]
        self._grid.layout.grid_template_columns = " ".join(["36px"] * bool(self._on_select) + widths)
        self._grid.children = [*heads, self._cells, *controls]
        self._draw_foot()

    def _head(self, number: int, name: str, right: bool) -> w.Button:
        if number == len(self._heads):
            self._heads.append(parts.button("", functools.partial(self.sort_by, number), "wb-head"))
            self._heads[number].layout.grid_area = f"1 / {number + 1 + bool(self._on_select)}"
        arrow = {(number, True): " ↑", (number, False): " ↓"}.get(self._sorted_by or (-1, True), "")
        self._heads[number].description = one_line(printable(name.replace("_", " ")), 40) + arrow
        parts.mark(self._heads[number], "wb-right", right)
        return self._heads[number]

    def _controls(self, line: int, first: object) -> list[w.Widget]:
        made = []
        if self._on_select:
            if line == len(self._boxes):
                self._boxes.append(parts.checkbox(f"Select row {line + 1}", "wb-select"))
                self._boxes[line].layout.grid_area = f"{line + 2} / 1"
                self._boxes[line].observe(lambda change: self._select(line, change.new), "value")
            self._boxes[line].value = self._rows[line] in self._selected
            made.append(self._boxes[line])
        if self._on_open:
            if line == len(self._openers):
                self._openers.append(parts.button("", functools.partial(self._open, line), "wb-opener"))
                self._openers[line].layout.grid_area = f"{line + 2} / {1 + bool(self._on_select)}"
            self._openers[line].description = str(first) or "(no name)"
            made.append(self._openers[line])
        return made

    def _row(self, line: int, values: list[object], right: list[bool]) -> Markup:
        cells = [
            tag("div", "wb-right" * is_right, value, title=value if _is_long(value) else None)
            for value, is_right in zip(values, right, strict=True)
        ]
        if self._on_open:
            cells[0] = tag("div")
        position = self._rows[line]
        is_chosen = position in self._selected if self._on_select else position == self._opened
        classes = "wb-tr wb-chosen" if is_chosen else "wb-tr"
        return tag(
            "div", classes, tag("div") if self._on_select else None, *cells, style=f"grid-row:{line + 2}"
        )

    def _draw_foot(self) -> None:
        total, first = len(self._frame), self._page * self._size
        hidden = max(0, self._frame.shape[1] - _MOST_COLUMNS)
        words = [
            f"Rows {first + 1:,} to {first + len(self._rows):,} of {total:,}" if total > self._size else "",
            f"{len(self._selected):,} selected" if self._selected else "",
            f"{count(hidden, 'more column')} in the variable" if hidden else "",
        ]
        self._extent.show(" · ".join(filter(None, words)))
        self._all.description = "Select none" if self._selected else f"Select all {total:,}"
        self._previous.disabled, self._next.disabled = first == 0, first + self._size >= total
        parts.reveal(self._all, bool(self._on_select))
        for pager in (self._previous, self._next):
            parts.reveal(pager, total > self._size)
        parts.reveal(self._foot, any(words) or bool(self._on_select))

    def _open(self, line: int) -> None:
        if self._on_open and line < len(self._rows):
            self._opened = self._rows[line]
            self.turn_to(self._page)
            self._on_open(self._opened)

    def _select(self, line: int, chosen: bool) -> None:
        if not self._drawing and line < len(self._rows):
            (self._selected.add if chosen else self._selected.discard)(self._rows[line])
            self._selection_changed()

    def _select_all(self) -> None:
        self._selected = set() if self._selected else set(range(len(self._frame)))
        self._selection_changed()

    def _selection_changed(self) -> None:
        self.turn_to(self._page)
        if self._on_select:
            self._on_select()


def cell(value: Any) -> str:
    return one_line(printable(tables.cell(value)), 300)


def _sortable(values: pd.Series) -> pd.Series:
    """Numbers if the values are numbers or lists of them, and else text without case. Missing ones go last."""
    firsts = values.map(
        lambda value: value[0] if isinstance(value, list) and value else value, na_action="ignore"
    )
    if pd.api.types.infer_dtype(firsts) in ("integer", "floating", "mixed-integer-float"):
        return pd.to_numeric(firsts)
    return firsts.astype(object).map(lambda value: str(value).casefold(), na_action="ignore")


def _is_long(value: object) -> bool:
    return not isinstance(value, Markup) and len(str(value)) > _LONG


def _width(values: list[object]) -> str:
    longest = max((len(str(value)) for value in values if _is_long(value)), default=0)
    return f"minmax(var(--wb-long, 130px), {min(longest, 90)}fr)" if longest else "minmax(max-content, auto)"
