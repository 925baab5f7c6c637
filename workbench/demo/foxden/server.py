"""The stand-in MetaData, DataManagement and DataBookkeeping services."""

import datetime
import json
import random
import re
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import quote

from workbench.demo.foxden import query
from workbench.demo.node import sample
from workbench.demo.services import Request, Response, StandIn

TOKEN = "demo"
Record = dict[str, Any]

_DERIVED_FROM = "/beamline=id1/btr=btr310/cycle=2025-1/sample_name=LaB6"
_MODIFIED = "Sun, 15 Jun 2025 09:30:00 GMT"


def sample_records() -> list[Record]:
    """The stand-in node's datasets as FOXDEN holds them, and one that is derived."""
    records = []
    for given in sample.records():
        record = {**given, "date": int(datetime.datetime.fromisoformat(given["date"]).timestamp())}
        record["schema"] = f"ID{given['beamline'][0].removeprefix('ID')}"
        if record["schema"] == "ID3B":
            record["btr_location_raw"] = record.pop("data_location_raw").rpartition("/")[0]
        elif record["schema"] != "ID7B2":
            record["data_location_reduced"] = given["data_location_raw"].replace("/raw/", "/reduced/")
        records.append(record)
    derived = {"did": f"{_DERIVED_FROM}/datatier=derived", "parent_did": _DERIVED_FROM, "date": 1739520000}
    return [*records, {**derived, "schema": "Analysis", "application": "azimuthal integration"}]


class StandInFoxden(StandIn):
    """FOXDEN's simulated services at one address. Like the real ones, they want a token and tell no file sizes.

    Only reading is simulated. Provenance follows each record's `parent_did`.

    Args:
        records: by default, an invented sample with simulated scans.
        files: each file's content, by its absolute path on the simulated storage.
    """

    def __init__(
        self, records: Iterable[Record] | None = None, files: Mapping[str, bytes] | None = None, port: int = 0
    ) -> None:
        super().__init__(port)
        self.records = sample_records() if records is None else list(records)
        self.files, self.token = dict(files or {}), TOKEN
        self._simulated = records is None
        self._random = random.Random(0)

    @property
    def settings(self) -> dict[str, str]:
        urls = {
            f"WORKBENCH_FOXDEN_{service}_URL": self.url for service in ("METADATA", "FILES", "PROVENANCE")
        }
        return {**urls, "FOXDEN_TOKEN": self.token}

    def respond(self, request: Request) -> Response:
        if request.path == "/health":
            return Response.json({"status": "ok"})
        if (given := request.headers.get("authorization", "").removeprefix("Bearer ")) != self.token:
            return _error(401, f"invalid token {given}")  # the real message can quote it too
        did = request.query.get("did", "")
        match request.method, request.path:
            case "POST", "/search" | "/count":
                try:
                    return self._search(json.loads(request.body)["service_query"], request.path == "/count")
                except (ValueError, KeyError, TypeError, re.error) as error:
                    return _error(500, str(error))
            case "GET", "/record":
                return Response.json([record for record in self.records if record["did"] == did])
            case "GET", "/data":
                return self._data(request, did)
            case "GET", "/parents" | "/children":
                links = [
                    {"parent_did": r["parent_did"], "child_did": r["did"]}
                    for r in self.records
                    if "parent_did" in r
                ]
                own, other = ("child_did", "parent_did")[:: 1 if request.path == "/parents" else -1]
                return Response.json([{"did": did, other: link[other]} for link in links if link[own] == did])
        return Response("404 page not found", 404)

    def _search(self, asked: dict[str, Any], counting: bool) -> Response:
        spec, text = asked.get("spec"), asked.get("query")
        if spec is None and not text:
            raise ValueError("empty query")
        if spec is None or (counting and text):
            spec = query.spec_of(str(text))
        found = [record for record in self.records if query.matches(record, spec)]
        if counting:
            return Response.json(len(found))
        if not (keys := asked.get("sort_keys")):
            self._random.shuffle(found)
        elif asked.get("sort_order") in (1, -1):
            found.sort(key=lambda record: [str(record.get(k)) for k in keys], reverse=asked["sort_order"] < 0)
        else:
            raise ValueError("$sort key ordering must be 1 (for ascending) or -1 (for descending)")
        start, limit = asked.get("idx", 0), asked.get("limit", 0)
        return Response.json(found[start : start + limit if limit > 0 else None] or None)

    def _data(self, request: Request, did: str) -> Response:
        if not (record := next((record for record in self.records if record["did"] == did), None)):
            return _error(404, "metadata record not found")
        if not (root := record.get(request.query.get("attr", "data_location_raw"))):
            return _error(404, "data location not found in metadata")
        held = self._files_under(root)
        path = "/".join(filter(None, (request.query.get(name, "").strip("/") for name in ("path", "file"))))
        if path in held:
            return _file(held[path], request.headers)
        prefix = f"{path}/" if path else ""
        inside = {name.removeprefix(prefix).partition("/")[:2] for name in held if name.startswith(prefix)}
        if path and not inside:
            return _error(404, "path not found")
        if request.headers.get("accept") != "application/json":
            return Response(
                "<html><body>A folder's page</body></html>", content_type="text/html; charset=utf-8"
            )
        known = {"did": did, "esc_did": quote(did, safe="")}
        entries = [
            {"name": n, "is_dir": bool(slash), "path": prefix + n, **known} for n, slash in sorted(inside)
        ]
        return Response.json(entries or None)

    def _files_under(self, root: str) -> dict[str, bytes]:
        from workbench.demo.foxden import scans  # it needs NumPy, and is computed only when asked for

        held = {
            path.removeprefix(f"{root}/"): data
            for path, data in self.files.items()
            if path.startswith(f"{root}/")
        }
        for record in self.records if self._simulated else ():
            for field in (field for field, place in record.items() if place == root):
                simulated = scans.files(record.get("cycle"), record.get("sample_name"))
                held |= simulated.get(field.rpartition("_")[2], {})
        return held


def _file(content: bytes, headers: dict[str, str]) -> Response:
    about = {"Last-Modified": _MODIFIED, "Accept-Ranges": "bytes"}
    wanted = re.fullmatch(r"bytes=(\d+)-(\d*)", headers.get("range", ""))
    if not wanted or not content or headers.get("if-range", _MODIFIED) != _MODIFIED:
        return Response(content, 200, "application/octet-stream", about)
    first, last = int(wanted[1]), min(int(wanted[2] or len(content)), len(content) - 1)
    if first > last:
        return Response("invalid range", 416, headers={"Content-Range": f"bytes */{len(content)}"})
    about["Content-Range"] = f"bytes {first}-{last}/{len(content)}"
    return Response(content[first : last + 1], 206, "application/octet-stream", about)


def _error(status: int, message: str) -> Response:
    return Response.json(
        {"http_code": status, "service": "stand-in", "status": "error", "error": message}, status
    )
