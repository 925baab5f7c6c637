"""How the MetaData service reads a query, traps included, and the part of MongoDB's language that is simulated."""

import json
import operator
import re
from typing import Any

_ORDER = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def spec_of(query: str) -> dict[str, Any]:
    """A query string as the service rewrites it. What it cannot use is dropped, which widens the answer."""
    if "{" in query:
        spec = dict(json.loads(query))
        if "$or" in spec:
            return spec
    else:
        name, colon, value = query.partition(":")
        spec = {name.strip(): value.strip()} if colon else {}
    return {
        name: {"$regex": value.replace("*", ".*")} if isinstance(value, str) and "*" in value else value
        for name, value in spec.items()
        if not name.startswith("$")
    }


def matches(record: dict[str, Any], spec: dict[str, Any]) -> bool:
    joints = {"$and": all, "$or": any}
    return all(
        joints[name](matches(record, part) for part in wanted)
        if name in joints
        else _holds(record.get(name), wanted)
        for name, wanted in spec.items()
    )


def _holds(value: Any, wanted: Any) -> bool:
    values = [value, *value] if isinstance(value, list) else [value]
    if not isinstance(wanted, dict):
        return wanted in values
    flags = re.IGNORECASE if "i" in wanted.get("$options", "") else 0
    return all(
        _passes(values, sign, operand, flags) for sign, operand in wanted.items() if sign != "$options"
    )


def _passes(values: list[Any], sign: str, operand: Any, flags: int) -> bool:
    if sign in _ORDER:  # text and numbers are never compared with each other
        alike = (v for v in values if isinstance(v, str if isinstance(operand, str) else int | float))
        return any(_ORDER[sign](value, operand) for value in alike)
    match sign:
        case "$regex":
            return any(isinstance(value, str) and re.search(operand, value, flags) for value in values)
        case "$in":
            return any(value in operand for value in values)
        case "$ne":
            return operand not in values
        case "$exists":
            return (values != [None]) == bool(operand)
    raise ValueError(f"the stand-in does not know the operator {sign}")
