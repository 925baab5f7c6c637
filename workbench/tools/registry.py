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

from workbench.calls import delegation, recorder
from workbench.errors import UsageError
from workbench.kernel.inputs import audit

Function = TypeVar("Function", bound=Callable[..., Any])
_DESTINATION = "to"  # the parameter that names where a tool saves what it fetches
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
        def perform() -> Any:
            if delegation.is_sandboxed() and not _paths_in(function, args, kwargs).keys() - {_DESTINATION}:
                with audit.tool_in_parent():
                    return delegation.ask_parent(name, args, kwargs, recorder.note_gap)
            return function(*args, **kwargs)

        return recorder.call(name, [args, kwargs], perform, effect)

    return cast(Function, through_recorder)


def _paths_in(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    """The local paths that a built-in tool is given. In a sandbox it reads those itself, so that the walls hold."""
    if not function.__module__.startswith("workbench."):
        return {}
    signature = inspect.signature(function)
    given = signature.bind(*args, **kwargs).arguments
    return {
        name: value
        for name, value in given.items()
        if value is not None and "Path" in str(signature.parameters[name].annotation)
    }


def for_sandbox(directory: Path, name: str) -> Callable[..., Any] | None:
    """The tool `name`, as a parent performs it for a sandboxed kernel that works in `directory`."""
    entry = next((tool for tool in tools() if tool.name == name and tool.effect != "none"), None)
    if entry is None:
        return None
    function = entry.function.__wrapped__  # type: ignore[attr-defined]

    def perform(*args: Any, **kwargs: Any) -> Any:
        paths = _paths_in(function, args, kwargs)
        target = (directory / paths.pop(_DESTINATION, ".")).resolve()
        if paths or not target.is_relative_to(directory):
            raise UsageError(f"In a sandbox, {name} can use no path outside {directory}. Name one inside.")
        bound = inspect.signature(function).bind(*args, **kwargs)
        if entry.built_in and bound.arguments.get(_DESTINATION) is not None:
            bound.arguments[_DESTINATION] = target
        return function(*bound.args, **bound.kwargs)

    return perform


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


def own_tools() -> list[Tool]:
    """The user's tools. The built-in ones are not imported."""
    return [tool for tool in _tools.values() if not tool.built_in]


def in_group(group: str) -> list[Tool]:
    """The tools of one built-in group. The other groups are not imported."""
    importlib.import_module(f"workbench.tools.{group}")
    return [tool for name, tool in _tools.items() if name.startswith(f"{group}.")]


def unregister(name: str) -> None:
    """Stop offering one of the user's tools."""
    _tools.pop(name, None)
