"""The read-only tools that give tables. Every table's `attrs` say whether it is `complete`, and hold `notes`."""

import functools
import inspect
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ParamSpec

import pandas as pd

from workbench.errors import ServiceError, UsageError
from workbench.text import printable
from workbench.tools.foxden import loader
from workbench.tools.foxden.node import names, rdf
from workbench.tools.foxden.node.catalogue import BEAMLINE_NAMES, CORE, Catalogue
from workbench.tools.foxden.node.client import Node
from workbench.tools.foxden.search.filters import Selection, listed
from workbench.tools.foxden.search.words import fold
from workbench.tools.registry import tool

P = ParamSpec("P")
Keywords = str | Sequence[str]
Condition = Any

_PREFIXES = {
    "rdf": rdf.RDF,
    "rdfs": rdf.RDFS,
    "dct": rdf.DCT,
    "prov": rdf.PROV,
    "sio": rdf.SIO,
    "sosa": rdf.SOSA,
}
_COMMONEST = 12


def table_tool(
    main: bool, command: bool = False
) -> Callable[[Callable[P, pd.DataFrame]], Callable[P, pd.DataFrame]]:
    """Register a tool, and print its table's notes, which a DataFrame does not show. A replay prints them too."""

    def register(function: Callable[P, pd.DataFrame]) -> Callable[P, pd.DataFrame]:
        recorded = tool(group="foxden", main=main, command=command)(function)

        @functools.wraps(function)
        def with_notes(*args: P.args, **kwargs: P.kwargs) -> pd.DataFrame:
            table = recorded(*args, **kwargs)
            for note in table.attrs["notes"]:
                print(printable(f"FOXDEN: {note}"), file=sys.stderr)
            return table

        return with_notes

    return register


@table_tool(main=True)
def datasets(
    keywords: Keywords | Sequence[Keywords] | None = None,
    beamline: Condition = None,
    cycle: Condition = None,
    btr: Condition = None,
    technique: Condition = None,
    **filters: Condition,
) -> pd.DataFrame:
    """Every matching beamline dataset, one row each. Any field filters: `beam_energy=">70"`, `pi=["A", "B"]`.
    The latest of a material: `datasets("LaB6", sort_by="-date", limit=1)`.

    All filters must hold. Text matches by whole words, whatever the case, accents or separators, and by
    formula or common name. `foxden.fields()` lists the fields. Energies are in keV, temperatures in °C and
    pressures in MPa.

    Args:
        keywords: words that must all be in a dataset's metadata. A list in the list gives alternatives, and
            so do commas between materials that no dataset has together: `"CeO2, LaB6"`.
        beamline, cycle, btr, technique, or any other field: a condition, which is one of
            a value: `"3a"`, `True`, `30`, or a year or month for `cycle` and `date`;
            a list of alternatives: `["3a", "3b"]` or `"3a, 3b"`; a beamline's name, such as `"QM2"`, works too;
            a comparison or an inclusive range: `">70"`, `"25..30"`, `"25-30"`, `(25, 30)`, `"<9000 eV"`;
            a dict with `>`, `>=`, `<`, `<=`, `==` (exact), `not`, `all`, `contains` or `exists`.
        exclude: a keyword, a dict of filters or a list of those; what matches is left out.
        any_of: a list of dicts of filters, of which one must hold.
        sort_by: a field, with `-` before it for the largest first.
        limit: how many rows to keep; with `sort_by`, ties are kept too.
        refresh: read the source again, though it was read in the last five minutes.

    A dataset that lacks a field fails a condition on it, and is counted in `attrs["not_compared"]`.
    No match is an empty table; a refusal raises `AccessDenied`, and a source that is down `Unavailable`.
    """
    catalogue = loader.catalogue(refresh=bool(filters.pop("refresh", False)))
    sort_by, limit = filters.pop("sort_by", None), filters.pop("limit", None)
    named = {"keywords": keywords, "beamline": beamline, "cycle": cycle, "btr": btr, "technique": technique}
    selection = Selection(catalogue, {**named, **filters})
    table = _arranged(catalogue, catalogue.frame.iloc[selection.rows], sort_by, limit)
    cut = len(table) < len(selection.rows)
    notes = [
        *selection.notes,
        *[f"These are the first {len(table):,} of {len(selection.rows):,} matches."] * cut,
    ]
    table.attrs = catalogue.status(dict.fromkeys(notes), not_compared=selection.not_compared)
    table.attrs["complete"] &= not cut
    return table


def _arranged(
    catalogue: Catalogue, table: pd.DataFrame, sort_by: str | None, limit: int | None
) -> pd.DataFrame:
    if limit is not None and (type(limit) is not int or limit < 1):
        raise UsageError(f"limit must be a whole number above 0, not {limit!r}.")
    if not sort_by:
        return table.iloc[:limit].reset_index(drop=True)
    descending = str(sort_by).startswith("-")
    values = table[catalogue.column(str(sort_by).removeprefix("-")).name]
    if values.dtype == object:  # several numbers in a cell
        values = values.map(max if descending else min, na_action="ignore")
    ranks = values.rank(method="min", ascending=not descending, na_option="bottom").sort_values(kind="stable")
    return table.loc[ranks.index[ranks <= (limit or len(table))]].reset_index(drop=True)


