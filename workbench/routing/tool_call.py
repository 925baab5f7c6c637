"""A call of a tool, as an answer shows it and as a conversation remembers it."""

import ast
import re
from dataclasses import dataclass, field
from typing import Any

LABEL = "Call: "
MOST_CALLS = 3  # for one question
# What stands for a field of the job that an earlier call of the same question looked at.
OF_THE_JOB = {"<node>": "wn", "<queue>": "computingsite", "<task>": "jeditaskid"}
_SHOWN = re.compile(rf"(?m)^{LABEL}`{{0,9}} ?([\w.]{{1,100}}\(.{{0,2000}}\)) ?`{{0,9}}$")
_ROUTES = {
    "job": ("job", "diagnose_job", "diagnose_log", "log_files", "read_log", "log_tail"),
    "task": ("task", "triage", "task_jobs", "failing_inputs"),
    "queue": ("queue", "queues"),
    "codes": ("code", "codes"),
}


@dataclass(frozen=True)
class ToolCall:
    """A tool's name and its arguments. It prints as Python."""

    tool: str
    arguments: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"{self.tool}({', '.join(f'{name}={value!r}' for name, value in self.arguments.items())})"

    @property
    def route(self) -> str:
        """The route under which its answer is given."""
        group, _, name = self.tool.rpartition(".")
        if group != "pandawms":
            return group or name
        return next((route for route, names in _ROUTES.items() if name in names), "errors")

    @property
    def state(self) -> dict[str, Any]:
        """What a follow-up can refer to."""
        named = {name: self.arguments.get(name) for name in ("pandaid", "taskid", "queue", "hours")}
        named |= {"queue": self.arguments.get("name")} if self.tool == "pandawms.queue" else {}
        return {"call": dict(vars(self)), **{name: value for name, value in named.items() if value}}


def of_panda(tool: str, /, **arguments: Any) -> ToolCall:
    """A call of a PanDA tool, without the arguments that are empty."""
    return ToolCall(f"pandawms.{tool}", {name: value for name, value in arguments.items() if value})


def shown_in(answer: str) -> ToolCall | None:
    """The call that an answer's text or Markdown shows."""
    try:
        node = ast.parse(_SHOWN.findall(answer)[-1], mode="eval").body
        if not isinstance(node, ast.Call):
            return None
        arguments = {str(each.arg): ast.literal_eval(each.value) for each in node.keywords}
    except (IndexError, SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return None
    return ToolCall(ast.unparse(node.func), {k: v for k, v in arguments.items() if isinstance(v, int | str)})
