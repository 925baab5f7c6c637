"""Reads a whole node through its uncapped routes."""

from workbench.tools.foxden.node import names, rdf
from workbench.tools.foxden.node.catalogue import Catalogue, Fields
from workbench.tools.foxden.node.client import Node, now
from workbench.tools.foxden.node.rdf import Triple


def read(node: Node) -> Catalogue:
    started, listed = now(), node.graphs()
    beamlines = {names.beamline_of(did) for graph in listed if (did := names.did_of(graph))}
    graphs: dict[str, list[Triple]] = {}
    for beamline in sorted(filter(names.BEAMLINE_ID.fullmatch, beamlines)):
        graphs |= node.beamline_triples(beamline)
    capped = set()
    for graph in sorted(set(listed) - set(graphs)):  # no datasets, or datasets of several beamlines
        graphs[graph], cut_short = node.capped_triples(graph)
        if cut_short and (did := names.did_of(graph)):
            # The metadata alone fit under the cap; it is observations that make a graph large.
            graphs[graph] += node.capped_triples(graph, s=f"{names.base_of(graph)}dataset{did}")[0]
        if cut_short:
            capped.add(graph)
    # A second ingest repeats every triple.
    distinct = {graph: sorted(set(triples)) for graph, triples in graphs.items()}
    return _catalogue(distinct, frozenset(capped), node.stand_in, started)


def _catalogue(
    graphs: dict[str, list[Triple]], capped: frozenset[str], stand_in: bool, when: str
) -> Catalogue:
    entries = {graph: _fields(did, graphs[graph]) for graph in sorted(graphs) if (did := names.did_of(graph))}
    typed = {triple.p for graph in entries for triple in graphs[graph] if triple.numeric}
    found = Catalogue(entries, set(map(rdf.field_name, typed)), stand_in, when, graphs, capped)
    if capped:
        found.gaps.append(
            f"This may be incomplete: {len(capped)} graph(s) can be read only through a route that the "
            f"node caps at 100 triples, and reached that cap. One is {min(capped)}"
        )
    return found


def _fields(did: str, triples: list[Triple]) -> Fields:
    observed = sum(triple.o == f"{rdf.SOSA}Observation" for triple in triples)
    return {**rdf.fields(did, triples), "observations": [str(observed)]}
