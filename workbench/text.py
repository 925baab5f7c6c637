"""Small operations on text that came from users, logs, services or models."""

import re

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


def one_line(text: str, limit: int) -> str:
    """`text` on one line of at most `limit` characters."""
    line = " ".join(text[: limit * 8].split())
    return line if len(line) <= limit else f"{line[: limit - 1]}…"


def fenced(text: str, language: str = "") -> str:
    """`text` as a Markdown code block that nothing inside it can close."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{text}\n{fence}"
