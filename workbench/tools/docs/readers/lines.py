"""What every reader gives: numbered lines, and one way to write tables, superscripts and struck-out text."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from workbench.calls.secrets import MASK, mask
from workbench.text import decoded, printable

_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]{0,40}PRIVATE KEY-----[\w\s+/=:,]*")
_SCRIPTABLE = "0123456789+-−–"
_SCRIPTS = {
    "^": str.maketrans(_SCRIPTABLE, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻"),
    "_": str.maketrans(_SCRIPTABLE, "₀₁₂₃₄₅₆₇₈₉₊₋₋₋"),
}


class Unreadable(Exception):
    """Why a file is skipped, in words for its owner."""


class Line(NamedTuple):
    text: str
    number: int
    part: str = ""
    level: int = 0  # above 0 for a heading, with 1 the outermost
    title: str = ""
    header: str = ""  # for a row of a table, what a passage that starts here must repeat
    omission: str = ""  # in place of text: what could not be read, in words for the file's owner


def styled(text: str, style: str) -> str:
    """`text` as a superscript (^), a subscript (_) or struck out (~~), so that it never runs into its neighbours."""
    if not style or not (inner := text.strip()):
        return text
    if style == "~~":
        written = f"~~{inner}~~"
    elif set(inner) <= set(_SCRIPTABLE):
        written = inner.translate(_SCRIPTS[style])
    else:
        written = f"{style}({inner})"
    return text.replace(inner, written, 1)


def table(rows: Sequence[Sequence[str]], header_rows: int = 1, caption: str = "") -> Iterator[Line]:
    """A Markdown table, not yet numbered. A header of several rows becomes one, column by column."""
    width = max(map(len, rows), default=0)
    cells = [
        [" ".join(cell.split()).replace("|", "\\|") for cell in row] + [""] * (width - len(row))
        for row in rows
    ]
    names = [
        " / ".join(dict.fromkeys(filter(None, column))) for column in zip(*cells[:header_rows], strict=True)
    ]
    head = [caption] * bool(caption) + ([_row(names), _row(["---"] * width)] if names else [])
    yield from (Line(text, 0) for text in head)
    yield from (Line(_row(row), 0, header="\n".join(head)) for row in cells[header_rows:] if any(row))


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def decode(data: bytes) -> str:
    try:
        return decoded(data)
    except ValueError:
        raise Unreadable("it is not text; save it as UTF-8") from None


def clean_lines(text: str) -> list[str]:
    """The lines of `text`, without keys or control characters."""
    text = printable(text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " "))
    # A private key is blanked here, line for line, so that the lines after it keep their numbers.
    text = _PRIVATE_KEY.sub(lambda key: MASK + "\n" * key[0].count("\n"), text)
    return [line.rstrip() for line in mask(text).split("\n")]


def cleaned(lines: list[Line]) -> list[Line]:
    """The same for lines that a reader has put together."""
    texts = clean_lines("\n".join(line.text for line in lines))
    headers = {header: "\n".join(clean_lines(header)) for header in {line.header for line in lines}}
    return [
        line._replace(text=text, header=headers[line.header], title=line.title and clean_lines(line.title)[0])
        for line, text in zip(lines, texts, strict=False)
    ]
