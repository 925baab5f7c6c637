"""A run's report: `write` has a model draft it, and `render` makes the files from the journal alone."""

from workbench.runs.report.draft import write
from workbench.runs.report.pages import fragment, render

__all__ = ["fragment", "render", "write"]
