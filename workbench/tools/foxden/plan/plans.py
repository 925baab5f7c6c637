"""A plan: an intent, and one to three calls of the read-only tools."""

import inspect
import json
import keyword
from dataclasses import dataclass, field
from typing import Any, Self

import pandas as pd

from workbench.calls.records import storable
from workbench.display.html import fragment, tag
from workbench.errors import UsageError
from workbench.tools.foxden.queries import OPERATIONS

MOST_CALLS = 3
_WRAPPERS = ("args", "arguments", "filters", "where")  # models like to nest the arguments in one of these


@storable("foxden.Call")
@dataclass(frozen=True)
class Call:
    op: str
    arguments: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def read(cls, given: Any) -> Self:
        """A call from JSON such as `{"op": "find", "keywords": ["CeO2"]}`."""
        op = str(given.get("op")).strip().lower() if isinstance(given, dict) else None
        if op is None or op not in OPERATIONS:
            raise UsageError(
                f"{json.dumps(given)} is no call. It needs an op, one of: {', '.join(OPERATIONS)}."
            )
        flat = dict(given)
        for wrapper in _WRAPPERS:
            flat |= flat.pop(wrapper) if isinstance(flat.get(wrapper), dict) else {}
        arguments = {
            name: value for name, value in flat.items() if name != "op" and value not in (None, "", [], {})
        }
        signature = inspect.signature(OPERATIONS[op])
        try:
            signature.bind(**arguments)
        except TypeError as error:
            taken = ", ".join(signature.parameters) or "no arguments"
            raise UsageError(f"{op} takes {taken}, and this call is wrong: {error}.") from None
        return cls(op, arguments)

    def run(self) -> pd.DataFrame:
        return OPERATIONS[self.op](**self.arguments)

    def to_dict(self) -> dict[str, Any]:
        return {"op": self.op, **self.arguments}

    def __str__(self) -> str:
        named = {n: v for n, v in self.arguments.items() if n.isidentifier() and not keyword.iskeyword(n)}
        others = {name: value for name, value in self.arguments.items() if name not in named}
        parts = [f"{name}={value!r}" for name, value in named.items()] + [f"**{others!r}"] * bool(others)
        return f"{self.op}({', '.join(parts)})"


@storable("foxden.Plan")
@dataclass(frozen=True, repr=False)
class Plan:
    """A plan without calls has a `clarification`. `count_by` is a field by which the answer counts datasets."""

    intent: str = "query"
    calls: list[Call] = field(default_factory=list)
    explanation: str = ""
    clarification: str = ""
    count_by: str = ""

    @classmethod
    def read(cls, given: Any) -> Self:
        """A plan from JSON. What is wrong with it is said in words for the model that wrote it."""
        if not isinstance(given, dict):
            raise UsageError("A plan is one JSON object, with an intent and calls.")
        try:
            json.dumps(given, allow_nan=False)
        except ValueError:
            raise UsageError("A plan cannot hold NaN or Infinity. Leave that bound out.") from None
        calls = given.get("calls") or given.get("call") or []
        calls = calls if isinstance(calls, list) else [calls]
        if len(calls) > MOST_CALLS:  # dropping the rest would give a silently partial answer
            raise UsageError(
                f"A plan has at most {MOST_CALLS} calls. Give alternatives as a list in one call."
            )
        intent, explanation, clarification, count_by = (
            str(given.get(name) or "").strip()
            for name in ("intent", "explanation", "clarification", "count_by")
        )
        if not calls and not clarification:
            raise UsageError("A plan needs calls or, if the question is unclear, a clarification.")
        intent = intent.lower() if intent.lower() in ("download", "process") else "query"
        return cls(intent, [Call.read(call) for call in calls], explanation, clarification, count_by)

    @property
    def python(self) -> str:
        """One line that does the same, after `from workbench.tools import foxden`. It publishes nothing."""
        calls = ", ".join(f"foxden.{call}" for call in self.calls)
        found = f"[{calls}]" if len(self.calls) > 1 else calls
        return found if self.intent == "query" or not found else f"foxden.{self.intent}({found})"

    def to_dict(self) -> dict[str, Any]:
        said = {
            name: text
            for name in ("explanation", "clarification", "count_by")
            if (text := getattr(self, name))
        }
        return {"intent": self.intent, **said, "calls": [call.to_dict() for call in self.calls]}

    def __repr__(self) -> str:
        return self.python or self.clarification

    def _repr_html_(self) -> str:
        return fragment(tag("code", "", repr(self)))
