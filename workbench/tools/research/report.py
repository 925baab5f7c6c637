"""Asking for a report: on a run, from one of its cells or afterwards, or on a study made by hand."""

import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from workbench.calls import recorder
from workbench.calls.usage import Budget
from workbench.errors import UsageError
from workbench.runs import folders
from workbench.tools.registry import tool
from workbench.tools.research import study


@tool(effect="none", main=False)
def write_report(
    filename: str = "report",
    report_dir: str | Path | None = None,
    timestamp: bool = True,
    input_dialog: str | Path | None = None,
    model: str | None = None,
    *,
    tables: Any = None,
) -> str:
    """Have a report written, and return its path without `.html` or `.txt`.

    In a cell, the report is on the run, and is written when that ends. Elsewhere it is written at once, by `model`,
    on what came last in this process: a study made with the research tools, or a run. `tables` chooses what it is
    on instead: a table, or a list or dictionary of tables and other results. `input_dialog` names a run's folder.

    A report goes in its run's folder, and a study gets one in `report_dir`, by default `output`. `filename` and
    `timestamp` have no effect.
    """
    from workbench.runs import derived_files
    from workbench.runs.journal import Journal
    from workbench.runs.run_model import RunModel

    if (active := recorder.current()) and (running := active.folder):
        return recorder.call(derived_files.REPORT_TOOL, None, lambda: str(running / "report"), "writes")
    if input_dialog is not None and not isinstance(input_dialog, str | Path):
        raise UsageError("A report is checked against a run's cells, so input_dialog must be a run's folder.")
    if isinstance(filename, pd.DataFrame | list | tuple | Mapping):
        tables = filename
    if input_dialog and tables is not None:
        raise UsageError("A report is on a run or on tables. Leave out input_dialog or tables.")
    if input_dialog:
        folder = folders.locate(input_dialog)
    elif tables is None and not study.latest():
        folder = folders.latest()
    else:
        folder = _folder_of_study(tables, RunModel(model).reference, report_dir or folders.DEFAULT_OUTPUT)
    with Journal(folder) as log:
        if log.history.ending is None:
            raise UsageError(f"The run in {folder} has not ended. Finish it with workbench.restart() first.")
        derived_files.mirror(log)
        derived_files.write_report(log, RunModel(model or log.history.model), Budget(), threading.Event())
    return str(folder / "report")


def _folder_of_study(tables: Any, model: str, output_dir: str | Path) -> Path:
    from workbench.tools.research import study_run

    if tables is None:
        steps, given = study.latest(), None
    else:
        listed = tables if isinstance(tables, list | tuple) else [tables]
        named = (
            tables
            if isinstance(tables, Mapping)
            else {f"table {n}": each for n, each in enumerate(listed, 1)}
        )
        given = {
            str(name): each.to_frame() if isinstance(each, pd.Series) else each
            for name, each in named.items()
        }
        if not (frames := [each for each in given.values() if isinstance(each, pd.DataFrame)]):
            raise UsageError("tables holds no DataFrame. Pass one, or a list or dictionary of them.")
        steps = study.about(frames)
    folder = study_run.create(steps, given, model, output_dir)
    if tables is None:
        for step in steps:
            step.report = folder
    return folder
