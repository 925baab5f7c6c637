"""The allowlist of MCP tools, and their input schemas.

Nothing is offered unless it is listed here, tool by tool and parameter by parameter. List a tool only if it
just reads the configured services or documents. List a parameter only if it cannot name a local file or
folder, an address to call, code to run or a model.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import pydantic
from pydantic import Field

from workbench.errors import UsageError
from workbench.serve import limits, mcp_results
from workbench.tools import registry
from workbench.tools.docs.api import LONGEST_QUESTION


def _inside_the_log(name: str) -> str:
    if name.startswith(("/", "~")) or ".." in name.split("/") or "://" in name or "\\" in name:
        raise ValueError("give the name of a file in the job's log, as pandawms_log_files lists it")
    return name


Question = Annotated[str, Field(max_length=LONGEST_QUESTION)]
_Id = Annotated[int, Field(gt=0, lt=10**18)]
_Hours = Annotated[int, Field(ge=1, le=168)]
_RowCount = Annotated[int, Field(ge=1, le=limits.PAGE_ROWS)]
_Text = Annotated[str, Field(max_length=2000)]
_Words = _Text | Annotated[list[_Text], Field(max_length=50)]
_Condition = _Text | bool | int | float | list[Any] | dict[str, Any] | None
_LogName = Annotated[_Text, pydantic.AfterValidator(_inside_the_log)]  # on the monitor, never on this disk

OFFERED: dict[str, dict[str, Any]] = {
    "docs.search": {"question": Question, "k": Annotated[int, Field(ge=1, le=50)]},
    "pandawms.diagnose_job": {"pandaid": _Id, "log_file": _LogName | None},
    "pandawms.triage": {"taskid": _Id, "logs": Annotated[int, Field(ge=0, le=5)]},
    "pandawms.job": {"pandaid": _Id},
    "pandawms.task": {"taskid": _Id},
    "pandawms.task_jobs": {"taskid": _Id},
    "pandawms.log_files": {"pandaid": _Id},
    "pandawms.read_log": {"pandaid": _Id, "file": _LogName, "start": _Id, "lines": _RowCount},
    "pandawms.queue": {"name": _Text},
    "pandawms.queues": {},
    "pandawms.errors": {"hours": _Hours, "queue": _Text | None},
    "pandawms.site": {"queue": _Text, "hours": _Hours},
    "pandawms.shift": {"hours": _Hours},
    "pandawms.ticket": {"queue": _Text, "hours": _Hours},
    "pandawms.jobs": {
        **dict.fromkeys(["queue", "status", "node"], _Text | None),
        **dict.fromkeys(["taskid", "code", "retries_of"], _Id | None),
        "hours": _Hours | None,
    },
    "pandawms.log_tail": {"pandaid": _Id, "file": _LogName, "lines": _RowCount},
    "pandawms.failing_inputs": {"taskid": _Id, "max_requests": Annotated[int, Field(ge=1, le=100)]},
    "pandawms.code": {"number": int, "source": _Text},
    "pandawms.codes": {"source": _Text},
    "foxden.datasets": {
        "keywords": _Text | Annotated[list[_Words], Field(max_length=50)] | None,
        **dict.fromkeys(["beamline", "cycle", "btr", "technique"], _Condition),
        "filters": Annotated[
            dict[str, _Condition],
            Field(
                max_length=50, description="Other fields' conditions, and exclude, any_of, sort_by, limit."
            ),
        ],
    },
    "foxden.fields": {},
    "foxden.find": {"keywords": _Words, "beamline": _Text | None},
    "foxden.list_graphs": {"beamline": _Text | None, "keywords": _Words | None},
    "foxden.beamlines": {},
    # An IRI is a name to look for on the configured node. It is never fetched.
    "foxden.triples": dict.fromkeys(["s", "p", "o", "graph", "beamline"], _Text | None),
    "foxden.describe": {"iri": _Text},
    "foxden.metadata": {"did": _Text},
    "foxden.values": {"field": _Text, "filters": Annotated[dict[str, _Condition], Field(max_length=50)]},
    "foxden.files": {"did": _Text, "pattern": _Text, "kind": Literal["raw", "reduced", "meta"]},
    "foxden.parents": {"did": _Text},
    "foxden.children": {"did": _Text},
}
_FIXED = {"foxden.files": {"via": "service"}}  # a record's path must not lead a remote caller to this disk
_PAGING: dict[str, Any] = {
    "offset": (int, Field(0, ge=0, description="How many rows to pass over: the last page's `next_offset`.")),
    "max_rows": (int, Field(200, ge=1, le=limits.PAGE_ROWS, description="The most rows in this page.")),
}


class Arguments(pydantic.BaseModel, extra="forbid", coerce_numbers_to_str=True):
    pass


@dataclass(frozen=True)
class McpTool:
    """A tool as MCP shows it. `call` takes checked `arguments` and the id of the user, if one is known."""

    name: str
    description: str
    arguments: type[Arguments]
    result: type[mcp_results.Result]
    call: Callable[[Any, str], mcp_results.Result]
    read_only: bool = True


def from_registry() -> list[McpTool]:
    known = {tool.name: tool for tool in registry.tools() if tool.built_in and tool.effect != "writes"}
    return [_derive(known[name], types) for name, types in OFFERED.items()]


def _derive(tool: registry.Tool, types: dict[str, Any]) -> McpTool:
    result = mcp_results.result_of(tool.function)
    parameters = inspect.signature(tool.function).parameters
    fields: dict[str, Any] = {name: (kind, _default(parameters[name])) for name, kind in types.items()}
    paging = _PAGING if result is mcp_results.Table else {}
    spread = next((name for name in types if parameters[name].kind is inspect.Parameter.VAR_KEYWORD), "")

    def call(arguments: Arguments, user: str) -> mcp_results.Result:
        given = arguments.model_dump()
        page = {name: given.pop(name) for name in paging}
        more = given.pop(spread, {})
        if named := sorted(more.keys() & parameters.keys()):  # else it would be a way round the list
            raise UsageError(f"{named[0]} does not belong in {spread}. Give it as an argument of its own.")
        found = tool.function(**given, **more, **_FIXED.get(tool.name, {}))
        return mcp_results.Table.page(found, **page) if paging else result.of(found)

    name = tool.name.replace(".", "_")  # model providers refuse a dot in a function's name
    arguments = pydantic.create_model(name, __base__=Arguments, **fields, **paging)
    return McpTool(name, _description(tool, parameters.keys() - types.keys()), arguments, result, call)


def _default(parameter: inspect.Parameter) -> Any:
    if parameter.kind is parameter.VAR_KEYWORD:
        return {}
    return ... if parameter.default is parameter.empty else parameter.default


def _description(tool: registry.Tool, withheld: set[str]) -> str:
    """A docstring without the entries for parameters that are not offered, or the page that an id may be."""
    doc = tool.doc
    for name in withheld:
        doc = doc.replace(tool.parameter_docs.get(name, ""), "")
    return doc.replace(", or the address of its page", "")
