"""What a kernel does around a cell on behalf of a run. `RecordSession` and `ReplaySession` fill it in."""

import contextlib
import re
from collections.abc import Callable
from pathlib import Path

from workbench.calls.recorder import Recorder
from workbench.kernel.cell.variables import Variables
from workbench.kernel.interface import CellRequest

URL = re.compile(r"\b\w+://[^\s/'\"]+")
_MOST_NOTICES = 10
_MORE = "There is more of this kind, which inputs/manifest.jsonl lists."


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

    def locate(self, name: str) -> Path:
        """Where the file is that, in the run, had the absolute path `name`."""
        return Path(name)

    def prepare(self, cell: CellRequest, directory: Path) -> None:
        self.recorder.begin_cell(cell.number)

    def surrounding(self, is_cell: Callable[[], bool]) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def finish(self, cut_short: bool) -> None:
        pass

    def as_recorded(self, text: str) -> str:
        """`text` with the paths that cells worked in turned into those of the run."""
        return text

    @property
    def is_relocated(self) -> bool:
        """Whether `as_recorded` has anything to do."""
        return False

    def unchanged_inputs(self) -> set[str]:
        """The variables that a replay was given, and has only read."""
        return set()

    def close(self) -> None:
        pass

    def notice(self, text: str) -> None:
        text = text if len(self.notices) < _MOST_NOTICES else _MORE
        if text not in self.notices:
            self.notices.append(text)
