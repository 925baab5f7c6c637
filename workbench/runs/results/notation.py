"""How a named result is written: rounded to its error, with its unit."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Literal

from workbench.kernel.results import NamedResult, Scalar, Table
from workbench.text import count, printable

Part = Literal["", "value", "error", "interval", "p"]
_ERROR_DIGITS, _P_DIGITS, _BARE_DIGITS = 2, 2, 4
_EXACT_DIGITS = 7  # a float with no more digits than this was rounded on purpose, or is exact
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def written(result: NamedResult, part: Part = "", spec: str = "") -> str:
    """The value with its error and unit, or one `part` alone. `spec`, such as `.2f`, overrides the rounding."""
    spec = spec.replace("%", "f") if result.unit == "%" else spec
    value, unit = result.number, "" if spec.endswith("%") else result.unit or ""
    if part == "p":
        assert result.p is not None
        return _joined([result.p], _p_place(result.p), "", spec=spec)
    if isinstance(result.value, Table):
        return f"a table of {count(len(result.value.rows), 'row')}"
    if part == "interval":
        assert result.interval
        return _joined(result.interval, _precision(result), unit, " to ", spec)
    if part == "error":
        assert result.error is not None
        return _joined([result.error], _precision(result), unit, spec=spec)
    if value is None:
        return _word(result.value)
    error = [] if part == "value" or result.error is None else [result.error]
    return _joined([value, *error], _precision(result), unit, " ± ", spec)


def in_full(result: NamedResult) -> str:
    """All that was recorded, on one line."""
    interval = f"interval {written(result, 'interval')}" if result.interval else ""
    p = "" if result.p is None else f"p = {written(result, 'p')}"
    return ", ".join(filter(None, [written(result), interval, p]))


def with_minus_signs(text: str) -> str:
    """For print. Plain text keeps the hyphen, which programs can read."""
    return re.sub(r"(?<![\w)])-(?=[0-9∞])", "−", text)


def listed(result: NamedResult) -> str:
    """Its name and all that was recorded, as plain text. A table takes a line for each row."""
    if isinstance(result.value, Table):
        from workbench.display.tables import aligned  # it loads pandas

        return f"{result.name}: {in_full(result)}\n{aligned(grid(result.value))}"
    return f"{result.name}: {in_full(result)}"


def unrounded(result: NamedResult) -> str:
    """All that was recorded, with every digit, for comparing. Each line begins with the result's name."""
    unit = f" {result.unit}" if result.unit else ""
    values = result.value.records() if isinstance(result.value, Table) else [result.value]
    details: dict[str, object] = {"error": result.error, "interval": result.interval, "p": result.p}
    lines = [f"= {value!r}{unit}" for value in values]
    if result.interval:
        details["interval"] = f"{result.interval[0]}{unit} to {result.interval[1]}"
    lines += [
        f"{part} = {given}{'' if part == 'p' else unit}"
        for part, given in details.items()
        if given is not None
    ]
    return "\n".join(f"{result.name} {line}" for line in lines)


def grid(table: Table) -> list[list[str]]:
    """The header and the rows. A column `x_error` joins `x`; each other column is rounded as one."""
    columns = {name: [row[n] for row in table.rows] for n, name in enumerate(table.columns)}
    paired = {
        name: error
        for name in columns
        if (error := f"{name}_error") in columns and _is_numeric(columns[name] + columns[error])
    }
    shown = [
        [_word(name), *(_with_errors(values, columns[paired[name]]) if name in paired else _column(values))]
        for name, values in columns.items()
        if name not in paired.values()
    ]
    return [list(row) for row in zip(*shown, strict=True)]


def _is_numeric(values: Iterable[Scalar | None]) -> bool:
    return not any(isinstance(value, bool | str) for value in values)


def _with_errors(values: list[Scalar | None], errors: list[Scalar | None]) -> list[str]:
    return [
        "–"
        if value is None
        else written(NamedResult(name="", value=value, error=None if error is None else float(error)))
        for value, error in zip(values, errors, strict=True)
    ]


def _column(values: list[Scalar | None]) -> list[str]:
    """Floats of like size share their decimals, so that they line up."""
    floats = [value for value in values if isinstance(value, float) and value]
    sizes = sorted(map(abs, floats))
    alike = bool(sizes) and sizes[-1] < 100 * sizes[0] and sizes[0] >= 1e-3
    shared = min(map(_own_place, floats)) if alike else None

    def entry(value: Scalar | None) -> str:
        if value is None or isinstance(value, bool | str):
            return "–" if value is None else _word(value)
        place = shared if shared is not None and isinstance(value, float) else _own_place(value)
        return _joined([value], place, "")

    return [entry(value) for value in values]


def _word(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return " ".join(printable(str(value)).split())


def _precision(result: NamedResult) -> int:
    """The power of ten of the last digit that is worth showing."""
    half_width = (result.interval[1] - result.interval[0]) / 2 if result.interval else 0
    spread = next((size for size in (result.error, half_width) if size and math.isfinite(size)), None)
    if spread is None:
        return _own_place(result.number or 0)
    place = _place(spread, _ERROR_DIGITS)
    if isinstance(result.value, int):  # a count is exact, and gets no decimals that its error lacks
        return 0 if place >= 0 or float(spread).is_integer() else place
    return place


def _own_place(value: float) -> int:
    """For a number that has no error."""
    if isinstance(value, int) or not value:
        return 0
    _, digits, exponent = Decimal(f"{value:.14g}").normalize().as_tuple()
    if len(digits) <= _EXACT_DIGITS:
        return int(exponent) if abs(value) >= 1e6 else min(int(exponent), 0)
    place = _place(value, _BARE_DIGITS)
    while round(abs(value), -place) in (1, 100):  # 0.99996 is not a perfect 1.000
        place -= 1
    return place if abs(value) >= 1e6 else min(place, -1)


def _p_place(p: float) -> int:
    """0.0499 is not shown as 0.050, which would hide on which side of the level it is."""
    place = _place(p, _P_DIGITS) if p else 0
    while place > -8 and p != round(p, -place) and round(p, -place) in (0.001, 0.01, 0.05, 1):
        place -= 1
    return place


def _place(value: float, digits: int) -> int:
    return Decimal(f"{value:.{digits - 1}e}").adjusted() - digits + 1


def _joined(values: Iterable[float], place: int, unit: str, between: str = "", spec: str = "") -> str:
    """`values`, rounded at 10^`place`, over one power of ten if they are very large or small."""
    values = list(values)
    exact = [Decimal(str(value)) for value in values]
    size = max((value.adjusted() for value in exact if value.is_finite() and value), default=0)
    power = 0 if spec or not (size < -3 or (size > 5 and place > 0)) else size

    def digits(value: Decimal) -> str:
        if not value.is_finite():
            return "nan" if value.is_nan() else "-∞" if value < 0 else "∞"
        if place > power:  # 1234 ± 560 is 1230 ± 560
            value = value.scaleb(-place).to_integral_value().scaleb(place)
        return format(value.scaleb(-power) if power else value, f"z.{max(power - place, 0)}f")

    text = between.join(format(value, spec) for value in values) if spec else between.join(map(digits, exact))
    if power:
        text = f"{f'({text})' if len(values) > 1 else text} × 10{str(power).translate(_RAISED)}"
    return f"{text}{'' if unit in ('', '%', '°') else ' '}{_word(unit)}"
