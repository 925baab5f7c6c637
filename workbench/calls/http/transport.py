"""One HTTP request that can be cancelled at any moment, and leaves no connection open.

A blocked socket read notices no Stop button. So the exchange runs in a thread of its own while the
caller watches, and is ended by shutting its socket down.
"""

import contextlib
import contextvars
import functools
import importlib
import ipaddress
import os
import socket
import ssl
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar
from urllib.parse import urlsplit

from workbench.calls import log, recorder
from workbench.calls.http.retry import Transient
from workbench.errors import ConfigurationError
from workbench.text import one_line

T = TypeVar("T")

_CONNECT_SECONDS = 5.0
_POLL_SECONDS = 0.05
_loading = threading.Lock()  # many threads may make their first call at once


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
) -> T:
    """Run `work(client)` with a client of `library` (httpx or httpx2) that follows no redirect.

    The server may be silent for `silence` seconds, and all may take `limit`. Network failures are
    raised as `Transient`.
    """
    where = f"{what} at {origin(url)}"
    sockets, outcome = _SocketHandle(), Future[T]()

    def run() -> None:
        try:
            with contextlib.closing(sockets), _client(library, url, silence, sockets) as client:
                result = work(client)
            outcome.set_result(result)
        except BaseException as error:
            outcome.set_exception(_translated_error(error, library, where, silence))

    context = contextvars.copy_context()
    thread = threading.Thread(target=context.run, args=[recorder.carry(run)], name="request", daemon=True)
    started, heartbeat = time.monotonic(), log.Heartbeat(what)
    try:
        thread.start()
        while not wait([outcome], _POLL_SECONDS).done:
            recorder.check_stop()
            heartbeat.beat()
            if (
                limit is not None
                and time.monotonic() - (sockets.opened or started + _CONNECT_SECONDS) > limit
            ):
                raise Transient(f"{where} timed out: no whole answer in {limit:g} s.", attempts=2)
    finally:
        sockets.cancel()
        if thread.is_alive():
            thread.join(0.2)  # only one that is still connecting outlasts this, and it will send nothing
    return outcome.result()


class _SocketHandle:
    """Cancellation: keeps a request's sockets, so that another thread can shut them down."""

    def __init__(self) -> None:
        self.opened: float | None = None
        self._sockets: list[socket.socket] = []
        self._cancelled = False
        self._lock = threading.RLock()

    def attach(self, request: Any) -> None:
        request.extensions["trace"] = self._on_trace

    def _on_trace(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith("connect_tcp.complete"):
            with self._lock:
                self.opened = time.monotonic()
                # A duplicate, because starting TLS detaches the original.
                self._sockets.append(details["return_value"].get_extra_info("socket").dup())
                if self._cancelled:
                    self.cancel()

    def cancel(self) -> None:
        with self._lock:
            self._cancelled = True
            for held in self._sockets:
                with contextlib.suppress(OSError):
                    held.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        with self._lock:
            while self._sockets:
                self._sockets.pop().close()


def _client(library: str, url: str, silence: float, sockets: _SocketHandle) -> Any:
    parts = urlsplit(url)
    with _loading:
        httpx = importlib.import_module(library)
        tls = _tls(parts.scheme == "https", os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))
    return httpx.Client(
        verify=tls,
        timeout=httpx.Timeout(silence, connect=min(silence, _CONNECT_SECONDS)),
        trust_env=not _is_local(parts.hostname or ""),  # a site's proxy cannot reach this machine
        event_hooks={"request": [sockets.attach]},
    )


@functools.lru_cache(maxsize=4)
def _tls(needed: bool, file: str | None, folder: str | None) -> ssl.SSLContext:
    """Loading certificates takes longer than a local request, so it is done once, and only for https."""
    import httpx

    if not needed:
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        context = httpx.create_ssl_context()
    except OSError as error:
        raise ConfigurationError(
            f"The certificates in {file or folder} cannot be read ({error}). Correct SSL_CERT_FILE or SSL_CERT_DIR."
        ) from None
    if not (file or folder):
        context.load_default_certs()  # laboratories install their own authorities in the system's store
    return context


def _is_local(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _translated_error(error: BaseException, library: str, where: str, silence: float) -> BaseException:
    httpx = importlib.import_module(library)
    cause = error if isinstance(error, httpx.RequestError) else error.__cause__  # the SDKs wrap it
    if isinstance(error, httpx.InvalidURL):
        return ConfigurationError(f"The address of {where} cannot be used: {error}. Correct it.")
    if not isinstance(cause, httpx.RequestError):
        return error
    if isinstance(cause, httpx.LocalProtocolError):  # its text would quote the header, and so the key
        return ConfigurationError(f"A header for {where} cannot be sent. Check the key for line breaks.")
    reason = one_line(str(cause), 200).rstrip(".") or type(cause).__name__
    if "CERTIFICATE_VERIFY_FAILED" in reason:
        advice = "If its authority is one that you trust, name that authority's file in SSL_CERT_FILE."
        return Unreachable(f"The certificate of {where} was not accepted: {reason}. {advice}", attempts=1)
    if isinstance(cause, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError):
        return Unreachable(f"Could not reach {where}: {reason}.", attempts=2)
    if isinstance(cause, httpx.TimeoutException):
        return Transient(f"{where} timed out: no answer in {silence:g} s.", attempts=2)
    return Transient(f"The answer from {where} broke off: {reason}.")
