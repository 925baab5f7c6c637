"""Parsers for Markdown, reStructuredText, HTML, PDF and notebooks. Each gives numbered lines and headings."""

import io
import json
import re
from collections.abc import Callable, Iterator
from html.parser import HTMLParser
from pathlib import Path
from typing import Any, NamedTuple

from workbench.calls.secrets import MASK, mask
from workbench.text import decoded, one_line, printable

LARGEST_TEXT = 20_000_000  # bytes
LARGEST_FILE = 200_000_000  # for PDFs and notebooks, which are mostly pictures

_ADORNMENT = re.compile(r"""([=\-~^"'`#*+_:.])\1{2,}\s*""")
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY-----[\w\s+/=:,]*")


class Unreadable(Exception):
    """Why a file is skipped, in words for its owner."""


class Line(NamedTuple):
    text: str
    number: int
    part: str = ""
    level: int = 0  # above 0 for a heading, with 1 the outermost
    title: str = ""


def read(path: Path) -> list[Line]:
    """The lines of a document, without keys or control characters. Raises `Unreadable`."""
    suffix = path.suffix.lower()
    if suffix not in READERS:
        raise Unreadable(f"{suffix or 'such'} files cannot be read; save it as PDF, HTML or text")
    limit = LARGEST_FILE if suffix in (".pdf", ".ipynb") else LARGEST_TEXT
    try:
        if path.stat().st_size > limit:
            raise Unreadable(f"it is larger than {limit // 1_000_000} MB; split it")
        data = path.read_bytes()
    except OSError as error:
        raise Unreadable(error.strerror or str(error)) from None
    try:
        return list(READERS[suffix](data))
    except Unreadable:
        raise
    except Exception as error:  # parsers raise all sorts, and one file must not stop the rest
        reason = one_line(printable(str(error)), 80)
        raise Unreadable(f"it is damaged or needs a password ({reason}); export it again") from None


def markdown(text: str, part: str = "") -> Iterator[Line]:
    from markdown_it import MarkdownIt

    lines = _lines(text)
    # Front matter would otherwise be taken for an underlined heading.
    skipped = lines.index("---", 1) + 1 if lines[0] == "---" and "---" in lines[1:50] else 0
    tokens = MarkdownIt().disable("inline").parse("\n" * skipped + "\n".join(lines[skipped:]))
    headings = {
        token.map[0]: (int(token.tag[1]), tokens[position + 1].content)
        for position, token in enumerate(tokens)
        if token.type == "heading_open" and token.map
    }
    for position, line in enumerate(lines):
        yield Line(line, position + 1, part, *headings.get(position, (0, "")))


def _underlined(text: str) -> Iterator[Line]:
    """reStructuredText, where a style of underlining takes its level from the order of first use."""
    lines = ["", *_lines(text), ""]
    styles: list[tuple[str, bool]] = []
    for number in range(1, len(lines) - 1):
        above, line, below = lines[number - 1 : number + 2]
        overlined = above == below
        is_title = line.strip() and not _ADORNMENT.fullmatch(line) and (overlined or line == line.lstrip())
        if (
            is_title
            and _ADORNMENT.fullmatch(below)
            and (overlined or not above or _ADORNMENT.fullmatch(above))
        ):
            style = (below[0], overlined)
            styles += [] if style in styles else [style]
            yield Line(line, number, "", styles.index(style) + 1, line)
        else:
            yield Line(line, number)


