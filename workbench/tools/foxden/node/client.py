"""The HTTP client for a FabricNode's three services. Only this module knows their routes."""

import contextlib
import contextvars
import datetime
import re
import socket
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar
from urllib.parse import quote, urlencode, urlsplit

from workbench.calls import http
from workbench.calls.secrets import mask
from workbench.errors import ConfigurationError, NotFound, ServiceError, Unavailable
from workbench.tools.foxden import configuration
from workbench.tools.foxden.node import names
from workbench.tools.foxden.node.rdf import Triple

T = TypeVar("T")

CAP = 100  # triples in a reply of /sparql; the node does not say when it has left some out
DATA_READY = "chess:DataReady"
STAND_IN_HEADER = "x-workbench-stand-in"

_watched: contextvars.ContextVar[list[dict[str, Any]] | None] = contextvars.ContextVar(
    "foxden_calls", default=None
)


def now() -> str:
    return datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


@contextlib.contextmanager
def watching(calls: list[dict[str, Any]]) -> Iterator[None]:
    """Add to `calls` an entry for each request that this thread makes meanwhile."""
    token = _watched.set(calls)
    try:
        yield
    finally:
        _watched.reset(token)


@contextlib.contextmanager
def timed(entry: dict[str, Any]) -> Iterator[None]:
    """Note in `entry` when something started, how long it took, and how it failed."""
    entry["started"], started = now(), time.monotonic()
    try:
        yield
    except Exception as error:
        entry["error"] = str(error)
        raise
    finally:
        entry["duration_ms"] = round(1000 * (time.monotonic() - started))


def logged(method: str, url: str, send: Callable[[], http.Response], token: str = "") -> http.Response:
    """`send()`, noted for whoever is `watching`."""
    if (calls := _watched.get()) is None:
        return send()
    entry: dict[str, Any] = {"method": method, "url": mask(url), "response_bytes": 0}
    calls.append(entry)
    try:
        with timed(entry):
            response = send()
    except ServiceError as error:
        if status := re.search(r"answered HTTP (\d{3})", str(error)):
            entry["status"] = int(status[1])
        raise
    entry.update(status=response.status, response_bytes=len(response.content))
    output = configuration.current().output
    if output.format == "json" and not output.omit_bodies:
        entry["response_body"] = mask(response.text, token)
    return response


