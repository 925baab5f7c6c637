"""Log excerpts: expands a match to the whole pilot message, traceback or line around it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from workbench.calls.records import storable
from workbench.text import printable, text_and_encoding
from workbench.tools.pandawms.logs.logfiles import PILOT_PREFIX, LogFile
from workbench.tools.pandawms.logs.redaction import redact
from workbench.tools.pandawms.logs.scan import Hit, count_lines

CONTEXT = 5
LONGEST_LINE = 2000
_WINDOW = 2**15  # bytes read either side of a hit
_ENDING = 8  # lines
_LONGEST_ERROR = 2000  # lines
TRACEBACK = "Traceback (most recent call last)"
_DETAILS = re.compile(r"\s*details ?:", re.IGNORECASE)
_EMPTY_DETAILS = re.compile(r"\s*details ?:\s*(?:$|None of the \w+ files have been)", re.IGNORECASE)
_CHAINED = ("During handling of the above exception", "The above exception was the direct cause")
_LEADS_ON = (":", "=>")  # a message that ends so goes on below
_REASON_BELOW = re.compile(r"\s*(?:what\(\):|Exception Message:)")
_FRAMEWORK_BLOCK = re.compile(r"-+ Begin Fatal Exception")
_PILOT_COLUMNS = re.compile(r" *(?:\S+ +\| )?(?:pilot[\w.]*|root|__main__) +\| \S+ +\| | *\w+\.py *\| ")
_STAMP = re.compile(r"^(?:\w+ )?\d\d:\d\d:\d\d ")  # transforms put it before every line of a step's output


@storable("pandawms.Evidence")
@dataclass(frozen=True)
class Evidence:
    """Consecutive lines of a log, with secrets masked. `line` is the number of the first."""

    file: str
    line: int
    text: str
    key_line: int  # the number of the line that says most
    rule: str
    before: list[str]
    after: list[str]

    @property
    def key_text(self) -> str:
        """The line that says most, without the pilot's time stamp and level."""
        line = self.text.split("\n")[self.key_line - self.line]
        if prefix := PILOT_PREFIX.match(line):
            line = line[prefix.end() :]
            line = line[columns.end() :] if (columns := _PILOT_COLUMNS.match(line)) else line
        return line.strip()

    def numbered(self, context: bool = False) -> list[tuple[int, str]]:
        """Each line with its number; with `context`, the neighbouring lines too."""
        before, after = (self.before, self.after) if context else ([], [])
        return list(enumerate([*before, *self.text.split("\n"), *after], self.line - len(before)))

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


