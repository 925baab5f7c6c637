"""A web server on loopback that gives scripted answers on any route, and notes what it was asked."""

import contextlib
import json
import threading
import time
from collections import deque
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.scripted import Raw


@dataclass
class Seen:
    method: str
    path: str
    headers: dict
    content: bytes
    time: float

    @property
    def json(self):
        return json.loads(self.content)


class _Listener(ThreadingHTTPServer):
    request_queue_size = 256
    daemon_threads = False


class Server:
    """Answers with `routes[path]`, else the next scripted answer, else `otherwise`.

    An answer is a `Raw`, a body for status 200, or a function of the handler that gives one or writes its own.
    """

    def __init__(self, tls=None):
        self.routes, self.answers, self.otherwise, self.seen = {}, deque(), Raw(404), []
        server = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                with contextlib.suppress(OSError):  # the client was stopped
                    server._answer(self)

            do_POST = do_GET

            def log_message(self, *_):
                pass

        self._listener = _Listener(("127.0.0.1", 0), Handler)
        if tls:
            self._listener.socket = tls.wrap_socket(self._listener.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._listener.server_port}"

    def script(self, *answers):
        self.answers.extend(answers)

    def hang(self, handler):
        """An answer that never comes. It returns when the client hangs up."""
        handler.connection.settimeout(30)
        handler.rfile.read(1)

    def _answer(self, handler):
        content = handler.rfile.read(int(handler.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in handler.headers.items()}
        handler.seen = Seen(handler.command, handler.path, headers, content, time.monotonic())
        self.seen.append(handler.seen)
        answer = self.routes.get(handler.path) or (self.answers.popleft() if self.answers else self.otherwise)
        if callable(answer) and (answer := answer(handler)) is None:
            return
        answer = answer if isinstance(answer, Raw) else Raw(200, answer)
        body = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        handler.send_response(answer.status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(body),
            **answer.headers,
        }.items():
            handler.send_header(name, str(value))
        handler.end_headers()
        handler.wfile.write(body)

    def __enter__(self):
        self._thread = threading.Thread(target=self._listener.serve_forever, args=(0.005,), daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._listener.shutdown()
        self._listener.server_close()
        self._thread.join()


def closed_url():
    """The address of a server that has just been shut down."""
    with Server() as server:
        return server.url
