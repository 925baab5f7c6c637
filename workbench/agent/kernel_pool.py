"""The kernel that this process keeps between runs, and which run's variables it holds."""

import atexit
import contextlib
import functools
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from IPython.core.getipython import get_ipython

from workbench.errors import RunBusy, UsageError
from workbench.kernel.child.kernel import ChildKernel
from workbench.kernel.interface import Kernel
from workbench.runs.events import Started
from workbench.runs.history import History
from workbench.tools import registry

if TYPE_CHECKING:
    from workbench.kernel.cell.variables import Variables

Kind = Literal["here", "child"]
_RESTORABLE_RUNS = 10


@dataclass
class KernelHandle:
    kernel: Kernel
    holds: tuple[Path, int] | None = None  # a run folder, and how many of its cells
    keep: bool = False  # whether a child kernel stays alive afterwards
    originals: dict[Path, dict[str, Any]] = field(
        default_factory=dict
    )  # by run: the variables that it changed

    def sandbox(self, directory: Path, folder: Path, task: Started) -> None:
        """Use a sandboxed kernel instead. Its walls are those of one run, so it is not kept."""
        from workbench.kernel.sandbox.kernel import SandboxedKernel

        self.kernel.close()
        find_tool = functools.partial(registry.for_sandbox, directory)
        self.kernel = SandboxedKernel(directory, folder, f"{task.task}\n{task.background}", find_tool)
        self.holds, self.keep = None, False

    @property
    def variables(self) -> "Variables | None":
        """Only a kernel that works in the user's namespace has any that the user can see."""
        return getattr(self.kernel, "variables", None)

    def clear(self) -> tuple[str, ...]:
        """Forget the last run's variables, and name those that this takes from the user's namespace."""
        removed = self.variables.disposable() if self.variables else []
        self.kernel.forget()
        return tuple(removed)

    def take_replaced(self, folder: Path) -> dict[str, Any]:
        """The user's variables as they were before the run changed them. The latest runs' are remembered."""
        replaced = {**self.kernel.take_replaced(), **self.originals.pop(folder, {})}
        if replaced:
            self.originals = dict([*self.originals.items(), (folder, replaced)][-_RESTORABLE_RUNS:])
        return replaced

    def has_variables_of(self, folder: Path, history: History, wholly: bool) -> bool:
        return self.holds == (folder, len(history.cells)) and self.kernel.is_intact(wholly)


_kept: dict[Kind, KernelHandle] = {}
_here_in_use = threading.Lock()


def originals(folder: Path) -> dict[str, Any]:
    """The user's variables that a run changed, as they were, if this process still has them."""
    return dict(held.originals.get(folder, {})) if (held := _kept.get("here")) else {}


def variables_of(folder: Path) -> dict[str, str]:
    """A description of each variable that a run has in the user's namespace."""
    held = _kept.get("here")
    if held and held.variables and held.holds and held.holds[0] == folder:
        return held.variables.listed()
    return {}


def choose(kind: str | None, sandbox: bool = False) -> Kind:
    if sandbox and kind == "here":
        raise UsageError("Your own namespace cannot be sandboxed. Leave out kernel='here', or the sandbox.")
    kind = kind or ("child" if sandbox else None)
    if kind is None:
        return "child" if get_ipython() is None else "here"
    if kind not in ("here", "child"):
        raise UsageError(f"There is no kernel {kind!r}. Choose 'here' (your own namespace) or 'child'.")
    return "here" if kind == "here" else "child"


@contextlib.contextmanager
def lease(kind: Kind, directory: Path) -> Iterator[KernelHandle]:
    """Child kernels may run side by side, and end with the lease. The user's namespace takes one run at a time."""
    if kind == "here" and not _here_in_use.acquire(blocking=False):
        raise RunBusy(
            "A run is already working among your variables. Wait for it, stop it, or use kernel='child'."
        )
    with contextlib.ExitStack() as stack:
        if kind == "here":
            stack.callback(_here_in_use.release)
        held = _kept.pop(kind, None)
        if kind == "here":
            from workbench.kernel.here.kernel import HereKernel  # it imports pandas

            is_current = held and isinstance(held.kernel, HereKernel) and held.kernel.is_current()
            held = held if is_current else KernelHandle(HereKernel())
        held = held or KernelHandle(ChildKernel(directory))
        held.keep = False
        stack.callback(_release, kind, held)
        yield held


def _release(kind: Kind, held: KernelHandle) -> None:
    if kind == "child" and not held.keep:
        held.kernel.close()
        held.kernel.detach()
        return
    held.kernel.detach()
    if displaced := _kept.pop(kind, None):
        displaced.kernel.close()
    _kept[kind] = held


@atexit.register
def release() -> None:
    """End the child kernel that `py()` or the prompt kept alive."""
    if held := _kept.pop("child", None):
        held.kernel.close()
