"""One dataset's triples, read as fields and observations."""

import functools
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from workbench.tools.foxden.node import names
from workbench.tools.foxden.search import units

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
DCT = "http://purl.org/dc/terms/"
PROV = "http://www.w3.org/ns/prov#"
SIO = "http://semanticscience.org/resource/"
SOSA = "http://www.w3.org/ns/sosa/"
XSD = "http://www.w3.org/2001/XMLSchema#"
TYPE = f"{RDF}type"

_RENAMED = {"creator": "pi", "identifier": "did"}
_MEASUREMENTS = (f"{SOSA}Observation", f"{SIO}MeasuredValue")
_NUMERIC = {XSD + name for name in ("decimal", "integer", "double", "float", "int", "long")}


class Triple(NamedTuple):
    """A triple exactly as the node serves it."""

    s: str
    p: str
    o: str
    kind: str = "literal"
    datatype: str = ""

    @property
    def text(self) -> str:
        """The object, without a datatype that was glued to it."""
        return self.o.partition(f"^^{XSD}")[0]

    @property
    def numeric(self) -> bool:
        return (self.datatype or self.o.rpartition("^^")[2]) in _NUMERIC


def local_name(iri: str) -> str:
    return iri.rpartition("#")[2].rpartition("/")[2]


@functools.lru_cache(maxsize=4096)
def field_name(name: str) -> str:
    """A predicate or a name in snake case: `…#beamEnergy` is `beam_energy`."""
    spaced = re.sub("(?<=[a-z0-9])(?=[A-Z])", "_", local_name(name))
    snake = re.sub(r"\W+", "_", spaced).strip("_").lower()
    return _RENAMED.get(snake, snake)


def fields(did: str, triples: Sequence[Triple]) -> dict[str, list[str]]:
    """The values of each field, as served. What the triples do not say is taken from the DID."""
    measurements = {triple.s for triple in triples if triple.p == TYPE and triple.o in _MEASUREMENTS}
    found: dict[str, list[str]] = {}
    for triple in triples:
        if triple.p == f"{SOSA}observedProperty":
            found.setdefault("observed_property", []).append(local_name(triple.o))
        elif triple.kind == "literal" and triple.s not in measurements and triple.text.strip():
            found.setdefault(field_name(triple.p), []).append(triple.text)
    # A part of a dataset can have an identifier too; only one that names this graph is its DID.
    rest = did.split("/", 2)[2:]
    found["did"] = [next((other for other in found.get("did", ()) if other.split("/", 2)[2:] == rest), did)]
    return completed(did, found)


def completed(did: str, found: dict[str, list[str]]) -> dict[str, list[str]]:
    """A dataset's fields with what its DID adds to them, and each value once."""
    listed = ",".join([names.beamline_of(did), *found.get("beamline", ())]).lower()
    found["beamline"] = [beamline.strip() for beamline in listed.split(",") if beamline.strip()]
    for name, value in names.parts(did).items():
        found.setdefault(field_name(name), [value])
    return {
        name: values if len(values) == 1 else list(dict.fromkeys(values)) for name, values in found.items()
    }


def observations(triples: Sequence[Triple]) -> list[dict[str, Any]]:
    """Each observation's property, value, unit, time and sensor, in order of time."""
    subjects: dict[str, dict[str, str]] = {}
    for triple in triples:
        subjects.setdefault(triple.s, {})[triple.p] = triple.text
    found: list[dict[str, Any]] = []
    for subject in dict.fromkeys(t.s for t in triples if t.p == TYPE and t.o == f"{SOSA}Observation"):
        values = subjects[subject]
        measured = subjects.get(values.get(f"{SIO}has-attribute", ""), {})
        result = values.get(f"{SOSA}hasSimpleResult", measured.get(f"{SIO}has-value", ""))
        found.append(
            {
                "property": local_name(values.get(f"{SOSA}observedProperty", "")),
                "value": units.number(result, ""),
                "unit": local_name(measured.get(f"{SIO}has-unit", "")) or None,
                "time": values.get(f"{SOSA}resultTime", ""),
                "sensor": local_name(values.get(f"{SOSA}madeBySensor", "")),
            }
        )
    return sorted(found, key=lambda observation: (observation["time"], repr(observation)))
