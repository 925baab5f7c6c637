"""Moves a run's variables from one kernel to another, as a pickle that never enters a run folder."""

import contextlib
import importlib
import io
import pickle
import sys
import types
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import IO, Any

import cloudpickle

from workbench.kernel.cell.patch import STANDS_FOR, Unbound

_NAMESPACE = "namespace"


class TooLarge(Exception):
    pass


@dataclass
class State:
    variables: dict[str, Any]
    unchanged: set[str] = field(default_factory=set)  # inputs that cells only read
    settings: Any = None  # the cells' random generators, print options, directory and figure settings
    modules: list[str] = field(default_factory=list)  # as `import scipy.optimize`, which binds only `scipy`
    search_path: list[str] = field(default_factory=list)


def write(
    path: Path, state: State, namespace: dict[str, Any], relocate: Callable[[str], str] | None, limit: float
) -> list[str]:
    """Returns the variables that cannot be moved, and are left out. `relocate` rewrites the paths in the rest."""

    def dump(value: Any, file: IO[bytes] | None) -> None:
        kind = _RelocatingPickler if relocate else _Pickler
        kind(_Sink(file, limit, relocate), namespace, relocate or str).dump(value)

    def can_move(value: Any) -> bool:
        try:
            dump(value, None)
        except TooLarge:
            raise
        except Exception:  # pickling runs the value's own code
            return False
        return True

    stuck = {name: value for name, value in state.variables.items() if not can_move(value)}
    state.variables = {name: value for name, value in state.variables.items() if name not in stuck}
    with path.open("wb") as file:
        dump(state, file)
    return [name for name, value in stuck.items() if not _is_closed(value)]


def read(path: Path, namespace: dict[str, Any]) -> State:
    """The functions among the variables get `namespace` for their globals."""

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, reference: Any) -> Any:
            return namespace if reference == _NAMESPACE else pickle.loads(reference)

    with path.open("rb") as file:
        state: State = Unpickler(file).load()
    sys.path.extend(entry for entry in state.search_path if entry not in sys.path)
    for name in state.modules:
        with contextlib.suppress(ImportError):
            importlib.import_module(name)
    return state


def _is_closed(value: Any) -> bool:
    """As the `f` of `with open(…) as f` is, which nobody will miss."""
    return (isinstance(value, io.IOBase) and value.closed) or (_is_hdf5(value) and not value.id.valid)


def _is_hdf5(value: Any) -> bool:
    return (h5py := sys.modules.get("h5py")) is not None and isinstance(value, h5py.HLObject)


def _reopen_hdf5(path: str, name: str | None) -> Any:
    import h5py

    return h5py.File(path)[name] if name else h5py.File(path)


@dataclass
class _Sink:
    file: IO[bytes] | None
    room: float
    relocate: Callable[[str], str] | None

    def write(self, chunk: Any) -> None:
        self.room -= memoryview(chunk).nbytes
        if self.room < 0:
            raise TooLarge
        if self.file:
            self.file.write(chunk)
        elif self.relocate and self.relocate(text := bytes(chunk).decode("latin-1")) != text:
            raise pickle.PicklingError("it holds a path into the replay's copy, as a column of text may")


class _Pickler(cloudpickle.Pickler):
    def __init__(self, sink: _Sink, namespace: dict[str, Any], relocate: Callable[[str], str]) -> None:
        super().__init__(sink, pickle.HIGHEST_PROTOCOL)
        self._namespace = self.globals_ref[id(namespace)] = namespace
        self._relocate = relocate

    def persistent_id(self, value: Any) -> Any:
        return _NAMESPACE if value is self._namespace else None

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, PurePath):
            return type(value), (self._relocate(str(value)),)
        if isinstance(value, Unbound | types.FunctionType) and STANDS_FOR in vars(value):
            return getattr, vars(value)[STANDS_FOR]
        if _is_hdf5(value) and value.file.mode == "r":
            path = self._relocate(str(Path(value.file.filename).absolute()))
            return _reopen_hdf5, (
                path,
                None if value == value.file and hasattr(value, "close") else value.name,
            )
        reduced = super().reducer_override(value)
        if isinstance(value, types.FunctionType) and value.__globals__ is self._namespace:
            reduced[2][1]["__globals__"] = {}  # cloudpickle would bring its own copies of them
        return reduced


class _RelocatingPickler(_Pickler):
    def persistent_id(self, value: Any) -> Any:
        if type(value) is str and (moved := self._relocate(value)) != value:
            return pickle.dumps(moved)
        return super().persistent_id(value)
