"""Everything that a node holds, indexed in memory, so that every question is answered from all of it."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from workbench.errors import UsageError
from workbench.tools.foxden.node import names, rdf
from workbench.tools.foxden.node.columns import Column
from workbench.tools.foxden.node.rdf import Triple
from workbench.tools.foxden.search.synonyms import ELEMENTS, synonyms
from workbench.tools.foxden.search.words import key, variants, words

STAND_IN = "These data come from a stand-in node, not from a real one."
# The columns that every table of datasets starts with, whether or not the node has values for them.
CORE = ("did", "beamline", "btr", "cycle", "sample_name", "sample_common_name", "technique", "beam_energy")
_EXPECTED = ("detector", "pi", "date", "in_situ", "data_location_raw", "observations", "derived", "graph")
ALIASES = {
    "sample": "sample_name",
    "common_name": "sample_common_name",
    "formula": "sample_chemical_formula",
    "energy": "beam_energy",
    "proposal": "btr",
    "detectors": "detector",
}
# Words turn up in these by accident: every path holds `chess`, and the schema of beamline 3a is `ID3A`.
_NOT_PROSE = re.compile(
    r"did|graph|beamline|cycle|schema|process|parameters|result|.*(_did|_sha256|location.*)"
)
_SHORTEST_PREFIX = 4


@dataclass(eq=False)
class Catalogue:
    """A node's graphs at one moment. A dataset is known by its row, which is its place in `datasets`."""

    graphs: dict[str, list[Triple]]
    capped: frozenset[str] = frozenset()  # graphs that could be read only through the capped route
    stand_in: bool = False
    fetched_at: str = ""
    datasets: list[str] = field(init=False)  # their graph IRIs
    dids: list[str] = field(init=False)
    columns: dict[str, Column] = field(init=False)

    def __post_init__(self) -> None:
        spelt = {graph: did for graph in sorted(self.graphs) if (did := names.did_of(graph))}
        self.datasets, self.dids = list(spelt), []
        served: defaultdict[str, dict[str, list[int]]] = defaultdict(dict)
        self._named: set[tuple[str, str]] = set()
        for row, (graph, did) in enumerate(spelt.items()):
            fields = self._fields(graph, did)
            self.dids.append(fields["did"][0])
            for name, values in fields.items():
                for value in values:
                    served[name].setdefault(value, []).append(row)
            for name in (*fields.get("sample_name", ()), *fields.get("sample_chemical_formula", ())):
                self._named.update((name, common) for common in fields.get("sample_common_name", ()))
        typed = {triple.p for graph in spelt for triple in self.graphs[graph] if triple.numeric}
        numeric = {"observations", *map(rdf.field_name, typed)}
        order = [*CORE, *sorted(set(served) - {*CORE, *_EXPECTED}), *_EXPECTED]
        self.columns = {name: Column(name, served[name], name in numeric) for name in order}

    def _fields(self, graph: str, did: str) -> dict[str, list[str]]:
        fields = rdf.fields(did, self.graphs[graph])
        observed = sum(triple.o == f"{rdf.SOSA}Observation" for triple in self.graphs[graph])
        derived = "parent_did" in fields or "derived" in fields.get("datatier", ())
        return {**fields, "graph": [graph], "observations": [str(observed)], "derived": [str(derived)]}

    @functools.cached_property
    def everything(self) -> frozenset[int]:
        return frozenset(range(len(self.datasets)))

    @functools.cached_property
    def frame(self) -> pd.DataFrame:
        table = {}
        for name, column in self.columns.items():
            table[name] = column.series(len(self.datasets))
            if (originals := column.originals(len(self.datasets))) is not None:
                table[f"{name}_original"] = originals
        return pd.DataFrame(table)

    @functools.cached_property
    def prose(self) -> list[Column]:
        """The fields that keywords are looked for in."""
        return [c for c in self.columns.values() if c.kind == "text" and not _NOT_PROSE.fullmatch(c.name)]

    @functools.cached_property
    def row_of(self) -> dict[str, int]:
        """The row of each graph IRI and each DID."""
        rebuilt = [names.did_of(graph) or "" for graph in self.datasets]
        return {
            name: row for listed in (rebuilt, self.dids, self.datasets) for row, name in enumerate(listed)
        }

    @functools.cached_property
    def _synonyms(self) -> dict[str, set[str]]:
        return synonyms(self._named)

    def column(self, name: str) -> Column:
        """The field with this name, in snake or camel case."""
        for spelling in (name, snake := rdf.field_name(name), ALIASES.get(snake)):
            if spelling in self.columns:
                return self.columns[spelling]
        raise UsageError(f"The node has no field called {name!r}. Its fields are: {', '.join(self.columns)}.")

    def beamline(self, text: str) -> str | None:
        """The id that `text` means. `ID4B` is `4b`, unless the node has an `id4b`."""
        given = re.sub(r"[\s_-]", "", text.lower())
        known = self.columns["beamline"].rows
        return next((name for name in (given, given.removeprefix("id"), f"id{given}") if name in known), None)

    def phrase(self, text: str, columns: Iterable[Column], *, prefix: bool = False) -> dict[str, set[int]]:
        """For each field that holds the phrase or a synonym of it, the datasets in which it does."""
        spelt = words(text)
        if not spelt or (prefix and (len(key(text)) < _SHORTEST_PREFIX or not spelt[-1].isalpha())):
            return {}
        keys, symbol = variants(spelt, self._synonyms), ELEMENTS.get(key(text))
        found = {}
        for column in columns:
            rows = set().union(*(column.holding(wanted, prefix=prefix) for wanted in keys))
            if symbol and column.name == "sample_name":
                rows.update(
                    row for _, name, having in column.spellings if name[:1] == (symbol,) for row in having
                )
            if rows:
                found[column.name] = rows
        return found

    def is_whole_name(self, text: str) -> bool:
        """Whether `text` names a material by itself, as ferritin does and wire does not."""
        return key(text) in self._whole_names

    @functools.cached_property
    def _whole_names(self) -> set[str]:
        return {*self._synonyms, *(key(common) for _, common in self._named)}

    def matching(self, text: str, columns: list[Column]) -> set[int]:
        """The datasets that hold `text` as a phrase or, if none does, that hold each of its parts."""
        pieces, rows = text.split(), None
        while pieces:
            for length in range(min(len(pieces), 12), 0, -1):
                if found := self.phrase(" ".join(pieces[:length]), columns):
                    break
            else:
                found = self.phrase(pieces[0], columns, prefix=True)
            having = set().union(*found.values())
            rows, pieces = having if rows is None else rows & having, pieces[length:]
            if not rows:
                break
        return rows or set()

    def status(self, notes: Iterable[str] = (), **more: Any) -> dict[str, Any]:
        """The `attrs` of a table made from this catalogue."""
        notes = list(notes)
        if self.capped:
            notes.append(
                f"This may be incomplete: {len(self.capped)} graph(s) can be read only through a route that the "
                f"node caps at 100 triples, and reached that cap. One is {min(self.capped)}"
            )
        if not self.graphs:
            notes.append("The node lists no graphs at all. It is empty, or its store has failed.")
        if self.stand_in:
            notes.append(STAND_IN)
        known = {"complete": not self.capped, "total": len(self.datasets), "not_compared": 0}
        return {**known, "stand_in": self.stand_in, "fetched_at": self.fetched_at, "notes": notes, **more}
