"""Applies a run's analysis to other files or values: a run for each, and one table of their results."""

from workbench.applying.analysis import inputs_of
from workbench.applying.api import apply
from workbench.applying.table import Application, Row

__all__ = ["Application", "Row", "apply", "inputs_of"]
