"""A run's report: `write` has a model draft it, and `render` makes the files from the journal alone."""

from workbench.runs.report.rendering import fragment, render
from workbench.runs.report.writing import write

__all__ = ["fragment", "render", "write"]
