"""Small operations on text that came from users, logs, services or models."""

import codecs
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


def decoded(data: bytes) -> str:
    """The text of a file in whatever encoding it was saved. Raises ValueError if it is not text."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    if b"\0" in (head := data[:8000]):
        for encoding, zeros in {"utf-16-le": head[1::2], "utf-16-be": head[::2]}.items():
            if 0.4 * len(head) < zeros.count(0) == head.count(0):
                return data.decode(encoding, "replace")
        if len(re.findall(rb"[\x00-\x08\x0e-\x1a]", head)) * 25 > len(head):
            raise ValueError("it is not text")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        pass
    mended = data.decode("utf-8-sig", "replace")
    foreign = len(mended) - len(mended.encode("ascii", "ignore"))
    if mended.count("\ufffd") * 2 < foreign:  # UTF-8 with a few bad bytes
        return mended
    if foreign * 5 > len(mended):  # guessing is reliable only for other alphabets
        import charset_normalizer

        if guess := charset_normalizer.from_bytes(data).best():
            return str(guess)
    return data.decode("cp1252", "replace")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
