"""Numeric conditions: "above 70 keV", "between 25 and 30", "10 C or colder", "20 or 30 keV"."""

import re
from collections.abc import Callable
from typing import Any

from workbench.tools.foxden.node.catalogue import Catalogue
from workbench.tools.foxden.node.columns import Column
from workbench.tools.foxden.plan.by_rules.english import NUMBERS, pattern
from workbench.tools.foxden.plan.by_rules.tokens import Token
from workbench.tools.foxden.search import units

_MORE = "more|greater|higher|larger|bigger|hotter|warmer|harder"
_LESS = "less|fewer|lower|smaller|colder|cooler|softer"
_BEFORE = {  # the first that fits is taken, so longer wordings come first
    ">=": rf">=|=>|≥|at least|at or (?:above|over)|not? (?:{_LESS}) than|(?:{_MORE}) than or equal to"
    r"|min(?:imum)?(?: of)?",
    "<=": rf"<=|=<|≤|at most|at or (?:below|under)|not? (?:{_MORE}) than|(?:{_LESS}) than or equal to"
    r"|max(?:imum)?(?: of)?|up to",
    ">": rf">|above|over|beyond|past|exceed(?:s|ed|ing)?|in excess of|upwards of|north of|(?:{_MORE})(?: \w+)? than",
    "<": rf"<|below|under|beneath|sub-?|south of|(?:{_LESS})(?: \w+)? than",
    "about": r"~|≈|(?:at )?(?:about|around|approx(?:imately|\.)?|roughly|near|close to|circa)",
    "between": r"(?:in )?between",
    "==": r"==?|exactly|equals?(?: to)?|at|of|from",
}
_AFTER = {
    ">=": pattern(
        rf"\s*\+| (?:or|and) (?:{_MORE}|above|over|up|upwards?|beyond)(?!\s*(?:than|[-\d]))| minimum"
    ),
    "<=": pattern(rf" (?:or|and) (?:{_LESS}|below|under|down)(?!\s*(?:than|[-\d]))| max(?:imum)?"),
}
_SIGNS = {
    sign: re.compile("(?:" + text.replace(" ", "[ -]+") + r")(?:\s*|-)(?=\S)", re.IGNORECASE)
    for sign, text in _BEFORE.items()
}
_VALUE = re.compile(
    rf"(?P<number>(?:(?<![^\W_])-|minus )?(?:\d{{1,3}}(?:,\d{{3}}){{1,5}}|\d+|(?=\.\d))(?:\.\d+)?|{'|'.join(NUMBERS)})"
    rf"(?:[\s-]?(?P<unit>{units.UNIT}))?(?![^\W_]|%|\.\d)",
    re.IGNORECASE,
)
_TO = re.compile(r"\s*(?:-|\.\.|(?:up )?to|through|thru)\s*", re.IGNORECASE)
_ALSO = re.compile(r"\s*(?:,\s*(?:or|and)?|or|and|/)\s*", re.IGNORECASE)
_OF_TEMPERATURE = re.compile("hotter|warmer|colder|cooler", re.IGNORECASE)
_USUAL_FIELD = {"energy": "beam_energy"}
_NEARNESS = 0.05
_MOST_LISTED = 40  # numbers in one list, which is read again from each of them if it has no unit


