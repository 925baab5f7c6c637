"""What MCP tools return. Each result has a schema and a bounded size, and says what it leaves out."""

import json
from typing import Any, Self

import pandas as pd
import pydantic

from workbench.calls.secrets import mask
from workbench.display.tables import plain
from workbench.serve import limits
from workbench.text import shorten
from workbench.tools.pandawms import Listing

Row = dict[str, Any]
_SIMULATED = "These data are simulated: they come from a stand-in service."
_ROOM = limits.RESULT_CHARACTERS - 5000  # the rest is for saying what was cut


class Result(pydantic.BaseModel):
    notes: list[str] = []
    simulated: bool = pydantic.Field(False, description="Whether the data come from a stand-in service.")
    shortened: list[str] = pydantic.Field([], description="The fields that were cut to fit the size limit.")

    @classmethod
    def of(cls, found: Any) -> Self:
        """From what the tool returned."""
        return cls.bounded(found.to_dict())

    @classmethod
    def bounded(cls, data: dict[str, Any]) -> Self:
        kept = mask(plain({name: data[name] for name in cls.model_fields if name in data}))
        notes = kept.get("notes", [])
        if kept.get("simulated") and not any("stand-in" in note for note in notes):
            kept["notes"] = [_SIMULATED, *notes]
        fitted, most = kept, 2**14
        while _size(fitted) > _ROOM and most:
            most //= 2
            fitted = {name: _cut(value, most) for name, value in kept.items()}
        shortened = [name for name in kept if fitted[name] != kept[name]]
        return cls.model_validate({**fitted, "shortened": shortened})


class Table(Result):
    rows: list[Row]
    total_rows: int
    next_offset: int | None = pydantic.Field(description="The `offset` of the next page, if there is one.")
    complete: bool = pydantic.Field(description="Whether `rows` alone is the whole list.")
    source_complete: bool = pydantic.Field(description="Whether all pages together are the whole list.")
    window: str = pydantic.Field("", description="What the list covers.")

    @classmethod
    def page(cls, found: Listing | pd.DataFrame, offset: int, max_rows: int) -> Self:
        if isinstance(found, Listing):
            table, about = found.table, vars(found)
        else:
            table, about = found, {**found.attrs, "simulated": found.attrs.get("stand_in", False)}
        rows: list[Row] = []
        room = _ROOM - 5000  # the notes need some
        for row in plain(table.iloc[offset : offset + max_rows].to_dict("records")):
            if (room := room - _size(row) - 2) < 0 and rows:
                break
            rows.append(row)
        end, whole = offset + len(rows), about.get("complete", True)
        extent = {
            "total_rows": len(table),
            "next_offset": end if end < len(table) else None,
            "complete": whole and len(rows) == len(table),
            "source_complete": whole,
        }
        return cls.bounded({**about, "rows": rows, **extent})


class Passage(pydantic.BaseModel):
    file: str
    heading: str
    text: str
    first_line: int
    last_line: int
    part: str


class Passages(Result):
    passages: list[Passage]

    @classmethod
    def of(cls, found: Any) -> Self:
        return cls.bounded({"passages": [passage.to_dict() for passage in found], "notes": found.notices})


class Answer(Result):
    route: str
    text: str
    sources: list[Passage]
    failed: bool = pydantic.Field(description="Whether a service gave no answer. `text` then says why.")

    @classmethod
    def of(cls, found: Any) -> Self:
        sources = [source.to_dict() for source in found.sources]
        simulated = any(getattr(found.result, label, False) for label in ("simulated", "stand_in"))
        told = {"text": found.text, "sources": sources, "notes": found.notices, "simulated": simulated}
        return cls.bounded({**vars(found), **told})


class Evidence(pydantic.BaseModel):
    file: str
    line: int
    text: str


class Diagnosis(Result):
    pandaid: int | None
    taskid: int | None
    status: str | None
    queue: str | None
    code: int | None
    source: str | None = pydantic.Field(description="The component whose code it is.")
    cause: str
    owner: str | None
    retry: str | None
    advice: str | None
    evidence: list[Evidence] = pydantic.Field(description="Quoted lines, the best first.")
    reported: list[Row]
    url: str | None


class Cluster(pydantic.BaseModel, extra="allow"):
    count: int
    diagnoses: list[Diagnosis]


class Suspect(pydantic.BaseModel, extra="allow"):
    field: str
    value: Any


class Triage(Result):
    taskid: int
    status: str
    message: str
    job_counts: dict[str, int]
    inputs: Row
    complete: bool = pydantic.Field(description="Whether every job of the task was counted.")
    window: str
    clusters: list[Cluster]
    suspects: list[Suspect]
    url: str


class Job(Result):
    pandaid: int
    status: str
    job: Row
    files: list[Row] | None = None


class Task(Result):
    taskid: int
    status: str
    task: Row
    taskparams: Any = None
    datasets: list[Row] | None = None


class Queue(Result):
    name: str
    status: str
    reason: str
    limits: dict[str, Row]
    fetched: str
    record: Row


class Code(Result):
    source: str
    code: int
    known: bool
    acronym: str
    meaning: str
    owner: str
    retry: str
    advice: str


class Dataset(Result):
    did: str
    graph: str
    complete: bool
    metadata: Row
    observations: list[Row]

    @classmethod
    def of(cls, found: Any) -> Self:
        return cls.bounded({**found.to_dict(), "simulated": found.stand_in})


def _size(value: Any) -> int:
    return len(json.dumps(value, ensure_ascii=False))


def _cut(value: Any, most: int) -> Any:
    """`value` with at most `most` items in each list, and texts and records cut in proportion."""
    if isinstance(value, str):
        return shorten(value, 200 + 20 * most)
    if isinstance(value, list):
        return [_cut(item, most) for item in value[:most]]
    if isinstance(value, dict):
        return {name[:200]: _cut(item, most) for name, item in list(value.items())[: 50 + 10 * most]}
    return value
