"""Builds commands from signatures: those of tools, and of dataclasses of options that commands share."""

import dataclasses
import functools
import inspect
import typing
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from workbench.cli import common
from workbench.tools import registry


def expand_options(command: Callable[..., None]) -> Any:
    """`command` with each parameter that is a dataclass replaced by one option for each of its fields."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        n: p.annotation for n, p in own.items() if dataclasses.is_dataclass(p.annotation)
    }
    shared = [each for group in groups.values() for each in inspect.signature(group).parameters.values()]

    @functools.wraps(command)
    def run(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in dataclasses.fields(group)})
        command(**given)

    return _taking(run, [*(each for name, each in own.items() if name not in groups), *shared])


def tool_group(group: str) -> type[TyperGroup]:
    """A command group that also has the tools of `group` that are marked `command=True`.

    They are imported only when its subcommands are looked up, so that other commands start quickly.
    """

    class ToolGroup(TyperGroup):
        @property
        def commands(self) -> Any:
            marked = [_command(tool) for tool in registry.in_group(group) if tool.command]
            return {command.name: command for command in marked} | self._written

        @commands.setter
        def commands(self, written: Any) -> None:
            self._written = written

    return ToolGroup


def _command(tool: registry.Tool) -> Any:
    def run(markdown: common.Markdown = False, as_json: common.Json = False, **arguments: Any) -> None:
        common.say_record(_call(tool, arguments), as_json=as_json, markdown=markdown)

    options = [_option(tool, each) for each in inspect.signature(tool.function).parameters.values()]
    *formats, _ = inspect.signature(run).parameters.values()
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command(tool.function.__name__.replace("_", "-"), help=tool.summary)(_taking(run, options + formats))
    return typer.main.get_command(app)


def _call(tool: registry.Tool, arguments: dict[str, Any]) -> Any:
    import pandas as pd

    from workbench.display.listing import Listing

    found = tool.function(**arguments)
    if not isinstance(found, pd.DataFrame):
        return found
    complete, notes = found.attrs.get("complete", True), found.attrs.get("notes", [])
    simulated = found.attrs.get("stand_in", False)
    return Listing(tool.name, found, complete, "what the tool returned", notes, simulated=simulated)


def _option(tool: registry.Tool, parameter: inspect.Parameter) -> inspect.Parameter:
    """A parameter as an option. One that takes text among other types, such as `int | str`, gets text."""
    kind = parameter.annotation
    if typing.get_origin(kind) is not list and str in typing.get_args(kind):
        kind = str
    text = tool.parameter_docs.get(parameter.name, "").partition(": ")[2]
    return parameter.replace(annotation=Annotated[kind, typer.Option(help=" ".join(text.split()))])


def _taking(run: Any, parameters: list[inspect.Parameter]) -> Any:
    run.__signature__ = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in parameters])
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run
