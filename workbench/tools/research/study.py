"""What the research tools did in this process outside any run, kept so that `write_report` can report on it."""

from collections import deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from workbench.calls import recorder
from workbench.calls.usage import Usage
from workbench.runs import folders

_MOST_STEPS = 200


@dataclass(eq=False)
class Step:
    table: pd.DataFrame | None
    text: str
    usage: Usage
    scores: Hashable | None  # the column of scores that it made
    after_run: Path | None  # the process's latest run at the time
    report: Path | None = field(default=None, init=False)  # the folder of the report that covered it


_steps: deque[Step] = deque(maxlen=_MOST_STEPS)


def note(
    table: pd.DataFrame | None,
    text: str | Callable[[], str],
    usage: Usage | None = None,
    scores: Hashable | None = None,
) -> None:
    if not recorder.in_run():
        said = text if isinstance(text, str) else text()
        _steps.append(Step(table, said, usage or Usage(), scores, folders.last()))


def latest() -> list[Step]:
    """The steps since the last report or run, with earlier ones on the same tables; else those last reported."""
    recent = [step for step in _steps if step.after_run == folders.last()]
    new = [step for step in recent if recent and step.report == recent[-1].report]
    tables = [step.table for step in new]
    return [step for step in _steps if step in new or _is_about(step, tables)]


def about(tables: list[pd.DataFrame]) -> list[Step]:
    return [step for step in _steps if _is_about(step, [*tables])]


def forget() -> None:
    _steps.clear()


def _is_about(step: Step, tables: list[pd.DataFrame | None]) -> bool:
    return step.table is not None and any(step.table is table for table in tables)
