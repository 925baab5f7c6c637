"""Authentication, and the Host and Origin checks. Every request passes here before it reaches a route."""

import asyncio
import hmac
import ipaddress
import re
import socket
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from workbench import settings
from workbench.errors import ConfigurationError, UsageError
from workbench.serve import limits
from workbench.serve.http_errors import Failure

TOKEN = "WORKBENCH_SERVE_TOKEN"
_AUTHORITY = re.compile(r"(?:\[(?P<v6>[0-9a-f:.]+)\]|(?P<name>[a-z0-9_.-]+))(?::(?P<port>[0-9]{1,5}))?")


@dataclass(frozen=True)
class Access:
    """The names by which the server may be called, besides those of loopback, and the token that it demands."""

    names: frozenset[str] = frozenset()
    any_address: bool = False
    token: str | None = field(default=None, repr=False)

    @classmethod
    def of(cls, host: str, other_names: Iterable[str] = ()) -> Self:
        """The rules for a server that listens on `host`. It raises if they would leave the server open."""
        token, names = settings.setting(TOKEN), {_checked_name(name) for name in other_names}
        exposed = not is_loopback(host)
        if not token and (exposed or not all(map(is_loopback, names))):
            raise ConfigurationError(
                f"Other machines could call this server, so it needs a token. Set {TOKEN} to a long random "
                "text, such as the output of `openssl rand -hex 24`, or leave out --host and --allow-host."
            )
        if token and not re.fullmatch(r"[!-~]+", token):
            raise ConfigurationError(
                f"{TOKEN} cannot be sent in a header. Use ASCII characters and no spaces."
            )
        if exposed:
            names |= {host.lower(), socket.gethostname().lower()}
        return cls(frozenset(names - {""}), exposed, token)

    def check(self, path: str, headers: Headers) -> None:
        name, port = _split(",".join(headers.getlist("host")))
        # A web page can point a name of its own at this server, but not a bare address.
        if not (is_loopback(name) or name in self.names or (self.any_address and _address(name))):
            raise Failure(
                421,
                "host_not_allowed",
                "The server does not answer to this Host. Call it as localhost, or start it with --allow-host NAME.",
            )
        if not all(_is_own(origin, name, port) for origin in headers.getlist("origin")):
            raise Failure(
                403, "origin_not_allowed", "Web pages may not call this server. Call it from a program."
            )
        if self.token and path != "/health":
            scheme, _, given = headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(
                given.strip().encode(), self.token.encode()
            ):
                raise Failure(
                    401,
                    "invalid_api_key",
                    f"The token is missing or wrong. Send the server's {TOKEN} as a bearer token or API key.",
                )


class AuthMiddleware:
    """ASGI middleware that applies `access`, and hands on only a body that has arrived whole."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        request = Request(scope, receive)
        try:
            self._access.check(scope["path"], request.headers)
            unread: list[Message] = [{"type": "http.request", "body": await _body(request)}]
        except Failure as failure:
            await failure.response()(scope, receive, send)
            return
        except ClientDisconnect:
            return

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        await self._app(scope, receive_again, send)


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host.lower() == "localhost"


async def _body(request: Request) -> bytes:
    too_large = Failure(
        413,
        "too_large",
        f"A request is limited to {limits.BODY_BYTES:,} bytes. Send less, or start a new chat.",
    )
    if int(request.headers.get("content-length", 0)) > limits.BODY_BYTES:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(limits.BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > limits.BODY_BYTES:
                    raise too_large
    except TimeoutError:
        raise Failure(
            408, "too_slow", f"The request did not arrive within {limits.BODY_SECONDS:g} s. Send it again."
        ) from None
    return bytes(body)


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _split(authority: str) -> tuple[str, str]:
    """The name and port in `name[:port]`. Anything else has no name."""
    found = _AUTHORITY.fullmatch(authority.lower())
    return (found["v6"] or found["name"], found["port"] or "") if found else ("", "")


def _is_own(origin: str, name: str, port: str) -> bool:
    scheme, _, authority = origin.partition("://")
    its_name, its_port = _split(authority)
    same_machine = its_name == name or (is_loopback(its_name) and is_loopback(name))
    return scheme in ("http", "https") and same_machine and its_port == port


def _checked_name(given: str) -> str:
    if not (name := _split(given.strip())[0]):
        raise UsageError(f"--allow-host takes a host's name, such as workbench.example.org, not {given!r}.")
    return name
