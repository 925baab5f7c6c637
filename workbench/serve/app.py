"""The ASGI app: the HTTP routes behind the authentication middleware, and the server that runs it."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator

import uvicorn
from fastapi import FastAPI, Request
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.exceptions import HTTPException
from starlette.responses import Response

from workbench.errors import UsageError, WorkbenchError
from workbench.serve import askpanda, completions, limits, mcp_server
from workbench.serve.ask_service import AskService
from workbench.serve.auth import Access, AuthMiddleware
from workbench.serve.http_errors import Failure, failure_of
from workbench.serve.logs import AccessLog

_ROUTES = "GET /health and /v1/models; POST /v1/chat/completions, /mcp, /rag_ask and /agent_ask"


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, service: AskService) -> None:
        super().__init__(config)
        self._desk = service

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Callers who wait on a model get a message, where uvicorn would wait too and then cut them off."""
        await asyncio.gather(super().shutdown(sockets), self._desk.workers.stop())


def build(service: AskService, access: Access) -> uvicorn.Server:
    sessions = StreamableHTTPSessionManager(
        mcp_server.build(service),
        json_response=True,
        stateless=True,
        json_cancel_on_disconnect=True,
        # The guard has checked Host and Origin by then, as it does for every route.
        security_settings=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    )

    @contextlib.asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with sessions.run():
            yield

    app = FastAPI(lifespan=lifespan, openapi_url=None)
    app.include_router(askpanda.routes(service))
    app.include_router(completions.routes(service))
    app.router.add_route("/mcp", StreamableHTTPASGIApp(sessions))  # type: ignore[arg-type]
    for expected in (WorkbenchError, HTTPException):
        app.add_exception_handler(expected, _refusal)
    config = uvicorn.Config(
        AccessLog(AuthMiddleware(app, access)),
        ws="none",
        lifespan="on",
        log_config=None,
        access_log=False,
        server_header=False,
        limit_concurrency=limits.CONNECTIONS,
        timeout_keep_alive=75,  # longer than clients keep theirs, or a request could meet a closing connection
        timeout_graceful_shutdown=2,
    )
    return _Server(config, service)


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise UsageError(
            f"The server cannot listen: {error.strerror}. Choose another --port or --host."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # asyncio does so only for its own sockets
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


async def _refusal(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        error = Failure(error.status_code, "no_such_route", f"{error.detail}. The routes are {_ROUTES}.")
    return failure_of(error).response()
