"""Which datasets pass a set of filters. `datasets` documents the language."""

import operator
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from workbench.errors import UsageError
from workbench.tools.foxden.node.catalogue import Catalogue
from workbench.tools.foxden.node.columns import Column
from workbench.tools.foxden.search import units

Filters = dict[str, Any]

_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
    "==": operator.eq,
}
_OTHER_SPELLINGS = {
    "gte": ">=",
    "min": ">=",
    "lte": "<=",
    "max": "<=",
    "gt": ">",
    "lt": "<",
    "eq": "==",
    "=": "==",
}
_OTHER_SPELLINGS |= {"!=": "not", "ne": "not"}
_SHORTHAND = re.compile(r"\s*(>=|<=|>|<|!=)\s*(.+)")
_PERIOD = re.compile(r"\d{4}(-\d\d(-\d\d)?)?")
_MANY = (list, tuple, set, frozenset)


@dataclass(frozen=True)
class Match:
    """`unknown` are the datasets that would have passed or failed, had they the value that was asked about."""

    rows: frozenset[int]
    unknown: frozenset[int] = frozenset()

    def __and__(self, other: "Match") -> "Match":
        rows = self.rows & other.rows
        return Match(rows, ((self.rows | self.unknown) & (other.rows | other.unknown)) - rows)


class Selection:
    """The outcome of filtering: `rows`, how many datasets were `not_compared`, and `notes` for the user."""

    def __init__(self, catalogue: Catalogue, filters: Mapping[str, Any]) -> None:
        self._catalogue = catalogue
        self._lacking: dict[str, frozenset[int]] = {}
        self._kept: set[int] = set()
        self._beamlines: set[str] = set()
        self.notes: list[str] = []
        match = self._filters(filters)
        self._report_namesakes()
        self.rows = sorted(match.rows)
        self.not_compared = len(match.unknown)
        self._report(match.unknown, "could not be compared and were left out")
        self._report(match.rows & self._kept, "could not be compared with what is excluded and were kept")

    def _report(self, rows: frozenset[int], fate: str) -> None:
        if rows:
            fields = " or ".join(name for name, lacking in self._lacking.items() if lacking & rows)
            self.notes.append(f"{len(rows):,} dataset(s) {fate}: they have no usable {fields}.")

    def _report_namesakes(self) -> None:
        for name in sorted(self._beamlines):
            other = name.removeprefix("id") if name.startswith("id") else f"id{name}"
            if other in self._catalogue.columns["beamline"].rows and other not in self._beamlines:
                self.notes.append(
                    f"The node keeps beamlines {name} and {other} apart. Name both to cover both."
                )

    def _all(self, matches: Iterable[Match]) -> Match:
        result = Match(self._catalogue.everything)
        for match in matches:
            result &= match
        return result

    def _any(self, matches: Iterable[Match]) -> Match:
        found = list(matches)
        rows = frozenset().union(*(match.rows for match in found))
        return Match(rows, frozenset().union(*(match.unknown for match in found)) - rows)

    def _filters(self, filters: Any) -> Match:
        if isinstance(filters, str):
            filters = {"keywords": filters}
        if not isinstance(filters, Mapping):
            raise UsageError(
                f"{filters!r} is no filter. Give a keyword, or a dict such as {{'beamline': '3a'}}."
            )
        return self._all(
            self._filter(str(name), value) for name, value in filters.items() if value is not None
        )

    def _filter(self, name: str, value: Any) -> Match:
        if name == "keywords":
            wanted = re.split(r",\s+", value) if isinstance(value, str) else listed(value)
            return self._all(self._any(map(self._keyword, listed(k))) for k in wanted if k != "")
        if name == "any_of":
            return self._any(map(self._filters, listed(value)))
        if name == "exclude":
            excluded = self._any(self._filters(filters) for filters in listed(value) if filters)
            self._kept |= excluded.unknown
            return Match(self._catalogue.everything - excluded.rows)
        column = self._catalogue.column(name)
        rows = frozenset(self._condition(column, value))
        if isinstance(value, Mapping) and "exists" in value:
            return Match(rows)
        self._lacking[column.name] = self._catalogue.everything - column.present
        return Match(rows, self._lacking[column.name] - rows)

    def _keyword(self, keyword: Any) -> Match:
        if not isinstance(keyword, str | int | float):
            raise UsageError(f"A keyword must be text, not {keyword!r}.")
        catalogue, text = self._catalogue, str(keyword).strip()
        if text in catalogue.row_of:
            return Match(frozenset([catalogue.row_of[text]]))
        if text.lower() in catalogue.columns["beamline"].rows:
            self._beamlines.add(text.lower())
            return Match(frozenset(catalogue.columns["beamline"].rows[text.lower()]))
        cycles = [catalogue.columns["cycle"]] if re.search(r"\b20\d\d\b", text) else []
        return Match(frozenset(catalogue.matching(text, catalogue.prose + cycles)))

    def _condition(self, column: Column, condition: Any) -> set[int]:
        condition = _expanded(column, condition)
        if isinstance(condition, Mapping):
            if not condition:
                raise UsageError(f"The condition on {column.name} is empty. Give one, or leave it out.")
            tests = {
                _OTHER_SPELLINGS.get(str(sign).lstrip("$"), str(sign)): v for sign, v in condition.items()
            }
            # The bounds of a range must hold for one and the same value of a field that has several.
            bounds = [self._test(column, sign, tests.pop(sign)) for sign in _COMPARISONS if sign in tests]
            found = [self._operator(column, sign, value) for sign, value in tests.items()]
            if bounds:
                found.append(column.where(lambda value: all(test(value) for test in bounds)))
            return set.intersection(*found)
        if isinstance(condition, _MANY):
            return set().union(*(self._condition(column, item) for item in condition))
        return self._value(column, condition)

    def _operator(self, column: Column, sign: str, value: Any) -> set[int]:
        if sign == "not":
            return column.present - self._condition(column, value)
        if sign == "all":
            return column.present.intersection(*(self._condition(column, item) for item in listed(value)))
        if sign == "exists":
            return set(column.present if value else self._catalogue.everything - column.present)
        if sign == "contains":
            return column.where(lambda text: str(value).casefold() in str(text).casefold())
        raise UsageError(
            f"{sign!r} is no operator for {column.name}. Use >, >=, <, <=, ==, not, all, contains or exists."
        )

    def _value(self, column: Column, wanted: Any) -> set[int]:
        catalogue, text = self._catalogue, str(wanted)
        if column.name in ("did", "graph"):
            return {catalogue.row_of[text]} if text in catalogue.row_of else set()
        if column.name == "beamline":
            if name := catalogue.beamline(text):
                self._beamlines.add(name)
            else:
                self.notes.append(f"No dataset is from beamline {text}. There are: {', '.join(column.rows)}.")
            return set(column.rows.get(name, ()))
        if column.kind == "text" and column.name != "cycle":
            return catalogue.matching(text, [column])
        return column.where(self._test(column, "==", wanted))

    def _test(self, column: Column, sign: str, given: Any) -> Callable[[Any], bool]:
        compare, text = _COMPARISONS[sign], str(given).strip()
        if column.name == "cycle" or column.kind == "date":
            if column.name == "cycle" and not re.fullmatch(r"\d{4}", text):
                return lambda value: compare(value, text)
            if _PERIOD.fullmatch(text):  # a year, month or day stands for all of its moments
                return lambda value: compare(value[: len(text)], text)
        if (bound := column.read(text)) is None:
            example = {"number": "a number", "flag": "True or False"}.get(
                column.kind, "a date such as 2025-03-01"
            )
            raise UsageError(f"{column.name} cannot be compared with {given!r}. Give {example}.")
        if column.kind == "text" and sign != "==":
            raise UsageError(f"{column.name} is text, so {sign} does not apply. Give a value or a list.")
        if column.kind == "number" and bound != units.number(re.sub(r"[^\d.]+$", "", text), ""):
            standard = units.STANDARD[units.quantity_of(column.name) or ""]
            self.notes.append(f"{text} is {bound:g} {standard}, the unit assumed for {column.name}.")
        return lambda value: compare(value, bound)


