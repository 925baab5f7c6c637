"""Parses the numbers in a cell's output."""

import bisect
import dataclasses
import functools
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal

from workbench.runs.numbers import latex, notation, readings, units
from workbench.runs.numbers.identifiers import CONFIDENCE_LEVEL
from workbench.runs.numbers.in_prose import Quantity, exact
from workbench.runs.numbers.readings import Reading
from workbench.text import one_line, printable

_TIMESTAMP = re.compile(r"[12][0-9]{3}-[01][0-9]-[0-3][0-9](?:[ T][0-9]{2}:[0-9:.+]+)?")
_P = r"(?<![A-Za-z])(?:[pq]|p[-_ ]?val(?:ue)?s?|p[-_]?adj[a-z]*)(?![A-Za-z])"
_P_NAMED = re.compile(_P, re.IGNORECASE)
_P_LABELLED = re.compile(
    _P + r"[\w'\"]{0,60}(?: ?\([\w -]+\))? *+[=:<≈]? *(?:np\.float[0-9]+\()?([0-9.]+(?:e[-+]?[0-9]+)?)", re.I
)
_HAS_NOTATION = re.compile(
    r"[0-9](?<!float64)(?<!int64)\([0-9.]+\)|[0-9]\) ?[e%]|[×x*] ?10[\^⁻⁰¹²³⁴-⁹]"
    r"|\\(?:pm|times)|[0-9]\^\{|\+[0-9.]+ ?/ ?[-−]"
)
_MOST_READINGS = 50  # of one value in one cell
_CROWDED = 100  # values in a cell, at which some decimal rounds to any small count


def values(text: str) -> dict[float, list[str]]:
    """Each value in `text`, with its spellings there. A percentage is also there as a fraction."""
    found: dict[float, list[str]] = {}
    for token in dict.fromkeys(readings.VALUE.findall(_without_labels(text))):
        value = readings.value_of(token)
        found.setdefault(value, []).append(token)
        if token.endswith("%") and value:
            found.setdefault(exact(value / 100), []).append(token)
    return found


def _without_labels(text: str) -> str:
    text = _TIMESTAMP.sub(lambda stamp: "_" * len(stamp[0]), text).replace(
        "\\n", "  "
    )  # as in a string's repr
    return CONFIDENCE_LEVEL.sub(lambda level: "_" * len(level[0]), text) if "%" in text else text


def _spelled_out(line: str) -> str:
    """`line` with each measurement in one form, so that `7.0(20)e-4` is `0.00070 ± 0.00020`."""
    if not _HAS_NOTATION.search(line):
        return line
    line = latex.plain(line)[0]
    pieces, position = [], 0
    for found in notation.scan(line):
        if line[: found.start][-1:].isalpha():  # as in np.float64(24.2)
            continue
        if found.errors or re.search("[×x*]", line[found.start : found.end]):
            parts = [
                f"{Decimal(f'{n.digits}e{n.place}'):g}{'%' * n.percent}" for n in (found.value, *found.errors)
            ]
            pieces += [line[position : found.start], found.sign.replace("–", "-"), " ± ".join(parts)]
            position = found.end
    return "".join([*pieces, line[position:]])


