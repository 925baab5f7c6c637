"""A small HTTP client for tools: time-outs, retries, size limits, logging and errors that say what to do.

It holds no connection between requests, so there is nothing to close, and threads can share one.
"""

import contextlib
import json
import re
import time
from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlencode, urlsplit

from workbench._version import __version__
from workbench.calls import log
from workbench.calls.http import retry, transport
from workbench.calls.secrets import MASK, mask
from workbench.errors import AccessDenied, ConfigurationError, NotFound, ServiceError, Unavailable
from workbench.files import write_atomically
from workbench.text import one_line, printable

T = TypeVar("T")
_Consumer = Callable[["Response", Iterator[bytes]], T]

_MOST_REDIRECTS = 5
_ERROR_BYTES = 64_000
_PUBLIC_HEADERS = {"accept", "accept-encoding", "content-type", "if-range", "range", "user-agent"}
_SECRET_PARAMETER = re.compile(r"(?i)([?&][\w-]*(?:key|token|secret|password|signature)=)[^&#]*")


@dataclass(frozen=True)
class Response:
    """A server's answer. `url` is where it came from, after redirects; header names are in lower case."""

    url: str
    status: int
    headers: Mapping[str, str] = field(repr=False)
    content: bytes = field(default=b"", repr=False)
    redirect: str | None = field(default=None, repr=False)  # where it leads, as a whole address

    @property
    def text(self) -> str:
        import httpx

        declared = {b"content-type": self.headers.get("content-type", "").encode()}
        return httpx.Response(self.status, headers=declared, content=self.content).text.removeprefix("\ufeff")

    def json(self) -> Any:
        try:
            return json.loads(self.text)
        except (ValueError, RecursionError):
            raise Unavailable(
                f"{_shown(self.url)} did not answer with valid JSON, but with: "
                f"{_excerpt(self.text) or 'nothing'}. Check the address, and whether it needs a login."
            ) from None


@dataclass(frozen=True)
class _Request:
    method: str
    url: str
    headers: Mapping[str, str] = field(repr=False)
    body: bytes | None = None
    allow: Container[int] = ()  # statuses that are no failure
    streamed: bool = False  # then it may take any time in all

    def masked(self, text: str) -> str:
        """`text` without this request's credentials, which servers echo."""
        private = (value for name, value in self.headers.items() if name not in _PUBLIC_HEADERS)
        return mask(text, *(value.rpartition(" ")[2] for value in private))


