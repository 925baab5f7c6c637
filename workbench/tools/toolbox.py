"""The tools in a cell's namespace, and `help()`."""

import dataclasses
import functools
import importlib
import inspect
import pydoc
import types
from collections.abc import Callable, Iterable
from typing import Any

from workbench.calls import recorder
from workbench.errors import ReplayError
from workbench.files import bundled
from workbench.kernel.interface import Toolbox
from workbench.text import one_line
from workbench.tools import registry
from workbench.tools.registry import Tool

_LISTING = 5_700  # characters: the model sees only 6,000 of a cell's output


def workflows() -> list[str]:
    """The names of the worked examples."""
    return sorted(path.stem for path in (bundled("prompts") / "workflows").glob("*.md"))


def supplier(recorded: Iterable[str] = (), isolated: bool = False) -> Callable[[], Toolbox]:
    """What a kernel calls to get its tools, the user's own among them.

    `recorded` names user's tools that a run had. Those not defined here answer from the recordings alone.
    An `isolated` kernel gets only the manual of a tool that touches the outside, not its code or its credentials.
    """
    own = registry.own_tools()
    if isolated:
        own = [tool if tool.effect == "none" else _stub(tool) for tool in own]
    return functools.partial(_build, own, tuple(recorded))


def _stub(tool: Tool) -> Tool:
    function: Any = _absent(tool.name)
    function.__doc__ = tool.doc
    parameters = inspect.signature(tool.function).parameters.values()
    function.__signature__ = inspect.Signature([p.replace(annotation=p.empty) for p in parameters])
    return dataclasses.replace(
        tool,
        function=registry.recorded(tool.name, function, "writes" if tool.effect == "writes" else "reads"),
    )


def _build(own: list[Tool], recorded: tuple[str, ...]) -> Toolbox:
    tools = [*(tool for tool in registry.tools() if tool.built_in), *own]
    functions = {name: registry.recorded(name, _absent(name)) for name in recorded}
    names: dict[str, Any] = {"workbench": importlib.import_module("workbench")}
    for tool in tools:
        if tool.built_in and (group := tool.name.rpartition(".")[0]):
            names[group] = importlib.import_module(f"workbench.tools.{group}")
        else:
            functions[tool.name] = tool.function
    for name, function in functions.items():
        group, _, bare = name.rpartition(".")
        (vars(names.setdefault(group, types.SimpleNamespace())) if group else names)[bare] = function
    return Toolbox(names, {"help": functools.partial(_help, tools)})


def _absent(name: str) -> Callable[..., Any]:
    def absent(*_: Any, **__: Any) -> Any:
        raise ReplayError(f"The run used your tool {name}, which is not defined here. Define it first.")

    absent.__name__, absent.__module__ = name, "__main__"
    return absent


def _help(tools: list[Tool], subject: Any = "") -> None:
    own = inspect.unwrap(subject) if inspect.isfunction(subject) else subject
    named = next((tool.name for tool in tools if inspect.unwrap(tool.function) is own), None)
    if isinstance(subject, types.ModuleType) and subject.__name__.startswith("workbench.tools."):
        named = subject.__name__.rpartition(".")[2]
    topic = named or (
        subject if isinstance(subject, str) else getattr(subject, "__name__", type(subject).__name__)
    )
    # Recorded, so that a run still verifies when a later release has reworded the manual.
    print(recorder.call("help", topic.rpartition(".")[2], lambda: _manual(tools, topic) or _pydoc(subject)))


def _manual(tools: list[Tool], topic: str) -> str | None:
    if topic in workflows():
        return (bundled("prompts") / "workflows" / f"{topic}.md").read_text(encoding="utf-8")
    if tool := next((tool for tool in tools if tool.name == topic), None):
        return f"{tool.usage}\n\n{tool.doc}"
    if group := [tool for tool in tools if tool.name.startswith(f"{topic}.")]:
        return "\n".join(f"{tool.usage}: {tool.summary}" for tool in group)
    if topic:
        return None
    width = _LISTING // len(tools)
    lines = [f"{tool.name}: {one_line(tool.summary, max(width - len(tool.name) - 3, 20))}" for tool in tools]
    return "\n".join([*lines, f"Worked examples, by help(name): {', '.join(map(repr, workflows()))}"])


def _pydoc(subject: Any) -> str:
    try:
        return pydoc.plain(pydoc.render_doc(subject))
    except ImportError:
        return f"There is no tool or example called {subject!r}. help() lists them."
