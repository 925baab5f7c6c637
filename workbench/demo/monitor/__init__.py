"""A stand-in for the PanDA monitor, with three simulated tasks."""

from workbench.demo.monitor.server import StandInMonitor
from workbench.demo.monitor.story import EXAMPLE_JOBS, TASK_ID

__all__ = ["EXAMPLE_JOBS", "TASK_ID", "StandInMonitor"]
