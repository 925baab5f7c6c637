"""What the agent asks of a kernel."""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

from workbench.calls.usage import Budget, Usage
from workbench.kernel.outputs import Outcome, Output


@dataclass(frozen=True)
class Toolbox:
    names: dict[str, Any]  # for the namespace, where the user has no such name
    builtins: dict[str, Any]  # in force only while a cell runs


@dataclass(frozen=True)
class ReplayOptions:
    """Every path is as the kernel sees it."""

    root: Path  # of the scratch copy
    temp: str = ""  # the folder for temporary files, in the copy
    originals: dict[int, Path] = field(default_factory=dict)  # by position in the manifest
    lent: dict[str, Path] = field(default_factory=dict)  # variables that the folder lacks, from a live kernel
    hands_over: bool = False  # whether the variables will be asked for afterwards
    skews_clock: bool = False


@dataclass(frozen=True)
class RunBinding:
    """Ties a kernel's cells to a run folder.

    `record` saves their inputs and calls there. `replay` runs them in a scratch copy of those inputs
    and answers their calls from the recordings. `rerun` uses the same copy, but makes the calls again.
    `free` only provides the tools.
    """

    folder: Path
    mode: Literal["record", "replay", "rerun", "free"]
    directory: Path  # where the run's cells work, or worked
    toolbox: Callable[[], Toolbox]  # called in the kernel's process
    model: str | None = None
    borrows_from: Path | None = None  # the run that a recorded model plays, whose answers cells get too
    task: str = ""  # the folders that it names are watched
    replay: ReplayOptions | None = None


@dataclass(frozen=True)
class CellRequest:
    number: int
    code: str
    timeout: float
    fresh: bool = False  # first remove the variables that earlier cells made
    seed: int | None = None  # first seed the random generators
    budget: Budget = field(default_factory=Budget)
    spent: Usage = field(default_factory=Usage)
    unfinished: tuple[int, ...] = ()  # cells that were cut short, whose calls need not be paid for again
    directory: Path | None = None  # where it works, if not where the cell before it did


@dataclass(frozen=True)
class CellCallbacks:
    """How a running cell shows output, asks the person, and is stopped."""

    show: Callable[[Output], None] = lambda output: None
    ask: Callable[[str], bool] = lambda question: False
    stop: threading.Event = field(default_factory=threading.Event)


class Kernel(Protocol):
    def attach(self, binding: RunBinding) -> None:
        """Run the following cells for this run."""

    def warm_up(self) -> None:
        """Get ready for the first cell, without waiting."""

    def detach(self) -> None:
        """Leave the run. The variables stay."""

    def run(self, cell: CellRequest, callbacks: CellCallbacks) -> Outcome:
        """Run one cell. Whatever the cell does comes back as an outcome, never as an exception."""

    def describe_variables(self, task: str) -> list[str]:
        """A line about each variable, those that `task` names first."""

    def forget(self) -> None:
        """Remove the variables that cells made and the user has not rebound."""

    def is_intact(self, wholly: bool = True) -> bool:
        """Whether the variables that cells made are still there; unless `wholly`, but for some that were deleted."""

    def take_replaced(self) -> dict[str, Any]:
        """The user's variables that cells have rebound or changed since the last call, as they were."""

    def save_state(self, path: Path, only: Sequence[str] | None = None, limit: float = math.inf) -> list[str]:
        """Pickle what cells have made or changed, or `only` some variables. Returns those that cannot be.

        No file is written if it would have more than `limit` bytes.
        """

    def load_state(self, path: Path) -> list[str]:
        """Take over what another kernel saved, as if cells had made it here. The file is used up.

        Returns the variables that cannot be loaded here. If there are any, nothing is taken over.
        """

    def close(self) -> None:
        """Release the kernel's processes, threads and descriptors."""
