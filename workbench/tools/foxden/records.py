"""One dataset in full, as processors receive it and downloads hold it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import pandas as pd

from workbench.calls import delegation, recorder
from workbench.calls.records import storable
from workbench.display.html import fragment, paragraphs
from workbench.display.tables import html_table, plain, text_table
from workbench.errors import NotFound, UsageError
from workbench.tools.foxden import loader
from workbench.tools.foxden.node import names, rdf
from workbench.tools.foxden.node.catalogue import STAND_IN
from workbench.tools.registry import tool

VERSION = 1
_BRIEF = ["sample_name", "sample_common_name", "beamline", "cycle", "btr", "technique", "beam_energy"]
Datasets: TypeAlias = str | pd.DataFrame | pd.Series | Iterable[Any]


@storable("foxden.Dataset")
@dataclass(frozen=True, repr=False)
class Dataset:
    """`metadata` is typed and normalised; `triples` are (s, p, o, kind, datatype) as a node serves them.

    From FOXDEN's own search there are no triples, and `graph` is the DID.
    """

    did: str
    graph: str
    metadata: dict[str, Any]
    triples: list[list[str]]
    complete: bool = True
    stand_in: bool = False
    fetched_at: str = ""

    @property
    def raw_data(self) -> str | None:
        """Where the detector files are on CHESS storage, if the record says."""
        return self.metadata.get("data_location_raw")

    @property
    def observations(self) -> pd.DataFrame:
        return pd.DataFrame(self._observations(), columns=["property", "value", "unit", "time", "sensor"])

    def _observations(self) -> list[dict[str, Any]]:
        return rdf.observations([rdf.Triple(*triple) for triple in self.triples])

    def to_dict(self) -> dict[str, Any]:
        """The downloaded file. Its `head` and `results` are those of a SPARQL reply."""
        bindings = [
            {
                "s": {"type": "uri", "value": s},
                "p": {"type": "uri", "value": p},
                "o": {"type": kind, "value": o, **({"datatype": datatype} if datatype else {})},
                "g": {"type": "uri", "value": self.graph},
            }
            for s, p, o, kind, datatype in self.triples
        ]
        return {
            "version": VERSION,
            **{name: getattr(self, name) for name in ("did", "graph", "complete", "stand_in", "metadata")},
            "observations": self._observations(),
            "head": {"vars": list("spog")},
            "results": {"bindings": bindings},
        }

    def _parts(self) -> tuple[pd.DataFrame, list[str]]:
        table = pd.DataFrame(list(self.metadata.items()), columns=["field", "value"], dtype=object)
        capped = ["The node capped this dataset's triples, so some may be missing."] * (not self.complete)
        return table, capped + [STAND_IN] * self.stand_in

    def __repr__(self) -> str:
        table, notes = self._parts()
        return "\n".join([text_table(table, 60), *notes])

    def _repr_html_(self) -> str:
        table, notes = self._parts()
        return fragment(html_table(table), paragraphs(*notes))


@tool(group="foxden", main=False)
def metadata(did: str) -> Dataset:
    """One dataset, by DID or graph IRI: its `.metadata`, `.observations`, `.triples` and `.raw_data` location."""
    found, unknown = _look_up([str(did)])
    if unknown:
        raise NotFound(
            f"{loader.catalogue().name} has no dataset {did}. Take a DID from the table that datasets() gives."
        )
    return found[0]


def brief(table: pd.DataFrame, also: Iterable[str] = ()) -> pd.DataFrame:
    """A table of datasets with only the columns that tell them apart, and `also`. Other tables stay whole."""
    if not {"did", *_BRIEF} <= set(table.columns):
        return table
    wanted = [name for name in dict.fromkeys([*_BRIEF, *also, "datatier"]) if name in table.columns]
    return table[[name for name in wanted if table[name].notna().any() or table.empty]]


@delegation.delegated
def _look_up(wanted: list[str]) -> tuple[list[Dataset], list[str]]:
    catalogue = loader.catalogue()
    rows = list(dict.fromkeys(catalogue.row_of[name] for name in wanted if name in catalogue.row_of))
    found = [
        Dataset(
            values["did"],
            graph := values["graph"],
            {name: value for name, value in values.items() if value is not None},
            [list(triple) for triple in catalogue.graphs.get(graph, [])],
            graph not in catalogue.capped,
            catalogue.stand_in,
            catalogue.fetched_at,
        )
        for values in plain(catalogue.frame.iloc[rows].reset_index(drop=True))
    ]
    return found, [name for name in wanted if name not in catalogue.row_of]


def look_up(datasets: Datasets) -> tuple[list[Dataset], list[str]]:
    """The datasets that are named, and the names that the node does not know."""
    wanted = names_in(datasets)
    return recorder.call("foxden.look_up", [(wanted,), {}], lambda: _look_up(wanted))


def names_in(datasets: Datasets) -> list[str]:
    """The DIDs or graph IRIs in a table, a row, a column, an answer or a list of those, each once."""
    if isinstance(datasets, str):
        return [datasets]
    if isinstance(datasets, Dataset):
        return [datasets.graph]
    if isinstance(datasets, pd.DataFrame):
        column = next((name for name in ("graph", "did", "g") if name in datasets.columns), None)
        if column is None:
            raise UsageError("This table names no datasets. Keep its did or graph column.")
        listed = list(dict.fromkeys(datasets[column]))
        return [graph for graph in listed if names.did_of(graph)] if column == "g" else listed
    if isinstance(datasets, pd.Series) and {"graph", "did"} & set(datasets.index):
        return [datasets.get("graph") or datasets["did"]]
    given = getattr(datasets, "graphs", datasets)
    if not isinstance(given, Iterable):
        raise UsageError(
            f"{datasets!r} is no dataset. Give a table from datasets(), a DID, or a list of DIDs."
        )
    return list(dict.fromkeys(name for item in given for name in names_in(item)))
