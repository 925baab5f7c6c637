"""The answer to a question: for people as text or HTML, and for programs as the FabricNode agent's record."""

import functools
import re
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

from workbench.calls.records import storable
from workbench.display.html import fragment, paragraphs, tag
from workbench.display.tables import html_table, json_cell, json_cells, key_values, text_table
from workbench.text import count, printable
from workbench.tools.foxden import records
from workbench.tools.foxden.actions.derived import Processing
from workbench.tools.foxden.actions.downloads import Download
from workbench.tools.foxden.node.catalogue import STAND_IN
from workbench.tools.foxden.plan.plans import Plan
from workbench.tools.foxden.records import brief

STATE_VERSION = 1
_MOST_COUNTS = 30
_WHERE = re.compile(r"\b(?:raw|locations?|paths?|where (?:is|are))\b")


@storable("foxden.Answer", added=("unfiltered",))
@dataclass(frozen=True, repr=False)
class Answer:
    """`tables` has one table for each call of the `plan`.

    If nothing matched, `suggestion` may be the answer to a looser query. It is never downloaded or processed.
    """

    question: str
    plan: Plan | None = None
    tables: list[pd.DataFrame] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    suggestion: "Answer | None" = None
    summary: str = ""
    download: Download | None = None
    processing: Processing | None = None
    error: str = ""
    error_type: str = ""  # its class in workbench.errors
    action_error: str = ""
    # Settings, times, and the calls to models and the node.
    trace: dict[str, Any] = field(default_factory=dict, compare=False)
    unfiltered: Plan | None = None  # the question's own plan, if filters were added to it

    @property
    def status(self) -> Literal["ok", "clarification", "error"]:
        return "error" if self.error or self._failures() else "ok" if self.tables else "clarification"

    @functools.cached_property
    def table(self) -> pd.DataFrame:
        """All that was found, in one table."""
        if len(self.tables) == 1:
            return self.tables[0]
        table = pd.concat(self.tables).drop_duplicates(ignore_index=True) if self.tables else pd.DataFrame()
        table.attrs = {"complete": self.complete, "stand_in": self.stand_in, "notes": self.notes}
        return table

    @functools.cached_property
    def graphs(self) -> list[str]:
        """The graph IRIs of the datasets that were found."""
        return records.names_in([table for table in self.tables if {"graph", "g"} & set(table.columns)])

    @property
    def complete(self) -> bool:
        return all(table.attrs["complete"] for table in self.tables)

    @property
    def stand_in(self) -> bool:
        return any(table.attrs["stand_in"] for table in self.tables)

    @property
    def notes(self) -> list[str]:
        """What was assumed, not understood, not compared or left out."""
        notes = dict.fromkeys(
            [*self.remarks, *(note for table in self.tables for note in table.attrs["notes"])]
        )
        return sorted(notes, key=lambda note: note == STAND_IN)

    @property
    def python(self) -> str:
        """The plan as one line of Python."""
        return self.plan.python if self.plan else ""

    @property
    def state(self) -> dict[str, Any]:
        """What a follow-up needs, as JSON data: pass a list of these to `ask` as `earlier`."""
        plan = self.plan.to_dict() if self.plan and not self.error else None
        own = {"unfiltered": self.unfiltered.to_dict()} if plan and self.unfiltered else {}
        return {"version": STATE_VERSION, "question": self.question, "plan": plan, **own}

    @property
    def headline(self) -> str:
        if self.error or not self.plan or not self.tables:
            return f"Error: {self.error}" if self.error else self.plan.clarification if self.plan else ""
        rows = sum(map(len, self.tables))
        if not any("graph" in table.columns for table in self.tables):
            noun = {"beamlines": "beamline", "fields": "field", "values": "value"}.get(
                self.plan.calls[0].op, "triple"
            )
            return f"Found {count(rows, noun)}."
        about = self.tables[0].attrs
        total = f"of {about['total']:,} {'in FOXDEN' if 'source' in about else 'on the node'}"
        found = f"Found {count(len(self.graphs), 'dataset')}, {total}."
        return f"{found}{self._counts()}" if self.graphs else f"No dataset matches, {total}."

    def _counts(self) -> str:
        name = self.plan.count_by if self.plan else ""
        if name not in self.table.columns:
            return ""
        values = self.table[name].map(json_cell)
        if name in ("beamline", "technique", "detector"):
            values = values.str.split(", ").explode()
        counts = values.replace("", "not recorded").value_counts()
        listed = "; ".join(f"{value}: {number:,}" for value, number in counts.head(_MOST_COUNTS).items())
        more = f"; and {len(counts) - _MOST_COUNTS:,} more" * (len(counts) > _MOST_COUNTS)
        return f" By {name}: {listed}{more}."

    def _failures(self) -> list[str]:
        results = self.processing.results if self.processing else []
        return [
            *filter(None, [self.action_error]),
            *(
                f"{did}: {reason}"
                for did, reason in (self.download.failures if self.download else {}).items()
            ),
            *(f"{result.parent}: {result.detail}" for result in results if result.status == "failed"),
        ]

    def _shown(self) -> list[pd.DataFrame]:
        """The tables that have rows, with the columns that matter here."""
        calls = self.plan.calls if self.plan else []
        asked = [
            str(name).removeprefix("-") for c in calls for name in (*c.arguments, c.arguments.get("sort_by"))
        ]
        asked += [self.plan.count_by] if self.plan else []
        said = self.question.lower().replace("_", " ")
        asked += [
            name
            for name in self.table.columns
            if name != "did" and re.search(rf"\b{re.escape(name.replace('_', ' '))}s?\b", said)
        ]
        asked += ["data_location_raw"] if _WHERE.search(said) else []
        also = [name for name in asked if name != "graph"]
        return [brief(table, also) for table in self.tables if len(table)]

    def _suggested(self) -> str:
        found = self.suggestion.headline if self.suggestion else ""
        return found and f"Suggestion, not an answer: a looser query would give these. {found}"

    def render(self, style: str = "table", max_rows: int = 20) -> str:
        """The answer as text, with its rows in a "table" or, for "stdout", as `key: value` lines."""
        tables = self._shown() if style == "table" else [table for table in self.tables if len(table)]
        show = text_table if style == "table" else key_values
        opening = [
            self.headline,
            self.plan.explanation if self.plan else "",
            self.python and f"Plan: {self.python}",
        ]
        parts = [
            "\n".join(filter(None, opening)),
            *(show(table, max_rows) for table in tables),
            "\n".join(f"Note: {note}" for note in self.notes),
            self.summary,
        ]
        if self.suggestion:
            parts.append(f"{self._suggested()}\n{self.suggestion.python}")
            parts += [text_table(table, min(max_rows, 10)) for table in self.suggestion._shown()]
        parts += [action.text(max_rows) for action in (self.download, self.processing) if action]
        return printable(
            "\n\n".join(filter(None, [*parts, self.action_error and f"Error: {self.action_error}"]))
        )

    @property
    def text(self) -> str:
        return self.render(max_rows=self.trace.get("max_rows", 100))

    def __repr__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        parts: list[str] = [
            paragraphs(self.headline, self.plan.explanation if self.plan else ""),
            tag("p", "", tag("code", "", self.python)),
            *map(html_table, self._shown()),
            paragraphs(*self.notes, self.summary, self._suggested()),
        ]
        if self.suggestion:
            parts.append(tag("p", "", tag("code", "", self.suggestion.python)))
            parts += [html_table(table, 10) for table in self.suggestion._shown()]
        parts += [action.html() for action in (self.download, self.processing) if action]
        return fragment(*parts, paragraphs(self.action_error))

    def to_dict(self) -> dict[str, Any]:
        """The FabricNode agent's record, with `python`, `complete`, `stand_in`, `notes` and `suggestion` added."""
        optional = {
            "error": self.error,
            "error_type": self.error_type,
            "workflow_error": "; ".join(self._failures()),
            "plan": self.plan and self.plan.to_dict(),
            "attempts": self.trace.get("attempts"),
            "summary": self.summary,
            "suggestion": self.suggestion
            and {"python": self.suggestion.python, "calls": self.suggestion._calls()},
        }
        return {
            "input": self.question,
            **{name: self.trace.get(name) for name in ("timestamp", "duration_ms", "environment")},
            "status": self.status,
            **{name: value for name, value in optional.items() if value},
            "query": [str(call) for call in self.plan.calls] if self.plan else [],
            "python": self.python,
            "calls": self._calls(),
            "graphs": self.graphs,
            "complete": self.complete and not self.error,
            "stand_in": self.stand_in,
            "notes": self.notes + (self.download.lines()[1:] if self.download else []),
            "actions": [
                {"type": kind, "detail": {name: json_cell(value) for name, value in detail.items()}}
                for kind, detail in self._actions()
            ],
            **{name: self.trace.get(name, []) for name in ("llm_calls", "node_api_calls")},
        }

    def _calls(self) -> list[dict[str, Any]]:
        return [
            {
                "call": call.to_dict(),
                "description": str(call),
                "columns": list(table.columns),
                "row_count": len(table),
                "rows": [dict(zip(table.columns, row, strict=True)) for row in json_cells(table)],
                **({"notes": table.attrs["notes"]} if table.attrs["notes"] else {}),
            }
            for call, table in zip(self.plan.calls if self.plan else [], self.tables, strict=False)
        ]

    def _actions(self) -> list[tuple[str, dict[str, Any]]]:
        actions: list[tuple[str, dict[str, Any]]] = []
        if self.download:
            for entry, file in zip(self.download.entries, self.download.files, strict=True):
                saved = {name: entry[name] for name in ("graph", "triples", "raw_data")}
                actions.append(("download", {**saved, "file": file}))
        if not self.processing:
            return actions
        for result in self.processing.results:
            derived = {"derived_graph": result.graph}
            if result.record:
                parent = result.record["parent_graph"]
                actions.append(("derive", {"parent_graph": parent, **derived, "file": result.file}))
            if result.status == "published":
                actions.append(("register", {**derived, "notification_url": self.processing.inbox}))
            elif result.status == "already published":
                actions.append(("registration_skipped", {**derived, "reason": "already published"}))
            elif result.status == "skipped":
                actions.append(("derive_skipped", {"did": result.parent, "reason": result.detail}))
        if self.processing.preview:
            actions.append(("registration_skipped", {"reason": "not confirmed"}))
        return actions
