"""How a named result is written: rounded to its error, with its unit."""

import re
from typing import Literal

from workbench.kernel.results import NamedResult, Table
from workbench.runs.results import rounding, tables
from workbench.text import count

Part = Literal["", "value", "error", "interval", "p"]


def written(result: NamedResult, part: Part = "", spec: str = "") -> str:
    """The value with its error and unit, or one `part` alone. `spec`, such as `.2f`, overrides the rounding."""
    spec = spec.replace("%", "f") if result.unit == "%" else spec
    value, unit = result.number, "" if spec.endswith("%") else result.unit or ""
    if part == "p":
        assert result.p is not None
        return rounding.joined([result.p], rounding.p_place(result.p), "", spec=spec)
    if isinstance(result.value, Table):
        return f"a table of {count(len(result.value.rows), 'row')}{f', in {unit}' if unit else ''}"
    if part == "interval":
        assert result.interval
        return rounding.joined(
            result.interval, rounding.precision(result), unit, " to ", spec, keep_sign=True
        )
    if part == "error":
        assert result.error is not None
        return rounding.joined([result.error], rounding.precision(result), unit, spec=spec)
    if value is None:
        return rounding.word(result.value)
    error = [] if part == "value" or result.error is None else [result.error]
    return rounding.joined([value, *error], rounding.precision(result), unit, " ± ", spec)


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

        return f"{result.name}: {in_full(result)}\n{aligned(tables.grid(result.value))}"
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
