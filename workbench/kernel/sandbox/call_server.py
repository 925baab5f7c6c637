"""The parent's end of `calls.delegation`: it makes a sandboxed kernel's calls, within the run's one budget."""

import contextlib
import json
import socketserver
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from workbench.calls import codec, delegation, recorder
from workbench.calls.recorder import Recorder
from workbench.calls.secrets import mask
from workbench.calls.store import Recording
from workbench.errors import Stopped, UsageError

_LONGEST_REQUEST = 500_000_000
_POLL_SECONDS = 0.02


class CallServer(socketserver.ThreadingUnixStreamServer):
    """`find_tool` gives the function of a tool's name, or None."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, address: Path, find_tool: Callable[[str], Callable[..., Any] | None]) -> None:
        super().__init__(str(address), _Handler)
        self.recorder = Recorder()
        self._find_tool = find_tool

    @contextlib.contextmanager
    def serving(self) -> Iterator[None]:
        threading.Thread(target=self.serve_forever, args=[_POLL_SECONDS], daemon=True).start()
        try:
            yield
        finally:
            self.recorder.stop.set()
            self.shutdown()
            self.server_close()

    def answer(self, line: bytes) -> dict[str, Any]:
        """Whatever the line says comes from the sandbox, and is not trusted."""
        try:
            request = json.loads(line)
            function = self._find_tool(request["name"]) or delegation.find(request["name"])
            if function is None:
                raise UsageError(f"{request['name']} cannot be used in a sandbox.")
            args, kwargs = codec.decode(request["arguments"])
            with recorder.on_behalf(self.recorder, str(request["scope"])):
                return _packed(function(*args, **kwargs))
        except Exception as error:
            return {"error": Recording(0, "", "", 0, "").with_error(error).error, "losses": []}


def _packed(result: Any) -> dict[str, Any]:
    packing = codec.Packing()
    try:
        encoded = codec.encode(result, packing)
    except codec.NotStorable as error:
        raise UsageError(f"In a sandbox, a tool gives only tables, arrays and plain data: {error}.") from None
    masked = mask(encoded)
    return {"result": masked, "losses": packing.losses + [codec.MASKED] * (masked != encoded)}


class _Handler(socketserver.StreamRequestHandler):
    server: CallServer

    def handle(self) -> None:
        with contextlib.suppress(OSError, Stopped):  # the cell was stopped
            answer = self.server.answer(self.rfile.readline(_LONGEST_REQUEST))
            self.wfile.write(json.dumps(answer).encode() + b"\n")
