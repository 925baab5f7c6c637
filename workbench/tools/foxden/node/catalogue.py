"""Everything that a node or FOXDEN holds, indexed in memory, so that every question is answered from all of it."""

import functools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import InitVar, dataclass, field
from typing import Any

import pandas as pd

from workbench.errors import UsageError
from workbench.tools.foxden.node import names, rdf
from workbench.tools.foxden.node.columns import Column
from workbench.tools.foxden.node.rdf import Triple
from workbench.tools.foxden.search.synonyms import ELEMENTS, synonyms
from workbench.tools.foxden.search.words import key, variants, words

Fields = dict[str, list[str]]  # the values of each of a dataset's fields, as served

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
# What scientists call CHESS's beamlines. Records have only the ids.
BEAMLINE_NAMES = {"fast": "3a", "qm2": "4b", "smb": "1a3", "fmb": "3b", "pipoxs": "2a"}
# Words turn up in these by accident: every path holds `chess`, and the schema of beamline 3a is `ID3A`.
_NOT_PROSE = re.compile(
    r"did|graph|beamline|cycle|schema|schema_file|globus_link|process|parameters|result|.*(_did|_sha256|location.*)"
)
_SHORTEST_PREFIX = 4


@dataclass(eq=False)
class Catalogue:
    """A source's datasets at one moment. A dataset is known by its row, which is its place in `datasets`."""

    entries: InitVar[dict[str, Fields]]  # by graph IRI or, since FOXDEN has no graphs, by DID
    numeric: InitVar[set[str]]  # the fields that the source says are numbers
    stand_in: bool = False
    fetched_at: str = ""
    graphs: dict[str, list[Triple]] = field(default_factory=dict)
    capped: frozenset[str] = frozenset()  # graphs that could be read only through the capped route
    gaps: list[str] = field(default_factory=list)  # why it may be incomplete
    cached: str = ""  # a note on its age
    outage: str = ""  # a note that the source has gone down since
    is_node: bool = True

    def __post_init__(self, entries: dict[str, Fields], numeric: set[str]) -> None:
        self.datasets = list(entries)
        self.dids = [fields["did"][0] for fields in entries.values()]
        served: defaultdict[str, dict[str, list[int]]] = defaultdict(dict)
        self._named: set[tuple[str, str]] = set()
        for row, (graph, given) in enumerate(entries.items()):
            derived = "parent_did" in given or "derived" in given.get("datatier", ())
            fields = {"observations": ["0"], **given, "graph": [graph], "derived": [str(derived)]}
            fields.setdefault("data_location_raw", given.get("btr_location_raw", []))  # 3B's name for it
            for name, values in fields.items():
                for value in values:
                    served[name].setdefault(value, []).append(row)
            for name in (*fields.get("sample_name", ()), *fields.get("sample_chemical_formula", ())):
                self._named.update((name, common) for common in fields.get("sample_common_name", ()))
        order = [*CORE, *sorted(set(served) - {*CORE, *_EXPECTED}), *_EXPECTED]
        self.columns = {
            name: Column(name, served[name], name in {"observations", *numeric}) for name in order
        }

    @property
    def name(self) -> str:
        """The source, to begin a sentence with."""
        return "The node" if self.is_node else "FOXDEN"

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
        raise UsageError(
            f"{self.name} has no field called {name!r}. Its fields are: {', '.join(self.columns)}."
        )

    def beamline(self, text: str) -> str | None:
        """The id that `text` means. `QM2` is `4b`, and so is `ID4B`, unless there is an `id4b`."""
        given = re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", text).lower())
        known = self.columns["beamline"].rows
        given = given if given in known else BEAMLINE_NAMES.get(given, given)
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
        notes = [*notes, *self.gaps, *filter(None, [self.cached, self.outage])]
        if self.is_node and not self.graphs:
            notes.append("The node lists no graphs at all. It is empty, or its store has failed.")
        if self.stand_in:
            notes.append(STAND_IN)
        known: dict[str, Any] = {
            "complete": not (self.gaps or self.outage),
            "total": len(self.datasets),
            "not_compared": 0,
        }
        known |= {} if self.is_node else {"source": "FOXDEN"}
        return {**known, "stand_in": self.stand_in, "fetched_at": self.fetched_at, "notes": notes, **more}