class _HtmlTextParser(HTMLParser):
    """The visible text of a web page, one line for each block, numbered as in the file."""

    _HIDDEN = frozenset(["script", "style", "template", "nav", "svg", "noscript", "title"])
    _BLOCK = re.compile(r"h[1-6r]|p|div|br|li|tr|d[dlt]|pre|[ou]l|table|section|article|blockquote|body")

    def __init__(self) -> None:
        super().__init__()
        self.lines: list[Line] = []
        self._text = ""
        self._start = 1
        self._level = 0
        self._hidden_by = ""
        self._verbatim = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in self._HIDDEN:
            self._hidden_by = self._hidden_by or tag
        elif self._BLOCK.fullmatch(tag):
            self.end_block()
            self._level = int(tag[1]) if tag[1:].isdigit() else 0
            self._verbatim |= tag == "pre"
        elif tag in ("td", "th") and self._text.strip():
            self._text += " | "

    def handle_endtag(self, tag: str) -> None:
        if tag == self._hidden_by:
            self._hidden_by = ""
        elif self._BLOCK.fullmatch(tag):
            self.end_block()
            self._level = 0
            self._verbatim &= tag != "pre"

    def handle_data(self, data: str) -> None:
        if not self._hidden_by:
            if not self._text:
                self._start = self.getpos()[0]
            self._text += data

    def end_block(self) -> None:
        text, self._text = self._text, ""
        if not text.strip():
            return
        if self._level:
            title = " ".join(text.split()).rstrip("¶")
            self.lines.append(Line(title, self._start, "", self._level, title))
        else:
            for offset, line in enumerate(text.split("\n")):
                if line.strip():
                    self.lines.append(Line(line if self._verbatim else line.strip(), self._start + offset))
        self.lines.append(Line("", self.lines[-1].number))


def _html(data: bytes) -> list[Line]:
    page = _HtmlTextParser()
    page.feed("\n".join(_lines(_decode(data))))
    page.close()
    page.end_block()
    return [line._replace(text=printable(line.text), title=printable(line.title)) for line in page.lines]


def _pdf(data: bytes) -> Iterator[Line]:
    pages, titles = _pdf_contents(data)
    if not any(page.strip() for page in pages):
        raise Unreadable("it holds no text; if it is a scan, run text recognition on it")
    for index, page in enumerate(pages):
        lines = _lines(page)
        folded = [" ".join(line.lower().split()) for line in lines]
        starts = {
            next((at for at, line in enumerate(folded) if line.endswith(title.lower())), 0): (level, title)
            for on_page, level, title in titles
            if on_page == index
        }
        for at, line in enumerate(lines):
            yield Line(line, at + 1, f"page {index + 1}", *starts.get(at, (0, "")))


def _pdf_contents(data: bytes) -> tuple[list[str], list[tuple[int | None, int, str]]]:
    """The text of each page, and the page, level and title of each bookmark."""
    import logging

    import pypdf

    logging.getLogger("pypdf").setLevel(logging.ERROR)  # it warns of every small flaw that it mends
    reader = pypdf.PdfReader(io.BytesIO(data))
    titles = []
    waiting: list[tuple[Any, int]] = [(entry, 1) for entry in reader.outline]
    while waiting:
        entry, level = waiting.pop(0)
        if isinstance(entry, list):
            waiting += [(inner, level + 1) for inner in entry]
        else:
            title = " ".join(_lines(entry.title or "")).strip()
            titles.append((reader.get_destination_page_number(entry), level, title))
    return [page.extract_text().translate(_LIGATURES) for page in reader.pages], titles


def _notebook(data: bytes) -> Iterator[Line]:
    try:
        cells = [(cell["cell_type"], "".join(cell["source"])) for cell in json.loads(_decode(data))["cells"]]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise Unreadable("it is not a notebook in format 4; open it in Jupyter and save it") from None
    for position, (kind, source) in enumerate(cells, 1):
        part = f"cell {position}"
        if kind == "markdown":
            yield from markdown(source, part)
        else:
            yield from (Line(line, number, part) for number, line in enumerate(_lines(source), 1))


def _decode(data: bytes) -> str:
    try:
        return decoded(data)
    except ValueError:
        raise Unreadable("it is not text; save it as UTF-8") from None


def _lines(text: str) -> list[str]:
    text = printable(text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " "))
    # A private key is blanked here, line for line, so that the lines after it keep their numbers.
    text = _PRIVATE_KEY.sub(lambda key: MASK + "\n" * key[0].count("\n"), text)
    return [line.rstrip() for line in mask(text).split("\n")]


READERS: dict[str, Callable[[bytes], Iterator[Line] | list[Line]]] = {
    **dict.fromkeys([".md", ".markdown"], lambda data: markdown(_decode(data))),
    **dict.fromkeys([".rst", ".txt", ".text"], lambda data: _underlined(_decode(data))),
    **dict.fromkeys([".html", ".htm"], _html),
    ".pdf": _pdf,
    ".ipynb": _notebook,
}
