"""Cheap checks on a cell's tables: missing-value codes, joins that repeat rows, conversions that lose values."""

import contextlib
import functools
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from workbench.kernel.cell.patch import patched
from workbench.kernel.outputs import TableWarning
from workbench.text import one_line

_NINES = [9, 99, 999, 9999, 99999, 999999, 9999999, 99.9, 99.99, 999.9, 999.99, 9999.9, 888, 8888, 998, 9998]
_CODES = np.array(
    [-1, -32768, 32767, 65535, -999.25, 1e20, 1e30, -1e30, 9.96921e36, *_NINES, *(-n for n in _NINES)]
)
_MOST_VALUES = 2_000_000  # of the tables that are searched for codes after one cell
_MOST_WARNINGS = 3
_MEANT_AS_NUMBER = r"^\W*\d"  # words such as "n/a" were missing already


def missing_code(finite: NDArray[Any]) -> float | None:
    """A customary code for "missing", such as -999, that lies apart at one end of the values."""
    for end in (finite.min(), finite.max()) if len(finite) else ():
        if not (np.abs(_CODES - end) <= 1e-6 * abs(float(end))).any():
            continue
        others = np.unique(finite[finite != end]).astype(float)
        count = int((finite == end).sum())
        if len(others) < 4 or count > 0.6 * len(finite) or (count == 1 and abs(end) < 99):
            continue
        gap, span = np.abs(others - end).min(), np.ptp(others)
        is_only_negative = end < 0 <= others[0] and (end < -1 or gap > 5 * np.median(np.diff(others)))
        if gap > (0.5 if count > 1 else 3) * span or is_only_negative:
            return float(end)
    return None


