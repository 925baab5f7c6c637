"""Process-wide state that cells have their own copy of: random generators, print options, the directory.

Swapping it in and out makes a cell's output the same in every kernel, and leaves the user's as it was.
"""

import builtins
import contextlib
import getpass
import io
import os
import random
import sys
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from workbench.kernel.cell.patch import patched

_PANDAS = {
    "display.max_rows": 60,
    "display.min_rows": 10,
    "display.max_columns": 40,
    "display.max_colwidth": 100,
    "display.width": 160,
    "display.precision": 6,
    "display.float_format": None,
    "display.expand_frame_repr": True,
}
_NUMPY = {"precision": 8, "threshold": 1000, "edgeitems": 3, "linewidth": 120, "suppress": False}


def _set_pandas(options: dict[str, Any]) -> None:
    for name, value in options.items():
        pd.set_option(name, value)


def _set_directory(directory: Path) -> None:
    with contextlib.suppress(OSError):  # a cell may have removed it
        os.chdir(directory)


def _get_directory() -> Path:
    try:
        return Path.cwd()
    except OSError:
        return Path.home()


_PARTS: dict[str, tuple[Callable[[], Any], Callable[[Any], object]]] = {
    "random": (random.getstate, random.setstate),
    "numpy random": (np.random.get_state, np.random.set_state),
    "numpy": (np.get_printoptions, lambda options: np.set_printoptions(**options)),
    "pandas": (lambda: {name: pd.get_option(name) for name in _PANDAS}, _set_pandas),
    "directory": (_get_directory, _set_directory),
}


def _drawn_by_cell() -> int | None:
    """Bits from the running cell's generator, if there is one and the caller's caller is its code."""
    draw = np.random.bit_generator.randbits  # type: ignore[attr-defined]
    is_cells = sys._getframe(2).f_globals.get("__name__") == "__main__"
    return int(draw(128)) if is_cells and type(draw.__self__) is random.Random else None


class ProcessState:
    def __init__(self) -> None:
        self._values: dict[str, Any] = {"numpy": _NUMPY, "pandas": _PANDAS, "directory": Path.cwd()}
        self.seed(0)

    @property
    def directory(self) -> Path:
        return Path(self._values["directory"])

    @directory.setter
    def directory(self, directory: Path) -> None:
        self._values["directory"] = directory

    def seed(self, seed: int) -> None:
        self._values["random"] = random.Random(seed).getstate()
        self._values["numpy random"] = np.random.RandomState(seed % 2**32).get_state()
        self._entropy = random.Random(f"entropy {seed}")

    @contextlib.contextmanager
    def applied(self) -> Iterator[None]:
        users = self._swap(self._values)
        try:
            # `default_rng()` with no seed draws one through this name.
            with patched(np.random.bit_generator, randbits=self._entropy.getrandbits), self._own_draws():
                yield
        finally:
            self._values = self._swap(users)

    def _own_draws(self) -> contextlib.ExitStack:
        """Seed the `uuid4()` and `random.Random()` of the cells' own code. Libraries keep the system's entropy."""
        system_uuid, initialize = uuid.uuid4, random.Random.__init__
        # A function that a cell imported by name outlives it, so each asks whose turn it is now.

        def uuid4() -> uuid.UUID:
            bits = _drawn_by_cell()
            return system_uuid() if bits is None else uuid.UUID(int=bits, version=4)

        def seeded(generator: random.Random, x: Any = None) -> None:
            initialize(generator, _drawn_by_cell() if x is None else x)

        stack = contextlib.ExitStack()
        stack.enter_context(patched(uuid, uuid4=uuid4))
        stack.enter_context(patched(random.Random, __init__=seeded))
        return stack

    @staticmethod
    def _swap(values: dict[str, Any]) -> dict[str, Any]:
        before = {name: get() for name, (get, _) in _PARTS.items()}
        for name, (_, put) in _PARTS.items():
            put(values[name])
        return before


@contextlib.contextmanager
def unattended(shell: Any) -> Iterator[None]:
    """Keep a cell from waiting for the keyboard or closing the user's kernel."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(patched(builtins, input=_no_keyboard, breakpoint=_no_keyboard))
        stack.enter_context(patched(getpass, getpass=_no_keyboard))
        stack.enter_context(patched(sys, stdin=io.StringIO()))
        if shell is not None:
            stack.enter_context(patched(shell, ask_exit=sys.exit))
        yield


def _no_keyboard(*_: Any, **__: Any) -> NoReturn:
    raise EOFError("a cell cannot ask for keyboard input; put the value in the code instead")
