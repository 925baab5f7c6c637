"""Builds the command from `commands/`, and turns errors into short messages and exit statuses."""

import atexit
import gc
import importlib
import io
import pkgutil
import sys
from typing import Annotated

import typer

from workbench._version import __version__
from workbench.cli import commands, common
from workbench.errors import UsageError, WorkbenchError


def build() -> typer.Typer:
    # Plain help: the boxed kind shows every flag as if it took a value, and wraps errors where logs cut them.
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"max_content_width": 130},
    )

    @app.callback(invoke_without_command=True)
    def workbench(
        version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
        log_level: common.LogLevel = None,
    ) -> None:
        """A research agent whose every result can be checked, with tools for PanDA and FOXDEN."""
        if version:
            common.say(__version__)
            raise typer.Exit

    for module in pkgutil.iter_modules(commands.__path__):
        importlib.import_module(f"{commands.__name__}.{module.name}").register(app)
    return app


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:
        # nbformat imports jsonschema, which would spend seconds on this parser of IRIs. No command checks one.
        sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
        gc.set_threshold(20_000)  # at the default, a command spends a sixth of its start in collections
        atexit.register(gc.freeze)  # and as long again in the last one
        if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack ± or °
            sys.stdout.reconfigure(errors="backslashreplace")
    try:
        build()(args=arguments, prog_name="workbench")
    except (WorkbenchError, OSError) as error:
        common.tell(f"workbench: {error}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
