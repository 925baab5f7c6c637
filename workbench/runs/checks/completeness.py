"""Finds where a journal stops short of the run that the rest of its folder tells of."""

import re
from collections.abc import Iterator
from pathlib import Path

from workbench.calls import store
from workbench.kernel.inputs import manifest
from workbench.runs import notebook
from workbench.runs.checks.compare import Difference
from workbench.runs.folders import REPORT_HTML
from workbench.runs.history import History


def find(folder: Path, history: History) -> Iterator[Difference]:
    ids = (str(cell.get("id")) for cell in notebook.saved_cells(folder / notebook.FILE_NAME))
    known = [
        *(int(found[1]) for name in ids if (found := re.fullmatch(r"cell-(\d{1,9})", name))),
        *(entry.cell for entry in manifest.read(folder)),
        *(call.cell for call in store.calls(folder)),
    ]
    if (last := max(known, default=0)) > len(history.cells):
        yield Difference(
            0, f"The journal is cut: it lacks cell {last}, of which the folder's other files tell."
        )
    elif history.ending is None:
        yield Difference(
            0, "The journal has no ending: it was cut, or the run is unfinished. Resume the run first."
        )
    elif (folder / REPORT_HTML).exists() and history.task.force_report and not history.drafts:
        yield Difference(0, "The journal is cut: it lacks the draft of the report.")
    elif not history.cells:
        yield Difference(0, "The run has no cell, so there is nothing to check.")
