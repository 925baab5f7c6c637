"""The tool registry. The agent's prompt, `help()`, the reference, the commands, the router and MCP read it."""

import functools
import importlib
import inspect
import pkgutil
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar, cast, overload

from workbench.calls import recorder
from workbench.errors import UsageError

Function = TypeVar("Function", bound=Callable[..., Any])
Effect = Literal["reads", "writes", "none"]


@dataclass(frozen=True)
class Tool:
    name: str  # as a cell spells it: `call_llm`, `pandawms.job`
    function: Callable[..., Any]
    effect: Effect
    main: bool
    command: bool = False

    @property
    def built_in(self) -> bool:
        return str(self.function.__module__).startswith("workbench.")

    @property
    def doc(self) -> str:
        return inspect.getdoc(self.function) or ""

    @property
    def summary(self) -> str:
        """The docstring's first paragraph, on one line."""
        return " ".join(self.doc.split("\n\n")[0].split())

    @property
    def parameter_docs(self) -> dict[str, str]:
        """Each entry under the docstring's `Args:`, as it is written there."""
        return {entry[1]: entry[0] for entry in re.finditer(r"\n    (\w+): .*(\n        .*)*", self.doc)}

    @property
    def usage(self) -> str:
        return usage(self.name, self.function)


def usage(name: str, function: Callable[..., Any]) -> str:
    """The name and parameters, without annotations."""
    parameters = inspect.signature(function).parameters.values()
    return f"{name}{inspect.Signature([p.replace(annotation=p.empty) for p in parameters])}"


_tools: dict[str, Tool] = {}


@overload
def tool(function: Function, /) -> Function: ...
@overload
def tool(
    *, group: str = "", effect: Effect = "reads", main: bool = True, command: bool = False
) -> Callable[[Function], Function]: ...
def tool(
    function: Any = None,
    /,
    *,
    group: str = "",
    effect: Effect = "reads",
    main: bool = True,
    command: bool = False,
) -> Any:
    """Offer a function to the agent. The first paragraph of its docstring is what the model reads.

    Args:
        group: the module that cells reach it through, as in `pandawms.job`.
        effect: `reads` or `writes` if it touches anything outside: in a run its result is recorded, and a
            replay gives that result without calling it. `none` if it only computes, changes its arguments,
            or works through other tools: a replay runs it again.
        main: whether it has a line in the prompt. The others are found through `help()`.
        command: whether a built-in tool is also a subcommand of `workbench panda` or `workbench foxden`.
    """

    def register(function: Function) -> Function:
        name = f"{group}.{function.__name__}" if group else function.__name__
        offered = function if effect == "none" else recorded(name, function, effect)
        entry = Tool(name, offered, effect, main, command)
        if not entry.built_in:
            _check_own(entry)
        _tools[name] = entry
        return offered

    return register if function is None else register(function)


def recorded(name: str, function: Function, effect: recorder.Effect = "reads") -> Function:
    """`function`, passing through the recorder under `name`."""

    @functools.wraps(function)
    def through_recorder(*args: Any, **kwargs: Any) -> Any:
        return recorder.call(name, [args, kwargs], lambda: function(*args, **kwargs), effect)

    return cast(Function, through_recorder)


def _check_own(entry: Tool) -> None:
    if not all(part.isidentifier() for part in entry.name.split(".")) or not entry.doc:
        raise UsageError(
            f"The tool {entry.name} needs a name and a docstring: define it with `def` and describe it."
        )
    root = entry.name.partition(".")[0]
    if any(other.built_in and other.name.partition(".")[0] == root for other in tools()):
        raise UsageError(f"Workbench already has a tool called {root}. Give yours another name.")


def tools() -> list[Tool]:
    """Every tool: the built-in ones by group, then the user's."""
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        if module.ispkg:
            importlib.import_module(f"workbench.tools.{module.name}")
    return sorted(
        _tools.values(), key=lambda t: (not t.built_in, t.name.rpartition(".")[0], str(t.function.__module__))
    )


def in_group(group: str) -> list[Tool]:
    """The tools of one built-in group. The other groups are not imported."""
    importlib.import_module(f"workbench.tools.{group}")
    return [tool for name, tool in _tools.items() if name.startswith(f"{group}.")]


def unregister(name: str) -> None:
    """Stop offering one of the user's tools."""
    _tools.pop(name, None)
