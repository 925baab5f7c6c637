"""How a sandboxed kernel, which has no key and no network, has its parent make a call for it.

Both ways go as the codec's JSON, never as a pickle, and only functions that are marked here can be asked for.
"""

import contextvars
import functools
import importlib
import json
import os
import socket
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

from workbench import errors
from workbench.calls import codec, store

T = TypeVar("T")
P = ParamSpec("P")
ADDRESS = "WORKBENCH_PARENT_SOCKET"  # set only inside a sandbox
# The recorded call that is being performed, under which the parent records the calls that it makes in turn.
scope = contextvars.ContextVar("workbench_delegation_scope", default="")
_MARK = "_workbench_delegated"


def is_sandboxed() -> bool:
    return ADDRESS in os.environ


def delegated(function: Callable[P, T]) -> Callable[P, T]:
    """Have a sandboxed kernel's parent run this top-level function. It must be safe with any arguments."""

    @functools.wraps(function)
    def here_or_in_parent(*args: P.args, **kwargs: P.kwargs) -> T:
        if is_sandboxed():
            return cast(T, ask_parent(f"{function.__module__}:{function.__name__}", args, kwargs))
        return function(*args, **kwargs)

    setattr(here_or_in_parent, _MARK, True)
    return here_or_in_parent


def find(name: str) -> Callable[..., Any] | None:
    """The `delegated` function of Workbench's that has this name."""
    module, _, attribute = name.partition(":")
    if not module.startswith(("workbench.calls.", "workbench.models.", "workbench.tools.")):
        return None
    function = getattr(importlib.import_module(module), attribute, None)
    return function if getattr(function, _MARK, False) is True else None


def ask_parent(
    name: str, args: tuple[Any, ...], kwargs: dict[str, Any], on_loss: Callable[[str], None] = lambda _: None
) -> Any:
    """`on_loss` hears of what the arguments or the result lost on their way."""
    sent = codec.Packing()
    try:
        request = {"name": name, "arguments": codec.encode([list(args), kwargs], sent), "scope": scope.get()}
    except codec.NotStorable as error:
        raise errors.UsageError(
            f"In a sandbox, a tool takes only tables, arrays and plain data: {error}."
        ) from None
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(os.environ[ADDRESS])
        connection.sendall(json.dumps(request).encode() + b"\n")
        with connection.makefile("rb") as stream:
            line = stream.readline()
    if not line:
        raise errors.Stopped
    answer = json.loads(line)
    for part, losses in (("arguments", sent.losses), ("result", answer.pop("losses"))):
        if losses:
            on_loss(f"The {part} of {name} could not cross the sandbox's wall whole: {'; '.join(losses)}.")
    return store.Recording(0, name, "", 0, "", **answer).outcome()
