"""Where each number in a run's report and summary came from."""

from workbench.runs.numbers.trace import Number, check

__all__ = ["Number", "check"]