@table_tool(main=False)
def fields() -> pd.DataFrame:
    """The fields that `datasets` can filter by: each one's type, how many datasets have it, and its values."""
    catalogue = loader.catalogue()
    rows = []
    for name, column in catalogue.columns.items():
        if column.rows and column.kind in ("number", "date"):
            values = f"{min(column.rows)} to {max(column.rows)}"
        else:
            commonest = sorted(column.rows, key=lambda value: -len(column.rows[value]))[:_COMMONEST]
            values = ", ".join(map(str, commonest)) + ", …" * (len(column.rows) > _COMMONEST)
        if column.rows or name in CORE:
            rows.append((name, column.kind, len(column.present), len(column.rows), values))
    return _table(catalogue, rows, ["field", "type", "datasets", "distinct", "values"])


@table_tool(main=False)
def values(field: str, **filters: Condition) -> pd.DataFrame:
    """Every value of a field, commonest first, with how many datasets have it. Filters are as for `datasets`.

    A dataset with several values counts under each. `attrs["without"]` is how many have none.
    """
    catalogue = loader.catalogue()
    column, selection = catalogue.column(str(field)), Selection(catalogue, filters)
    chosen = set(selection.rows)
    counts = [(value, len(chosen.intersection(rows))) for value, rows in column.rows.items()]
    found = sorted((pair for pair in counts if pair[1]), key=lambda pair: (-pair[1], pair[0]))
    without = len(chosen - column.present)
    notes = [*selection.notes, *[f"{without:,} dataset(s) have no usable {column.name}."] * bool(without)]
    table = _table(catalogue, found, ["value", "datasets"], notes)
    table.attrs["without"] = without
    return table


@table_tool(main=False)
def find(keywords: Keywords, beamline: str | None = None) -> pd.DataFrame:
    """The datasets whose name or metadata contain every keyword, with where each was found.

    A string is split at commas and blanks. Unlike in `datasets`, a part of a word is enough.
    """
    catalogue, wanted = loader.catalogue(), _split(keywords)
    if not wanted:
        raise UsageError("find needs at least one keyword. To list every dataset, use list_graphs.")
    hits = [_hits(catalogue, keyword) for keyword in wanted]
    rows = set.intersection(*(set().union(*found.values()) for found in hits))
    if len(wanted) > 1:  # together they may be another name for something: cerium dioxide
        hits.append(catalogue.phrase(" ".join(wanted), catalogue.prose))
        rows = rows.union(*hits[-1].values())
    selection = Selection(catalogue, {"beamline": beamline or None})
    found = [
        (*_summary(catalogue, row), ", ".join(sorted({name for h in hits for name in h if row in h[name]})))
        for row in selection.rows
        if row in rows
    ]
    return _table(catalogue, found, ["graph", "beamline", "sample", "matched_by"], selection.notes)


@table_tool(main=False)
def list_graphs(beamline: str | None = None, keywords: Keywords | None = None) -> pd.DataFrame:
    """The datasets' graphs: all, or those of a beamline, or those whose name contains every keyword."""
    catalogue = loader.catalogue()
    selection = Selection(catalogue, {"beamline": beamline or None})
    rows = set(selection.rows).intersection(*(_in_name(catalogue, keyword) for keyword in _split(keywords)))
    found = [_summary(catalogue, row) for row in sorted(rows)]
    return _table(catalogue, found, ["graph", "beamline", "sample"], selection.notes)


@table_tool(main=False)
def triples(
    s: str | None = None,
    p: str | None = None,
    o: str | None = None,
    graph: str | None = None,
    beamline: str | None = None,
) -> pd.DataFrame:
    """Every triple with exactly this subject, predicate and object, in one graph or beamline or in all.

    An IRI may have a usual prefix, as in `chess:beamEnergy` or `dct:creator`.
    """
    catalogue = _with_triples()
    selection = Selection(catalogue, {"beamline": beamline or None})
    graphs = [catalogue.datasets[row] for row in selection.rows] if beamline else sorted(catalogue.graphs)
    if graph:
        graphs = [name for name in [_graph(catalogue, graph)] if name in graphs]
    subject, predicate, value = ("" if part is None else _expand(catalogue, part) for part in (s, p, o))
    found = [
        (t.s, t.p, t.o, name)
        for name in graphs
        for t in catalogue.graphs[name]
        if subject in ("", t.s) and predicate in ("", t.p) and (not value or value in (t.o, t.text))
    ]
    return _table(catalogue, found, list("spog"), selection.notes)


