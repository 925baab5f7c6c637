"""The table of routes. `@route` fills it, with the built-in handlers and with users' tools."""

import functools
import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import pandas as pd

from workbench.display.listing import Listing
from workbench.errors import UsageError
from workbench.routing.answer import Answer, Request
from workbench.text import one_line, shorten
from workbench.tools import registry

Function = TypeVar("Function", bound=Callable[..., Any])

PERMISSIONS = ("research", "files", "download", "process", "publish")
_PATTERN = "_workbench_route"  # kept on a tool's function, so that its route lasts as long as the tool


@dataclass(frozen=True)
class Route:
    summary: str  # what a model chooses by
    pattern: re.Pattern[str]
    handler: Callable[[Request], Answer]


_built_in: dict[str, Route] = {}


def route(pattern: str | None = None) -> Callable[[Function], Function]:
    """Make a tool a route of `ask()`, under the tool's name. Use it together with `@workbench.tool`.

    The tool is called with the question, and returns Markdown or a DataFrame. It gets the questions in which
    the regular expression `pattern` is found, in any letter case, and those that a model gives it on the
    strength of its docstring. A tool that writes must be named in `allow`.
    """
    try:
        compiled = re.compile(pattern or "(?!)", re.IGNORECASE)
    except (re.error, TypeError) as error:
        raise UsageError(f'Write @route() or @route("a regular expression"): {error}.') from None

    def register(function: Function) -> Function:
        if str(function.__module__).startswith(f"{__package__}."):
            doc = " ".join(str(inspect.getdoc(function)).split()).removesuffix(".")
            _built_in[function.__name__] = Route(doc[0].lower() + doc[1:], compiled, function)
        elif function.__name__ in (*_built_in, *PERMISSIONS):
            raise UsageError(f"ask() already uses the name {function.__name__}. Give your tool another.")
        setattr(function, _PATTERN, compiled)
        return function

    return register


def built_in() -> dict[str, Route]:
    """The routes that come with Workbench. The default, `docs`, is first."""
    return {"docs": _built_in["docs"], **_built_in}


def added() -> dict[str, Route]:
    """The routes of users' tools."""
    return {
        tool.name: Route(tool.summary, pattern, functools.partial(_call_tool, tool))
        for tool in registry.tools()
        if (pattern := getattr(tool.function, _PATTERN, None))
    }


def table() -> dict[str, Route]:
    return built_in() | added()


def matching(question: str) -> str | None:
    """The first route whose pattern is found in the question. Users' routes are tried first."""
    candidates = added() | built_in()
    return next((name for name, each in candidates.items() if each.pattern.search(question)), None)


def _call_tool(tool: registry.Tool, request: Request) -> Answer:
    if tool.effect == "writes" and tool.name not in request.allowed:
        return request.refusal(tool.name, "run a tool that writes", tool.name)
    result = tool.function(request.question)
    subject = one_line(request.question, 300)
    if isinstance(result, pd.DataFrame):
        table = result if isinstance(result.index, pd.RangeIndex) else result.reset_index()
        listing = Listing(tool.name, table, True, "what the tool returned")
        return Answer(tool.name, [listing], table=table, result=result, subject=subject)
    return Answer(tool.name, [shorten(str(result), 100_000)], result=result, subject=subject)
