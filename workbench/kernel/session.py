"""What a kernel does around a cell on behalf of a run. `recording` and `replaying` fill it in."""

import contextlib
import re
from collections.abc import Callable
from pathlib import Path

from workbench.calls.recorder import Recorder
from workbench.kernel.cell.variables import Variables
from workbench.kernel.interface import CellRequest

URL = re.compile(r"\b\w+://[^\s/'\"]+")


class Session:
    """Serves no run: cells are neither recorded nor replayed."""

    def __init__(self, variables: Variables) -> None:
        self.variables = variables
        self.recorder = Recorder()
        self.notices: list[str] = []
        self.withheld: list[str] = []

    def workplace(self, directory: Path) -> Path:
        """Where a cell works that, in the run, worked in `directory`."""
        return directory

    def prepare(self, cell: CellRequest, directory: Path) -> None:
        self.recorder.begin_cell(cell.number)

    def surrounding(self, is_cell: Callable[[], bool]) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def finish(self, cut_short: bool) -> None:
        pass

    def original(self, directory: Path) -> Path:
        """The reverse of `workplace`."""
        return directory

    def close(self) -> list[str]:
        """End the session. Returns the variables that cannot outlive it, and have been removed."""
        return []

    def notice(self, text: str) -> None:
        if text not in self.notices and len(self.notices) < 10:
            self.notices.append(text)
