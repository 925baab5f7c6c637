"""A record describes itself once, as blocks. Text, HTML and Markdown are made from those, each escaped."""

import html
import json
import re
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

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
        return f"<h4>{html.escape(self.title)}</h4>"

    def markdown(self) -> str:
        return f"### {_markdown(self.title)}"


@dataclass(frozen=True)
class Paragraph:
    body: str

    def text(self) -> str:
        return self.body

    def html(self) -> str:
        return f'<p style="white-space:pre-wrap">{html.escape(self.body)}</p>'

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
        rows = (_row([label], "th") + _row([value], "td") for label, value in self._pairs())
        return _table(rows)

    def markdown(self) -> str:
        return "\n".join(f"- **{_markdown(label)}:** {_markdown(value)}" for label, value in self._pairs())


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame

    def _rows(self) -> list[list[str]]:
        body = [[_cell(value) for value in row] for row in self.frame.itertuples(index=False)]
        return [[str(name) for name in self.frame.columns], *body]

    def text(self) -> str:
        rows = self._rows()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)

    def html(self) -> str:
        head, *body = self._rows()
        rows = [_row(head, "th"), *(_row(row, "td") for row in body)]
        return _table(rows)

    def markdown(self) -> str:
        head, *body = [[_markdown(cell) for cell in row] for row in self._rows()]
        return "\n".join(f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *body])


@dataclass(frozen=True)
class Quote:
    caption: str
    body: str

    def text(self) -> str:
        return f"{self.caption}\n{textwrap.indent(self.body, '    ')}"

    def html(self) -> str:
        style = "white-space:pre-wrap;overflow-wrap:anywhere;border-left:3px solid #888;padding-left:.6em"
        return f'<p><b>{html.escape(self.caption)}</b></p><pre style="{style}">{html.escape(self.body)}</pre>'

    def markdown(self) -> str:
        return f"{_markdown(self.caption)}\n\n{fenced(self.body)}"


@dataclass(frozen=True)
class Link:
    """The address of a page on the configured monitor."""

    url: str

    def text(self) -> str:
        return self.url

    def html(self) -> str:
        address = html.escape(self.url)
        return f'<p><a href="{address}" target="_blank" rel="noopener">{address}</a></p>'

    def markdown(self) -> str:
        return f"<{self.url}>"


Block = Heading | Paragraph | Facts | Table | Quote | Link


class Record:
    """A result that prints as text, shows as HTML in a notebook, and converts to Markdown and JSON data."""

    def blocks(self) -> list[Block]:
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """Plain data that `json.dumps` accepts."""
        raise NotImplementedError

    def to_markdown(self) -> str:
        """Markdown to paste into a ticket."""
        return printable("\n\n".join(block.markdown() for block in self.blocks()))

    def to_html(self) -> str:
        """HTML in which all text from logs and services is escaped."""
        body = "".join(block.html() for block in self.blocks())
        # The classes keep MathJax from typesetting whatever lies between two dollar signs in a log.
        return printable(f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>')

    def _repr_html_(self) -> str:
        return self.to_html()

    def __repr__(self) -> str:
        return as_text(self.blocks())


def as_text(blocks: list[Block]) -> str:
    return printable("\n\n".join(block.text() for block in blocks))


def remarks(notes: list[str], simulated: bool) -> list[Block]:
    return [Paragraph(note) for note in [*notes, *([SIMULATED] if simulated else [])]]


def rows_of(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """The rows as JSON data: missing values are None, and times are ISO 8601."""
    rows: list[dict[str, Any]] = json.loads(frame.to_json(orient="records", date_format="iso", date_unit="s"))
    return rows


def minute(moment: pd.Timestamp) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"


def _cell(value: Any) -> str:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, pd.Timestamp):
        return minute(value)
    return f"{value:,.1f}" if isinstance(value, float) else one_line(str(value), _CELL_WIDTH)


def _table(rows: Iterable[str]) -> str:
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<table style="margin:0 0 1em;table-layout:auto">{body}</table>'


def _row(cells: list[str], tag: str) -> str:
    style = "text-align:left;vertical-align:top;padding:.2em .5em" + (
        ";white-space:nowrap" if tag == "th" else ""
    )
    return "".join(f'<{tag} style="{style}">{html.escape(cell)}</{tag}>' for cell in cells)


def _markdown(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(lambda found: f"\\{found[0]}", " ".join(text.split()))
