"""Tells a replayed cell from the recorded one. Addresses, timings and temporary paths are not differences."""

import ast
import fnmatch
import glob
import itertools
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from workbench.calls.secrets import mask
from workbench.kernel import source
from workbench.runs.history import Cell
from workbench.text import one_line, printable

_INCIDENTAL = [
    (re.compile(r"(?:/[^\s/'\"]{1,100}){0,12}/workbench-replay-\w{8}"), ""),
    (re.compile(r"\bat 0x[0-9a-fA-F]+|\b0x[0-9a-fA-F]{12}\b"), "ADDRESS"),
    (re.compile(r"(?:[/\\][^\s/\\'\"]{1,100}){0,12}[/\\]tmp[a-z0-9_]{8}"), "TEMPORARY"),
    (re.compile(r"^(CPU times|Wall time): .*|^.* per loop \(mean .*", re.MULTILINE), "TIMING"),
]
_READS_CLOCK = re.compile(
    r"\b(?:perf_counter|monotonic|process_time|default_timer|time|ctime)(?:_ns)?\(\)"
    r"|\b(?:now|utcnow|today|timeit|time\.strftime|timeit\.repeat)\("
)
_TEMPORARY = re.compile(r"(?:/tmp|/T|/Temp)/[\w.-]*[a-z0-9_]{8}")
_NUMBER = r"\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_TIMINGS = re.compile(
    rf"{_NUMBER} ?(?:[nµμum]?s|secs?|(?:milli|micro)?seconds?|min|minutes?)\b"
    rf"|\b(?:elapsed|took|duration|runtime|time|seconds|(?:done|finished|completed|ran) in)\b[^\d\n]{{0,20}}{_NUMBER}"
    r"|(?<!\d)20\d{6}[-_T]?\d{4,6}(?!\d)"
    r"|\d{4}-\d\d-\d\d[ T]\d\d:\d\d(?::\d\d(?:\.\d+)?)?|\b\d?\d:\d\d:\d\d(?:\.\d+)?|\b[12]\d{9}\.\d+",
    re.IGNORECASE,
)
_ENDS_ON_CLOCK = re.compile(r"^(print\()?\(?(time\.\w+\(\) ?- ?\w+|elapsed|duration)\)*$", re.MULTILINE)
_FIGURE = re.compile(r"\d+(?:[.,]\d+)*")
_LONG_DECIMAL = re.compile(r"(?<![\d.])(\d{1,20}\.\d{10,20}(?:e[-+]?\d+)?)")


@dataclass(frozen=True)
class Difference:
    """One way in which a replayed cell is not the recorded one."""

    cell: int  # 0 if the difference lies in no one cell
    problem: str
    recorded: str | None = None
    replayed: str | None = None

    def __str__(self) -> str:
        both = "" if self.recorded is None else f"\n  recorded: {self.recorded}\n  replayed: {self.replayed}"
        place = f"Cell {self.cell}: " if self.cell else ""
        return printable(f"{place}{self.problem}{both}")


class Unchecked(Difference):
    """A part of a cell that cannot be compared, and so has neither passed nor failed."""


def timed_cells(cells: Iterable[Cell]) -> set[int]:
    """The cells that read the clock, or use a variable that was set from it."""
    numbers: set[int] = set()
    from_clock: set[str] = set()
    for cell in cells:
        for statement in source.parse(cell.code).body:
            alone = ast.Module([statement], [])
            if _READS_CLOCK.search(ast.unparse(statement)) or from_clock & source.needed(alone):
                numbers.add(cell.number)
                from_clock.update(source.bound(alone))
            else:
                from_clock.difference_update(source.bound(alone))
    return numbers


