"""Markdown cut into sentences and table rows, each with the cells that it cites."""

import functools
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from workbench.display import sanitize

_N = r"[0-9]{1,6}(?![0-9%]|[.,][0-9]{3}|\.[0-9])"
_LIST = rf"{_N}(?:(?: ?[-–,;&] ?|,? and | to )(?:cells? )?{_N})*"
CITATION = re.compile(
    rf"\[cells?[-:\s]*{_LIST}\]|\(cells?\s{_LIST}\)|\bcells\s{_LIST}|\bcell\s{_N}"
    r"|(?<=\])\((?:figure|table|cell):[0-9.]{1,10}\)",
    re.IGNORECASE,
)
_STOP = re.compile(
    r"(?<!\bvs)(?<!\be\.g)(?<!\bi\.e)(?<!\bal)(?<!\bFig)(?<!\bapprox)(?<!\bcf)(?<!\bNo)(?<!\bEq)"
    r"[.!?][*_\"”)]*(?: ?[\[(][Cc]ells? [^\])]{1,60}[\])]\.?){0,20}\s+(?![a-z])"
)
_MARKER = re.compile(r"[\s>]*(?:[-*+] +|[0-9]{1,9}[.)] +)*(?:#+ +\**(?:[0-9]{1,2}(?:\.[0-9])*[.):] +)?)?")
_SECTION = re.compile(r"[0-9](?:\.[0-9])* +(?=[A-Z][a-z])|\*\*[0-9]{1,2}(?:\.[0-9])*[.)] +")
_RANK = re.compile(r"[\s|]*([0-9]+)\.? *\|")
_LONGEST_RANGE = 50


@dataclass(frozen=True)
class Passage:
    """A sentence, heading, table row or line of code, at `start` in the whole text."""

    start: int
    text: str
    nearby: tuple[int, ...]  # cited in its paragraph, or by what introduces its list or table
    header: str = ""  # of a row's table

    def citing(self, position: int) -> tuple[int, ...]:
        """The cells that it cites, those after `position` first, if any citation comes after that."""
        following = [cell for cell, start in self._citations if start >= position]
        return tuple(dict.fromkeys(following + [cell for cell, _ in self._citations])) if following else ()

    @functools.cached_property
    def _citations(self) -> list[tuple[int, int]]:
        return [(cell, found.start()) for found in CITATION.finditer(self.text) for cell in _cells(found[0])]


def split(markdown: str) -> Iterator[Passage]:
    offsets = [0, *itertools.accumulate(len(line) + 1 for line in markdown.split("\n"))]
    blocks = [
        (token.type, token.level, offsets[token.map[0]], offsets[token.map[1]])
        for token in sanitize.parser().disable("reference").parse(markdown)
        if token.map and token.type in ("heading_open", "paragraph_open", "table_open", "fence", "code_block")
    ]
    texts = [markdown[start:end] for _, _, start, end in blocks]
    introduction = ""
    for index, (kind, level, start, _) in enumerate(blocks):
        text = texts[index]
        if kind == "table_open":
            caption = "".join(texts[index + 1 : index + 2])
            yield from _rows(start, text, _cited(f"{text}\n{introduction}\n{caption}"))
        elif kind in ("fence", "code_block"):
            nearby = _cited(introduction)
            yield from [Passage(at, line, nearby) for at, line in _lines(start, text)][kind == "fence" :]
        else:
            nearby = _cited(f"{text}\n{introduction}" if level else text)
            yield from _sentences(start, text, nearby, is_heading=kind == "heading_open")
            introduction = introduction if level else text


def _sentences(start: int, text: str, nearby: tuple[int, ...], is_heading: bool) -> Iterator[Passage]:
    position = marker.end() if (marker := _MARKER.match(text)) else 0
    if (section := _SECTION.match(text, position)) and (is_heading or section[0].startswith("*")):
        position = section.end()
    # A caption is one passage, since all of it describes the cell that it places.
    stops = [] if text.startswith("![") else [stop.end() for stop in _STOP.finditer(text, position)]
    for begin, end in itertools.pairwise([position, *stops, len(text)]):
        yield Passage(start + begin, text[begin:end], nearby)


def _rows(start: int, text: str, nearby: tuple[int, ...]) -> Iterator[Passage]:
    (_, header), _, *rows = _lines(start, text.rstrip("\n"))
    yield Passage(start, header, nearby)
    ranks = [_RANK.match(row) for _, row in rows]
    numbered = [rank and rank[1] for rank in ranks] == [str(n + 1) for n in range(len(rows))]
    for (at, row), rank in zip(rows, ranks, strict=True):
        skipped = rank.end() if rank and numbered else 0
        yield Passage(at + skipped, row[skipped:], nearby, header)


def _lines(start: int, text: str) -> Iterator[tuple[int, str]]:
    for line in text.split("\n"):
        yield start, line
        start += len(line) + 1


def _cited(text: str) -> tuple[int, ...]:
    return tuple(dict.fromkeys(cell for citation in CITATION.findall(text) for cell in _cells(citation)))


def _cells(citation: str) -> Iterator[int]:
    for first, last in re.findall(r"(?<![.0-9])([0-9]+)(?:(?: ?[-–] ?| to )([0-9]+))?", citation):
        span = range(int(first), int(last or first) + 1)
        yield from span if 0 < len(span) <= _LONGEST_RANGE else (int(first), int(last))