@dataclass(frozen=True)
class Client:
    """Calls one service, which messages call `service` ("The PanDA monitor").

    Failures raise `NotFound`, `AccessDenied`, `Throttled`, `Unavailable` or, for any other status,
    `ServiceError`. A status in a request's `allow` is returned instead. `headers` never follow a
    redirect to another host.
    """

    service: str
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    timeout: float = 30  # seconds of silence; an answer held in memory may take four times that in all
    attempts: int = 3  # for a server's error; 1 turns every retry off
    patience: float = 60  # seconds that may be spent pausing between attempts
    max_bytes: int = 256 * 2**20  # of an answer held in memory
    remedy: str = ""  # what to do if the service is down, such as which setting holds its address
    login_remedy: str = "Check the token."
    # Entered around every request to an address, retries and redirects too: a service's rate limit.
    pace: Callable[[str], contextlib.AbstractContextManager[object]] = contextlib.nullcontext
    throttles: Mapping[int, float] = field(default_factory=dict)  # statuses that mean 429, with their waits

    def get(
        self,
        url: str,
        params: Mapping[str, Any] | None = None,
        *,
        headers: Mapping[str, str] | None = None,
        allow: Container[int] = (),
    ) -> Response:
        """Fetch `url`. Parameters that are None are left out."""
        request = _Request("GET", _with_query(url, params), self._headers(headers), allow=allow)
        return self._send(request, self._read)

    def post(
        self, url: str, body: Any, *, headers: Mapping[str, str] | None = None, repeatable: bool = False
    ) -> Response:
        """Send `body`: bytes as they are, anything else as JSON.

        Unless it is `repeatable`, it is sent again only if it certainly had no effect.
        """
        if not isinstance(body, bytes):
            body = json.dumps(body, allow_nan=False).encode()
            headers = {"content-type": "application/json", **(headers or {})}
        return self._send(_Request("POST", url, self._headers(headers), body), self._read, repeatable)

    def stream(
        self,
        url: str,
        consume: _Consumer[T],
        *,
        headers: Mapping[str, str] | None = None,
        allow: Container[int] = (),
    ) -> T:
        """Return `consume(response, chunks)`. It runs in another thread, and afresh for each attempt."""
        return self._send(_Request("GET", url, self._headers(headers), allow=allow, streamed=True), consume)

    def download(self, url: str, path: Path, *, max_bytes: int | None = None) -> None:
        """Save `url` as `path`, whole or not at all, in constant memory."""

        def save(response: Response, chunks: Iterator[bytes]) -> None:
            write_atomically(path, chunks if max_bytes is None else _limited(response, chunks, max_bytes))

        self.stream(url, save)

    def _read(self, response: Response, chunks: Iterator[bytes]) -> Response:
        return replace(response, content=b"".join(_limited(response, chunks, self.max_bytes)))

    def _headers(self, headers: Mapping[str, str] | None) -> dict[str, str]:
        given = [("user-agent", f"panda-workbench/{__version__}"), *self.headers.items()]
        merged = {name.lower(): value.strip() for name, value in [*given, *(headers or {}).items()]}
        for name, value in merged.items():
            if not (value.isascii() and value.isprintable()):
                raise ConfigurationError(
                    f"The {name} header for {self.service} holds a line break or a character outside ASCII. "
                    "Copy the token again."
                )
        return merged

    def _send(self, request: _Request, consume: _Consumer[T], repeatable: bool = True) -> T:
        def attempt() -> T:
            try:
                return self._follow_redirects(request, consume)
            except retry.Transient as failure:
                had_no_effect = failure.throttled or isinstance(failure, transport.Unreachable)
                if self.attempts == 1 or not (repeatable or had_no_effect):
                    failure.attempts = 1
                raise

        endpoint = transport.origin(request.url)
        return retry.retrying(
            attempt, endpoint=endpoint, what=self.service, patience=self.patience, remedy=self.remedy
        )

    def _follow_redirects(self, request: _Request, consume: _Consumer[T]) -> T:
        """httpx would read a redirect's body past any size limit, and send X-Api-Key on to another host."""
        for _ in range(_MOST_REDIRECTS + 1):
            with self.pace(request.url):
                response, results = self._exchange(request, consume)
            if results:
                return results[0]
            if not response.redirect:
                raise self._failure(request, response)
            request = self._redirected(request, response.status, response.redirect)
        raise Unavailable(f"{self.service} keeps redirecting {_shown(request.url)}. It may want a login.")

    def _exchange(self, request: _Request, consume: _Consumer[T]) -> tuple[Response, list[T]]:
        """The response and, if its status was a wanted one, what `consume` made of it."""

        def work(client: Any) -> tuple[Response, list[T]]:
            with client.stream(
                request.method, request.url, headers=request.headers, content=request.body
            ) as got:
                redirect = got.next_request and str(got.next_request.url)
                head = Response(request.url, got.status_code, dict(got.headers), redirect=redirect)
                if got.is_success or got.status_code in request.allow:
                    return head, [consume(head, got.iter_bytes())]
                return replace(head, content=next(got.iter_bytes(_ERROR_BYTES), b"")), []

        limit = None if request.streamed else 4 * self.timeout
        line, started = f"{request.method} {_shown(request.url)}", time.monotonic()
        if log.enabled("trace"):
            log.trace(f"{line} {request.masked((request.body or b'').decode('utf-8', 'replace'))}")
        response, results = transport.exchange(
            request.url, work, what=self.service, silence=self.timeout, limit=limit
        )
        log.debug(f"{line} -> {response.status} in {time.monotonic() - started:.3f} s")
        if log.enabled("trace"):
            whole = results[0] if results and isinstance(results[0], Response) else response
            log.trace(f"received {request.masked(whole.text)}")
        return response, results

    def _redirected(self, request: _Request, status: int, url: str) -> _Request:
        try:
            target = transport.origin(url)
        except ValueError:
            raise Unavailable(f"{self.service} redirected to something that is not a web address.") from None
        source = transport.origin(request.url)
        upgraded = urlsplit(url).port is None and target == source.replace("http:", "https:", 1)
        same_host = target == source or upgraded
        if request.body is not None and status != 303:
            if not same_host:
                raise ServiceError(
                    f"{self.service} redirected a POST to {_shown(url)}, and it was not sent on. "
                    "If you trust that address, configure it instead."
                )
            return replace(request, url=url)
        headers = {
            name: value for name, value in request.headers.items() if same_host or name in _PUBLIC_HEADERS
        }
        return replace(request, method="GET", url=url, headers=headers, body=None)

    def _failure(self, request: _Request, response: Response) -> Exception:
        said = _excerpt(request.masked(response.text))
        message = f"{self.service} answered HTTP {response.status} for {_shown(response.url)}"
        message += f": {said}." if said else "."
        if response.status in (401, 403, 407):
            return AccessDenied(f"{message} {self.login_remedy}")
        if response.status in (404, 410):
            return NotFound(message)
        if wait := self.throttles.get(response.status):
            wait = max(wait, retry.retry_after(response.headers) or 0)
            return retry.Transient(message, attempts=self.attempts, after=wait, throttled=True)
        passing = retry.transient_status(response.status, response.headers, message, self.attempts)
        return passing or ServiceError(message)


def _with_query(url: str, params: Mapping[str, Any] | None) -> str:
    """Unlike httpx's `params`, this leaves a query that is there, such as `?json`, as it is."""
    query = urlencode(
        {name: value for name, value in (params or {}).items() if value is not None}, doseq=True
    )
    return f"{url}{'&' if '?' in url else '?'}{query}" if query else url


def _limited(response: Response, chunks: Iterator[bytes], most: int) -> Iterator[bytes]:
    too_large = ServiceError(
        f"{_shown(response.url)} is larger than the limit of {most:,} bytes. Ask for less."
    )
    declared = response.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > most:
        raise too_large
    size = 0
    for chunk in chunks:
        if (size := size + len(chunk)) > most:
            raise too_large
        yield chunk


def _shown(url: str) -> str:
    return one_line(re.sub(r"(?<=://)[^/?#]*@", "", _SECRET_PARAMETER.sub(rf"\1{MASK}", url)), 300)


def _excerpt(body: str) -> str:
    words = re.sub(r"(?is)<(style|script)\b.*?(?:</\1>|$)|<[^<>]*>", " ", mask(body[:5000]))
    return one_line(printable(words), 200).rstrip(".")
