"""Options and output that the commands share. Results go to stdout, everything else to stderr."""

import json
import sys
from typing import Annotated, Any

import typer

from workbench.calls.secrets import mask
from workbench.text import printable


def _set_log_level(level: str | None) -> str | None:
    if level is not None:
        from workbench.calls import log

        log.set_level(level)
    return level


Sandbox = Annotated[
    bool, typer.Option("--sandbox", help="Confine cells to their directory, with no key or network.")
]
Json = Annotated[bool, typer.Option("--json", help="Print only JSON on stdout.")]
Markdown = Annotated[bool, typer.Option("--markdown", help="Print Markdown, to paste into a ticket.")]
Model = Annotated[str | None, typer.Option("--model", help="A model, as provider:name or an alias.")]
SessionId = Annotated[str | None, typer.Option("--session-id", help="The conversation to continue.")]
LogLevel = Annotated[
    str | None,
    typer.Option(
        "--log-level", help="off, info, debug or trace; logs go to stderr.", callback=_set_log_level
    ),
]


def say(text: str) -> None:
    """Print a result."""
    print(printable(mask(text)))


def tell(text: str) -> None:
    """Print progress, a notice or an error."""
    print(printable(mask(text)), file=sys.stderr)


def say_record(record: Any, *, as_json: bool, markdown: bool) -> None:
    """Print a tool's result. A list is printed with all its rows."""
    if as_json:
        say_json(record.to_dict())
    else:
        say(record.to_markdown() if markdown else getattr(record, "to_text", record.__str__)())


def say_json(value: Any) -> None:
    """Print a result for programs. NaN is refused, since it is not JSON: pass None."""
    print(json.dumps(mask(value), indent=2, allow_nan=False, default=str))
