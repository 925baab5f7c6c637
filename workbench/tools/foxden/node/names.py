"""DIDs and graph IRIs. Their values are unescaped and can hold anything, so they are never parsed as URLs."""

import hashlib
import re
import unicodedata

BEAMLINE_ID = re.compile("[a-z0-9]{1,16}")
_GRAPH = re.compile(r"(?P<base>.*?/)graph/(?P<beamline>[^/]+)/(?P<rest>[^/=]+=.*)", re.DOTALL)


def did_of(graph: str) -> str | None:
    """The DID that a graph IRI spells, with its beamline in lower case. None if the graph is no dataset."""
    match = _GRAPH.fullmatch(graph)
    return f"/beamline={match['beamline']}/{match['rest']}" if match else None


def base_of(graph: str) -> str:
    """The start that all of a node's IRIs share."""
    return graph[: graph.find("/graph/") + 1]


def graph_of(did: str, base: str) -> str:
    return f"{base}graph/{beamline_of(did)}/{did.split('/', 2)[2]}"


def beamline_of(did: str) -> str:
    """The DID's beamline in lower case. It can name several, as in `3b,3a`."""
    match = re.search("/beamline=([^/]*)", did)  # in FOXDEN, a DID can be any text
    return match[1].lower() if match else ""


def parts(did: str) -> dict[str, str]:
    """The keys and values of a DID. A piece without `=` is the rest of the value before it."""
    found: dict[str, str] = {}
    key = ""
    for piece in did.split("/")[1:]:
        if "=" in piece:
            key, _, found_value = piece.partition("=")
            found[key] = found_value
        elif key:
            found[key] += f"/{piece}"
    return found


def file_stem(did: str) -> str:
    """A readable file name. The hash keeps apart DIDs that differ only in case or in characters left out."""
    plain = unicodedata.normalize("NFKD", "_".join(parts(did).values()))
    readable = re.sub("[^A-Za-z0-9_-]+", "-", plain).strip("-_")[:100] or "dataset"
    return f"{readable}_{hashlib.sha256(did.encode('utf-8', 'surrogatepass')).hexdigest()[:16]}"
