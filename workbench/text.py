"""Small operations on text that came from users, logs, services or models."""

import logging
import re
from collections.abc import Iterable

SUGGESTION = re.compile(r"Did you mean ([^?\n]{1,600})\?")
_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]{0,2000}(?:\x07|\x1b\\))")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """`text` without anything that a terminal would obey or that UTF-8 cannot hold."""
    return _CONTROL.sub("", _ESCAPE_SEQUENCE.sub("", text))


def as_shown(text: str) -> str:
    """Output as a terminal would leave it: a progress bar that redrew itself is one line."""
    return printable(re.sub(r"(?m)^[^\n]*\r(?!\n|\Z)", "", text))


def shorten(text: str, limit: int) -> str:
    """The head and tail of `text` in about `limit` characters, saying how much lies between."""
    if len(text) <= limit:
        return text
    head, tail = limit * 2 // 3, limit // 3
    return f"{text[:head]}\n[… {len(text) - head - tail:,} characters left out …]\n{text[len(text) - tail :]}"


def byte_size(size: float) -> str:
    """A number of bytes for people: `512 B`, `1.4 GB`."""
    power = min((len(str(int(size))) - 1) // 3, 4)
    return f"{size / 1000**power:.{int(power > 0)}f} {['B', 'kB', 'MB', 'GB', 'TB'][power]}"


def one_line(text: str, limit: int) -> str:
    """`text` on one line of at most `limit` characters."""
    line = " ".join(text[: limit * 8].split())
    return line if len(line) <= limit else f"{line[: limit - 1]}…"


def dollars(cost: float | None) -> str:
    if cost is None:
        return "cost unknown"
    return f"${cost:,.4f}" if 0 < cost < 0.1 else f"${cost:,.2f}"


def fenced(text: str, language: str = "") -> str:
    """`text` as a Markdown code block that nothing inside it can close."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{text}\n{fence}"


def text_and_encoding(data: bytes) -> tuple[str, str]:
    """The text of a file and its encoding: what its byte order mark says, or else UTF-8 or Windows-1252."""
    from bs4 import UnicodeDammit

    logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # it warns of an empty file
    read = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252", "latin-1"])
    return read.unicode_markup or "", read.original_encoding or "utf-8"


def decoded(data: bytes) -> str:
    """The text of a file. Raises ValueError if the file is binary."""
    text, _ = text_and_encoding(data)
    if "\0" in (head := text[:8000]) and len(re.findall(r"[\x00-\x08\x0e-\x1a]", head)) * 25 > len(head):
        raise ValueError("it is not text")
    return text


def closest(word: str, known: Iterable[str], cutoff: int = 60) -> str | None:
    """For "did you mean": the known word most like `word`, if it scores `cutoff` out of 100."""
    from rapidfuzz import fuzz, process

    found = process.extractOne(word, sorted(known, reverse=True), scorer=fuzz.ratio, score_cutoff=cutoff)
    return found[0] if found else None


def corrected(text: str, name: str) -> str | None:
    """`text` with a suggested `name` in place of the word that is most like it, if any is."""
    words = {word.lower(): word for word in re.findall(r"\w+(?:[.-]\w+)*", text[:4000])}
    wrong = closest(name.lower(), words, cutoff=30)
    return text.replace(words[wrong], name) if wrong else None


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def aligned(rows: Iterable[Iterable[str]]) -> str:
    """A table as plain text, with a line for each row."""
    cells = [[one_line(printable(cell), 200) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