class Node:
    """The configured node. `stand_in` is known once it has answered."""

    def __init__(self, *, impatient: bool = False) -> None:
        config = configuration.current()
        self.urls = config.fabric_node
        if not self.urls.data_url:
            raise ConfigurationError(
                "No FabricNode is configured. Set WORKBENCH_FOXDEN_DATA_URL, or fabric_node.data_url in config.yaml. "
                "For FOXDEN's own search, set WORKBENCH_FOXDEN_METADATA_URL, or write ~/.foxden.yaml. "
                "To try a stand-in, call workbench.demo.start() or run `workbench demo`."
            )
        self.stand_in = False
        token = self.urls.auth_token
        self._client = http.Client(
            "The FabricNode",
            {"Authorization": f"Bearer {token}"} if token else {},
            timeout=5 if impatient else self.urls.timeout_seconds,
            attempts=1 if impatient else 3,
            max_bytes=2**30,
            remedy="The node is down, or its address (WORKBENCH_FOXDEN_*_URL, or config.yaml) is wrong.",
            login_remedy="The node refused access. Check FABRIC_AUTH_TOKEN, or fabric_node.auth_token in config.yaml.",
        )

    @property
    def address(self) -> str:
        """The data service's URL, fit to be shown."""
        return mask(self.urls.data_url)

    def health(self, url: str) -> Any:
        return self._get(f"{url}/health", lambda reply: reply["status"])

    def ping(self) -> None:
        """Raise unless the data service answers. A proxy in front of it may not pass /health on."""
        self._client.get(f"{self.urls.data_url}/health", allow=(404,))

    def is_listening(self) -> bool:
        """Whether the data service takes a connection, which costs it no request."""
        url = urlsplit(self.urls.data_url)
        try:
            socket.create_connection(
                (url.hostname, url.port or (443 if url.scheme == "https" else 80)), 1
            ).close()
        except OSError:
            return False
        return True

    def graphs(self) -> list[str]:
        return self._get(
            f"{self.urls.data_url}/graphs", lambda reply: [str(g) for g in reply["graphs"] or []]
        )

    def beamline_triples(self, beamline: str, **pattern: str) -> dict[str, list[Triple]]:
        """Every matching triple of a beamline, by graph."""
        return self._triples(f"/beamlines/{beamline}/sparql", pattern)

    def dataset_triples(self, did: str) -> list[Triple]:
        """Every triple of a dataset on one beamline; none if the node does not have it."""
        return [t for triples in self._triples(f"{_route(did)}/sparql", {}).values() for t in triples]

    def capped_triples(self, graph: str, **pattern: str) -> tuple[list[Triple], bool]:
        """Triples of any graph, and whether the cap may have cut them short."""
        found = self._triples("/sparql", {"g": graph, **pattern})
        return found.get(graph, []), sum(map(len, found.values())) >= CAP

    def listed_beamlines(self) -> dict[str, tuple[str, str]]:
        """The title and type of each beamline in the catalog service."""

        def read(reply: Any) -> dict[str, tuple[str, str]]:
            return {
                entry["@id"].rpartition("/")[2]: (entry.get("dct:title", ""), entry.get("chess:blType", ""))
                for entry in reply["dcat:dataset"] or []
            }

        return self._get(f"{self.urls.catalog_url}/catalog/beamlines", read)

    def announced(self) -> set[str]:
        """The graphs that the inbox has been told are ready."""

        def read(reply: Any) -> set[str]:
            objects = (item.get("object") for item in reply["orderedItems"] or [])
            return {str(found.get("id")) for found in objects if isinstance(found, dict)}

        return self._get(f"{self.urls.notification_url}/inbox?type={DATA_READY}", read)

    def write(self, did: str, triples: list[Triple]) -> None:
        body = [
            {"subject": t.s, "predicate": t.p, "object": t.o, "objectType": t.kind, "datatype": t.datatype}
            for t in triples
        ]
        url = f"{self.urls.data_url}{_route(did)}/triples"
        self._logged("POST", url, lambda: self._client.post(url, body))

    def announce(self, message: dict[str, Any]) -> None:
        url, headers = f"{self.urls.notification_url}/inbox", {"content-type": "application/ld+json"}
        self._logged("POST", url, lambda: self._client.post(url, message, headers=headers))

    def _triples(self, route: str, pattern: dict[str, str]) -> dict[str, list[Triple]]:
        query = f"?{urlencode(pattern)}" if pattern else ""
        return self._get(f"{self.urls.data_url}{route}{query}", _by_graph)

    def _get(self, url: str, read: Callable[[Any], T]) -> T:
        try:
            return read(self._logged("GET", url, lambda: self._client.get(url)).json())
        except (NotFound, KeyError, TypeError, AttributeError):
            # A node answers an unknown name with an empty list, so a 404 never means "no match".
            raise Unavailable(
                f"{mask(url)} does not answer as a FabricNode does. Check the address of that service."
            ) from None

    def _logged(self, method: str, url: str, send: Callable[[], http.Response]) -> http.Response:
        response = logged(method, url, send, self.urls.auth_token)
        self.stand_in |= STAND_IN_HEADER in response.headers
        return response


def _route(did: str) -> str:
    beamline = names.beamline_of(did)
    if not names.BEAMLINE_ID.fullmatch(beamline):
        raise ServiceError(f"The node has no route to {did}, because {beamline!r} is no beamline id.")
    # The node refuses a DID whose beamline is in upper case, though it stores them.
    return f"/beamlines/{beamline}/datasets/" + quote(f"/beamline={beamline}/{did.split('/', 2)[2]}", safe="")


def _by_graph(reply: Any) -> dict[str, list[Triple]]:
    found: dict[str, list[Triple]] = {}
    for binding in reply["results"]["bindings"] or []:
        value = binding["o"]
        parts = (
            binding["s"]["value"],
            binding["p"]["value"],
            value["value"],
            value["type"],
            value.get("datatype"),
        )
        # Interned, since most of a large catalogue is the same few predicates and values.
        triple = Triple(*(sys.intern(part or "") for part in parts))
        found.setdefault(binding["g"]["value"], []).append(triple)
    return found
