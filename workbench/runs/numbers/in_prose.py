"""Parses the numbers in a sentence, with the range that each could have been rounded from."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from workbench.runs.numbers import identifiers
from workbench.runs.numbers.sentences import CITATION

_POWER = r"(?:(?:\^|\*\*)(?:\([-−–+]?[0-9]{1,3}\)|[-−–+]?[0-9]{1,3})|[⁻⁺]?[⁰¹²³⁴⁵⁶⁷⁸⁹]{1,3})"
_FIGURE = re.compile(
    r"(?P<sign>(?<![^\W_])(?<![%)\]\-–/°])[-−–+]|(?<![0-9/])−)?"
    rf"(?:10(?P<bare>{_POWER})"
    r"|(?P<digits>(?:[1-9][0-9]{0,2}(?:[,\u00a0\u2009\u202f][0-9]{3})+(?![0-9])|[0-9]+)(?:\.[0-9]+)?"
    r"|(?<![\w.)\]])\.[0-9]+)"
    rf"(?:[eE](?P<e>[-−+]?[0-9]{{1,3}})|\s?(?:[×x*·]|\\times)\s?10(?P<power>{_POWER}))?)"
    r"(?P<percent>\s?\\?%)?"
)
_DEGREES_OF_FREEDOM = re.compile(r"(\bF\*?\([0-9]+),")  # F(2,117) has no thousands mark
_PLAIN = str.maketrans("−–⁻⁺⁰¹²³⁴⁵⁶⁷⁸⁹", "---+0123456789", "^*()")
_PERCENT = re.compile(r"%|\bper ?cent|\bpoints?\b|\bpp\b")
_PERCENT_WORD = re.compile(r"[ -]?(?:per ?cent|pp\b)")
_MULTIPLE = re.compile(r" (thousand|million|billion|trillion)\b|([kKM])\b")
_FACTORS = {"thousand": 1e3, "k": 1e3, "K": 1e3, "million": 1e6, "M": 1e6, "billion": 1e9, "trillion": 1e12}
_HEDGE = re.compile(
    r"(?:(?P<p>\b[pq](?:[- ]?values?|_?adj\w*)?[*_]* ?(?:(?:is|was|are|were) )?)?"
    r"(?:(?P<below><=?|≤|\\leq?|\b(?:under|below|less than|fewer than|at most|up to|within))"
    r"|(?P<above>>=?|≥|\\geq?|\b(?:over|above|more than|greater than|at least|exceeds?)))"
    r"|(?P<about>[~≈]|\b(?:about|around|roughly|approximately|approx\.|nearly|almost|some|near)))[\s*$]*\Z",
    re.IGNORECASE,
)
_SLACK = 1e-6  # of the last digit, for binary fractions


@dataclass(frozen=True)
class Range:
    """Magnitudes from `low` to `high`, which pin down `digits` significant digits."""

    low: float
    high: float
    digits: int


@dataclass(frozen=True)
class Quantity:
    start: int
    text: str
    signs: tuple[int, ...]  # one with no sign may be a size, as in "a fall of 0.42"
    spellings: tuple[float, ...]  # its magnitude, also as a fraction or multiplied out: 5% is 5 and 0.05
    ranges: tuple[Range, ...]  # first one around each spelling, then any looser readings
    p_value: Literal["below", "above"] | None  # a bound, as in p < 0.001

    @property
    def is_padded(self) -> bool:
        """Whether it ends in a zero that only rounding would leave, so that 4.0 need not be a typed 4."""
        return bool(re.search(r"\.[0-9]*0(?![0-9])", self.text))

    @property
    def digits(self) -> int:
        return self.ranges[0].digits


def find(sentence: str, header: str = "") -> Iterator[Quantity]:
    """The figures in `sentence`. For a row of a table, `header` may say that they are percentages."""
    visible = identifiers.hide(CITATION.sub(lambda citation: " " * len(citation[0]), sentence))
    visible = _DEGREES_OF_FREEDOM.sub(r"\1;", visible)
    among_percentages = bool(_PERCENT.search(visible) or _PERCENT.search(header))
    for match in _FIGURE.finditer(visible):
        yield _read(match, among_percentages)


def _read(match: re.Match[str], among_percentages: bool) -> Quantity:
    whole, _, decimals = re.sub(r"[^0-9.]", "", match["digits"] or "1").partition(".")
    exponent = int((match["e"] or match["power"] or match["bare"] or "0").translate(_PLAIN))
    value = float(f"{whole}.{decimals}0e{exponent}")
    hedge = _HEDGE.search(match.string, max(0, match.start() - 40), match.start())
    kind = hedge.lastgroup if hedge else None
    ranges = _roundings(value, (whole + decimals).lstrip("0"), exponent - len(decimals), not decimals, kind)

    scales = [1.0]
    if multiple := _MULTIPLE.match(match.string, match.end()):
        scales.append(_FACTORS[multiple[1] or multiple[2]])
    if match["percent"] or _PERCENT_WORD.match(match.string, match.end()):
        scales.append(0.01)
    spellings = tuple(exact(value * scale) for scale in scales if scale != 0.01 or value < 100)
    if among_percentages and len(scales) == 1 and value <= 100:  # the 61.2 of "61.2 to 80.1%"
        scales.append(0.01)
    is_bound = hedge and hedge["p"] and value <= 1
    return Quantity(
        start=match.start(),
        text=match[0],
        signs=(1, -1) if not match["sign"] or not value else (1,) if match["sign"] == "+" else (-1,),
        spellings=spellings,
        ranges=tuple(Range(r.low * scale, r.high * scale, r.digits) for r in ranges for scale in scales),
        p_value=("below" if kind == "below" else "above") if is_bound else None,
    )


def _roundings(value: float, digits: str, place: int, is_whole: bool, hedge: str | None) -> list[Range]:
    """What rounds to `value`, whose last digit is worth 10 ** `place`. "About 1,200" is looser than "1,200"."""
    unit = float(f"1e{place}")
    if math.isinf(value + unit):
        return [Range(value, value, len(digits))]
    half = unit * (0.5 + _SLACK) + value * 1e-15
    ranges = [Range(value - half, value + half, len(digits) or 1)]
    kept = len(digits.rstrip("0")) if is_whole else len(digits)
    zeros = len(digits) - kept
    step = float(f"1e{place + zeros}")
    if hedge == "above":
        ranges.append(Range(value, value + step, kept))
    elif hedge == "below":
        ranges.append(Range(value - step * (1 - _SLACK), value, kept))
    elif zeros and (hedge or (zeros >= 2 and kept >= 2)):
        ranges.append(Range(value - step / 2, value + step / 2, kept))
    return ranges


def exact(value: float) -> float:
    """`value` without the error that scaling leaves in its last bits, so that it can be compared."""
    return float(f"{value:.15g}")
