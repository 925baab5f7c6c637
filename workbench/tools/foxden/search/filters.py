"""Which datasets pass a set of filters. `datasets` documents the language."""

import operator
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from workbench.errors import UsageError
from workbench.tools.foxden.node.catalogue import BEAMLINE_NAMES, Catalogue
from workbench.tools.foxden.node.columns import Column
from workbench.tools.foxden.search import units
from workbench.tools.foxden.search.synonyms import FORMULA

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
_MEASURE = rf"{units.NUMBER}\s*(?:{units.UNIT})?"
_NUMBER_RANGE = re.compile(rf"({_MEASURE})\s*(?:[-–]|to)\s*({_MEASURE})", re.IGNORECASE)
_PERIOD_RANGE = re.compile(r"(\d{4}[-\d]*?)\s*(?:[-–]|to)\s*(\d{4}[-\d]*)")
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
                    f"{self._catalogue.name} keeps beamlines {name} and {other} apart. Name both to cover both."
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
            return self._all(self._any(map(self._keywords, listed(k))) for k in listed(value) if k != "")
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

    def _keywords(self, given: Any) -> Match:
        """Keywords with commas between. Those of one kind that no dataset has together are alternatives."""
        if not isinstance(given, str | int | float):
            raise UsageError(f"A keyword must be text, not {given!r}.")
        text = str(given).strip()
        pieces = [text] if text in self._catalogue.row_of else _pieces(text)
        if len(pieces) < 2:
            return self._keyword(pieces[0] if pieces else text)
        kinds: dict[str, list[str]] = {}
        for piece in pieces:
            kinds.setdefault(self._kind_of(piece), []).append(piece)
        return self._all(map(self._one_kind, kinds.values()))

    def _one_kind(self, pieces: list[str]) -> Match:
        matches = [self._keyword(piece) for piece in pieces]
        if (together := self._all(matches)).rows or len(pieces) == 1:
            return together
        self.notes.append(f"No dataset has all of {', '.join(pieces)}, so they were taken as alternatives.")
        return self._any(matches)

    def _kind_of(self, keyword: str) -> str:
        catalogue = self._catalogue
        if self._beamline_called(keyword):
            return "beamline"
        fields = catalogue.phrase(keyword, [*catalogue.prose, catalogue.columns["cycle"]])
        if any(name.startswith("sample") for name in fields) or (not fields and FORMULA.fullmatch(keyword)):
            return "sample"
        return min(fields, default=f"nowhere: {keyword}")

    def _beamline_called(self, keyword: str) -> str | None:
        """In lower case, `fast` is an ordinary word."""
        if keyword.lower() in self._catalogue.columns["beamline"].rows:
            return keyword.lower()
        is_name = keyword.lower() in BEAMLINE_NAMES and (keyword.isupper() or keyword.lower() != "fast")
        return self._catalogue.beamline(keyword) if is_name else None

    def _keyword(self, text: str) -> Match:
        catalogue = self._catalogue
        if text in catalogue.row_of:
            return Match(frozenset([catalogue.row_of[text]]))
        if beamline := self._beamline_called(text):
            self._beamlines.add(beamline)
            return Match(frozenset(catalogue.columns["beamline"].rows[beamline]))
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
            # A value can hold a comma itself, as in "Varga, Ilona".
            return catalogue.matching(text, [column]) or set().union(
                *(catalogue.matching(piece, [column]) for piece in _pieces(text))
            )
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
    """`"3a, 4b"` as a list; and `">70"`, `"25..30"`, `"25-30"` and `(25, 30)` as dictionaries."""
    measured = column.kind in ("number", "date")
    if isinstance(condition, str) and (measured or column.name in ("beamline", "cycle")):
        pieces = _pieces(condition if column.kind == "number" else condition.replace(",", ", "))
        if len(pieces) > 1:
            bounds = [match for piece in pieces if (match := _SHORTHAND.fullmatch(piece))]
            return {"all": pieces} if len(bounds) == len(pieces) else pieces
        condition = pieces[0] if pieces else condition
    if isinstance(condition, str) and (measured or column.name == "cycle"):
        if match := _SHORTHAND.fullmatch(condition):
            return {match[1]: match[2]}
        if condition.count("..") == 1:
            return _range(*(end.strip() or None for end in condition.split("..")))
        if match := (_NUMBER_RANGE if column.kind == "number" else _PERIOD_RANGE).fullmatch(condition):
            return _range(match[1].strip(), match[2])
    if measured and isinstance(condition, tuple) and len(condition) == 2:
        return _range(*condition)
    return condition.tolist() if hasattr(condition, "tolist") else condition


def _pieces(text: str) -> list[str]:
    """The items of a list with commas. One between two digits belongs to its item: `1,4-dioxane`."""
    return [item for piece in re.split(r"(?<!\d),|,(?!\d)", text) if (item := piece.strip())]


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
        if earlier is None or earlier == value or name in ("sort_by", "limit", "refresh"):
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
