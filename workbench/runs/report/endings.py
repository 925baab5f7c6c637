"""What the model and the reader must be told of a run: that it fell short, or used simulated data."""

from pathlib import Path

from workbench.calls import store
from workbench.runs.history import History

_TOOLS = {"PanDA monitor": "pandawms", "FOXDEN node": "foxden"}
_REASONS = {
    "abort_shortcuts": "The agent gave up because data or work had been faked.",
    "abort_impossible": "The agent judged that the task cannot be done.",
    "abort_iterations": "The run reached a limit on its attempts.",
    "abort_budget": "The run used up its budget.",
    "abort_model_error": "The model stopped giving usable answers.",
    "abort_python_error": "A fault in Workbench ended the run.",
    "stopped": "The run was stopped.",
}


def shortfall(history: History) -> str:
    """Why the task was not completed, or nothing if it was."""
    return _REASONS.get(history.ending.result, "") if history.ending else "The run has not ended."


def stand_ins_used(folder: Path, history: History) -> list[str]:
    """Of the stand-in services that were switched on, those whose tools a cell named or called."""
    names = history.task.stand_ins
    uses = (
        [*(cell.code for cell in history.cells), *(call.tool for call in store.calls(folder))]
        if names
        else []
    )
    return [name for name in names if any(_TOOLS.get(name, "") in use for use in uses)]