def quantity(
    text: str, start: int, catalogue: Catalogue, named: Column | None, field_at: Callable[[int], Token | None]
) -> Token | None:
    """The numeric condition at `start`. `named` is the numeric field that the question mentioned last."""
    sign, values = _sign_and_values(text, start)
    if not values:
        return None
    if sign in ("", "==") and not named and values[0]["unit"] and _is_beamline(values[0][0], catalogue):
        return None
    end = values[-1].end()
    for after, wording in _AFTER.items():
        if sign in ("", "==") and len(values) == 1 and (match := wording.match(text, end)):
            sign, end = after, match.end()
    unit = next((value["unit"] for value in reversed(values) if value["unit"]), "")
    following = field_at(end + 1)
    if following and catalogue.columns[following.field].kind == "number" and _fits(following.field, unit):
        named, end = catalogue.columns[following.field], following.end
    elif not unit and any(value["number"].lower() in NUMBERS for value in values):
        return None
    measures = (
        units.unit(unit).quantity
        if unit
        else "temperature"
        if _OF_TEMPERATURE.search(text, start, end)
        else ""
    )
    note = ""
    if named and (not measures or units.quantity_of(named.name) == measures):
        field = named.name
    elif measures:
        field = _field_measuring(catalogue, measures)
    elif sign not in ("", "==") and all(abs(_number(value)) < 1000 for value in values):
        field, note = (
            "beam_energy",
            f"“{text[start:end]}” names no field, and was taken as a beam energy in keV.",
        )
    else:
        return None
    if field not in catalogue.columns:
        return Token("unknown", start, end)
    bounds = [_bound(value, unit, field) for value in values]
    return Token("term", start, end, field, _condition(sign, bounds, catalogue.columns[field]), field, note)


def _sign_and_values(text: str, start: int) -> tuple[str, list[re.Match[str]]]:
    signs = ((sign, match.end()) for sign, wording in _SIGNS.items() if (match := wording.match(text, start)))
    readings = ((sign, value) for sign, at in [*signs, ("", start)] if (value := _VALUE.match(text, at)))
    sign, first = next(readings, ("", None))
    if not first:
        return "", []
    values = [first]
    joint = _TO.match(text, first.end()) or (sign == "between" and _ALSO.match(text, first.end()))
    if joint and (second := _VALUE.match(text, joint.end())):
        return "between", [first, second]
    while sign in ("", "==") and not values[-1]["unit"] and len(values) < _MOST_LISTED:
        if not (
            (joint := _ALSO.match(text, values[-1].end())) and (another := _VALUE.match(text, joint.end()))
        ):
            break
        values.append(another)
    # A number that runs on into a name, as in 3817-a, is no quantity.
    return (
        (sign, values) if sign != "between" and not re.match(r"-\w", text[values[-1].end() :]) else ("", [])
    )


def _is_beamline(text: str, catalogue: Catalogue) -> bool:
    """As in "from 5c", which is five degrees only on a node that has no such beamline."""
    return text.isalnum() and catalogue.beamline(text) is not None


def _fits(field: str, unit: str) -> bool:
    return not unit or units.unit(unit).quantity == units.quantity_of(field)


def _field_measuring(catalogue: Catalogue, measures: str) -> str:
    usual = _USUAL_FIELD.get(measures, measures)
    others = (name for name in catalogue.columns if units.quantity_of(name) == measures)
    return usual if usual in catalogue.columns else next(others, usual)


def _number(value: re.Match[str]) -> float:
    text = value["number"].lower().replace(",", "").replace("minus ", "-")
    return NUMBERS.get(text) or (float(text) if "." in text else int(text))


def _bound(value: re.Match[str], usual_unit: str, field: str) -> float | str:
    """A number, or a number with its unit if that needs converting: the plan then shows what was asked."""
    unit = value["unit"] or usual_unit
    return _number(value) if not unit or units.unit(unit)[1:] == (1, 0) else f"{_number(value)} {unit}"


def _condition(sign: str, bounds: list[float | str], column: Column) -> Any:
    def standard(bound: float | str) -> float:
        return units.number(str(bound), column.name) or 0

    if sign == "between":
        return dict(zip((">=", "<="), sorted(bounds, key=standard), strict=True))
    if sign not in ("", "==", "about"):
        return {sign: bounds[0]}
    conditions: list[Any] = []
    for bound in bounds:
        value = standard(bound)
        # Nobody says 41.991 keV: a number that no dataset has stands for whatever rounds to it.
        margin = (
            abs(value) * _NEARNESS if sign == "about" else 0.5 / 10 ** len(f"{value:g}".partition(".")[2])
        )
        near = {">=": round(value - margin, 6), "<=": round(value + margin, 6)}
        rounded = value not in column.rows and any(near[">="] <= other <= near["<="] for other in column.rows)
        conditions.append(near if sign == "about" or rounded else bound)
    return conditions if len(conditions) > 1 else conditions[0]
