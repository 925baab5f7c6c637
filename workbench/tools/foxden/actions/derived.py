"""Derived datasets: their ids, their provenance, and the triples and notifications that publish them."""

import hashlib
import json
import re
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from workbench._version import __version__
from workbench.calls.records import storable
from workbench.calls.secrets import mask
from workbench.display.html import fragment, paragraphs
from workbench.display.tables import html_table, plain, text_table
from workbench.text import one_line
from workbench.tools.foxden.node import names, rdf
from workbench.tools.foxden.node.catalogue import STAND_IN
from workbench.tools.foxden.node.client import DATA_READY, now
from workbench.tools.foxden.node.rdf import Triple
from workbench.tools.foxden.records import Dataset

VERSION = 1
READ_ONLY = "Workbench only reads FOXDEN itself, and a sandboxed run cannot write to a FabricNode."
Status = Literal["computed", "published", "already published", "skipped", "failed"]

_ACTIVITY_STREAMS = "https://www.w3.org/ns/activitystreams"
_LONGEST_LITERAL = 20_000  # a longer result stays in its file, and the node gets its hash
_INHERITED = {
    "btr": "btr",
    "cycle": "cycle",
    "sample_name": "sampleName",
    "sample_common_name": "sampleCommonName",
    "sample_chemical_formula": "sampleChemicalFormula",
}


@storable("foxden.Derived")
@dataclass(frozen=True)
class Derived:
    """What became of one dataset. `record` is the content of `file`: the result and its provenance."""

    parent: str
    status: Status
    detail: str = ""
    file: str = ""
    record: dict[str, Any] | None = None

    @property
    def did(self) -> str:
        return str(self.record["did"]) if self.record else ""

    @property
    def graph(self) -> str:
        return str(self.record["derived_graph"]) if self.record else ""

    @property
    def result(self) -> Any:
        return self.record["result"] if self.record else None


@storable("foxden.Processing", added=("read_only", "writes"), reworded=True)
@dataclass(frozen=True, repr=False)
class Processing:
    """The outcome of `process` or `publish`. `preview` is what a yes would write, if anything still waits.

    After a yes, `writes` says how many permanent writes were made. With `read_only`, none can be.
    """

    processor: str
    results: list[Derived]
    node: str = ""
    inbox: str = ""
    preview: str = ""
    stand_in: bool = False
    read_only: bool = False
    writes: str = ""

    @property
    def ok(self) -> bool:
        return all(derived.status != "failed" for derived in self.results)

    @property
    def table(self) -> pd.DataFrame:
        columns = ["parent", "status", "detail", "did", "file", "result"]
        return pd.DataFrame([[getattr(d, name) for name in columns] for d in self.results], columns=columns)

    def to_dict(self) -> dict[str, Any]:
        known = {
            name: getattr(self, name) for name in ("processor", "ok", "node", "preview", "stand_in", "writes")
        }
        return {**known, "results": plain(self.table)}

    def lines(self) -> list[str]:
        """What happened, in sentences."""
        counts = ", ".join(f"{n:,} {status}" for status, n in self.table["status"].value_counts().items())
        lines = [f"Processor {self.processor}: {counts or 'no datasets'}."]
        if refused := [derived for derived in self.results if derived.record and derived.status == "failed"]:
            made = sum(derived.record is not None for derived in self.results)
            lines = [
                f"Publishing failed for {len(refused):,} of the {made:,} results that {self.processor} computed.",
                f"In all: {counts}. {refused[0].detail}",
            ]
        if self.processor == "metadata_summary":
            lines.append("It summarises metadata and observations, and does not read detector files.")
        if file := next((derived.file for derived in self.results if derived.file), ""):
            lines.append(f"The results and their provenance are in {Path(file).parent}.")
        if self.preview:
            lines.append("Nothing new was written to the node, since that needs a yes.")
        if self.read_only:
            lines.append(f"Nothing was published. {READ_ONLY}")
        if self.writes and any(
            derived.record and derived.status in ("failed", "computed") for derived in self.results
        ):
            lines.append(f"{self.writes} Publishing again sends only the rest.")
        return lines

    def _shown(self) -> pd.DataFrame:
        order = self.table.sort_values("status", key=lambda status: status != "failed", kind="stable")
        return order[["status", "parent", "detail"]].loc[:, lambda table: (table != "").any()]

    def text(self, max_rows: int = 20) -> str:
        return "\n".join([*self.lines(), *[text_table(self._shown(), max_rows)] * bool(self.results)])

    def html(self) -> str:
        return str(paragraphs(*self.lines()) + html_table(self._shown()) * bool(self.results))

    def __repr__(self) -> str:
        return "\n".join([self.text(), *[STAND_IN] * self.stand_in])

    def _repr_html_(self) -> str:
        return fragment(self.html(), paragraphs(*[STAND_IN] * self.stand_in))