class Excerpt:
    """The record that holds a hit, and the lines around it, as they are in the file."""

    def __init__(self, log: LogFile, hit: Hit, *, with_next: bool = False) -> None:
        self.log = log
        self._lines, self._at, self._column = _window(log, hit.offset)
        self._first_number = hit.line - self._at
        self._start, self._end = _bounds(self._lines, self._at, log.role == "pilot")
        if with_next and self._end < len(self._lines):
            end = _bounds(self._lines, self._end, log.role == "pilot")[1]
            self._end = end if TRACEBACK in "".join(self._lines[self._end : end]) else self._end
        # A search holds many excerpts at once, so each lets go of what it can never quote.
        spare = max(0, self._start - _ENDING - CONTEXT)
        self._lines = self._lines[spare : self._end + CONTEXT]
        self._at, self._start, self._end = self._at - spare, self._start - spare, self._end - spare
        self._first_number += spare

    @property
    def line(self) -> int:
        return self._first_number + self._start

    @property
    def last_line(self) -> int:
        return self._first_number + self._end - 1

    @property
    def text(self) -> str:
        return "\n".join(self._lines[self._start : self._end])

    def evidence(self, rule: str, most_lines: int) -> Evidence:
        key = self._at if most_lines == 1 else self._key()
        start = max(self._start, key + 1 - most_lines)
        return self._quote(rule, start, min(self._end, start + most_lines), key)

    def last_lines(self, harmless: Callable[[str], bool]) -> Evidence | None:
        start = self._at + 1
        while start > max(0, self._at + 1 - _ENDING) and not harmless(self._lines[start - 1]):
            start -= 1
        return self._quote("last-output", start, self._at + 1, self._at) if start <= self._at else None

    def _key(self) -> int:
        """The innermost details of a transfer error, or else the reason of the error that was hit."""
        for index in reversed(range(self._start, self._end)):
            line = _STAMP.sub("", self._lines[index])
            if _EMPTY_DETAILS.match(line):  # then the tool's own last word says most
                return max(i for i in range(index, self._end) if self._lines[i].strip())
            if _DETAILS.match(line):
                return index
        return self._start + reason_in(self._lines[self._start : self._end], self._at - self._start)

    def _quote(self, rule: str, start: int, end: int, key: int) -> Evidence:
        top = max(0, start - CONTEXT)
        lines = redact("\n".join(map(printable, self._lines[top : end + CONTEXT]))).split("\n")
        if len(self._lines[self._at]) > LONGEST_LINE:
            lines[self._at - top] = self._around_hit(lines[self._at - top])
        lines = [line[:LONGEST_LINE] for line in lines]
        before, quoted, after = lines[: start - top], lines[start - top : end - top], lines[end - top :]
        first = self._first_number
        return Evidence(self.log.name, first + start, "\n".join(quoted), first + key, rule, before, after)

    def _around_hit(self, masked: str) -> str:
        # Masking comes first, since a secret that was cut in two would not be recognised. It moves the hit.
        column = len(redact(printable(self._lines[self._at][: self._column])))
        return masked[max(0, column - LONGEST_LINE // 4) :]


def reason_in(lines: list[str], at: int) -> int:
    """Which line of an error of several gives its reason: the last exception, or what its heading leads on to."""
    lines = _unprefixed(lines, at)
    heads = [index for index, line in enumerate(lines) if TRACEBACK in line]
    if heads:
        below = range(heads[-1] + 1, len(lines))
        frames = next((i for i in below if lines[i].lstrip().startswith("File ")), heads[-1])
        depth = _indent(lines[frames]) if frames > heads[-1] else 1
        # The exception is the first line left of the frames. Pasting may have flattened them, and then it is the last.
        written = [i for i in below if i > frames and lines[i].strip()]
        at = next((i for i in written if _indent(lines[i]) < depth), written[-1] if written else at)
    else:
        at = next((i for i in range(at, len(lines)) if _REASON_BELOW.match(lines[i])), at)
    while at + 1 < len(lines) and lines[at].rstrip().endswith(_LEADS_ON) and lines[at + 1].strip():
        at += 1
    return at


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _unprefixed(lines: list[str], at: int) -> list[str]:
    """Without the time stamp or label that a wrapper put before every line of a traceback."""
    column = lines[at].find(TRACEBACK)
    if column > 0 and at + 1 < len(lines) and lines[at + 1][column:].startswith("  File "):
        return [line[column:] for line in lines]
    return [_STAMP.sub("", line) for line in lines] if _STAMP.match(lines[at]) else lines


def ending(log: LogFile, harmless: Callable[[str], bool]) -> Evidence | None:
    """The last lines of a log, back to any harmless error."""
    size = log.path.stat().st_size
    with log.path.open("rb") as file:
        file.seek(max(0, size - _WINDOW))
        tail = file.read()
    if not tail.strip():
        return None
    blank = tail[len(tail.rstrip()) :]
    line = count_lines(log.path) - blank.removesuffix(b"\n").count(b"\n")
    return Excerpt(log, Hit(size - len(blank) - 1, line)).last_lines(harmless)


def _window(log: LogFile, offset: int) -> tuple[list[str], int, int]:
    """The lines near `offset`, which of them holds it, and at which column."""
    with log.path.open("rb") as file:
        start = file.seek(max(0, offset - _WINDOW))
        head, tail = file.read(offset - start), file.read(_WINDOW)
    before, after = _decoded_lines(head), _decoded_lines(tail)
    if start and len(before) > 1:
        del before[0]  # only the end of a line
    if len(after) > 1 and not after[-1]:
        del after[-1]
    left = before[-1][-2 * LONGEST_LINE :]
    lines = [*before[:-1], left + after[0], *after[1:]]
    return [line[: 4 * LONGEST_LINE].rstrip("\r") for line in lines], len(before) - 1, len(left)


def _decoded_lines(data: bytes) -> list[str]:
    """Each by itself, so that binary output cannot spoil its neighbours. ASCII skips the call, for speed."""
    return [line.decode() if line.isascii() else text_and_encoding(line)[0] for line in data.split(b"\n")]


def _bounds(lines: list[str], at: int, pilot: bool) -> tuple[int, int]:
    if pilot:
        start = next((i for i in range(at, -1, -1) if PILOT_PREFIX.match(lines[i])), None)
        if start is not None:
            return start, next(
                (i for i in range(at + 1, len(lines)) if PILOT_PREFIX.match(lines[i])), len(lines)
            )
    lines = _unprefixed(lines, at)
    if _FRAMEWORK_BLOCK.match(lines[at]):
        ends = (i for i in range(at, min(len(lines), at + 200)) if "End Fatal Exception" in lines[i])
        return at, next(ends, at) + 1
    start = at
    while start and at - start < _LONGEST_ERROR and _continues(lines, start):
        start -= 1
    if TRACEBACK not in lines[start] and not _DETAILS.match(lines[at]):
        start = at  # plenty of programs indent lines that stand alone
    end = at + 1
    while end < len(lines) and end - at < _LONGEST_ERROR and _continues(lines, end):
        end += 1
    return start, end


def _continues(lines: list[str], index: int) -> bool:
    """Whether a line of free-form output belongs with the one above it."""
    line = lines[index]
    if line.strip() and (line[0] in " \t" or _DETAILS.match(line) or re.match(r"#\d+ ", line)):
        return True
    if line.strip() and lines[index - 1].rstrip().endswith(_LEADS_ON) and TRACEBACK not in line:
        return True
    if line.strip() and any(near.startswith('File "') for near in lines[max(0, index - 2) : index + 1]):
        return True  # a traceback that lost its indentation
    if any(near.startswith(_CHAINED) for near in lines[max(0, index - 2) : index + 2]):
        return not line.strip() or line.startswith((*_CHAINED, TRACEBACK)) or _ends_traceback(lines, index)
    return _ends_traceback(lines, index)


def _ends_traceback(lines: list[str], index: int) -> bool:
    above = index - 1
    while above >= 0 and lines[above].startswith((" ", "\t")):
        above -= 1
    return 0 <= above < index - 1 and TRACEBACK in lines[above]
