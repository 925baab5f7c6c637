"""The figures that a run reports, and how to find each of them again in a replay."""

import functools
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal

from rapidfuzz import fuzz, process

from workbench.kernel.results import NamedResult, Table
from workbench.runs import results
from workbench.runs.history import Cell, History
from workbench.runs.numbers import drafts
from workbench.runs.numbers.trace import Trace, Tracer
from workbench.text import one_line

_TOKEN = re.compile(r"(?<![\w.])-?(?:\d{1,3}(?:,\d{3})+(?![\d,])|\d+)(?:\.\d+)?(?:[eE][-+]?\d+)?(?!\d)")
_P = re.compile(r"\b([pq]|[pq] ?val(ue)?s?|padj|fdr)\b(?! \d)")
_ERROR = re.compile(r"\D{0,8}(?:±|\+/?-|\bs\.?[ed]\b\.?)[^\w.]*(\d+\.?\d*(?:e[-+]?\d+)?)", re.IGNORECASE)
_SHOWN_DIGITS = 4  # of a named result with no error

Cells = Mapping[int, Cell]


@dataclass(frozen=True, eq=False)
class Figure:
    name: str  # a result's, or else the number as the summary has it
    title: str  # as a finding names it
    label: str  # the words that say what it is, in lower case
    cell: int
    value: float
    read: Callable[[Cells], float | None]  # its value in a replay
    step: float  # the place of the last digit that is shown
    part: str = "value"  # of a named result; "printed" for a number of the summary
    is_p: bool = False
    is_count: bool = False
    error: float | None = None
    read_error: Callable[[Cells], float | None] = lambda cells: None
    has_p: bool = False  # whether the result's p is another figure
    rows: int = 0  # of the table that it stands in
    column: str = ""  # of that table
    line: str = ""  # of output

    def is_shown_for(self, value: float) -> bool:
        """Whether `value` is this figure, to the digits that it was printed with."""
        return math.isclose(value, self.value, rel_tol=1e-6, abs_tol=self.step / 2 if self.line else 0)

    def says(self, pattern: str) -> bool:
        """Whether its label has a word that begins with `pattern`."""
        return re.search(rf"\b(?:{pattern})", self.label) is not None


def reported(history: History, summary: str) -> list[Figure]:
    """The named results, and the numbers of the summary that were taken from a cell's output."""
    named = [figure for result in results.current(history).values() for figure in _named(result, result.cell)]
    traces = Tracer(history).trace(drafts.tidy(summary), "summary")
    printed = (_printed(trace, history) for trace in traces if not _repeats(trace, named))
    distinct = {(figure.cell, figure.line, figure.value): figure for figure in printed if figure}
    return [*named, *distinct.values()]


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", text).lower()))


def _parts(result: NamedResult) -> dict[tuple[str, str], float]:
    """Its numbers, by part and place in its table."""
    found: dict[tuple[str, str], object] = {("value", ""): result.value, ("p", ""): result.p}
    if isinstance(table := result.value, Table):
        seen: Counter[str] = Counter()
        for row in table.rows:
            seen[name := " ".join(item for item in row if isinstance(item, str))] += 1
            name = name if name and seen[name] == 1 else f"{name} row {seen[name]}".strip()
            for column, item in zip(table.columns, row, strict=True):
                found["value", f"{name}, {column}" if len(table.rows) > 1 else column] = item
    return {
        key: item
        for key, item in found.items()
        if isinstance(item, int | float) and not isinstance(item, bool) and math.isfinite(item)
    }


def _error(result: NamedResult | None) -> float | None:
    half_width = (result.interval[1] - result.interval[0]) / 2 if result and result.interval else None
    return (result.error or half_width) if result else None


def _named(result: NamedResult, cell: int) -> Iterator[Figure]:
    def again(cells: Cells) -> NamedResult | None:
        outcome = cells[cell].outcome if cell in cells else None
        return next((r for r in outcome.results if r.name == result.name), None) if outcome else None

    def read(key: tuple[str, str], cells: Cells) -> float | None:
        return _parts(found).get(key) if (found := again(cells)) else None

    def read_ranked(key: tuple[str, str], cells: Cells) -> float | None:
        """In a table of the smallest p-values, other data put other rows in the same places."""
        parts = _parts(found) if (found := again(cells)) else {}
        if key in parts or len(parts) != len(own):
            return parts.get(key)
        return list(parts.values())[list(own).index(key)]

    own, rows = _parts(result), len(result.value.rows) if isinstance(result.value, Table) else 0
    for (part, place), value in own.items():
        name = f"{result.name}[{place}]" if place else result.name
        digits, column = Decimal(repr(value)).normalize(), place.rpartition(", ")[2]
        is_p = part == "p" or (0 <= value <= 1 and bool(_P.search(_words(column or name))))
        yield Figure(
            result.name,
            f"p = {value:.2g} of {name}" if part == "p" else f"{name} = {value:.6g}",
            _words(name),
            cell,
            value,
            functools.partial(read_ranked if is_p else read, (part, place)),
            10.0 ** max(int(digits.as_tuple().exponent), digits.adjusted() - _SHOWN_DIGITS + 1),
            part,
            is_p=is_p,
            is_count=isinstance(value, int),
            error=None if part == "p" else _error(result),
            read_error=lambda cells: _error(again(cells)),
            has_p=part != "p" and result.p is not None,
            rows=rows,
            column=column,
        )