def _expanded(column: Column, condition: Any) -> Any:
    """`">70"`, `"25..30"` and `(25, 30)` as dictionaries, for the fields that have an order."""
    measured = column.kind in ("number", "date")
    if isinstance(condition, str) and (measured or column.name == "cycle"):
        if match := _SHORTHAND.fullmatch(condition):
            return {match[1]: match[2]}
        if condition.count("..") == 1:
            return _range(*(end.strip() or None for end in condition.split("..")))
    if measured and isinstance(condition, tuple) and len(condition) == 2:
        return _range(*condition)
    return condition.tolist() if hasattr(condition, "tolist") else condition


def _range(low: Any, high: Any) -> dict[str, Any]:
    if isinstance(high, str) and re.fullmatch(units.NUMBER, str(low)):
        low = (
            f"{low} {unit[1]}" if (unit := re.search(rf"\d\s*({units.UNIT})$", high, re.IGNORECASE)) else low
        )
    return {sign: end for sign, end in ((">=", low), ("<=", high)) if end is not None}


def listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, _MANY) else [value]


def both(first: Filters, second: Filters) -> Filters:
    """Filters that pass what passes both."""
    merged = dict(first)
    for name, value in second.items():
        earlier = merged.get(name)
        if earlier is None or earlier == value:
            merged[name] = value
        elif name in ("keywords", "exclude"):
            merged[name] = [*listed(earlier), *listed(value)]
        elif name == "any_of":
            options = [
                {"keywords": option} if isinstance(option, str) else option for option in listed(earlier)
            ]
            merged[name] = [both(option, {"any_of": value}) for option in options]
        elif isinstance(earlier, dict) and isinstance(value, dict) and not earlier.keys() & value.keys():
            merged[name] = {**earlier, **value}
        else:
            merged[name] = {"all": [earlier, value]}
    return merged
