"""The grammar of a measurement as scientists write it.

    measurement = ["("] numeral [unit] error* [")"] [power] [unit]
    error       = "(" digits ")"  |  "±" numeral ["(stat)"]  |  "+" numeral ["/"] "−" numeral

So `6.1002(12) Å`, `(7.0 ± 2.0) × 10⁻⁴`, `91.2 ± 0.1 (stat) ± 0.3 (syst)` and `1.2 +0.3/−0.2` are one each.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from workbench.runs.numbers import units

_EXPONENT = r"(?:(?:\^|\*\*)(?:\([-−–+]?[0-9]{1,3}\)|[-−–+]?[0-9]{1,3})|[⁻⁺]?[⁰¹²³⁴⁵⁶⁷⁸⁹]{1,3})"
_POWER = rf"(?:[eE](?P<e>[-−+]?[0-9]{{1,3}})|\s{{0,2}}[×x*·]\s{{0,2}}10(?P<power>{_EXPONENT}))"
_DIGITS = (
    r"(?P<digits>(?:[1-9][0-9]{0,2}(?:[,\u00a0\u2009\u202f][0-9]{3})+(?![0-9])|[0-9]+)(?:\.[0-9]+)?"
    r"|(?<![\w.)\]])\.[0-9]+)"
)
_NUMERAL = rf"{_DIGITS}{_POWER}?(?P<percent>\s?%)?"
_VALUE = re.compile(
    r"(?P<sign>(?<![^\W_])(?<![%)\]\-–/°])[-−–+]|(?<![0-9/])−)?"
    rf"(?:10(?P<bare>{_EXPONENT})|{_NUMERAL})"
)
_KIND = r"(?:\s{0,2}(?:\(|_\{?)(?i:stat|sys|theo|lumi|exp|fit|model)[a-z.]*[)}]?)?"
_PLUS_MINUS = re.compile(rf"{_KIND}\**\s{{0,3}}(?:±|\+/[-−]|\+-)\s{{0,3}}{_NUMERAL}")
_ONE_SIDE = re.compile(rf"{_KIND}[\s(/,]{{0,3}}(?P<side>[-−+]){_NUMERAL}")
_LAST_DIGITS = re.compile(r"(?P<space>\s?)\((?P<digits>[0-9]{1,3}|[0-9]+\.[0-9]+)\)")
_SHARED = re.compile(rf"(?P<closed>\s?\))?{_POWER}?(?P<percent>\s?%)?")
_RANGE_POWER = re.compile(rf"(?:\s?[-–]\s?|,\s|\s(?:to|and)\s)[-−+]?[0-9.]+[)\]]?{_POWER}")
_HEADING_POWER = re.compile(rf"(?<![0-9.])(?:10(?P<power>{_EXPONENT})|1e(?P<e>[-−+]?[0-9]{{1,3}}))")
_PLAIN = str.maketrans("−–⁻⁺⁰¹²³⁴⁵⁶⁷⁸⁹", "---+0123456789", "^*()")


@dataclass(frozen=True)
class Numeral:
    """A magnitude as it is written: `digits`, of which the last is worth 10 ** `place`."""

    digits: str
    place: int
    is_whole: bool = False
    percent: bool = False

    @property
    def value(self) -> float:
        return float(f"{self.digits}e{self.place}")

    def shifted(self, exponent: int, percent: bool = False) -> "Numeral":
        return replace(self, place=self.place + exponent, percent=self.percent or percent)


@dataclass
class Measurement:
    start: int
    end: int
    sign: str
    value: Numeral
    errors: list[Numeral] = field(default_factory=list)  # of an asymmetric pair, the upper one first
    unit: units.Unit = ()
    nearby_power: int = 0  # one that may be meant for it too, as for the 1.2 of "1.2 to 3.4 × 10⁻⁵"


def scan(text: str) -> Iterator[Measurement]:
    position = 0
    while found := _VALUE.search(text, position):
        measurement = _measurement(found)
        position = measurement.end
        yield measurement


def power_in(heading: str) -> int:
    """The power of ten that a column's heading gives its values, or 0."""
    found = _HEADING_POWER.search(heading)
    return _exponent(found) if found else 0


def _measurement(found: re.Match[str]) -> Measurement:
    text = found.string
    read = Measurement(found.start(), found.end(), found["sign"] or "", _numeral(found))
    first_unit, after_unit = units.after(text, read.end)
    last = _LAST_DIGITS.match(text, read.end)
    # After a space, "(12)" is as likely a count, unless the value is given as finely as a lattice parameter.
    if last and (not last["space"] or (read.value.place <= -3 and len(last["digits"]) <= 2)):
        in_full = _numeral(last).shifted(_exponent(found))
        read.errors, read.end = (
            [Numeral(last["digits"], read.value.place) if in_full.is_whole else in_full],
            last.end(),
        )
    while errors := _errors(text, read.end) or (not read.errors and _errors(text, after_unit)):
        read.errors += map(_numeral, errors)
        start, end = min(error.start("digits") for error in errors), max(error.end() for error in errors)
        read.end = end + ("(" in text[start - 2 : start] and text.startswith(")", end))
        # The power of "7.0 ± 2.0 × 10⁻⁴" is meant for both; that of "0.0123 ± 4 × 10⁻⁴" or "7.0 ± 2e-4" is not.
        error, power = read.errors[-1], _exponent(errors[-1])
        if errors[-1]["power"] and not _exponent(found) and read.value.place == error.place - power:
            read.value = read.value.shifted(power)
    if read.errors:
        _share(read, text, has_own_unit=bool(first_unit))
    elif not _exponent(found) and (ranged := _RANGE_POWER.match(text, read.end)):
        read.nearby_power = _exponent(ranged)
    read.unit = ("%",) if read.value.percent else units.after(text, read.end)[0] or first_unit
    return read


def _errors(text: str, position: int) -> list[re.Match[str]]:
    if symmetric := _PLUS_MINUS.match(text, position):
        return [symmetric]
    one = _ONE_SIDE.match(text, position)
    other = one and _ONE_SIDE.match(text, one.end())
    if not one or not other or (one["side"] == "+") == (other["side"] == "+"):
        return []
    # "0.5, +0.3, −0.2" is a list.
    if "," in text[position : one.start("side")]:
        return []
    return [one, other] if one["side"] == "+" else [other, one]


def _share(read: Measurement, text: str, has_own_unit: bool) -> None:
    """Give the value and its errors the power of ten or the per cent sign that follows them all."""
    shared = _SHARED.match(text, read.end)
    assert shared
    opening = re.search(r"\(\s?\Z", text[max(0, read.start - 2) : read.start])
    power, percent = _exponent(shared), bool(shared["percent"])
    if shared["closed"] and not (opening and (power or percent or units.after(text, shared.end())[0])):
        power, percent = 0, False
    else:
        read.start -= len(opening[0]) if opening and shared["closed"] else 0
        read.end = shared.end()
    percent = percent or read.value.percent
    read.value = read.value.shifted(power, percent or (read.errors[-1].percent and not has_own_unit))
    read.errors = [error.shifted(power, percent) for error in read.errors]


def _numeral(found: re.Match[str]) -> Numeral:
    whole, _, decimals = re.sub(r"[^0-9.]", "", found["digits"] or "1").partition(".")
    percent = bool(found.groupdict().get("percent"))
    return Numeral(whole + decimals, _exponent(found) - len(decimals), not decimals, percent)


def _exponent(found: re.Match[str]) -> int:
    groups = found.groupdict()
    return int((groups.get("e") or groups.get("power") or groups.get("bare") or "0").translate(_PLAIN))
