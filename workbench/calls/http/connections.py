"""HTTP connections that another thread can shut down, and the pool that keeps them between requests."""

import contextlib
import functools
import importlib
import ipaddress
import os
import queue
import socket
import ssl
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from workbench import settings
from workbench.errors import ConfigurationError

CONNECT_SECONDS = 5.0
_IDLE_SECONDS = 30.0
_MOST_IDLE = 256
_PROXIES = ("https_proxy", "http_proxy", "all_proxy", "no_proxy")
_ENVIRONMENT = ("SSL_CERT_FILE", "SSL_CERT_DIR", *_PROXIES, *map(str.upper, _PROXIES))


class Target(NamedTuple):
    """All that a connection depends on."""

    library: str  # httpx or httpx2
    origin: str
    silence: float
    environment: tuple[str | None, ...]

    @classmethod
    @settings.once_per_snapshot
    def of(cls, library: str, origin: str, silence: float) -> "Target":
        return cls(library, origin, silence, tuple(map(os.environ.get, _ENVIRONMENT)))


class Connection:
    """A client and its thread. It serves one request at a time, so shutting its socket down ends that one alone."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.since: float | None = None  # when the request was connected or, in the pool, when it ended
        self._socket: socket.socket | None = None
        self._cancelled = False
        self._lock = threading.RLock()
        self._jobs: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name="request", daemon=True)

    def submit(self, job: Callable[[], object]) -> None:
        self._jobs.put(job)
        if self._thread.ident is None:
            self._thread.start()

    def _serve(self) -> None:
        while True:
            try:
                job = self._jobs.get(timeout=1.05 * _IDLE_SECONDS)
            except queue.Empty:
                _pool.trim(_MOST_IDLE)
                continue
            if job is None:
                break
            job()
            del job  # it holds the request and its answer
        with self._lock:
            if self._socket:
                self._socket.close()
        if "client" in vars(self):
            self.client.close()

    @functools.cached_property
    def client(self) -> Any:
        parts = urlsplit(self.target.origin)
        with _pool.loading:
            httpx = importlib.import_module(self.target.library)
            tls = _tls(parts.scheme == "https", *self.target.environment[:2])
        return httpx.Client(
            verify=tls,
            timeout=httpx.Timeout(self.target.silence, connect=min(self.target.silence, CONNECT_SECONDS)),
            limits=httpx.Limits(keepalive_expiry=_IDLE_SECONDS),
            trust_env=not _is_local(parts.hostname or ""),  # a site's proxy cannot reach this machine
            event_hooks={"request": [lambda request: request.extensions.update(trace=self._on_trace)]},
        )

    def _on_trace(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith("connect_tcp.complete"):
            with self._lock:
                self.since = time.monotonic()
                if self._socket:
                    self._socket.close()
                # A duplicate, because starting TLS detaches the original.
                self._socket = details["return_value"].get_extra_info("socket").dup()
                _keep_alive(self._socket)
                if self._cancelled:
                    self.cancel()

    def cancel(self) -> None:
        with self._lock, contextlib.suppress(OSError):
            self._cancelled = True
            if self._socket:
                self._socket.shutdown(socket.SHUT_RDWR)

    def close(self, wait: float = 0) -> None:
        """Close it once its request has ended, waiting for that for at most `wait` seconds."""
        self._jobs.put(None)
        if wait and self._thread.is_alive():
            self._thread.join(wait)


class _Pool:
    """The idle connections, oldest first."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.loading = threading.Lock()  # many threads may make their first call at once
        self._lock = threading.Lock()
        self._idle: deque[Connection] = deque()

    def take(self, target: Target) -> Connection:
        with self._lock:
            for connection in reversed(self._idle):
                if connection.target == target:
                    self._idle.remove(connection)
                    connection.since = time.monotonic()
                    return connection
        return Connection(target)

    def give_back(self, connection: Connection) -> None:
        connection.client.cookies.clear()  # the next request may be for another account
        connection.since = time.monotonic()
        with self._lock:
            self._idle.append(connection)
        self.trim(_MOST_IDLE)

    def trim(self, most: int) -> None:
        with self._lock:
            expired = time.monotonic() - _IDLE_SECONDS
            while self._idle and (len(self._idle) > most or (self._idle[0].since or 0) < expired):
                self._idle.popleft().close()


_pool = _Pool()
take, give_back = _pool.take, _pool.give_back
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.reset)  # two processes on one socket would swap their answers


def _keep_alive(held: Any) -> None:
    """Firewalls drop a connection that is silent for minutes, as one is while a model writes a long reply."""
    with contextlib.suppress(OSError):
        held.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        if hasattr(socket, "TCP_KEEPIDLE"):
            held.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 60)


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
