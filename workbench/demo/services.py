"""The base class of the stand-in (mock) services: an HTTP server on a loopback thread that labels every reply."""

import json
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import parse_qsl, unquote, urlsplit

STAND_IN_HEADER = "X-Workbench-Stand-In"


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: dict[str, str]  # a bare name, as in `?json`, has the value ""
    headers: dict[str, str]  # names in lower case
    body: bytes = b""
    raw_path: str = ""  # as sent, for routes in which %2F is not a slash
    raw_query: str = ""


@dataclass(frozen=True)
class Response:
    body: bytes | str = b""
    status: int = 200
    content_type: str = "text/plain; charset=utf-8"
    headers: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def json(cls, value: Any, status: int = 200) -> Self:
        return cls(json.dumps(value), status, "application/json")


class StandIn:
    """A simulated service. A subclass gives `respond` and `settings`; `requests` holds what it was asked."""

    def __init__(self, port: int = 0) -> None:
        self.requests: list[Request] = []
        self._port = port
        self._server: _Server | None = None

    def respond(self, request: Request) -> Response:
        raise NotImplementedError

    @property
    def settings(self) -> dict[str, str]:
        """The `WORKBENCH_*` values that point Workbench at this service."""
        raise NotImplementedError

    @property
    def url(self) -> str:
        """The address, without a final slash. It is known once the service has started."""
        return f"http://127.0.0.1:{self._port}"

    def start(self) -> Self:
        if self._server is None:
            self._server = _Server(self, self._port)
            self._port = self._server.server_port
            threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def stop(self) -> None:
        server, self._server = self._server, None
        if server:
            server.shutdown()
            server.server_close()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, service: StandIn, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.service = service


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def _answer(self) -> None:
        address = urlsplit(self.path)
        request = Request(
            self.command,
            unquote(address.path),
            dict(parse_qsl(address.query, keep_blank_values=True)),
            {name.lower(): value for name, value in self.headers.items()},
            self.rfile.read(int(self.headers.get("Content-Length") or 0)),
            address.path,
            address.query,
        )
        self.server.service.requests.append(request)
        response = self.server.service.respond(request)
        body = response.body.encode() if isinstance(response.body, str) else response.body
        headers = {"Content-Type": response.content_type, "Content-Length": str(len(body))}
        try:
            self.send_response(response.status)
            for name, value in {**headers, STAND_IN_HEADER: "simulated", **response.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)
        except ConnectionError:
            pass  # the client stopped reading, which is its right

    do_GET = do_POST = do_PUT = do_DELETE = _answer

    def log_message(self, format: str, *args: Any) -> None:
        """Keep requests out of the user's notebook and terminal."""