def _gives(trace: Trace, value: float) -> bool:
    return any(span.low <= abs(value) <= span.high for span in trace.quantity.ranges)


def _repeats(trace: Trace, named: list[Figure]) -> bool:
    return any(
        f.is_p if trace.quantity.p_value else _gives(trace, f.value) or _gives(trace, f.error or math.nan)
        for f in named
    )


def _number(token: str) -> float:
    return float(token.replace(",", ""))


def _pattern(line: str) -> str:
    return " ".join(_TOKEN.sub("#", line).split())


def _printed(trace: Trace, history: History) -> Figure | None:
    number = trace.number
    if number.cell is None or number.status not in ("computed", "stated"):
        return None
    # A typed number may be printed by a later cell than the one that has it in its code.
    last = number.cell if number.status == "computed" else len(history.cells)
    for cell in (cell for cell in history.cells[number.cell - 1 : last] if cell.ok):
        lines = cell.text.splitlines()
        for row, line in reversed(list(enumerate(lines))):
            for place, token in enumerate(_TOKEN.finditer(line)):
                if _is_quoted(trace, token):
                    earlier = sum(_pattern(other) == _pattern(line) for other in lines[:row])
                    read = functools.partial(_find, cell.number, _pattern(line), earlier, place)
                    return _of_token(trace, cell.number, token, read)
    return None


def _label(token: re.Match[str]) -> str:
    """The words between a number and the one before it."""
    return _words(_TOKEN.split(token.string[: token.start()])[-1])


def _is_quoted(trace: Trace, token: re.Match[str]) -> bool:
    value, quantity = _number(token[0]), trace.quantity
    if not quantity.p_value:
        return _gives(trace, value)
    is_p = 0 <= value <= 1 and bool(_P.search(_label(token)))
    return is_p and (value <= quantity.spellings[-1]) == (quantity.p_value == "below")


def _of_token(trace: Trace, cell: int, token: re.Match[str], read: Callable[[Cells], float | None]) -> Figure:
    number, line, value = trace.number, token.string, _number(token[0])
    is_called_p = re.search(rf"\bp\W{{1,4}}{re.escape(number.text)}", number.sentence)
    is_p = 0 <= value <= 1 and bool(_P.search(_label(token)) or is_called_p)
    error = _ERROR.match(line, token.end())
    quoted = [span.high - span.low for span in trace.quantity.ranges if span.low <= abs(value) <= span.high]
    label = _label(token) or _words(line)
    if number.status == "stated":  # the words around a typed number tell whether it is offered as a result
        label = " ".join([*_words(number.sentence.partition(number.text)[0]).split()[-5:], label])
    return Figure(
        number.text,
        f"{'p < ' * (trace.quantity.p_value == 'below')}{number.text} (“{one_line(line, 70)}”)",
        label,
        cell,
        value,
        read,
        max([10.0 ** int(Decimal(token[0].replace(",", "")).as_tuple().exponent), *quoted[:1]]),
        "printed",
        is_p=is_p,
        is_count=not re.search("[.eE]", token[0]),
        error=_number(error[1]) if error else None,
        has_p=not is_p and bool(_P.search(_words(_pattern(line)))),
        line=line,
    )


def _find(cell: int, pattern: str, earlier: int, place: int, cells: Cells) -> float | None:
    """The number in the same place of the same line, or of the most similar one: it may name another winner."""
    lines = cells[cell].text.splitlines() if cell in cells else []
    patterns = [_pattern(line) for line in lines]
    same = [line for line, other in zip(lines, patterns, strict=True) if other == pattern]
    if not same and cell in cells and cells[cell].ok:
        alike = {row: other for row, other in enumerate(patterns) if other.count("#") == pattern.count("#")}
        if best := process.extractOne(pattern, alike, scorer=fuzz.ratio, score_cutoff=60):
            same, earlier = [lines[best[2]]], 0
    tokens = _TOKEN.findall(same[earlier]) if earlier < len(same) else []
    return _number(tokens[place]) if place < len(tokens) else None
