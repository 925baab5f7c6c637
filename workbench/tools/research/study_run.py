"""Turns a study made by hand into a run folder, so that its report is checked and verified like any other.

The steps and tables are one recording. The cells compute the summaries from it, and a replay does so again.
"""

import contextlib
import contextvars
import io
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from workbench.calls import recorder
from workbench.calls.usage import Usage
from workbench.errors import UsageError
from workbench.kernel.outputs import Outcome, Output
from workbench.models.prompts import render
from workbench.runs import derived_files, events, folders
from workbench.runs.journal import Journal
from workbench.tools.research import repeats
from workbench.tools.research.study import Step

_MOST_TABLES, _MOST_GROUPS, _MOST_ROWS = 8, 12, 30
_content: contextvars.ContextVar[list[Any]] = contextvars.ContextVar("workbench_study")


def load() -> list[Any]:
    """The steps and the tables of the study that this run reports on. Stored runs call it by this path."""
    return recorder.call("study", None, _content.get)


def create(
    steps: Sequence[Step], given: Mapping[str, Any] | None, model: str, output_dir: str | Path
) -> Path:
    """A finished run whose cells show `steps`, and the `given` tables or else those of the steps."""
    tables = (
        _tables_of(steps)
        if given is None
        else {k: v for k, v in given.items() if isinstance(v, pd.DataFrame)}
    )
    if len(tables) > _MOST_TABLES:
        raise UsageError(
            f"A report takes {_MOST_TABLES} tables, not {len(tables)}. Join them, and pass tables=."
        )
    texts = [step.text + (f"\nAsked: {step.usage}" if step.usage.models else "") for step in steps]
    texts += [f"{name}: {value}" for name, value in (given or {}).items() if name not in tables]
    cells = [
        "from workbench.tools import summarize_scores\nfrom workbench.tools.research.study_run import load\n\n"
        "steps, tables = load()  # as they were when the report was asked for\nprint(steps)",
        *(_summary_code(name, table, steps) for name, table in tables.items()),
    ]
    account = "\n\n".join(f"Step {number}. {text}" for number, text in enumerate(texts, 1))
    folder = folders.create(output_dir)
    started = events.Started(task=render("research/study"), model=model, directory=str(Path.cwd()))
    token = _content.set([account or "No steps were recorded.", {k: v.copy() for k, v in tables.items()}])
    try:
        with Journal(folder, started) as log:
            derived_files.mirror(log)
            _run(log, cells)
            if spends := Usage().plus(spend for step in steps for spend in step.usage.models).models:
                log.append(events.Spent(spends=spends))
            log.append(
                events.Ended(result="done", summary="The cells show a study that was made outside any run.")
            )
    finally:
        _content.reset(token)
    return folder


def _run(log: Journal, cells: list[str]) -> None:
    meter, namespace = recorder.Recorder(log.folder), dict[str, Any]()
    for number, code in enumerate(cells, 1):
        log.append(events.CellStarted(cell=number, code=code))
        meter.begin_cell(number)
        with recorder.using(meter), contextlib.redirect_stdout(io.StringIO()) as shown:
            exec(code, namespace)  # written below; names from the tables are in it only as literals
        log.append(events.CellShowed(cell=number, output=Output(kind="stdout", text=shown.getvalue())))
        derived_files.finish_cell(log, Outcome(status="ok"))


def _tables_of(steps: Sequence[Step]) -> dict[str, pd.DataFrame]:
    """The tables that were scored or, if none was, the latest."""
    used = [step.table for step in steps if step.scores is not None] or [step.table for step in steps]
    distinct = list({id(table): table for table in used if table is not None}.values())[-_MOST_TABLES:]
    return {f"table {number}": table for number, table in enumerate(distinct, 1)}


def _summary_code(name: str, table: pd.DataFrame, steps: Sequence[Step]) -> str:
    labels = [label for label in table.columns if isinstance(label, str) and table[label].ndim == 1]
    numeric = [
        label for label in labels if pd.api.types.is_numeric_dtype(table[label]) and label != repeats.SAMPLE
    ]
    made = {step.scores for step in steps}
    has_items = len(table) > _MOST_ROWS or repeats.ITEM in labels  # else its rows may be means already
    scores = [
        c for c in numeric if (c in made or (has_items and "score" in c)) and table[c].abs().max() < math.inf
    ]
    shown = "table" if len(table) <= _MOST_ROWS and not scores else "table.head(6)"
    lines = [
        f"table = tables[{name!r}]",
        f"print({f'{name}, rows:'!r}, len(table))",
        f"print({shown}.to_string(max_cols=14, max_colwidth=70))",
    ]
    if scores:
        groups = [label for label in labels if _is_grouping(table[label]) and label not in scores][:3]
        lines += [
            f"print(summarize_scores(table, {scores!r}, by={by!r}).round(3).to_string())"
            for by in [None, *groups]
        ]
    if 1 < len(scores) <= 6:
        lines.append('print("Spearman correlations, over rows")')
        lines.append(f'print(table[{scores!r}].astype(float).corr("spearman").round(3).to_string())')
    if len(table) > _MOST_ROWS and (others := [label for label in numeric if label not in scores]):
        lines.append(f"print(table[{others[:12]!r}].describe().to_string())")
    return "\n".join(lines)


def _is_grouping(column: pd.Series) -> bool:
    name = str(column.name)
    is_text = pd.api.types.is_string_dtype(column) or isinstance(column.dtype, pd.CategoricalDtype)
    is_output = name.endswith(("_justification", "_read", "_error", "_finish")) or "answer" in name
    return (
        is_text
        and not is_output
        and name not in (repeats.ITEM, "gold")
        and 1 < column.nunique() <= min(_MOST_GROUPS, len(column) // 3)
    )