class TableChecks:
    """`operations` are the joins and conversions of all cells that repeated rows or lost values.

    A challenge learns whether one of them matters by having it mended: the one whose cell and line are `mend`.
    """

    def __init__(self, namespace: dict[str, Any], mend: tuple[int, int] | None = None, seed: int = 0) -> None:
        self.operations: list[TableWarning] = []
        self._namespace = namespace
        self._mend, self._keep = mend, "last" if seed else "first"
        self._cell = 0
        self._told: set[object] = set()
        self._inside = False

    @contextlib.contextmanager
    def watching(self, cell: int) -> Iterator[None]:
        self._cell = cell
        watched = self._watched
        with (
            patched(pd, merge=watched(pd.merge, self._join)),
            patched(pd, to_numeric=watched(pd.to_numeric, self._conversion)),
            patched(pd, to_datetime=watched(pd.to_datetime, self._conversion)),
            patched(pd.DataFrame, merge=watched(pd.DataFrame.merge, self._join)),
            patched(pd.DataFrame, join=watched(pd.DataFrame.join, self._join)),
            patched(pd.Series, map=watched(pd.Series.map, self._conversion)),
            patched(np, genfromtxt=watched(np.genfromtxt, self._reading)),
        ):
            yield

    def warnings(self, names: Iterable[str]) -> tuple[TableWarning, ...]:
        """What is new after a cell, which mentioned `names`."""
        found = [warning for warning in self.operations if warning.cell == self._cell and warning.likely]
        with contextlib.suppress(Exception):  # a table's own methods may fail
            found += self._codes(names)
        return tuple(found[:_MOST_WARNINGS])

    def _codes(self, names: Iterable[str]) -> Iterator[TableWarning]:
        room = _MOST_VALUES
        for name in sorted(names):
            table = self._namespace.get(name)
            if not isinstance(table, pd.DataFrame) or table.size > room:
                continue
            room -= table.size
            numbers = table.select_dtypes(["integer", "floating"]).iloc[:, :200]
            for column, values in zip(numbers, numbers.to_numpy(float, na_value=np.nan).T, strict=True):
                code = missing_code(values[np.isfinite(values)])
                if code is not None and (column, code) not in self._told:
                    self._told.add((column, code))
                    count = int((values == code).sum())
                    text = (
                        f"{name}[{column!r}] holds {code:g} in {count} of {len(values)} rows, apart from "
                        "its other values: it may be a code for a missing value."
                    )
                    yield TableWarning(
                        kind="missing_code", cell=self._cell, count=count, text=one_line(text, 300)
                    )

    def _watched(self, function: Callable[..., Any], check: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def watch(*args: Any, **options: Any) -> Any:
            result = function(*args, **options)
            if self._inside or not (line := self._line()):
                return result
            self._inside = True
            try:
                return check(function, result, line, *args, **options)
            except Exception:  # a check must never fail a cell
                return result
            finally:
                self._inside = False

        return watch

    def _line(self) -> int:
        """The line of the cells' code that made the call, itself or through pandas; 0 if other code did."""
        frame: Any = sys._getframe(2)
        while frame and frame.f_globals.get("__name__", "").startswith("pandas."):
            frame = frame.f_back
        return int(frame.f_lineno) if frame and frame.f_globals is self._namespace else 0

    def _note(self, kind: Any, line: int, count: int, text: str, likely: bool = True) -> bool:
        """Returns whether this is the operation to mend."""
        if not any((w.cell, w.line, w.kind) == (self._cell, line, kind) for w in self.operations):
            self.operations.append(
                TableWarning(
                    kind=kind,
                    cell=self._cell,
                    line=line,
                    count=count,
                    text=one_line(text, 300),
                    likely=likely,
                )
            )
        return self._mend == (self._cell, line)

    def _join(
        self, join: Any, result: Any, line: int, left: Any, right: Any, *args: Any, **options: Any
    ) -> Any:
        if args or left is right or options.get("validate") or options.get("how") == "cross":
            return result
        if join.__name__ == "join":
            names: tuple[Any, Any] = options.get("on"), None
        else:
            shared = options.get("on") or [column for column in left.columns if column in right.columns]
            names = (
                None if options.get("left_index") else options.get("left_on") or shared,
                None if options.get("right_index") else options.get("right_on") or shared,
            )
        ours, theirs = _keys(left, names[0]), _keys(right, names[1])
        if theirs.is_unique or not (repeated := int(ours.isin(theirs[theirs.duplicated()]).sum())):
            return result
        shares = [keys[keys.duplicated()].nunique() / keys.nunique() for keys in (ours, theirs)]
        # One row to many is often meant. Many to many, or a lookup table with a few keys twice, seldom is.
        likely = shares[0] > 0 or shares[1] <= 0.4
        text = (
            f"The join on line {line} made {len(result)} rows of {len(left)} and {len(right)}: {repeated} "
            "rows of the first table match more than one of the second."
        )
        if not self._note("repeated_rows", line, repeated, text, likely):
            return result
        if 0 < shares[0] < shares[1]:
            return join(left[~ours.duplicated(self._keep)], right, **options)
        return join(left, right[~theirs.duplicated(self._keep)], **options)

    def _conversion(
        self, convert: Any, result: Any, line: int, given: Any, *args: Any, **options: Any
    ) -> Any:
        is_map = convert.__name__ == "map"
        if not (isinstance(args[0], dict) if is_map else options.get("errors") == "coerce"):
            return result
        gaps = np.asarray(pd.isna(result)) & np.asarray(pd.notna(given))
        if not gaps.any() or gaps.all():
            return result
        texts = pd.Series(np.asarray(given, object)[gaps]).astype(str)
        if is_map:  # a key in another spelling; other values are left out on purpose
            gaps[gaps] = texts.str.strip().str.lower().isin([str(key).strip().lower() for key in args[0]])
        else:
            gaps[gaps] = texts.str.contains(_MEANT_AS_NUMBER if convert.__name__ == "to_numeric" else r"\d")
        return self._lost(convert, result, line, given, gaps)

    def _reading(self, read: Any, result: Any, line: int, path: Any, **options: Any) -> Any:
        """NumPy's reader makes NaN of whatever it cannot parse, so the file is read again as text."""
        if not isinstance(path, str | os.PathLike) or result.size > _MOST_VALUES:
            return result
        table = result.T if options.get("unpack") else result
        gaps = np.isnan(table) & ~np.isnan(table).all(axis=0)  # a column of dates or names is not meant
        gaps[0] = False  # nor is a header
        if not gaps.any():
            return result
        with warnings.catch_warnings(action="ignore"):
            given = read(path, **options | {"dtype": str, "unpack": False})
        gaps[gaps] = pd.Series(given[gaps]).str.contains(_MEANT_AS_NUMBER)
        given, gaps = (given.T, gaps.T) if options.get("unpack") else (given, gaps)
        return self._lost(read, result, line, given, gaps)

    def _lost(self, convert: Any, result: Any, line: int, given: Any, gaps: NDArray[Any]) -> Any:
        if not gaps.any():
            return result
        examples = ", ".join(repr(text) for text in pd.unique(np.asarray(given, object)[gaps])[:3])
        text = (
            f"{convert.__name__} on line {line} turned {gaps.sum()} of {gaps.size} values into missing "
            f"ones, such as {examples}."
        )
        if self._note("lost_values", line, int(gaps.sum()), text):
            result = result.copy()
            result[gaps] = result[~pd.isna(result)].max()
        return result


def _keys(table: Any, names: Any) -> Any:
    if names is None:
        return table.index
    names = names if isinstance(names, list) else [names]
    return (table if set(names) <= set(table.columns) else table.reset_index()).set_index(names).index
