"""The stand-in node's data and catalog services."""

import dataclasses
import json
import random
import re
import threading
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import parse_qsl, unquote

from workbench.demo.node import inbox, sample, store
from workbench.demo.node.inbox import NOT_FOUND, linked_data
from workbench.demo.services import Request, Response, StandIn

CAP = 100
_BAD_ESCAPE = re.compile("%(?![0-9A-Fa-f]{2})")
_WRONG_METHOD = Response("", 405)


class StandInNode(StandIn):
    """A simulated FabricNode: its data, catalog and notification services at one address.

    Like the real one, `/sparql` gives a varying 100 triples without saying so. What is written stays in
    memory, in `graphs` and `inbox`. The routes that reach FOXDEN itself are not simulated.

    Args:
        graphs: triples by graph IRI, each with the `s`, `p` and `o` of a SPARQL result.
            By default, an invented sample.
    """

    def __init__(self, graphs: Mapping[str, Iterable[store.Binding]] | None = None, port: int = 0) -> None:
        super().__init__(port)
        given = sample.graphs() if graphs is None else graphs
        self.graphs: store.Graphs = {name: list(triples) for name, triples in given.items()}
        in_names = {name.partition("/graph/")[2].partition("/")[0] for name in self.graphs if "=" in name}
        untitled = {name: (f"Beamline {name}", "unknown") for name in sorted(in_names) if name.isalnum()}
        self._beamlines = sample.BEAMLINES if graphs is None else untitled
        self.inbox: list[dict[str, Any]] = []
        self._base = next(iter(self.graphs), store.BASE).partition("graph/")[0]
        self._random = random.Random(0)
        self._lock = threading.Lock()

    @property
    def settings(self) -> dict[str, str]:
        return {f"WORKBENCH_FOXDEN_{service}_URL": self.url for service in ("DATA", "CATALOG", "NOTIFY")}

    def respond(self, request: Request) -> Response:
        if _BAD_ESCAPE.search(request.raw_path):
            return Response("400 Bad Request", 400)
        # A badly escaped parameter is dropped without a word, which widens the answer.
        readable = (pair for pair in request.raw_query.split("&") if not _BAD_ESCAPE.search(pair))
        request = dataclasses.replace(request, query=dict(parse_qsl("&".join(readable))))
        with self._lock:
            return self._route(request, request.raw_path.split("/")[1:])

    def _route(self, request: Request, path: list[str]) -> Response:
        match path:
            case ["inbox", *rest]:
                return inbox.respond(self.inbox, request, rest)
            case ["health"]:
                return Response.json({"status": "ok", "service": "stand-in", "graphs": len(self.graphs)})
            case ["catalog", "beamlines"]:
                return self._catalog()
            case ["graphs"]:
                return Response.json({"graphs": self._random.sample(list(self.graphs), len(self.graphs))})
            case ["sparql"]:
                return self._capped(request.query) if request.method in ("GET", "POST") else _WRONG_METHOD
            case ["beamlines", beamline, *rest]:
                return self._beamline(request, beamline, rest)
        return NOT_FOUND

    def _catalog(self) -> Response:
        entries = [
            {"@id": f"{self.url}/catalog/beamlines/{name}", "dct:title": title, "chess:blType": kind}
            for name, (title, kind) in self._beamlines.items()
        ]
        return linked_data({"@type": "dcat:Catalog", "dcat:dataset": entries})

    def _capped(self, query: dict[str, str]) -> Response:
        if iri := query.get("describe"):
            found = [t for t in self._match(self.graphs, {}) if iri in (t["s"]["value"], t["o"]["value"])]
        elif text := query.get("search", "").lower():
            literals = (t for t in self._match(self.graphs, {}) if t["o"]["type"] == "literal")
            found = [triple for triple in literals if text in triple["o"]["value"].lower()]
        else:
            found = self._match([query["g"]] if query.get("g") else self.graphs, query)
        return _results(self._random.sample(found, CAP) if len(found) > CAP else found)

    def _beamline(self, request: Request, beamline: str, path: list[str]) -> Response:
        if not re.fullmatch("[a-z0-9]{1,16}", beamline):
            return Response("invalid beamline id\n", 400)
        if len(path) == 3 and path[0] == "datasets":
            return self._dataset(request, beamline, unquote(path[1]), path[2])
        if request.method != "GET":
            return _WRONG_METHOD
        graphs = [graph for graph in self.graphs if graph.startswith(f"{self._base}graph/{beamline}/")]
        if path == ["graphs"]:
            return Response.json({"beamline": beamline, "graphs": graphs or None})
        return _results(self._match(graphs, request.query)) if path == ["sparql"] else NOT_FOUND

    def _dataset(self, request: Request, beamline: str, did: str, action: str) -> Response:
        did = did if did.startswith("/") else unquote(did)
        if not did.startswith("/beamline="):
            return Response(f"invalid DID: DID \"{did}\": first segment must be 'beamline=<id>'\n", 400)
        if not did.startswith(f"/beamline={beamline}/"):
            given = did.removeprefix("/beamline=").partition("/")[0]
            return Response(
                f'DID beamline segment "{given}" does not match Beamline field "{beamline}"\n', 400
            )
        match request.method, action:
            case "GET", "sparql":
                return _results(self._match([store.graph_of(did, self._base)], request.query))
            case "POST", "triples" | "validate":
                return self._write(request.body, beamline, did, keep=action == "triples")
        return _WRONG_METHOD if action in ("sparql", "triples", "validate") else NOT_FOUND

    def _write(self, body: bytes, beamline: str, did: str, keep: bool) -> Response:
        try:
            triples = [
                store.binding(
                    t["subject"],
                    t["predicate"],
                    t["object"],
                    t.get("objectType", "literal"),
                    t.get("datatype"),
                )
                for t in json.loads(body)
            ]
        except (ValueError, TypeError, KeyError):
            return Response('{"error":"invalid JSON body"}\n', 400)
        if errors := store.violations(triples, beamline, self._base):
            return Response.json({"conforms": False, "errors": errors}, 422 if keep else 200)
        if not keep:
            return Response.json({"conforms": True})
        graph = store.graph_of(did, self._base)
        self.graphs.setdefault(graph, []).extend(triples)
        receipt = {"inserted": len(triples), "conforms": True, "beamline": beamline, "did": did}
        return Response.json({**receipt, "graphIRI": graph}, 201)

    def _match(self, graphs: Iterable[str], query: dict[str, str]) -> list[store.Binding]:
        wanted = [(part, query[part]) for part in "spo" if query.get(part)]
        return [
            {**triple, "g": {"type": "uri", "value": graph}}
            for graph in graphs
            for triple in self.graphs.get(graph, [])
            if all(triple[part]["value"] == value for part, value in wanted)
        ]


def _results(bindings: list[store.Binding]) -> Response:
    reply = {"head": {"vars": ["s", "p", "o", "g"]}, "results": {"bindings": bindings or None}}
    return Response(json.dumps(reply), content_type="application/sparql-results+json")