@table_tool(main=False)
def describe(iri: str) -> pd.DataFrame:
    """Every triple that has `iri` as its subject or object. A graph IRI or a DID gives that dataset's triples."""
    if not isinstance(iri, str) or not iri.strip():
        raise UsageError("describe needs an IRI, such as a value in the graph column of another table.")
    catalogue = _with_triples()
    wanted, whole = _expand(catalogue, iri), _graph(catalogue, iri)
    found = [
        (t.s, t.p, t.o, name)
        for name in sorted(catalogue.graphs)
        for t in catalogue.graphs[name]
        if name == whole or wanted in (t.s, t.o)
    ]
    return _table(catalogue, found, list("spog"))


@table_tool(main=False)
def beamlines() -> pd.DataFrame:
    """The beamlines that the catalog service lists or that have datasets, with their titles and types."""
    catalogue = loader.catalogue()
    titles = {beamline: name.upper() for name, beamline in BEAMLINE_NAMES.items()}
    known = {name: (titles.get(name, ""), "") for name in catalogue.columns["beamline"].rows}
    if not catalogue.is_node:
        return _table(
            catalogue, [(name, *known[name]) for name in sorted(known)], ["beamline", "title", "type"]
        )
    node = Node()
    try:
        problem = "" if node.urls.catalog_url else "No catalog service is configured."
        known |= {} if problem else node.listed_beamlines()
    except ServiceError as error:
        problem = str(error)
    notes = [f"Titles, and beamlines without datasets, are missing. {problem}"] * bool(problem)
    table = _table(
        catalogue, [(name, *known[name]) for name in sorted(known)], ["beamline", "title", "type"], notes
    )
    table.attrs["complete"] = not problem and not catalogue.outage
    return table


# What a plan can call. These are the bare functions: an answer shows the notes itself, and is recorded whole.
OPERATIONS: dict[str, Callable[..., pd.DataFrame]] = {
    function.__name__: inspect.unwrap(function)
    for function in (datasets, find, list_graphs, triples, describe, beamlines, fields, values)
}


def _with_triples() -> Catalogue:
    if not (catalogue := loader.catalogue()).is_node:
        raise UsageError("Only a FabricNode has triples, and the source is FOXDEN. Use datasets or metadata.")
    return catalogue


def _table(
    catalogue: Catalogue, rows: list[Any], columns: list[str], notes: Iterable[str] = ()
) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=columns)
    table.attrs = catalogue.status(notes)
    return table


def _summary(catalogue: Catalogue, row: int) -> tuple[str, str, str]:
    did = catalogue.dids[row]
    return catalogue.datasets[row], names.beamline_of(did), names.parts(did).get("sample_name", "")


def _split(keywords: Keywords | None) -> list[str]:
    given = re.split(r"[,\s]+", keywords) if isinstance(keywords, str) else listed(keywords or [])
    if not all(isinstance(keyword, str | int | float) for keyword in given):
        raise UsageError(f"keywords must be a string or a list of strings, not {keywords!r}.")
    return [text for keyword in given if (text := str(keyword).strip())]


def _squeezed(text: str) -> str:
    return re.sub(r"[-_.\s]", "", fold(text))


def _in_name(catalogue: Catalogue, keyword: str) -> set[int]:
    """The datasets with `keyword` in a value of their DID. What all IRIs share, such as `cycle`, is no match."""
    if keyword.lower() in catalogue.columns["beamline"].rows:
        return set(catalogue.columns["beamline"].rows[keyword.lower()])
    wanted, whole = _squeezed(keyword), "=" in keyword
    texts = (
        f"{graph}\0{did}" if whole else "\0".join(names.parts(did).values())
        for graph, did in zip(catalogue.datasets, catalogue.dids, strict=True)
    )
    return {row for row, text in enumerate(texts) if wanted and wanted in _squeezed(text)}


def _hits(catalogue: Catalogue, keyword: str) -> dict[str, set[int]]:
    """The datasets in which `keyword` is found, by where."""
    found = {"graph": _in_name(catalogue, keyword)}
    if keyword.lower() in catalogue.columns["beamline"].rows:
        return found
    found |= catalogue.phrase(keyword, catalogue.prose)
    wanted = fold(keyword)
    for name, column in catalogue.columns.items():
        if name in ("did", "graph", "observations", "derived") or name.endswith(("_did", "_sha256")):
            continue
        if "location" not in name or "/" in keyword:
            rows = (row for text, having in column.served.items() if wanted in fold(text) for row in having)
            found[name] = found.get(name, set()).union(rows)
    return found


def _expand(catalogue: Catalogue, term: Any) -> str:
    text = str(term)
    if re.fullmatch(r"<\w+:.*>", text):
        return text[1:-1]
    prefixes = {**_PREFIXES, "chess": f"{names.base_of(next(iter(catalogue.graphs), ''))}ns#"}
    prefix, colon, rest = text.partition(":")
    return prefixes[prefix] + rest if colon and prefix in prefixes else text


def _graph(catalogue: Catalogue, name: str) -> str:
    """The graph IRI that an IRI or a DID names."""
    row = catalogue.row_of.get(name := _expand(catalogue, name))
    return name if row is None else catalogue.datasets[row]
