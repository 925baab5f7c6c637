"""Which digits of a number are worth showing, and how they are written. A place is the last digit's power of ten."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal

from workbench.kernel.results import NamedResult
from workbench.text import printable

ERROR_DIGITS, _P_DIGITS, BARE_DIGITS = 2, 2, 4
_EXACT_DIGITS = 7  # a float with no more digits than this was rounded on purpose, or is exact
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_DEGREES = re.compile(r"\Adeg(?:rees?)?(?:[ _]?([CF]))?\Z", re.IGNORECASE)


def symbol(unit: str) -> str:
    return _DEGREES.sub(lambda found: f"°{(found[1] or '').upper()}", word(unit))


def is_exact(value: float) -> bool:
    return len(Decimal(f"{value:.14g}").normalize().as_tuple().digits) <= _EXACT_DIGITS


def word(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return " ".join(printable(str(value)).split())


def precision(result: NamedResult) -> int:
    """The power of ten of the last digit that is worth showing."""
    half_width = (result.interval[1] - result.interval[0]) / 2 if result.interval else 0
    spread = next((size for size in (result.error, half_width) if size and math.isfinite(size)), None)
    if spread is None:
        return own_place(result.number or 0)
    last = place(spread, ERROR_DIGITS)
    if isinstance(result.value, int):  # a count is exact, and gets no decimals that its error lacks
        return 0 if last >= 0 or float(spread).is_integer() else last
    return last


def own_place(value: float) -> int:
    """For a number that has no error."""
    if isinstance(value, int) or not value:
        return 0
    if is_exact(value):
        exponent = Decimal(f"{value:.14g}").normalize().as_tuple().exponent
        return int(exponent) if abs(value) >= 1e6 else min(int(exponent), 0)
    last = place(value, BARE_DIGITS)
    if math.isclose(value, short := round(value, -last), rel_tol=1e-9):
        return own_place(short)  # 7111.1 - 7112 is -0.9, but for the error of binary fractions
    while round(abs(value), -last) in (1, 100):  # 0.99996 is not a perfect 1.000
        last -= 1
    return last if abs(value) >= 1e6 else min(last, -1)


def p_place(p: float) -> int:
    """0.0499 is not shown as 0.050, which would hide on which side of the level it is."""
    last = place(p, _P_DIGITS) if p else 0
    while last > -8 and p != round(p, -last) and round(p, -last) in (0.001, 0.01, 0.05, 1):
        last -= 1
    return last


def place(value: float, digits: int) -> int:
    return Decimal(f"{value:.{digits - 1}e}").adjusted() - digits + 1


def joined(
    values: Iterable[float], last: int, unit: str, between: str = "", spec: str = "", keep_sign: bool = False
) -> str:
    """`values`, rounded at 10^`last`, over one power of ten if they are very large or small.

    With `keep_sign`, one that would round to zero keeps a digit: on which side of zero a bound lies is the finding.
    """
    values = list(values)
    exact = [Decimal(str(value)) for value in values]
    size = max((value.adjusted() for value in exact if value.is_finite() and value), default=0)
    power = 0 if spec or not (size < -3 or (size > 5 and last > 0)) else size

    def digits(value: Decimal) -> str:
        if not value.is_finite():
            return "nan" if value.is_nan() else "-∞" if value < 0 else "∞"
        if last > power:  # 1234 ± 560 is 1230 ± 560
            value = value.scaleb(-last).to_integral_value().scaleb(last)
        return format(value.scaleb(-power) if power else value, f"z.{max(power - last, 0)}f")

    def written(value: float) -> str:
        text = format(value, spec) if spec else digits(Decimal(str(value)))
        if keep_sign and value and not text.strip("-0.%"):
            scaled = float(Decimal(str(value)).scaleb(2 if spec.endswith("%") else -power))
            first = place(scaled, 1)
            return joined([scaled], first, "%" * spec.endswith("%"), spec=f".{-first}f" * (first >= -6))
        return text

    text = between.join(map(written, values))
    unit = "deg" if power and symbol(unit) == "°" else symbol(unit)  # beside an exponent, ° reads as a zero
    if power:
        text = f"{f'({text})' if len(values) > 1 else text} × 10{str(power).translate(_RAISED)}"
    return f"{text}{'' if unit in ('', '%', '°') else ' '}{unit}"
