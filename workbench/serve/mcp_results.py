"""The output schemas of MCP tools. Each result has a bounded size, and says what was truncated."""

import dataclasses
import functools
import json
import operator
import types
import typing
from typing import Any, Self

import pandas as pd
import pydantic

from workbench.calls.secrets import mask
from workbench.display.blocks import json_types
from workbench.display.listing import Listing
from workbench.display.tables import plain
from workbench.serve import limits
from workbench.text import shorten
from workbench.tools import docs, foxden, pandawms

Row = dict[str, Any]
_SIMULATED = "These data are simulated: they come from a stand-in service."
_ROOM = limits.RESULT_CHARACTERS - 5000  # the rest is for saying what was cut


class _Part(pydantic.BaseModel):
    """A record within a result."""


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


class Cluster(pydantic.BaseModel, extra="allow"):
    count: int
    diagnoses: list["_Diagnosis"]  # type: ignore[valid-type]


class Suspect(pydantic.BaseModel, extra="allow"):
    field: str
    value: Any


# Where a result differs from the record's own JSON: fields that are left out (None), or more closely described.
_ADJUSTED: dict[type, dict[str, Any]] = {
    docs.Passage: dict.fromkeys(["origin", "score"]),
    pandawms.Code: {"kind": None},
    pandawms.Evidence: dict.fromkeys(["key_line", "rule", "before", "after"]),
    pandawms.Diagnosis: {
        **dict.fromkeys(["title", "failed", "kind", "files", "memory", "memory_limit_mb"]),
        "source": (str | None, pydantic.Field(description="The component whose code it is.")),
        "advice": str | None,
        "evidence": (list[pandawms.Evidence], pydantic.Field(description="Quoted lines, the best first.")),
    },
    pandawms.Triage: {
        "complete": (bool, pydantic.Field(description="Whether every job of the task was counted.")),
        "clusters": list[Cluster],
        "suspects": list[Suspect],
    },
    pandawms.Job: {"job": Row, "files": (list[Row] | None, None)},
    pandawms.Task: {"task": Row, "taskparams": (Any, None), "datasets": (list[Row] | None, None)},
}


@functools.cache
def model_for(record: type, base: Any = Result) -> Any:
    """The pydantic model of a record's JSON, made from the record's own fields."""
    fields: dict[str, Any] = {}
    for name, declared in (json_types(record) | _ADJUSTED.get(record, {})).items():
        if declared is not None and name not in base.model_fields:
            kind, default = declared if isinstance(declared, tuple) else (declared, ...)
            fields[name] = (_as_json(kind), default)
    return pydantic.create_model(record.__name__, __base__=base, **fields)


def _as_json(kind: Any) -> Any:
    """`kind`, with rows for each DataFrame in it and a model for each dataclass."""
    if kind is pd.DataFrame:
        return list[Row]
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return model_for(kind, _Part)
    origin, inner = typing.get_origin(kind), tuple(map(_as_json, typing.get_args(kind)))
    if origin is types.UnionType:
        return functools.reduce(operator.or_, inner)
    return origin[inner] if origin is list else kind


_Diagnosis = model_for(pandawms.Diagnosis)
_Passage = model_for(docs.Passage, _Part)


class Passages(Result):
    passages: list[_Passage]  # type: ignore[valid-type]

    @classmethod
    def of(cls, found: Any) -> Self:
        return cls.bounded({"passages": [passage.to_dict() for passage in found], "notes": found.notices})


class Answer(Result):
    route: str
    text: str
    sources: list[_Passage]  # type: ignore[valid-type]
    failed: bool = pydantic.Field(description="Whether a service gave no answer. `text` then says why.")

    @classmethod
    def of(cls, found: Any) -> Self:
        sources = [source.to_dict() for source in found.sources]
        simulated = any(getattr(found.result, label, False) for label in ("simulated", "stand_in"))
        told = {"text": found.text, "sources": sources, "notes": found.notices, "simulated": simulated}
        return cls.bounded({**vars(found), **told})


class Dataset(Result):
    did: str
    graph: str
    complete: bool
    metadata: Row
    observations: list[Row]

    @classmethod
    def of(cls, found: Any) -> Self:
        return cls.bounded({**found.to_dict(), "simulated": found.stand_in})


def result_of(function: Any) -> Any:
    """The `Result` class of a tool, by its return annotation."""
    kind = typing.get_type_hints(function)["return"]
    if issubclass(kind, Listing | pd.DataFrame):
        return Table
    written = {docs.Results: Passages, foxden.Dataset: Dataset}
    return written.get(kind) or model_for(kind)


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
