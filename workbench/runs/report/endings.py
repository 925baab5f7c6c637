"""How a run that fell short is described, to the model and to the reader."""

from workbench.runs.history import History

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
