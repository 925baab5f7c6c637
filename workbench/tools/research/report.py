"""Asking for a run's report, from one of its cells or afterwards."""

import threading
from pathlib import Path

from workbench.calls import recorder
from workbench.calls.usage import Budget
from workbench.errors import UsageError
from workbench.runs import folders
from workbench.tools.registry import tool


@tool(effect="none", main=False)
def write_report(
    filename: str = "report",
    report_dir: str | Path | None = None,
    timestamp: bool = True,
    input_dialog: str | Path | None = None,
    model: str | None = None,
) -> str:
    """Have a report written on the run, and return its path without `.html` or `.txt`.

    In a cell, the report is written when the run ends. Afterwards, it is written at once, for the latest
    run or for the run folder given as `input_dialog`, by the run's model or by `model`. A report always
    goes in its run's folder: `filename`, `report_dir` and `timestamp` have no effect.
    """
    from workbench.runs import derived_files
    from workbench.runs.journal import Journal
    from workbench.runs.run_model import RunModel

    if (active := recorder.current()) and (running := active.folder):
        return recorder.call(derived_files.REPORT_TOOL, None, lambda: str(running / "report"), "writes")
    if input_dialog is not None and not isinstance(input_dialog, str | Path):
        raise UsageError("A report is checked against a run's cells, so input_dialog must be a run's folder.")
    folder = folders.locate(input_dialog) if input_dialog else folders.latest()
    with Journal(folder) as log:
        if log.history.ending is None:
            raise UsageError(f"The run in {folder} has not ended. Finish it with workbench.restart() first.")
        derived_files.mirror(log)
        derived_files.write_report(log, RunModel(model or log.history.model), Budget(), threading.Event())
    return str(folder / "report")
