"""FOXDEN's records as a catalogue, which is searched as a node's is."""

import contextlib
import datetime
from collections.abc import Iterable, Iterator
from typing import Any

from workbench.tools.foxden.node import rdf
from workbench.tools.foxden.node.catalogue import Catalogue, Fields
from workbench.tools.foxden.node.client import now
from workbench.tools.foxden.services.client import MetaData

_RENAMED = {"detectors": "detector"}
_BOOKKEEPING = ("_id", "history")  # of the record, not of the dataset


def read(service: MetaData, count: int) -> Catalogue:
    """Every record of a service that has just said that it has `count`."""
    started, numeric = now(), set[str]()
    entries = {str(record["did"]): _fields(record, numeric) for record in service.records()}
    missing = (
        f"FOXDEN counts {count:,} records, and its search gave {len(entries):,} with a DID of their own."
    )
    gaps = [missing] * (len(entries) < count)
    return Catalogue(
        dict(sorted(entries.items())), numeric, service.stand_in, started, gaps=gaps, is_node=False
    )


def _fields(record: dict[str, Any], numeric: set[str]) -> Fields:
    """The values of each field, as text. The fields that hold numbers are added to `numeric`."""
    found: Fields = {}
    for name, value in _flattened((key, value) for key, value in record.items() if key not in _BOOKKEEPING):
        if type(value) in (int, float):
            numeric.add(name)
        if text := (_moment(value) if name == "date" else str(value).strip()):
            found.setdefault(_RENAMED.get(name, name), []).append(text)
    found["did"] = [did := str(record["did"])]
    return rdf.completed(did, found)


def _flattened(pairs: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    for name, value in pairs:
        if isinstance(value, dict):
            yield from _flattened((f"{name}_{inner}", item) for inner, item in value.items())
        elif isinstance(value, list):
            yield from _flattened((name, item) for item in value)
        elif value is not None:
            yield rdf.field_name(name), value


def _moment(value: Any) -> str:
    """FOXDEN keeps a date as seconds since 1970."""
    with contextlib.suppress(TypeError, ValueError, OverflowError, OSError):
        return datetime.datetime.fromtimestamp(float(value), datetime.UTC).isoformat()
    return str(value)
