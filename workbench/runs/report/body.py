"""The report's title and body: prose, with the cells' figures and tables where the draft places them."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Literal

from markupsafe import Markup

from workbench.display import sanitize
from workbench.kernel.outputs import Output
from workbench.runs import rich_html
from workbench.runs.history import Cell, History
from workbench.runs.numbers.drafts import SECTIONS, TITLE
from workbench.runs.report.marks import Marked
from workbench.text import one_line, printable, shorten

_PLACEMENT = re.compile(r"^!\[(.*)\]\((figure|table|cell):([0-9]{1,6})(?:\.([0-9]{1,3}))?\)$", re.MULTILINE)
_BARE_SECTION = re.compile(rf"^(?:# +|\*\*)?({SECTIONS})[:* ]*$", re.IGNORECASE | re.MULTILINE)
_LONGEST_TABLE = 6_000


@dataclass(frozen=True)
class Prose:
    markdown: str


@dataclass(frozen=True)
class FigureOrTable:
    """A figure or table that a cell showed. Its caption is part of the marked Markdown."""

    kind: Literal["Figure", "Table"]
    number: int
    cell: int
    caption: str
    output: Output

    @property
    def text(self) -> str:
        return printable(shorten(self.output.text, _LONGEST_TABLE)).strip("\n")

    @property
    def table(self) -> Markup:
        shown = rich_html.typeset(self.output) or sanitize.table(self.output.html or "")
        return Markup(shown or Markup("<pre>{}</pre>").format(self.text))

    @property
    def note(self) -> str:
        return rich_html.note(self.output)


def figure_key(output: Output) -> str:
    """The same for a figure however often it is shown."""
    return output.image or repr((output.text, output.rich))


class Body:
    def __init__(self, marked: Marked, history: History) -> None:
        self._cells = {cell.number: cell for cell in history.cells if cell.ok}
        self._counts: Counter[str] = Counter()
        self.parts: list[Prose | FigureOrTable] = []
        self.figures: dict[str, FigureOrTable] = {}  # by `figure_key`

        markdown = marked.markdown
        title = TITLE.match(markdown)
        self.title = title[1].strip("#* ") if title else ""
        self.fallback_title = one_line(printable(history.task.task), 160)
        markdown = _BARE_SECTION.sub(r"## \1", markdown[title.end() if title else 0 :])
        position = 0
        for placement in _PLACEMENT.finditer(markdown):
            self.parts.append(Prose(markdown[position : placement.start()].strip("\n")))
            self._place(placement[1], placement[2], int(placement[3]), int(placement[4] or 0))
            position = placement.end()
        self.parts.append(Prose(markdown[position:].strip("\n")))
        self._place_the_rest([cell for cell in self._cells.values() if cell.task is history.task])
        self.parts = [part for part in self.parts if part != Prose("")]

    def _place(self, caption: str, kind: str, number: int, position: int) -> None:
        """Asked for what the cell lacks, place what it has. With no `position`, its next figure or last table."""
        outputs = self._cells[number].outputs if number in self._cells else []
        figures = [output for output in outputs if output.is_figure]
        tables = [output for output in outputs if "<table" in (output.html or "")]
        if not tables and kind != "figure":
            tables = [output for output in outputs if not output.is_figure and output.kind != "stderr"]
        if figures and not (kind == "table" and tables):
            asked = figures[position - 1 : position] if position else []
            chosen = [output for output in asked or figures if figure_key(output) not in self.figures]
            if chosen:
                self._add("Figure", number, caption, chosen[0])
                return
        elif tables:
            self._add("Table", number, caption, tables[min(position, len(tables)) - 1])
            return
        missing = "nothing more to show" if outputs else "no output to show"
        self.parts.append(Prose(f"{caption} *(Cell {number} has {missing} here.)*".strip()))

    def _place_the_rest(self, cells: list[Cell]) -> None:
        heading = [Prose("## Further figures" if self.figures else "## Figures")]
        for cell in cells:
            for output in cell.outputs:
                if output.is_figure and figure_key(output) not in self.figures:
                    self.parts += heading
                    heading = []
                    self._add("Figure", cell.number, "", output)

    def _add(self, kind: Literal["Figure", "Table"], cell: int, caption: str, output: Output) -> None:
        self._counts[kind] += 1
        caption = re.sub(r"^(?:Figure|Fig\.|Table) [0-9]+[.:] *", "", caption.strip())
        exhibit = FigureOrTable(kind, self._counts[kind], cell, caption, output)
        self.parts.append(exhibit)
        if output.is_figure:
            self.figures[figure_key(output)] = exhibit
