"""Lets a model pick a route, or a few read-only tools of the registry and their arguments."""

import datetime
import inspect
import json
import re
import typing
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import pydantic

from workbench import models, validation
from workbench.calls import recorder
from workbench.errors import ModelError
from workbench.models.prompts import render
from workbench.routing import routes
from workbench.routing.answer import Request
from workbench.routing.tool_call import MOST_CALLS, OF_THE_JOB, ToolCall
from workbench.text import fenced, one_line, shorten
from workbench.tools import registry

Offered = Mapping[str, Mapping[str, Any]]  # by tool, the type of each parameter that a remote caller may give
Picked = str | tuple[list[ToolCall], str]

_PLAIN = (int, float, str, bool, type(None), list, dict, Any)
_IDS = ("pandaid", "taskid", "retries_of")
_TABLES = ("pandawms.code", "pandawms.codes")  # marked as only computing, which they do


@dataclass(frozen=True)
class Candidate:
    tool: registry.Tool
    arguments: type[pydantic.BaseModel]

    @property
    def description(self) -> str:
        parameters = inspect.signature(self.tool.function).parameters
        names = list(self.arguments.model_fields)
        usage = inspect.Signature([parameters[n].replace(annotation=inspect.Parameter.empty) for n in names])
        # A paragraph about the result's attributes has no bearing on the choice.
        more = " ".join(self.tool.doc.partition("Args:")[0].split("\n\n")[1:2])
        told = [] if re.search(r"`\.\w|`attrs", more) else more.split()
        entries = (" ".join(self.tool.parameter_docs.get(name, "").split()) for name in names)
        return " ".join([f"{self.tool.name}{usage}: {self.tool.summary}", *told, *filter(None, entries)])


def candidates(allowed: frozenset[str], offered: Offered | None) -> dict[str, Candidate]:
    """The tools that only read, with the parameters that a model may give. `offered` is for a remote caller."""
    own_routes, found = routes.added(), {}
    for tool in registry.tools():
        parameters = inspect.signature(tool.function).parameters
        # A built-in tool that "only computes" may work through others that write or pay.
        reads = (
            tool.effect == "reads" or (tool.effect == "none" and not tool.built_in) or tool.name in _TABLES
        )
        saves_or_pays = parameters.keys() & {"to", "folder", "model"}
        if not reads or saves_or_pays or tool.name in own_routes or tool.name.startswith("docs."):
            continue
        if offered is not None and not (tool.built_in and tool.name in offered):
            continue
        named = {n: p for n, p in parameters.items() if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
        kinds = {
            n: _kind(p, "files" in allowed) if offered is None else offered[tool.name].get(n)
            for n, p in named.items()
        }
        if all(
            kinds.get(n) or p.default is not p.empty or p.kind is p.VAR_KEYWORD for n, p in parameters.items()
        ):
            fields: dict[str, Any] = {
                n: (kinds[n], ... if p.default is p.empty else p.default)
                for n, p in named.items()
                if kinds[n]
            }
            config = pydantic.ConfigDict(extra="forbid", coerce_numbers_to_str=True, protected_namespaces=())
            found[tool.name] = Candidate(
                tool, pydantic.create_model("Arguments", __config__=config, **fields)
            )
    return found


def _kind(parameter: inspect.Parameter, files: bool) -> Any:
    """The JSON type of a parameter, or None if a model may not give it."""
    declared = parameter.annotation
    declared = Any if declared is parameter.empty or isinstance(declared, str) else declared
    options = (
        typing.get_args(declared)
        if typing.get_origin(declared) in (typing.Union, type(int | str))
        else (declared,)
    )
    if parameter.name == "path" or any(
        isinstance(each, type) and issubclass(each, PurePath) for each in options
    ):
        return str if files and parameter.name == "path" else None
    if parameter.name.startswith("_") or hasattr(pydantic.BaseModel, parameter.name):
        return None
    if all(each in _PLAIN or typing.get_origin(each) is typing.Literal for each in options):
        return declared
    return Any if any((typing.get_origin(each) or each) in _PLAIN for each in options) else None


def choose(request: Request, offered: Offered | None) -> Picked | None:
    """The name of a route, or checked calls and what they leave out. None if the model gives neither."""
    table, tools = routes.table(), candidates(request.allowed, offered)
    known = [request.question, *(f"{past.question} {past.answer} {past.state}" for past in request.earlier)]

    def parse(reply: Any) -> Picked:
        if isinstance(reply, dict) and (reply.get("calls") or reply.get("tool")):
            given = reply.get("calls") or [reply]
            if not isinstance(given, list) or len(given) > MOST_CALLS:
                raise ValueError(f"give a list of at most {MOST_CALLS} calls")
            calls = [_checked(each, tools, " ".join(known), request.question) for each in given]
            return calls, one_line(str(reply.get("unused") or ""), 200)
        name = str(reply.get("route") if isinstance(reply, dict) else reply).strip()
        if not (found := [each for each in table if each.lower() == name.lower()]):
            raise ValueError(f"give a tool and its arguments, or one of the routes {', '.join(table)}")
        return found[0]

    earlier = [
        (one_line(past.question, 200), past.route, json.dumps(_in_view(past.state)))
        for past in request.earlier
    ]
    prompt = render(
        "routing/call",
        question=fenced(shorten(request.question, 2000)),
        earlier=earlier,
        routes=table,
        now=recorder.call("clock", None, _now),  # recorded, so that a replay makes the same request
        most=MOST_CALLS,
        tools=[each.description for each in tools.values()],
    )
    try:
        chosen: Picked = models.complete_json(
            prompt, parse=parse, model=request.model, soft_temperature=0, attempts=2
        )
    except ModelError:
        return None
    return chosen


def _now() -> str:
    return f"{datetime.datetime.now(datetime.UTC):%A %Y-%m-%d %H:%M} UTC"


def _in_view(state: dict[str, Any]) -> dict[str, Any]:
    return {name: state[name] for name in ("call", *_IDS, "queue") if state.get(name)}


def _checked(call: Any, tools: dict[str, Candidate], known: str, question: str) -> ToolCall:
    if not isinstance(call, dict):
        raise ValueError('each call must have a "tool" and its "arguments"')
    name, given = str(call.get("tool")), call.get("arguments") or {}
    if name not in tools:
        raise ValueError(f"there is no tool {one_line(name, 60)!r} in the list")
    given = (
        {key: value for key, value in given.items() if value is not None}
        if isinstance(given, dict)
        else given
    )
    try:
        arguments = tools[name].arguments.model_validate(given).model_dump(exclude_unset=True)
    except pydantic.ValidationError as error:
        raise ValueError(validation.describe(error)) from None
    for key in arguments.keys() & _IDS:
        if str(arguments[key]) not in [*re.findall(r"\d+", known), *OF_THE_JOB]:
            raise ValueError(
                f"that {key} is not in the conversation; choose the route job or task, which asks for it"
            )
    if "path" in arguments and arguments["path"] not in question:
        raise ValueError("the question does not name that path")
    return ToolCall(name, arguments)
