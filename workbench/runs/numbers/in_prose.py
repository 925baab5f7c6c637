"""Reads the quantities in a sentence, with the range that each could have been rounded from."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from workbench.display import formulas
from workbench.runs.numbers import identifiers, latex, notation, symbols, units
from workbench.runs.numbers.notation import Measurement, Numeral
from workbench.runs.numbers.sentences import CITATION

_DEGREES_OF_FREEDOM = re.compile(r"(\bF\*?\([0-9]+),")  # F(2,117) has no thousands mark
# Words that give a direction or ask for a size, so that the number needs no minus sign.
_SIZE = re.compile(
    r"\b(?:f[ae]ll|drop|decl|decre|decay|reduc|lower|less|fewer|below|under|down|los[est]|shr[aiu]nk|short|small"
    r"|slow|fast|earl|contract|compress|negativ|minus|anti|invers|deficit|cut|sav|cool|weak|wors|penalt|cost"
    r"|magnitude|absolute|size|differ|gap|within|than|apart|off\b|deplet|suppress|behind)|\|[^\s|]{1,60}\| ?=",
    re.IGNORECASE,
)
_BY = re.compile(r"\bby\b(?: \w+)?[ *≈~]*\Z")
RISE = re.compile(r"\b(?:ris|rose|rais|increas|gr[eo]w|expan|gain|climb|up\b|lengthen)", re.IGNORECASE)
_UNCERTAINTY = re.compile(
    r"σ|\b(?:err|uncertain|precis|s\.?[de]\.?m?\b|std|e\.?s\.?d|deviation|sigma|spread|scatter|within"
    r"|resol|margin|noise|var[iy]|stat(?:istical)?\b|syst(?:ematic)?\b|accura(?:te|cy of)|known to|good to|width|rms)",
    re.IGNORECASE,
)
_COUNTED = re.compile(r"\** (?:of\b|out of\b|(?:[a-z-]+ )?(?!(?:was|is|has|as|its|this|plus|vs)\b)[a-z]+s\b)")
_PERCENT = re.compile(r"%|\bper ?cent|\bpoints?\b|\bpp\b")
_PERCENT_WORD = re.compile(r"[ -]?(?:per ?cent|pp\b)")
_MULTIPLE = re.compile(r" (thousand|million|billion|trillion)\b|([kKM])\b| ?(ppm|ppb)\b")
_FACTORS = {"thousand": 1e3, "k": 1e3, "K": 1e3, "million": 1e6, "M": 1e6, "billion": 1e9, "trillion": 1e12}
_FACTORS |= {"ppm": 1e-6, "ppb": 1e-9}
_HEDGE = re.compile(
    r"(?:(?P<p>\b[pq](?:[- ]?values?|_?adj\w*)?[*_]* ?(?:(?:is|was|are|were) )?)?"
    r"(?:(?P<below><=?|≤|\b(?:under|below|less than|fewer than|at most|up to|within))"
    r"|(?P<above>>=?|≥|\b(?:over|above|more than|greater than|at least|exceeds?)))"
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
    end: int
    text: str  # with any LaTeX as the characters that it prints
    signs: tuple[int, ...]  # one with no sign may be a size, as in "a fall of 0.42"
    spellings: tuple[float, ...]  # its magnitude, also as a fraction or multiplied out: 5% is 5 and 0.05
    ranges: tuple[Range, ...]  # first one around each spelling, then any looser readings
    p_value: Literal["below", "above"] | None = None  # a bound, as in p < 0.001
    errors: tuple["Quantity", ...] = ()
    unit: units.Unit = ()
    may_be_error: bool = False  # whether the sentence could be giving an uncertainty by itself
    is_count: bool = False

    @property
    def is_padded(self) -> bool:
        """Whether it ends in a zero that only rounding would leave, so that 4.0 need not be a typed 4."""
        return bool(re.match(r"[^.]*\.[0-9]*0(?![0-9])", self.text))

    @property
    def digits(self) -> int:
        return self.ranges[0].digits


def find(sentence: str, header: str = "", crystals: bool = False) -> Iterator[Quantity]:
    """The quantities in `sentence`. For a row of a table, `header` may give their units and powers of ten.

    `crystals` says that the text around is about crystals, where "(111)" is an index.
    """
    text, origins = latex.plain(CITATION.sub(lambda found: " " * len(found[0]), sentence))
    visible = _DEGREES_OF_FREEDOM.sub(r"\1;", identifiers.hide(symbols.hide(text, crystals)))
    headings = latex.plain(header)[0].strip().strip("|").split("|") if header else []
    among_percentages = bool(_PERCENT.search(visible) or _PERCENT.search(header))
    in_formulas = [range(*formula.span()) for formula in formulas.find(sentence)]
    for found in notation.scan(visible):
        start, end = origins[found.start][0], origins[found.end - 1][1]
        column = visible.rstrip().removesuffix("|").count("|", found.end)  # from the right
        heading = headings[-1 - column] if column < len(headings) else ""
        if not symbols.is_one(found, visible, heading, any(start in span for span in in_formulas)):
            yield _read(found, visible, heading, among_percentages, (start, end))


def _read(
    found: Measurement, text: str, heading: str, among_percentages: bool, span: tuple[int, int]
) -> Quantity:
    before = text[max(0, found.start - 40) : found.start]
    hedge = _HEDGE.search(before)
    kind = hedge.lastgroup if hedge and not found.errors else None
    unit = found.unit or units.of_label(heading)
    powers = {found.nearby_power, notation.power_in(heading), -abs(notation.power_in(heading))} - {0}

    def magnitudes(numeral: Numeral) -> tuple[tuple[float, ...], tuple[Range, ...]]:
        scales = [1.0, *(float(f"1e{power}") for power in sorted(powers))]
        if multiple := _MULTIPLE.match(text, found.end):
            scales.append(_FACTORS[multiple[multiple.lastindex or 0]])
        if numeral.percent or _PERCENT_WORD.match(text, found.end):
            scales.append(0.01)
        spellings = tuple(exact(numeral.value * s) for s in scales if s != 0.01 or numeral.value < 100)
        if among_percentages and len(scales) == 1 and numeral.value <= 100 and unit in ((), ("%",)):
            scales.append(0.01)  # the 61.2 of "61.2 to 80.1%"
        ranges = _roundings(numeral, kind)
        return spellings, tuple(Range(r.low * s, r.high * s, r.digits) for r in ranges for s in scales)

    context = f"{heading} {text}"
    is_size = _SIZE.search(context) or (_BY.search(before) and not RISE.search(text))
    if not found.value.value or (not found.sign and is_size):
        signs: tuple[int, ...] = (1, -1)
    else:
        signs = (1,) if found.sign in ("", "+") else (-1,)
    is_bound = kind and hedge and hedge["p"] and found.value.value <= 1
    written = text[found.start : found.end]
    is_bare = not (found.errors or found.sign)
    return Quantity(
        *span,
        written,
        signs,
        *magnitudes(found.value),
        p_value=("below" if kind == "below" else "above") if is_bound else None,
        errors=tuple(Quantity(*span, "", (1, -1), *magnitudes(error)) for error in found.errors),
        unit=unit,
        may_be_error=is_bare
        and bool(
            before.endswith("(") or before.rstrip().endswith(("±", "+/-")) or _UNCERTAINTY.search(context)
        ),
        is_count=written.isdigit() and not (unit or kind) and bool(_COUNTED.match(text, found.end)),
    )


def _roundings(numeral: Numeral, hedge: str | None) -> list[Range]:
    """What rounds to `numeral`. "About 1,200" is looser than "1,200"."""
    value, digits, place = numeral.value, numeral.digits.lstrip("0"), numeral.place
    unit = float(f"1e{place}")
    if math.isinf(value + unit):
        return [Range(value, value, len(digits))]
    half = unit * (0.5 + _SLACK) + value * 1e-15
    ranges = [Range(value - half, value + half, len(digits) or 1)]
    kept = len(digits.rstrip("0")) if numeral.is_whole else len(digits)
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
