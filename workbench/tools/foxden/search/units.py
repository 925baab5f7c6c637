"""Numbers with units. A node stores bare numbers, which are taken to be in keV, °C and MPa."""

import math
import re
from typing import NamedTuple

NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
STANDARD = {"energy": "keV", "temperature": "°C", "pressure": "MPa"}


class Unit(NamedTuple):
    quantity: str
    factor: float = 1
    offset: float = 0


UNITS = {
    "kev": Unit("energy"),
    "ev": Unit("energy", 1e-3),
    **dict.fromkeys(["c", "celsius", "centigrade", "°", "deg", "degree", "degrees"], Unit("temperature")),
    **dict.fromkeys(["k", "kelvin"], Unit("temperature", 1, -273.15)),
    **dict.fromkeys(["f", "fahrenheit"], Unit("temperature", 5 / 9, -160 / 9)),
    "mpa": Unit("pressure"),
    "gpa": Unit("pressure", 1e3),
    "kpa": Unit("pressure", 1e-3),
    "kbar": Unit("pressure", 100),
    "bar": Unit("pressure", 0.1),
}
_DEGREES = r"(?:°|deg(?:rees?)?)\s*(?=[ckf])"
UNIT = f"(?:{_DEGREES})?(?:{'|'.join(sorted(UNITS, key=len, reverse=True))})"
_MEASURE = re.compile(rf"\s*({NUMBER})\s*+({UNIT})?\s*", re.IGNORECASE)


def quantity_of(field: str) -> str | None:
    """What a field measures, if its name says: `nozzle_temperature` is a temperature."""
    last = field.rpartition("_")[2]
    return last if last in STANDARD else None


def unit(text: str) -> Unit:
    return UNITS[re.sub(_DEGREES, "", text.lower())]


def number(text: str, field: str) -> float | None:
    """`text` as a number in the field's standard unit. None if it is no number, or has a unit of another kind."""
    match = _MEASURE.fullmatch(text)
    if not match or not math.isfinite(value := float(match[1])):
        return None
    if not match[2]:
        return value
    given = unit(match[2])
    return round(value * given.factor + given.offset, 9) if given.quantity == quantity_of(field) else None
