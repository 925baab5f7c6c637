"""A record describes itself once, as blocks. Text, HTML and Markdown are made from those, each escaped."""

import dataclasses
import re
import textwrap
import typing
from dataclasses import dataclass
from typing import Any, ClassVar

import pandas as pd

from workbench.display.html import fragment, paragraphs, table, tag
from workbench.display.tables import aligned, cell, minute, rows_of
from workbench.text import fenced, one_line, printable

SIMULATED = "Simulated data from a stand-in service, not from PanDA."
_CELL_WIDTH = 300
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|~&@$]|(?<!\w)_|_(?!\w)|(?<=\w):(?=//)")


@dataclass(frozen=True)
class Heading:
    title: str

    def text(self) -> str:
        return f"{self.title}\n{'-' * min(len(self.title), 100)}"

    def html(self) -> str:
        return tag("h4", "", self.title)

    def markdown(self) -> str:
        return f"### {_markdown(self.title)}"


@dataclass(frozen=True)
class Paragraph:
    body: str

    def text(self) -> str:
        return self.body

    def html(self) -> str:
        return paragraphs(self.body)

    def markdown(self) -> str:
        return _markdown(self.body)


@dataclass(frozen=True)
class Facts:
    """Labelled values. Those that are empty are left out."""

    values: dict[str, Any]

    def _pairs(self) -> list[tuple[str, str]]:
        pairs = ((label, value) for label, value in self.values.items() if value not in (None, ""))
        return [(label, one_line(str(value), 2000)) for label, value in pairs]

    def text(self) -> str:
        width = max((len(label) for label, _ in self._pairs()), default=0) + 1
        return "\n".join(f"{label + ':':<{width}} {value}" for label, value in self._pairs())

    def html(self) -> str:
        return table([], self._pairs())

    def markdown(self) -> str:
        return "\n".join(f"- **{_markdown(label)}:** {_markdown(value)}" for label, value in self._pairs())


@dataclass(frozen=True)
class Table:
    """Fractions keep their significant digits, unless `float_format` says otherwise."""

    frame: pd.DataFrame
    float_format: str = ""

    def _rows(self) -> list[list[str]]:
        formats: dict[type, Any] = {pd.Timestamp: minute, list: str, tuple: str}
        if self.float_format:
            formats[float] = self.float_format.format
        rows = self.frame.itertuples(index=False)
        body = [[one_line(cell(value, formats), _CELL_WIDTH) for value in row] for row in rows]
        return [[str(name) for name in self.frame.columns], *body]

    def text(self) -> str:
        return aligned(self._rows())

    def html(self) -> str:
        head, *body = self._rows()
        return table(head, body)

    def markdown(self) -> str:
        head, *body = [[_markdown(text) for text in row] for row in self._rows()]
        return "\n".join(f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *body])


@dataclass(frozen=True)
class Quote:
    caption: str
    body: str

    def text(self) -> str:
        return f"{self.caption}\n{textwrap.indent(self.body, '    ')}"

    def html(self) -> str:
        style = "white-space:pre-wrap;overflow-wrap:anywhere;border-left:3px solid #888;padding-left:.6em"
        return tag("p", "", tag("b", "", self.caption)) + tag("pre", "", self.body, style=style)

    def markdown(self) -> str:
        return f"{_markdown(self.caption)}\n\n{fenced(self.body)}"


@dataclass(frozen=True)
class Link:
    """The address of a page on the configured monitor."""

    url: str

    def text(self) -> str:
        return self.url

    def html(self) -> str:
        return tag("p", "", tag("a", "", self.url, href=self.url, target="_blank", rel="noopener"))

    def markdown(self) -> str:
        return f"<{self.url}>"


Block = Heading | Paragraph | Facts | Table | Quote | Link


class Record:
    """A result that prints as text, shows as HTML in a notebook, and converts to Markdown and JSON data.

    Its JSON, in `to_dict()`, `--json` and MCP's schema, has the attributes in `_json_first` and then the
    dataclass's other fields, but for those in `_json_omits`.
    """

    _json_first: ClassVar[tuple[str, ...]] = ()
    _json_omits: ClassVar[tuple[str, ...]] = ()

    def blocks(self) -> list[Block]:
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """Plain data that `json.dumps` accepts."""
        return {name: _json(getattr(self, name)) for name in _json_names(type(self))}

    def to_markdown(self) -> str:
        """Markdown to paste into a ticket."""
        return printable("\n\n".join(block.markdown() for block in self.blocks()))

    def to_html(self) -> str:
        """HTML in which all text from logs and services is escaped."""
        return fragment(*(block.html() for block in self.blocks()))

    def _repr_html_(self) -> str:
        return self.to_html()

    def __repr__(self) -> str:
        return as_text(self.blocks())


def json_types(record: type) -> dict[str, Any]:
    """The declared type of each value in the JSON of a record, or of any other dataclass."""
    fields = typing.get_type_hints(record)
    return {
        name: fields.get(name) or typing.get_type_hints(getattr(record, name).fget)["return"]
        for name in _json_names(record)
    }


def _json_names(record: type) -> list[str]:
    names = [*getattr(record, "_json_first", ()), *(field.name for field in dataclasses.fields(record))]
    return [name for name in dict.fromkeys(names) if name not in getattr(record, "_json_omits", ())]


def _json(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        return rows_of(value)
    if isinstance(value, list):
        return [_json(item) for item in value]
    return value.to_dict() if hasattr(value, "to_dict") else value


def as_text(blocks: list[Block]) -> str:
    return printable("\n\n".join(block.text() for block in blocks))


def remarks(notes: list[str], simulated: bool) -> list[Block]:
    return [Paragraph(note) for note in [*notes, *([SIMULATED] if simulated else [])]]


def _markdown(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(lambda found: f"\\{found[0]}", " ".join(text.split()))
