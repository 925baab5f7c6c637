"""What a replay must bend besides files: the order of listings and, to tell timings from results, the clock."""

import contextlib
import itertools
import os
import sys
import time
import timeit
from collections.abc import Callable, Iterator
from typing import Any, Self

from workbench.kernel.cell.patch import Unbound, patched

_CLOCKS = ("time", "perf_counter", "monotonic", "process_time")
_JUMP_SECONDS = 71.3


class _Entries:
    """What `os.scandir` returns."""

    def __init__(self, entries: list[Any]) -> None:
        self._entries = iter(entries)

    def __iter__(self) -> Self:
        return self

    __enter__ = __iter__

    def __next__(self) -> Any:
        return next(self._entries)

    def close(self, *_: Any) -> None:
        pass

    __exit__ = close


def listing_order(
    orders_in: Callable[[str], list[dict[str, int]] | None], is_cell: Callable[[], bool]
) -> contextlib.AbstractContextManager[None]:
    """List each folder in the order that the run met, which is its file system's and no other's."""

    def ordered(function: Any, name_of: Callable[[Any], Any], wrap: Callable[[list[Any]], Any]) -> Unbound:
        def listing(path: Any = None) -> Any:
            found = function(path)
            is_path = is_cell() and not isinstance(path, int)
            if not (orders := is_path and orders_in(os.path.abspath(os.fsdecode(path or ".")))):
                return found
            found = list(found)
            names = set(map(name_of, found))
            order = max(reversed(orders), key=lambda known: len(names & known.keys()))
            return wrap(sorted(found, key=lambda item: order.get(name_of(item), len(order))))

        return Unbound(listing)

    return patched(
        os,
        listdir=ordered(os.listdir, os.fsdecode, list),
        scandir=ordered(os.scandir, lambda entry: os.fsdecode(entry.name), _Entries),
    )


class SkewedClock:
    """A clock that jumps at each reading by the cells' own code, so that whatever they take from it changes."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self._namespace = namespace
        self._readings = itertools.count(1)

    def _skewed(self, clock: Callable[[], float], unit: int = 1) -> Unbound:
        def read() -> float:
            now = clock()
            is_cells = sys._getframe(2).f_globals is self._namespace
            return now + type(now)(next(self._readings) ** 1.5 * _JUMP_SECONDS * unit) if is_cells else now

        return Unbound(read)

    @contextlib.contextmanager
    def applied(self) -> Iterator[None]:
        clocks = {name: self._skewed(getattr(time, name)) for name in _CLOCKS}
        clocks |= {f"{name}_ns": self._skewed(getattr(time, f"{name}_ns"), 10**9) for name in _CLOCKS}
        with patched(time, **clocks), patched(timeit, default_timer=clocks["perf_counter"]):
            yield