def digest(value: Any) -> str:
    """The SHA-256 of a value's JSON, with sorted keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def identify(parent: Dataset, name: str, code: str, parameters: dict[str, Any]) -> dict[str, Any]:
    """The provenance of a result. The same input, code and parameters always give the same DID."""
    hashes = {
        "input_sha256": digest(parent.triples or parent.metadata),
        "code_sha256": hashlib.sha256(code.encode()).hexdigest(),
    }
    label = f"{re.sub('[^A-Za-z0-9_]+', '-', name)[:40]}-{digest([parent.did, hashes, parameters])[:16]}"
    did = graph = f"{parent.did}/datatier=derived/process={label}"
    if parent.triples:
        # No route writes under several beamlines at once, so such a dataset's results go under the first.
        did = f"/beamline={names.beamline_of(did).partition(',')[0].strip()}/{did.split('/', 2)[2]}"
        graph = names.graph_of(did, names.base_of(parent.graph))
    return {
        "version": VERSION,
        "@context": _ACTIVITY_STREAMS,
        "did": did,
        "derived_graph": graph,
        "parent_did": parent.did,
        "parent_graph": parent.graph,
        **{field: parent.metadata[field] for field in _INHERITED if field in parent.metadata},
        "analysis": name,
        "code": mask(code),
        "parameters": mask(parameters),
        **hashes,
        "software": f"panda-workbench {__version__}",
        "stand_in": parent.stand_in,
    }


def triples_of(record: dict[str, Any]) -> list[Triple]:
    base = names.base_of(record["parent_graph"])
    subject, ns = f"{base}dataset{record['did']}", f"{base}ns#"
    literals = {
        "beamline": names.beamline_of(record["did"]).upper(),
        **{predicate: str(record[field]) for field, predicate in _INHERITED.items() if field in record},
        "parentDid": record["parent_did"],
        "processor": record["analysis"],
        "parameters": json.dumps(record["parameters"], sort_keys=True),
        "codeSha256": record["code_sha256"],
        "inputSha256": record["input_sha256"],
        "resultSha256": record["result_sha256"],
    }
    if len(result := json.dumps(record["result"], sort_keys=True)) <= _LONGEST_LITERAL:
        literals["result"] = result
    return [
        Triple(subject, rdf.TYPE, f"{base}Dataset", "uri"),
        Triple(subject, rdf.TYPE, f"{ns}DerivedDataset", "uri"),
        Triple(subject, f"{rdf.DCT}identifier", record["did"]),
        Triple(subject, f"{rdf.DCT}date", record["processed_at"], datatype=f"{rdf.XSD}dateTime"),
        Triple(subject, f"{rdf.PROV}wasDerivedFrom", f"{base}dataset{record['parent_did']}", "uri"),
        *(Triple(subject, ns + name, value) for name, value in literals.items()),
    ]


def announcement(record: dict[str, Any]) -> dict[str, Any]:
    base = names.base_of(record["parent_graph"])
    return {
        "@context": _ACTIVITY_STREAMS,
        "id": uuid.uuid5(uuid.NAMESPACE_URL, record["derived_graph"]).urn,
        "type": "Create",
        "@type": ["Create", DATA_READY],  # the inbox indexes only this one
        "actor": f"{base}agent/workbench",
        "published": now(),
        "object": {
            "id": record["derived_graph"],
            "type": f"{base}ns#DerivedDataset",
            "name": one_line(
                f"{record['analysis']} - {record.get('sample_name', record['parent_did'])}", 300
            ),
            "did": record["did"],
            "beamline": names.beamline_of(record["did"]),
            "parentGraph": record["parent_graph"],
        },
    }
