"""The HTTP client for FOXDEN's own services. Only this module knows their routes."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlencode

from workbench.calls import http
from workbench.calls.secrets import mask
from workbench.errors import ConfigurationError, NotFound, Unavailable
from workbench.tools.foxden import configuration
from workbench.tools.foxden.node.client import STAND_IN_HEADER, logged
from workbench.tools.foxden.services import access

T = TypeVar("T")

PAGE = 1000  # records


class Stamp(NamedTuple):
    """What tells one version of a file from another. Either part may be unknown."""

    size: int | None
    modified: str


class _Client:
    """One configured service. `stand_in` is known once it has answered."""

    def __init__(self, service: access.Service, impatient: bool = False) -> None:
        self.service, self.url, self.stand_in = service, access.address(service), False
        if not self.url:
            raise ConfigurationError(
                f"FOXDEN's {service.title} service is not configured. Set {service.how_to_set}."
            )
        self._impatient, self._timeout = impatient, configuration.current().fabric_node.timeout_seconds

    @property
    def address(self) -> str:
        """The URL, fit to be shown."""
        return mask(self.url)

    def health(self) -> None:
        self._get("/health", {}, lambda reply: reply)

    def _http(self) -> http.Client:
        token = access.token()
        return http.Client(
            f"FOXDEN's {self.service.title} service",
            {"Authorization": f"Bearer {token.value}"} if token.value else {},
            timeout=5 if self._impatient else self._timeout,
            attempts=1 if self._impatient else 3,
            remedy=f"Check that you are on the laboratory's network or VPN, and {self.service.how_to_set}.",
            login_remedy=token.remedy,
        )

    def _get(self, route: str, query: dict[str, str], read: Callable[[Any], T]) -> T:
        url = f"{self.url}{route}{'?' * bool(query)}{urlencode(query)}"
        # With any other Accept, a folder comes as a web page.
        return self._read(
            "GET", url, lambda: self._http().get(url, headers={"accept": "application/json"}), read
        )

    def _read(self, method: str, url: str, send: Callable[[], http.Response], read: Callable[[Any], T]) -> T:
        response = logged(method, url, send)
        self.stand_in |= STAND_IN_HEADER in response.headers
        try:
            return read(response.json())
        except (KeyError, TypeError, ValueError, AttributeError):
            raise self._unexpected() from None

    def _unexpected(self) -> Unavailable:
        return Unavailable(
            f"{self.address} does not answer as FOXDEN's {self.service.title} service does. "
            f"Check {self.service.how_to_set}."
        )


class MetaData(_Client):
    def __init__(self, impatient: bool = False) -> None:
        super().__init__(access.METADATA, impatient)

    def count(self) -> int:
        return self._post("/count", {}, int)

    def records(self) -> Iterator[dict[str, Any]]:
        """Every record, once. No condition is sent: the service drops some, and compares text exactly."""
        seen: set[str] = set()
        skipped = 0
        while page := self._page(skipped):  # a short page need not be the last
            if page.keys() <= {"", *seen}:
                return  # the service does not page, which its count then shows
            yield from (record for did, (record, *_) in page.items() if did and did not in seen)
            seen.update(page)
            skipped += sum(map(len, page.values()))

    def _page(self, skipped: int) -> dict[str, list[dict[str, Any]]]:
        def by_did(reply: Any) -> dict[str, list[dict[str, Any]]]:
            page: dict[str, list[dict[str, Any]]] = {}
            for record in reply or []:
                page.setdefault(str(record.get("did") or ""), []).append(record)
            return page

        paging = {"idx": skipped, "limit": PAGE, "sort_keys": ["did"], "sort_order": 1}
        return self._post("/search", paging, by_did)

    def _post(self, route: str, more: dict[str, Any], read: Callable[[Any], T]) -> T:
        url, body = self.url + route, {"client": "panda-workbench", "service_query": {"query": "{}", **more}}
        try:
            return self._read("POST", url, lambda: self._http().post(url, body, repeatable=True), read)
        except NotFound:  # no match is an empty list
            raise self._unexpected() from None


class DataBookkeeping(_Client):
    def __init__(self, impatient: bool = False) -> None:
        super().__init__(access.PROVENANCE, impatient)

    def relatives(self, did: str, relation: str) -> list[str]:
        """The DIDs of a dataset's "parents" or "children"."""
        key = {"parents": "parent_did", "children": "child_did"}[relation]
        return self._get(
            f"/{relation}", {"did": did}, lambda rows: [str(r[key]) for r in rows or [] if r[key]]
        )


class DataManagement(_Client):
    """`field` is the record's field that holds the location, and `path` is relative to that."""

    def __init__(self, impatient: bool = False) -> None:
        super().__init__(access.FILES, impatient)

    def folder(self, did: str, field: str, path: str) -> list[tuple[str, bool]]:
        """The name of each entry, and whether it is a folder."""
        query = {"did": did, "attr": field, **({"path": path} if path else {})}
        return self._get(
            "/data", query, lambda found: [(str(e["name"]), bool(e["is_dir"])) for e in found or []]
        )

    def stamp(self, did: str, field: str, path: str) -> Stamp:
        """Listings have no sizes and there is no HEAD route, so this asks for the file's first byte."""

        def read(response: http.Response, _: Iterator[bytes]) -> Stamp:
            if response.status == 403:  # a bad token gets 401
                raise PermissionError("the service is not permitted to read it")
            whole = response.headers.get("content-range", "").rpartition("/")[2]
            size = response.headers.get("content-length", "") if response.status == 200 else whole
            return Stamp(int(size) if size.isdecimal() else None, response.headers.get("last-modified", ""))

        return self._stream(
            did, field, path, {"range": "bytes=0-0"}, read, allow=(403, 416)
        )  # 416: it is empty

    def read(
        self,
        did: str,
        field: str,
        path: str,
        start: int,
        stamp: Stamp,
        save: Callable[[int, Iterator[bytes]], None],
    ) -> None:
        """Call `save(offset, chunks)`. The offset is `start`, or 0 if the service sends the whole file."""

        def consume(response: http.Response, chunks: Iterator[bytes]) -> None:
            partial = re.match(r"bytes (\d+)-", response.headers.get("content-range", ""))
            offset = int(partial[1]) if partial and response.status == 206 else 0
            if offset > start:
                raise self._unexpected()
            save(offset, chunks)

        resuming = {"range": f"bytes={start}-", "if-range": stamp.modified} if start else {}
        self._stream(did, field, path, resuming, consume)

    def _stream(
        self,
        did: str,
        field: str,
        path: str,
        headers: dict[str, str],
        consume: Callable[[http.Response, Iterator[bytes]], T],
        allow: tuple[int, ...] = (),
    ) -> T:
        url = f"{self.url}/data?{urlencode({'did': did, 'attr': field, 'path': path})}"
        return self._http().stream(
            url, consume, headers={"accept-encoding": "identity", **headers}, allow=allow
        )
