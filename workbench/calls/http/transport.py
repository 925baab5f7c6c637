"""One HTTP request that can be cancelled at any moment.

A blocked socket read notices no Stop button. So the exchange runs in a thread of its own while the
caller watches, and is ended by shutting its socket down.
"""

import contextvars
import functools
import importlib
import re
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar
from urllib.parse import urlsplit

from workbench.calls import log, recorder
from workbench.calls.http import connections
from workbench.calls.http.retry import Transient
from workbench.errors import ConfigurationError
from workbench.text import one_line

T = TypeVar("T")

_POLL_SECONDS = 0.2  # with many requests under way, waking more often slows them all


class Unreachable(Transient):
    """No connection was made, so the request certainly had no effect."""


def origin(url: str) -> str:
    """The scheme, host and port of `url`. Refuses anything but a web address."""
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable():
            parts.hostname.encode("idna")
            return f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}"
    except ValueError:
        pass
    raise ConfigurationError(
        f"{one_line(url.rpartition('@')[2], 200)!r} is not a web address. Write it as http://host:port/path "
        "or https://host/path."
    )


def exchange(
    url: str,
    work: Callable[[Any], T],
    *,
    what: str,
    silence: float,
    limit: float | None,
    library: str = "httpx",
    reuse: bool = False,
) -> T:
    """Run `work(client)` with a client of `library` (httpx or httpx2) that follows no redirect.

    The server may be silent for `silence` seconds, and all may take `limit`. Network failures are
    raised as `Transient`. With `reuse`, the connection comes from a pool and goes back to it: that is for
    requests that may be repeated, since a server can close a kept connection just as it is used.
    """
    target = connections.Target.of(library, origin(url), silence)
    where = f"{what} at {target.origin}"
    connection = connections.take(target) if reuse else connections.Connection(target)
    outcome = Future[T]()

    def run() -> None:
        try:
            outcome.set_result(work(connection.client))
        except BaseException as error:
            outcome.set_exception(_translated_error(error, library, where, silence))

    context = contextvars.copy_context()
    started, heartbeat = time.monotonic(), log.Heartbeat(what)
    try:
        connection.submit(functools.partial(context.run, recorder.carry(run)))
        while not wait([outcome], _POLL_SECONDS).done:
            recorder.check_stop()
            heartbeat.beat()
            connected = connection.since or started + connections.CONNECT_SECONDS
            if limit is not None and time.monotonic() - connected > limit:
                raise Transient(f"{where} timed out: no whole answer in {limit:g} s.", attempts=2)
    finally:
        if reuse and outcome.done() and not outcome.exception():
            connections.give_back(connection)
        else:
            connection.cancel()
            connection.close(0.2)  # only one that is still connecting outlasts this, and it will send nothing
    return outcome.result()


def _translated_error(error: BaseException, library: str, where: str, silence: float) -> BaseException:
    httpx = importlib.import_module(library)
    cause = error if isinstance(error, httpx.RequestError) else error.__cause__  # the SDKs wrap it
    if isinstance(error, httpx.InvalidURL):
        return ConfigurationError(f"The address of {where} cannot be used: {error}. Correct it.")
    if not isinstance(cause, httpx.RequestError):
        return error
    if isinstance(cause, httpx.LocalProtocolError):  # its text would quote the header, and so the key
        return ConfigurationError(f"A header for {where} cannot be sent. Check the key for line breaks.")
    reason = one_line(re.sub(r"\[Errno -?\d+\] ", "", str(cause)), 200).rstrip(".") or type(cause).__name__
    if "CERTIFICATE_VERIFY_FAILED" in reason:
        advice = "If its authority is one that you trust, name that authority's file in SSL_CERT_FILE."
        return Unreachable(f"The certificate of {where} was not accepted: {reason}. {advice}", attempts=1)
    if isinstance(cause, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError):
        return Unreachable(f"Could not reach {where}: {reason}.", attempts=2)
    if isinstance(cause, httpx.TimeoutException):
        return Transient(f"{where} timed out: no answer in {silence:g} s.", attempts=2)
    return Transient(f"The answer from {where} broke off: {reason}.")
