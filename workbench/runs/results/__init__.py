"""A run's named results: which of them stand, how each is written, and their place in the model's text."""

from workbench.runs.results.placing import Placed, SetText, place
from workbench.runs.results.standing import RunResult, current, save

__all__ = ["Placed", "RunResult", "SetText", "current", "place", "save"]
