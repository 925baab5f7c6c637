"""Loads a whole node through its uncapped routes, and caches the result for a short time."""

import threading
import time

from workbench.tools.foxden import configuration
from workbench.tools.foxden.node import names
from workbench.tools.foxden.node.catalogue import Catalogue
from workbench.tools.foxden.node.client import Node, now
from workbench.tools.foxden.node.rdf import Triple

# By address and token: when it was read, and what was.
_cache: dict[tuple[str, str], tuple[float, Catalogue]] = {}
_lock = threading.Lock()


def catalogue(refresh: bool = False) -> Catalogue:
    """The configured node's catalogue, read at most `schema_ttl_seconds` ago."""
    node, lifetime = Node(), configuration.current().agent.schema_ttl_seconds
    key = node.urls.data_url, node.urls.auth_token
    with _lock:
        for stale in [other for other, (when, _) in _cache.items() if time.monotonic() - when > lifetime]:
            del _cache[stale]
        if refresh or key not in _cache:
            fetched = _fetch(node)
            _cache[key] = time.monotonic(), fetched
        return _cache[key][1]


def forget() -> None:
    """Drop what is kept, after a write."""
    with _lock:
        _cache.clear()


def _fetch(node: Node) -> Catalogue:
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
    return Catalogue(distinct, frozenset(capped), node.stand_in, started)
