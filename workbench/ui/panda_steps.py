"""A step of the PanDA panel is one call of a tool, so that Show Python is what was run."""

import dataclasses
import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

from workbench.tools import pandawms
from workbench.ui import actions
from workbench.ui.links import Link, Links

Condition = tuple[str, Literal["==", ">=", "<"], Any]
_COMPARISONS = {"==": operator.eq, ">=": operator.ge, "<": operator.lt}
# For each tool: a step's name in the trail, and the variable that is offered for its result.
_NAMES = {
    "shift": ("Failing now", "shift"),
    "site": ("{queue}", "site"),
    "ticket": ("Ticket", "ticket"),
    "triage": ("Task {taskid}", "triage"),
    "diagnose_job": ("Job {pandaid}", "diagnosis"),
    "diagnose_log": ("Uploaded log", "diagnosis"),
    "read_log": ("{file}", "log"),
    "log_tail": ("{file}", "log"),
    "log_files": ("Log files", "files"),
    "failing_inputs": ("Failing inputs", "inputs"),
    "jobs": ("Jobs", "jobs"),
    "errors": ("Recent errors", "errors"),
    "queue": ("Limits", "queue"),
    "queues": ("Queues", "queues"),
}


@dataclass(frozen=True)
class Step:
    """With `where`, it shows those of the result's jobs that meet the conditions."""

    tool: str
    arguments: dict[str, Any] = field(default_factory=dict)
    title: str = ""
    where: tuple[Condition, ...] = ()
    is_handover: bool = False
    about: Any = None  # the diagnosis whose evidence a log marks, or the row of the error that jobs share
    result: Any = None

    def taken(self) -> "Step":
        """The step with its result. The monitor is asked only if it has none."""
        if self.result is not None:
            return self
        return dataclasses.replace(self, result=getattr(pandawms, self.tool)(**self.arguments))

    def again(self, **arguments: Any) -> "Step":
        return dataclasses.replace(self, arguments=self.arguments | arguments, result=None)

    @property
    def name(self) -> str:
        return self.title or _NAMES[self.tool][0].format(**self.arguments)

    @property
    def variable(self) -> str:
        return "jobs" if self.where else _NAMES[self.tool][1]

    @property
    def value(self) -> Any:
        if not self.where:
            return self.result
        jobs: pd.DataFrame = self.result.jobs
        for column, comparison, value in self.where:
            jobs = jobs[_COMPARISONS[comparison](jobs[column], value)]
        return jobs

    @property
    def python(self) -> str:
        call = actions.call(f"pandawms.{self.tool}", **self.arguments)
        tests = " & ".join(f"(jobs[{column!r}] {sign} {value!r})" for column, sign, value in self.where)
        return f"{call}.jobs.loc[lambda jobs: {tests}]" if tests else call


class Onward(Links):
    """The links from a step. `follow` is given the next one, and whether it takes this one's place."""

    def __init__(self, step: Step, follow: Callable[[Step, bool], object]) -> None:
        super().__init__()
        self.step, self._follow = step, follow

    def next(self, step: Step, instead: bool = False) -> Link:
        return self.to(self._follow, step, instead)

    def call(self, tool: str, **arguments: Any) -> Link:
        return self.next(Step(tool, arguments))

    def jobs(self, title: str, *where: Condition, about: Any = None) -> Link:
        """To some of this result's jobs."""
        return self.next(dataclasses.replace(self.step, title=title, where=where, about=about))

    def job(self, pandaid: Any) -> Link:
        return self.call("diagnose_job", pandaid=int(pandaid))

    def task(self, taskid: Any) -> Link:
        return self.call("triage", taskid=int(taskid))

    def site(self, queue: str) -> Link:
        """Over at least 12 hours, so that the start of an error can show."""
        return self.call("site", queue=queue, hours=max(self.step.arguments.get("hours") or 0, 12))

    def log(self, found: pandawms.Diagnosis, file: str, line: int = 1) -> Link:
        arguments = {"pandaid": found.pandaid, "file": file, "start": max(1, line - 10), "lines": 50}
        return self.next(Step("read_log", arguments, about=found))