def differences(recorded: Cell, replayed: Cell, *, same_pixels: bool, timed: bool) -> Iterator[Difference]:
    """`same_pixels`: whether the figures were drawn by the same matplotlib, and so can be compared exactly.

    `timed`: whether the cell is one of the `timed_cells`. Elsewhere, "3.2 s" is a result like any other.
    """
    assert recorded.outcome and replayed.outcome
    number = recorded.number
    for notice in replayed.outcome.notices:
        yield Difference(number, notice)
    endings = [cell.outcome.error or "no error" for cell in (recorded, replayed) if cell.outcome]
    if not _same(*(_settled(ending, recorded, timed) for ending in endings)):
        yield Difference(number, "It ended differently.", *endings)
        return
    for kinds in (("stdout",), ("result", "display")):  # stderr holds progress bars and warnings
        old, new = (_lines(cell, kinds, timed) for cell in (recorded, replayed))
        pairs = itertools.zip_longest(old, new, fillvalue="(nothing)")
        if unlike := next((pair for pair in pairs if not _same(*pair)), None):
            differs = Difference(number, "Its output differs.", *_excerpts(*unlike))
            yield _only_reworded(recorded, replayed, old, new, timed) or differs
    if len(recorded.figures) != len(replayed.figures):
        yield Difference(
            number, "Its figures differ in number.", str(len(recorded.figures)), str(len(replayed.figures))
        )
    elif same_pixels and recorded.figures != replayed.figures and not timed:
        yield Difference(number, "A figure differs.")


def _only_reworded(
    recorded: Cell, replayed: Cell, old: list[str], new: list[str], timed: bool
) -> Unchecked | None:
    """Release 0.1.0 did not keep a record's text, so where that has been reworded only the rest can be compared."""
    assert recorded.outcome and replayed.outcome
    texts = {_words([_settled(text, recorded, timed)]) for text in replayed.outcome.reworded or ()} - {""}
    if recorded.outcome.reworded is not None or not texts:
        return None
    around = re.split("|".join(map(re.escape, sorted(texts, key=len, reverse=True))), _words(new))
    if not fnmatch.fnmatchcase(_words(old), "?*".join(map(glob.escape, around))):
        return None
    problem = "It shows a record that has been reworded since the run, so that record's text is not checked."
    if lost := set(_FIGURE.findall(_words(old))) - set(_FIGURE.findall(_words(new))):
        problem += (
            f" The run's text has figures that today's lacks: {one_line(', '.join(sorted(lost)), 200)}."
        )
    return Unchecked(recorded.number, problem)


def _words(lines: list[str]) -> str:
    return " ".join(" ".join(lines).split())


def _lines(cell: Cell, kinds: tuple[str, ...], timed: bool) -> list[str]:
    separator = "" if kinds == ("stdout",) else "\n"
    text = separator.join(output.text for output in cell.outputs if output.kind in kinds)
    return [line for line in _settled(text, cell, timed).splitlines() if line.strip()]


def _settled(text: str, cell: Cell, timed: bool) -> str:
    text = mask(text)
    for pattern, replacement in _INCIDENTAL:
        text = pattern.sub(replacement, text)
    if "tempfile" in cell.code:
        text = _TEMPORARY.sub("TEMPORARY", text)
    if timed:
        text = _TIMINGS.sub("TIMING", text)
        if _ENDS_ON_CLOCK.search(cell.code):
            text = re.sub(r"(?m)^\d+\.\d{6,}(e-\d+)?$", "TIMING", text)
    return text


def _same(old: str, new: str) -> bool:
    """Equal, but for spacing and for the last digits of a float, which vary between processors."""
    if old == new:
        return True
    old_parts, new_parts = (_LONG_DECIMAL.split(" ".join(text.split())) for text in (old, new))
    return old_parts[::2] == new_parts[::2] and all(
        math.isclose(float(a), float(b), rel_tol=1e-9)
        for a, b in zip(old_parts[1::2], new_parts[1::2], strict=True)
    )


def _excerpts(old: str, new: str) -> tuple[str, str]:
    first = next(
        (i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new))
    )
    start = max(0, first - 100)
    lead = "…" if start else ""
    return lead + one_line(old[start:], 240), lead + one_line(new[start:], 240)
