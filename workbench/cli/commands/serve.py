"""`workbench serve` and `workbench mcp`."""

import contextlib
import importlib.resources
import logging
import os
import signal
from pathlib import Path
from typing import Annotated

import typer

from workbench import settings
from workbench.cli import common

Models = Annotated[
    list[str] | None,
    typer.Option(
        "--model", help="McpTool only this model. Repeat it to offer several; the first is the default."
    ),
]
Allow = Annotated[
    list[str] | None,
    typer.Option(
        "--allow",
        help="What callers' questions may do: research (run code with your rights), download, process, "
        "or publish (write to a node). Repeat it to allow several.",
    ),
]


def register(app: typer.Typer) -> None:
    app.command()(serve)
    app.command()(mcp)


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    host: Annotated[str, typer.Option(help="Any but loopback needs WORKBENCH_SERVE_TOKEN.")] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None, typer.Option(help="Another name by which callers reach the server.")
    ] = None,
    model: Models = None,
    allow: Allow = None,
    sandbox: common.Sandbox = False,
    reports: Annotated[bool, typer.Option(help="Keep the PanDA error reports fresh.")] = True,
    log_file: Annotated[
        Path | None, typer.Option(help="By default, logs/serve.log in WORKBENCH_HOME.")
    ] = None,
    log_level: common.LogLevel = None,
    print_pipe: Annotated[
        bool, typer.Option("--print-pipe", help="Print the Open WebUI pipe function, and end.")
    ] = False,
    reload: Annotated[bool, typer.Option("--reload", hidden=True)] = False,  # Ask PanDA's users type it
) -> None:
    """Serve the tools over MCP, to Open WebUI and other OpenAI clients, and on Ask PanDA's routes."""
    if print_pipe:
        print(
            importlib.resources.files("workbench.serve").joinpath("open_webui.py").read_text("utf-8"), end=""
        )
        return
    from workbench.serve.auth import Access

    access = Access.of(host, allow_host or ())
    from workbench.serve import app, background, logs
    from workbench.serve.ask_service import AskService

    _sandbox_runs(sandbox)
    service = AskService(model or (), allow or ())
    log_file = (log_file or settings.home() / "logs" / "serve.log").expanduser()
    server = app.build(service, access)
    _end_on_signals()
    with (
        contextlib.suppress(KeyboardInterrupt),
        app.listen(host, port) as listener,
        logs.written_to(log_file),
        background.keeping_fresh(reports=reports),
    ):
        url, models = app.url_of(listener), service.models
        lines = [
            f"Workbench is serving on {url}",
            f"  OpenAI clients: {url}/v1",
            f"  MCP clients:    {url}/mcp",
            f"  Models:         {', '.join(models.names)} (default: {models.default_label or 'no model'})",
            f"  Questions may:  {', '.join(['read', *sorted(service.allowed)])}",
            f"  Token:          {'demanded' if access.token else 'none, so anyone on this machine may call'}",
            f"  Log:            {log_file}",
        ]
        logging.getLogger("workbench.serve").info("\n".join(lines))
        if reload:
            lines.append("--reload is not needed: changed documents are indexed while the server runs.")
        common.tell("\n".join([*lines, "Press Ctrl-C to stop."]))
        server.run([listener])


def mcp(
    model: Models = None,
    allow: Allow = None,
    sandbox: common.Sandbox = False,
    log_level: common.LogLevel = None,
) -> None:
    """Serve the tools over MCP on stdin and stdout, for a client that starts this command."""
    import asyncio

    from workbench.serve import mcp_server
    from workbench.serve.ask_service import AskService

    _sandbox_runs(sandbox)
    service = AskService(model or (), allow or ())
    # A thread of the SDK waits on stdin and cannot be interrupted, so Python's own handler would hang.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    asyncio.run(mcp_server.over_stdio(service))


def _sandbox_runs(asked: bool) -> None:
    """A server that cannot keep this promise does not start."""
    from workbench.kernel.sandbox import policy

    if policy.is_wanted(asked):
        policy.check(Path.cwd())
        os.environ["WORKBENCH_SANDBOX"] = "1"


def _end_on_signals() -> None:
    """uvicorn shuts down and then raises the signal again, which must still let the upkeep end in order."""
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