class OutputValues:
    """One cell's output. It is read when first asked about, since most cells of a long run never are."""

    def __init__(self, text: str) -> None:
        self._raw = text
        self._found: dict[str, list[Reading]] = {}

    def matches(
        self, quantity: Quantity, digits: int, others: Sequence["OutputValues"] = ()
    ) -> Iterator[Reading]:
        """The values that `quantity` gives to at least `digits` digits. Its errors may be in `others`."""
        if quantity.p_value:
            bounded = self._within_bound(quantity, must_be_named=digits > 1)
            yield from (reading for value in bounded for reading in self._readings(value))
            return
        for reading in self._near(quantity, digits - sum(error.digits for error in quantity.errors)):
            if self._vouches(reading, quantity) and self._has_errors(reading, quantity, others):
                yield reading

    def doubt(self, quantity: Quantity) -> str:
        """Why a value with the digits of `quantity` is no match for it. Empty if there is no such value."""
        for reading in self._near(quantity, 2):
            if units.differ(reading.unit, quantity.unit):
                return f"gives it in {'/'.join(reading.unit)}"
            if reading.error_of is not None and not quantity.may_be_error:
                return "has it only as the error of another value"
            if quantity.errors:
                return "has the value, but not with that error"
        if any(self._near(dataclasses.replace(quantity, signs=(-quantity.signs[0],)), 2)):
            return "has it with the opposite sign"
        return ""

    def line(self, reading: Reading) -> str:
        """The part of a line in which `reading` stands."""
        before = self._text[max(0, reading.start - 70) : reading.start].rpartition("\n")[2]
        return one_line(before + self._text[reading.start : reading.start + 60].partition("\n")[0], 140)

    def _near(self, quantity: Quantity, digits: int) -> Iterator[Reading]:
        no_count = quantity.is_padded and quantity.digits >= 3  # nobody writes a count of 26 as 26.0
        for span in quantity.ranges:
            for sign in quantity.signs if span.digits >= digits else ():
                for value in self._between(*sorted([sign * span.low, sign * span.high])):
                    for reading in self._readings(value):
                        # Where both are percentages, neither is to be read as a fraction.
                        rescaled = (
                            value != readings.value_of(reading.token)
                            or span.high < quantity.ranges[0].low / 10
                        )
                        if rescaled and reading.unit[:1] == quantity.unit[:1] == ("%",):
                            continue
                        if not (no_count and reading.token.isdigit()):
                            yield dataclasses.replace(reading, value=value)

    def _vouches(self, reading: Reading, quantity: Quantity) -> bool:
        if units.differ(reading.unit, quantity.unit):
            return False
        if reading.error_of is not None:
            return quantity.may_be_error
        if quantity.errors:
            return not reading.in_error_column
        if reading.in_array and quantity.text.isdigit() and (quantity.digits < 3 or reading.counts_up):
            return False
        if quantity.is_count and quantity.digits < 3 and len(self._values) >= _CROWDED and reading.value % 1:
            return False
        return not (quantity.is_count and reading.counts_up)

    def _has_errors(self, value: Reading, quantity: Quantity, others: Sequence["OutputValues"]) -> bool:
        """Whether each error of `quantity` is shown as an error, and could be that of `value`."""
        for index, error in enumerate(quantity.errors):
            place = index if len(value.errors) == len(quantity.errors) else None
            here = any(readings.is_error_of(value, found, place) for found in self._near(error, 1))
            elsewhere = (found for other in others if other is not self for found in other._near(error, 1))
            if not here and (value.errors or not any(found.is_free_error for found in elsewhere)):
                return False
        return True

    def _readings(self, value: float) -> Iterator[Reading]:
        for token in self._values.get(value, ()):
            if token not in self._found:
                self._found[token] = [*map(readings.read, self._places[token][:_MOST_READINGS])]
            yield from self._found[token]

    def _between(self, low: float, high: float) -> list[float]:
        return self._sorted[bisect.bisect_left(self._sorted, low) : bisect.bisect_right(self._sorted, high)]

    def _within_bound(self, quantity: Quantity, must_be_named: bool) -> Iterator[float]:
        """Values labelled as p count. Failing those, as in a table, any fraction may be the p-value."""
        candidates = [value for token in _P_LABELLED.findall(self._text) for value in values(token)]
        if not candidates and (not must_be_named or _P_NAMED.search(self._text)):
            candidates = [p for p in self._between(0, 1) if not all(map(str.isdigit, self._values[p]))]
        bound = quantity.spellings[-1]
        return (p for p in candidates if (p <= bound if quantity.p_value == "below" else bound <= p <= 1))

    @functools.cached_property
    def _text(self) -> str:
        text = printable(self._raw) if "\x1b" in self._raw else self._raw
        return "\n".join(map(_spelled_out, text.split("\n"))) if _HAS_NOTATION.search(text) else text

    @functools.cached_property
    def _places(self) -> dict[str, list[re.Match[str]]]:
        places: dict[str, list[re.Match[str]]] = {}
        for found in readings.VALUE.finditer(_without_labels(self._text)):
            places.setdefault(found[0], []).append(found)
        return places

    @functools.cached_property
    def _values(self) -> dict[float, list[str]]:
        return values(self._text)

    @functools.cached_property
    def _sorted(self) -> list[float]:
        return sorted(self._values)
