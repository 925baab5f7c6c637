"""Routes that users add to their own tools."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import pandas as pd

from workbench.errors import UsageError
from workbench.routing.answer import Answer, Request
from workbench.text import one_line, shorten
from workbench.tools import registry
from workbench.tools.pandawms import Listing

Function = TypeVar("Function", bound=Callable[..., Any])

BUILT_IN = ("docs", "job", "task", "queue", "errors", "codes", "foxden", "research")
PERMISSIONS = ("research", "files", "download", "process", "publish")
_MARK = "_workbench_route"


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

    def mark(function: Function) -> Function:
        if function.__name__ in (*BUILT_IN, *PERMISSIONS):
            raise UsageError(f"ask() already uses the name {function.__name__}. Give your tool another.")
        setattr(function, _MARK, compiled)
        return function

    return mark


def routes() -> dict[str, registry.Tool]:
    return {tool.name: tool for tool in registry.tools() if hasattr(tool.function, _MARK)}


def matching(question: str) -> str | None:
    return next(
        (name for name, tool in routes().items() if getattr(tool.function, _MARK).search(question)), None
    )


def answer(tool: registry.Tool, request: Request) -> Answer:
    if tool.effect == "writes" and tool.name not in request.allowed:
        return request.refusal(tool.name, "run a tool that writes", tool.name)
    result = tool.function(request.question)
    subject = one_line(request.question, 300)
    if isinstance(result, pd.DataFrame):
        table = result if isinstance(result.index, pd.RangeIndex) else result.reset_index()
        listing = Listing(tool.name, table, True, "what the tool returned")
        return Answer(tool.name, [listing], table=table, result=result, subject=subject)
    return Answer(tool.name, [shorten(str(result), 100_000)], result=result, subject=subject)
