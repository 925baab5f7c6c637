"""An in-memory triple store, whose graphs are named and checked as a FabricNode's are."""

import datetime
import re
from collections.abc import Iterable, Mapping
from typing import Any

BASE = "https://chess.cornell.edu/"
RDF_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
DCT = "http://purl.org/dc/terms/"
SOSA = "http://www.w3.org/ns/sosa/"
XSD = "http://www.w3.org/2001/XMLSchema#"

Binding = dict[str, dict[str, str]]  # `s`, `p` and `o`, each with a `type` and a `value`
Graphs = dict[str, list[Binding]]

_RENAMED = {
    "did": f"{DCT}identifier",
    "pi": f"{DCT}creator",
    "date": f"{DCT}date",
    "detectors": f"{BASE}ns#detector",
}
_DATATYPES = {bool: "boolean", int: "decimal", float: "decimal"}


def binding(subject: str, predicate: str, value: str, kind: str = "literal", datatype: str = "") -> Binding:
    typed = {"datatype": datatype} if datatype else {}
    return {
        "s": {"type": "uri", "value": subject},
        "p": {"type": "uri", "value": predicate},
        "o": {"type": kind, "value": value, **typed},
    }


def graph_of(did: str, base: str = BASE) -> str:
    beamline, _, rest = did.removeprefix("/beamline=").partition("/")
    return f"{base}graph/{beamline.lower()}/{rest}"


def ingest(record: Mapping[str, Any]) -> list[Binding]:
    """The triples that a node makes of a FOXDEN record."""
    subject = f"{BASE}dataset{record['did']}"
    triples = [binding(subject, RDF_TYPE, f"{BASE}Dataset", "uri")]
    for name, values in record.items():
        camel = re.sub("_(.)", lambda match: match[1].upper(), name)
        for value in values if isinstance(values, list) else [values]:
            datatype = "dateTime" if name == "date" else _DATATYPES.get(type(value))
            text = str(value).lower() if isinstance(value, bool) else str(value)
            text = text.removesuffix(".0") if isinstance(value, float) else text
            if name == "date" and isinstance(value, int):  # FOXDEN keeps Unix seconds
                text = f"{datetime.datetime.fromtimestamp(value, datetime.UTC):%Y-%m-%dT%H:%M:%SZ}"
            predicate = _RENAMED.get(name, f"{BASE}ns#{camel}")
            triples.append(binding(subject, predicate, text, datatype=XSD + datatype if datatype else ""))
    return triples


def violations(triples: Iterable[Binding], beamline: str, base: str) -> list[str]:
    """What the node objects to. It checks observations only."""
    subjects: dict[str, dict[str, str]] = {}
    for triple in triples:
        subjects.setdefault(triple["s"]["value"], {})[triple["p"]["value"]] = triple["o"]["value"]
    errors = []
    for subject, values in subjects.items():
        if values.get(RDF_TYPE) != f"{SOSA}Observation":
            continue
        required = ("resultTime", "madeBySensor", "observedProperty")
        errors += [
            f"<{subject}>: missing required sosa:{name}" for name in required if SOSA + name not in values
        ]
        sensor = values.get(f"{SOSA}madeBySensor")
        if sensor and not sensor.startswith(f"{base}sensor/{beamline}"):
            errors.append(f'<{subject}>: sensor <{sensor}> does not belong to beamline "{beamline}"')
    return errors
