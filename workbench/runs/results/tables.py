"""How a result that is a table is written: headings with units, and each column rounded as one."""

import re
from dataclasses import dataclass

from workbench.kernel.results import NamedResult, Scalar, Table
from workbench.runs.results import rounding

_Values = list[Scalar | None]
# Only those that end a name in no other sense: the A of score_A is no unit.
_SUFFIXES = r"[mkMGT]?eV|[numck]m|[mk]g|[kMG]?Hz|[kMG]Pa|[kMGT]B|[num]s|deg|m?rad|ppm|pct"
_ERROR = r"[_ ](?:err|error|uncertainty)"
_WITH_UNIT = re.compile(
    rf"(?P<name>.*\S)(?: [(\[](?P<given>[^()\[\]]+)[)\]]|(?<!_per)_(?P<suffix>{_SUFFIXES}))(?P<error>{_ERROR})?"
)
_BOUND = re.compile(r"(.*[_ ])?(?:(low|lower|lo)|high|upper|hi)", re.IGNORECASE)
_P_VALUE = re.compile(r"p(?:[-_ ]?val(?:ue)?)?(?:[_ ]adj\w*)?", re.IGNORECASE)
_EXTRA_PLACES = 2  # that an entry may be given, to line up with the rest


@dataclass(frozen=True)
class Column:
    heading: str
    entries: list[str]
    is_numeric: bool
    labels: tuple[str, ...]  # of the recorded columns that it shows


def columns(table: Table) -> list[Column]:
    """A column `x_error` joins `x`, and the bounds `x_low` and `x_high` are rounded alike."""
    named = [
        (*_name_and_unit(label), [row[n] for row in table.rows]) for n, label in enumerate(table.columns)
    ]
    numeric = {
        n for n, (_, _, values) in enumerate(named) if not any(isinstance(v, bool | str) for v in values)
    }
    errors: dict[int, int] = {}
    bounds: dict[int, int] = {}
    for n in sorted(numeric):
        name, unit, _ = named[n]
        for other in sorted(numeric - set(errors.values())):
            if re.fullmatch(re.escape(name) + _ERROR, named[other][0]) and named[other][1] in (unit, ""):
                errors.setdefault(n, other)
            one, two = _BOUND.fullmatch(name), _BOUND.fullmatch(named[other][0])
            if one and two and (one[1], unit) == (two[1], named[other][1]) and bool(one[2]) != bool(two[2]):
                bounds[n] = other
    shown = []
    for n, (name, unit, values) in enumerate(named):
        if n in errors.values():
            continue
        if n in errors:
            entries = _with_errors(values, named[errors[n]][2])
        elif n in numeric and _P_VALUE.fullmatch(name):
            entries = [_entry(p, rounding.p_place(p) if isinstance(p, float) else None) for p in values]
        elif n in bounds:
            entries = _evenly(values, _place_of_bounds(values, named[bounds[n]][2]))
        else:
            entries = _evenly(values, _shared_place(_floats(values)))
        heading = rounding.word(name.replace("_", " ") + (f" ({rounding.symbol(unit)})" if unit else ""))
        labels = tuple(table.columns[at] for at in (n, errors.get(n)) if at is not None)
        shown.append(Column(heading, entries, n in numeric, labels))
    return shown


def grid(table: Table) -> list[list[str]]:
    """The header and the rows."""
    return [list(row) for row in zip(*([c.heading, *c.entries] for c in columns(table)), strict=True)]


def _name_and_unit(label: str) -> tuple[str, str]:
    if not (found := _WITH_UNIT.fullmatch(label)):
        return label, ""
    return found["name"] + (found["error"] or ""), found["given"] or found["suffix"].replace("pct", "%")


def _floats(values: _Values) -> list[float]:
    return [abs(value) for value in values if isinstance(value, float) and value]


def _shared_place(sizes: list[float]) -> int | None:
    """Four digits of the largest and two of the smallest, or all that the cell left. None if they are too unlike."""
    if not sizes or not 1e-3 <= max(sizes) < 1e6:
        return None
    if all(map(rounding.is_exact, sizes)):
        place = min(map(rounding.own_place, sizes))
        return place if place >= -7 else None
    inexact = [size for size in sizes if not rounding.is_exact(size)]
    largest = min(rounding.place(max(sizes), rounding.BARE_DIGITS), -1)
    place = min(largest, rounding.place(min(sizes), rounding.ERROR_DIGITS))
    nearly_whole = [
        rounding.own_place(size) for size in inexact if round(size, -place) in (1, 100)
    ]  # 0.99996
    return min([place, *nearly_whole]) if largest - place <= _EXTRA_PLACES else None


def _place_of_bounds(ours: _Values, theirs: _Values) -> int | None:
    sizes = _floats(ours + theirs)
    pairs = zip(ours, theirs, strict=True)
    halves = [abs(float(a) - float(b)) / 2 for a, b in pairs if a is not None and b is not None and a != b]
    if not (sizes and halves and 1e-3 <= max(sizes) < 1e6) or all(map(rounding.is_exact, sizes)):
        return _shared_place(sizes)
    return rounding.place(min(halves), rounding.ERROR_DIGITS)


def _evenly(values: _Values, place: int | None) -> list[str]:
    return [
        rounding.joined([value], place, "", spec=f".{max(-place, 0)}f", keep_sign=True)
        if place is not None and isinstance(value, float)
        else _entry(value, None)
        for value in values
    ]


def _entry(value: Scalar | None, place: int | None) -> str:
    if value is None or isinstance(value, bool | str):
        return "–" if value is None else rounding.word(value)
    return rounding.joined([value], rounding.own_place(value) if place is None else place, "")


def _with_errors(values: _Values, errors: _Values) -> list[str]:
    rows = [
        None if value is None else NamedResult(name="", value=value, error=None if e is None else float(e))
        for value, e in zip(values, errors, strict=True)
    ]
    places = [rounding.precision(row) for row in rows if row and row.error]
    shared = min(places) if places and max(places) - min(places) <= _EXTRA_PLACES else None

    def entry(row: NamedResult) -> str:
        place = rounding.precision(row) if shared is None or isinstance(row.value, int) else shared
        return rounding.joined([n for n in (row.number, row.error) if n is not None], place, "", " ± ")

    return [entry(row) if row else "–" for row in rows]
