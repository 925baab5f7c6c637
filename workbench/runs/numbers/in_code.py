"""Literal numbers: those that the user typed in the task, or the model in a cell's code."""

import ast
import bisect
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator

from workbench.runs import events
from workbench.runs.history import History
from workbench.runs.numbers import in_output, in_prose, units
from workbench.runs.numbers.in_prose import Quantity

TASK = 0  # in place of a cell's number
_LAYOUT_CALLS = frozenset(
    {"head", "tail", "nlargest", "nsmallest", "most_common"}
    | {"subplots", "subplot", "figure", "set_option", "tight_layout", "axhline", "axvline"}
)
_LAYOUT_KEYWORDS = frozenset(
    {
        "axis",
        "ddof",
        "decimals",
        "indent",
        "figsize",
        "fontsize",
        "dpi",
        "lw",
        "linewidth",
        "ms",
        "markersize",
    }
    | {"rotation", "zorder", "capsize", "ncol", "ncols", "pad"}
)


class TypedValues:
    """Each typed magnitude, with the first place that has it.

    The 2 of `round(x, 2)` or `row[2]` is incidental: it may be quoted, but a result of 2 did not come from it.
    """

    def __init__(self, history: History) -> None:
        self.spelled: dict[float, int] = {}
        self.incidental: dict[float, int] = {}
        self._units: defaultdict[float, set[units.Unit]] = defaultdict(set)  # as the user gave them
        for line in "\n".join(_user_texts(history)).splitlines():
            for quantity in in_prose.find(line):
                self._units[quantity.spellings[0]].add(quantity.unit)
                for part in (quantity, *quantity.errors):
                    self.spelled.update(dict.fromkeys(part.spellings, TASK))
        for cell in history.cells:
            for value, is_incidental in _literals(cell.code):
                (self.incidental if is_incidental else self.spelled).setdefault(abs(value), cell.number)
        self._sorted = sorted(self.spelled)

    def spelling_out(self, quantity: Quantity) -> int | None:
        """Where `quantity` was typed, with its errors, as it stands or with more digits."""
        given = self._units.get(quantity.spellings[0])
        if given and all(units.differ(unit, quantity.unit) for unit in given):
            return None
        if any(self._place_of(error) is None for error in quantity.errors):
            return None
        return self._place_of(quantity)

    def _place_of(self, quantity: Quantity) -> int | None:
        for value in quantity.spellings:
            if value in self.spelled:
                return self.spelled[value]
        if quantity.digits < 2:
            return None
        for span in quantity.ranges[: len(quantity.spellings)]:
            index = bisect.bisect_left(self._sorted, span.low)
            if index < len(self._sorted) and self._sorted[index] <= span.high:
                return self.spelled[self._sorted[index]]
        return None

    def mentioning(self, quantity: Quantity) -> int | None:
        if quantity.errors:
            return None
        return next((self.incidental[v] for v in quantity.spellings if v in self.incidental), None)


def _user_texts(history: History) -> Iterator[str]:
    for event in history.events:
        if isinstance(event, events.Started):
            yield from (event.task, event.background, *event.plan)
        elif isinstance(event, events.PlanReviewed) and event.edited:
            yield from event.plan
        elif isinstance(event, events.Remark) and event.author == "person":
            yield event.text
        elif isinstance(event, events.Declined):
            yield event.reason


def _literals(code: str) -> Iterator[tuple[float, bool]]:
    """The numbers in `code` and in its strings, each with whether it is incidental."""
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = list(ast.walk(ast.parse(code)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):  # IPython's own syntax, for one
        yield from ((value, False) for value in in_output.values(code.replace(",", ", ")))
        return
    incidental = {id(inner) for node in nodes for part in _layout_of(node) for inner in ast.walk(part)}
    for node in nodes:
        if not isinstance(node, ast.Constant):
            continue
        if isinstance(node.value, str):
            yield from ((value, id(node) in incidental) for value in in_output.values(node.value))
        elif isinstance(node.value, int | float) and not isinstance(node.value, bool) and node.value < 1e308:
            yield float(node.value), id(node) in incidental


def _layout_of(node: ast.AST) -> list[ast.expr]:
    """The parts of `node` that select or format values, and cannot become one."""
    match node:
        case ast.FormattedValue(format_spec=ast.expr() as part):
            return [part]
        case ast.Subscript(slice=ast.Constant() | ast.UnaryOp() | ast.Slice() | ast.Tuple() as part):
            return [part]
        case ast.keyword(arg=name, value=part) if name in _LAYOUT_KEYWORDS:
            return [part]
        case ast.Call(func=ast.Name(id="round"), args=parts):
            return parts[1:]
        case ast.Call(func=ast.Attribute(attr="round"), args=[*_, ast.Constant(value=int()) as part]):
            return [part]
        case ast.Call(func=ast.Attribute(attr=name), args=parts) if name in _LAYOUT_CALLS:
            return parts
        case ast.BinOp(left=left, right=right) | ast.Compare(left=left, comparators=[right]):
            return _among((left, right), (0, 1, 60, 100, 1000, 1024, 3600))  # counting, and changes of unit
        case ast.Call(func=ast.Attribute(), args=parts, keywords=keywords):
            return _among([*parts, *(keyword.value for keyword in keywords)], (0, 1))
    return []


def _among(parts: Iterable[ast.expr], values: tuple[int, ...]) -> list[ast.expr]:
    return [part for part in parts if isinstance(part, ast.Constant) and part.value in values]
