"""JSON schemas in the narrow form that providers can enforce."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

# Anthropic answers 400 to these. Callers check replies themselves, so leaving them out loses nothing.
_BOUNDS = (
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "uniqueItems",
)


def is_strict(schema: dict[str, Any]) -> bool:
    """Whether every object requires all its properties and allows no other, as OpenAI's strict mode demands."""
    return all(
        part.get("additionalProperties") is False
        and set(part.get("required", ())) == set(part.get("properties", ()))
        for part in _parts(schema)
        if _is_object(part)
    )


def closed(schema: dict[str, Any]) -> dict[str, Any] | None:
    """A copy with closed objects and no bounds, as Anthropic demands; None if an object's keys are free."""
    schema = deepcopy(schema)
    for part in _parts(schema):
        for bound in _BOUNDS:
            part.pop(bound, None)
        if _is_object(part) and (part.setdefault("additionalProperties", False) or "properties" not in part):
            return None
    return schema


def _is_object(part: dict[str, Any]) -> bool:
    kind = part.get("type")
    return "properties" in part or "object" in (kind if isinstance(kind, list) else [kind])


def _parts(schema: Any) -> Iterator[dict[str, Any]]:
    if not isinstance(schema, dict):
        return
    yield schema
    named = [part for key in ("properties", "$defs", "definitions") for part in schema.get(key, {}).values()]
    listed = [part for key in ("anyOf", "oneOf", "allOf", "prefixItems") for part in schema.get(key, ())]
    for part in [*named, *listed, schema.get("items")]:
        yield from _parts(part)
