"""The server's rotating log. It tells who called what, what was retried and how it ended."""

import contextlib
import logging
import logging.handlers
import time
from collections.abc import Iterator
from pathlib import Path

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from workbench.calls import log
from workbench.calls.secrets import mask
from workbench.errors import UsageError
from workbench.serve import limits
from workbench.text import one_line, printable

_LOG = logging.getLogger(__name__)


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        # Further lines are indented, so that text from outside cannot pass for an entry.
        return printable(mask(super().format(record))).replace("\n", "\n    ")


@contextlib.contextmanager
def written_to(path: Path) -> Iterator[None]:
    """Log to `path` for a while. Warnings, also those of libraries, go to stderr as well."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file = logging.handlers.RotatingFileHandler(
            path, maxBytes=limits.LOG_BYTES, backupCount=limits.OLD_LOGS, encoding="utf-8"
        )
    except OSError as error:
        raise UsageError(f"The log {path} cannot be written: {error.strerror}. Give --log-file.") from None
    terminal = logging.StreamHandler()
    terminal.setLevel(logging.WARNING)
    logging.getLogger(__package__).setLevel(logging.INFO)
    with contextlib.closing(file), log.copied_to(file), contextlib.ExitStack() as stack:
        for handler in (file, terminal):
            handler.setFormatter(_Formatter("%(asctime)s %(levelname)s %(message)s"))
            logging.root.addHandler(handler)
            stack.callback(logging.root.removeHandler, handler)
        yield


class AccessLog:
    """ASGI middleware that logs a line for each request, when it has ended."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = time.monotonic(), "unanswered"

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, noting)
        finally:
            if scope["type"] == "http":
                caller, route = (scope.get("client") or ["-"])[0], one_line(scope["path"], 200)
                spent = 1000 * (time.monotonic() - started)
                _LOG.info("%s %s %s %s in %.0f ms", caller, scope["method"], route, status, spent)
