"""Moves a run's variables from one kernel to another, as a pickle that never enters a run folder."""

import contextlib
import importlib
import io
import pickle
import sys
import types
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import IO, Any

import cloudpickle
import numpy as np

from workbench.kernel.cell.patch import STANDS_FOR, Unbound
from workbench.kernel.inputs.system_paths import is_installed

_NAMESPACE = "namespace"
_LARGEST_PROBE = 200_000  # bytes; what fails to load is a handle on a file or a module, which is small


class TooLarge(Exception):
    pass


class Unloadable(Exception):
    """These variables cannot be loaded here, and keep the rest from loading."""

    def __init__(self, names: list[str]) -> None:
        super().__init__(f"{', '.join(names)} cannot be loaded")
        self.names = names


@dataclass
class State:
    variables: dict[str, Any]
    unchanged: set[str] = field(default_factory=set)  # inputs that cells only read
    settings: Any = None  # the cells' random generators, print options, directory and figure settings
    modules: list[str] = field(default_factory=list)  # as `import scipy.optimize`, which binds only `scipy`
    search_path: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)  # the variables that cells have set


def write(
    path: Path, state: State, namespace: dict[str, Any], relocate: Callable[[str], str] | None, limit: float
) -> list[str]:
    """Returns the variables that cannot be moved, and are left out. `relocate` rewrites the paths in the rest."""

    probes: dict[str, bytes] = {}  # small variables on their own, to tell which of them fails to load

    owners = Counter(id(_owner(value)) for value in state.variables.values() if type(value) is np.ndarray)
    shared = {owner for owner, count in owners.items() if count > 1}

    def dump(value: Any, file: IO[bytes] | None) -> bytes | None:
        kind = _RelocatingPickler if relocate else _Pickler
        kind(sink := _Sink(file, limit, relocate), namespace, relocate or str, shared).dump(value)
        return sink.small

    def can_move(name: str, value: Any) -> bool:
        try:
            if small := dump(value, None):
                probes[name] = small
        except TooLarge:
            raise
        except Exception:  # pickling runs the value's own code
            return False
        return True

    stuck = {name: value for name, value in state.variables.items() if not can_move(name, value)}
    state.variables = {name: value for name, value in state.variables.items() if name not in stuck}
    with path.open("wb") as file:
        dump((state.search_path, state.modules, probes), file)
        dump(state, file)
    return [name for name, value in stuck.items() if not _is_closed(value)]


def read(path: Path, namespace: dict[str, Any]) -> State:
    """The functions among the variables get `namespace` for their globals."""

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, reference: Any) -> Any:
            return namespace if reference == _NAMESPACE else pickle.loads(reference)

    def loads(probe: bytes) -> bool:
        try:
            Unpickler(io.BytesIO(probe)).load()
        except Exception:  # unpickling runs the value's own code
            return False
        return True

    with path.open("rb") as file:
        folders, modules, probes = Unpickler(file).load()
        sys.path.extend(entry for entry in folders if entry not in sys.path)
        for name in modules:
            with contextlib.suppress(ImportError):
                importlib.import_module(name)
        try:
            state: State = Unpickler(file).load()
        except Exception:
            if names := [name for name, probe in probes.items() if not loads(probe)]:
                raise Unloadable(names) from None
            raise
    return state


def search_path(before: list[str], modules: Iterable[str]) -> list[str]:
    """What cells have put on `sys.path`, and where `modules` were found, as by a relative entry before a `chdir`."""
    entries = list(sys.path)
    for name in modules:
        spec = getattr(sys.modules.get(name.partition(".")[0]), "__spec__", None)
        if spec and spec.has_location and not is_installed(spec.origin):
            entries.append(str(Path(spec.origin).parents[1 if spec.submodule_search_locations else 0]))
    return [entry for entry in dict.fromkeys(entries) if entry not in before]


def _is_closed(value: Any) -> bool:
    """As the `f` of `with open(…) as f` is, which nobody will miss."""
    return (isinstance(value, io.IOBase) and value.closed) or (_is_hdf5(value) and not value.id.valid)


def _owner(array: Any) -> Any:
    """The array whose memory `array` is a view of, if it can be made again from that; else `array` itself."""
    base = array.base
    is_plain = (
        type(base) is np.ndarray and base.flags.forc and {base.dtype.kind, array.dtype.kind} <= set("biufc")
    )
    return base if is_plain else array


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
    small: bytes | None = b""  # all that was written, unless that is much

    def write(self, chunk: Any) -> None:
        self.room -= (size := memoryview(chunk).nbytes)
        if self.small is not None:
            fits = len(self.small) + size <= _LARGEST_PROBE
            self.small = self.small + memoryview(chunk).tobytes("A") if fits else None
        if self.room < 0:
            raise TooLarge
        if self.file:
            self.file.write(chunk)
        elif self.relocate and self.relocate(text := bytes(chunk).decode("latin-1")) != text:
            raise pickle.PicklingError("it holds a path into the replay's copy, as a column of text may")


class _Pickler(cloudpickle.Pickler):
    def __init__(
        self, sink: _Sink, namespace: dict[str, Any], relocate: Callable[[str], str], shared: set[int]
    ) -> None:
        """`shared` are the ids of the arrays whose views must stay views."""
        super().__init__(sink, pickle.HIGHEST_PROTOCOL)
        self._namespace = self.globals_ref[id(namespace)] = namespace
        self._relocate = relocate
        self._shared = shared

    def persistent_id(self, value: Any) -> Any:
        return _NAMESPACE if value is self._namespace else None

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, PurePath):
            return type(value), (self._relocate(str(value)),)
        if isinstance(value, Unbound | types.FunctionType) and STANDS_FOR in vars(value):
            return getattr, vars(value)[STANDS_FOR]
        if type(value) is np.ndarray and (owner := _owner(value)) is not value and id(owner) in self._shared:
            offset = value.ctypes.data - owner.ctypes.data
            return np.ndarray, (value.shape, value.dtype, owner, offset, value.strides)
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
