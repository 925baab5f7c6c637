"""Parses the numbers in a cell's output."""

import bisect
import functools
import re
from collections.abc import Iterator

from workbench.runs.numbers.identifiers import CONFIDENCE_LEVEL
from workbench.runs.numbers.in_prose import Quantity, exact
from workbench.text import one_line, printable

# The first character comes before the look-behinds, which lets the search skip quickly to it.
_VALUE = re.compile(
    r"[-−0-9.](?<![A-Za-z0-9_.].)(?<![A-Za-z]-.)"
    r"(?:(?<=[1-9])(?<!,.)[0-9]{0,2}(?:,[0-9]{3})+(?![0-9]|,[0-9])(?:\.[0-9]+)?"
    r"|(?<=[0-9])[0-9]*(?:\.[0-9]+)?|(?<=\.)(?<![%:].)[0-9]+"
    r"|(?<=[-−])(?:[0-9]{1,3}(?:,[0-9]{3})+(?![0-9]|,[0-9])|[0-9]+)(?:\.[0-9]+)?)"
    r"(?:[eE][-+]?[0-9]+)?(?: ?%)?"
)
_TIMESTAMP = re.compile(r"[12][0-9]{3}-[01][0-9]-[0-3][0-9](?:[ T][0-9]{2}:[0-9:.+]+)?")
_P = r"(?<![A-Za-z])(?:[pq]|p[-_ ]?val(?:ue)?s?|p[-_]?adj[a-z]*)(?![A-Za-z])"
_P_NAMED = re.compile(_P, re.IGNORECASE)
_P_LABELLED = re.compile(
    _P + r"[\w'\"]*(?: ?\([\w -]+\))? *[=:<≈]? *(?:np\.float[0-9]+\()?([0-9.]+(?:e[-+]?[0-9]+)?)", re.I
)


def values(text: str) -> dict[float, str]:
    """Each value in `text`, with its spelling there. A percentage is also there as a fraction."""
    found: dict[float, str] = {}
    text = _TIMESTAMP.sub(" ", text).replace("\\n", " ")  # a line end in a string's repr
    text = CONFIDENCE_LEVEL.sub(" ", text) if "%" in text else text
    # Bare integers come first, so that 1.0 is the spelling that is kept where a row is also numbered 1.
    for token in sorted(dict.fromkeys(_VALUE.findall(text)), key=str.isdigit, reverse=True):
        try:
            found[float(token)] = token
        except ValueError:
            value = float(token.replace(",", "").replace("−", "-").rstrip(" %"))
            found[value] = token
            if token.endswith("%"):
                found[exact(value / 100)] = token
    return found


class OutputValues:
    """One cell's output. It is read when first asked about, since most cells of a long run never are."""

    def __init__(self, text: str) -> None:
        self._raw = text

    def matches(self, quantity: Quantity, digits: int) -> Iterator[float]:
        """The values that `quantity` gives to at least `digits` digits."""
        if quantity.p_value:
            yield from self._within_bound(quantity, must_be_named=digits > 1)
            return
        no_count = quantity.is_padded and quantity.digits >= 3  # nobody writes a count of 26 as 26.0
        for span in quantity.ranges:
            if span.digits >= digits:
                for sign in quantity.signs:
                    found = self._between(*sorted([sign * span.low, sign * span.high]))
                    yield from (value for value in found if not (no_count and self._values[value].isdigit()))

    def line(self, value: float) -> str:
        """The part of a line in which `value` stands."""
        token = re.escape(self._values.get(value, ""))
        found = re.search(rf"{token}(?<![0-9.]{token})(?!\.?[0-9])", self._text)
        if not found:
            return ""
        before = self._text[max(0, found.start() - 70) : found.start()].rpartition("\n")[2]
        return one_line(before + self._text[found.start() : found.end() + 40].partition("\n")[0], 140)

    def _between(self, low: float, high: float) -> list[float]:
        return self._sorted[bisect.bisect_left(self._sorted, low) : bisect.bisect_right(self._sorted, high)]

    def _within_bound(self, quantity: Quantity, must_be_named: bool) -> Iterator[float]:
        """Values labelled as p count. Failing those, as in a table, any fraction may be the p-value."""
        candidates = [value for token in _P_LABELLED.findall(self._text) for value in values(token)]
        if not candidates and (not must_be_named or _P_NAMED.search(self._text)):
            candidates = [value for value in self._between(0, 1) if not self._values[value].isdigit()]
        bound = quantity.spellings[-1]
        return (p for p in candidates if (p <= bound if quantity.p_value == "below" else bound <= p <= 1))

    @functools.cached_property
    def _text(self) -> str:
        return printable(self._raw) if "\x1b" in self._raw else self._raw

    @functools.cached_property
    def _values(self) -> dict[float, str]:
        return values(self._text)

    @functools.cached_property
    def _sorted(self) -> list[float]:
        return sorted(self._values)
