"""Applies a `Change` to the columns of one table. Every format is brought to this form."""

import math
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from workbench.kernel.cell.table_checks import missing_code
from workbench.kernel.perturb.change import Change, Rows, Survey, Suspect

Array = NDArray[Any]
FEWEST_ROWS = 8  # a shorter table is more often a list of settings than a sample
_MOST_LEVELS = 12


class Column:
    """Values along the first axis. `numbers` has them as floats, if most are numbers or spell one."""

    def __init__(self, name: str, values: Array) -> None:
        self.name, self.values = name, values
        self.numbers = _as_numbers(values)
        self.finite = self.numbers[np.isfinite(self.numbers)]
        self.levels = len(pd.unique(self.finite))
        self.is_whole = bool((self.finite % 1 == 0).all())

    @property
    def is_axis(self) -> bool:
        """Whether it only rises or only falls, as time, energy or angle do."""
        if self.values.ndim > 1 or len(self.finite) < max(FEWEST_ROWS, len(self.values)):
            return False
        steps = np.diff(self.finite)
        return bool((steps > 0).all() or (steps < 0).all())

    @property
    def is_measured(self) -> bool:
        """Whether it holds measurements, rather than a few settings or a run of identifiers."""
        if self.levels <= min(_MOST_LEVELS, 0.6 * len(self.finite)):
            return False
        return not (self.is_whole and self.levels > 0.9 * (np.ptp(self.finite) + 1))

    def with_numbers(self, new: Array) -> Array:
        """The values, with `new` in place of their numbers, in the same type and spelling."""
        new = np.round(new) if self.is_whole else new
        where = np.isfinite(self.numbers) & (new != self.numbers)
        values = self.values.astype(float) if self._needs_floats(new[where]) else self.values.copy()
        if values.dtype.kind in "iu":
            new = np.clip(new, np.iinfo(values.dtype).min, np.iinfo(values.dtype).max)
        if values.dtype == object:
            values[where] = [self._spelled(*pair) for pair in zip(values[where], new[where], strict=True)]
        else:
            values[where] = new[where]
        return values

    def _needs_floats(self, new: Array) -> bool:
        return self.values.dtype.kind in "iu" and bool(np.isnan(new).any())

    def _spelled(self, old: Any, new: float) -> Any:
        number = int(new) if self.is_whole and math.isfinite(new) else float(new)
        if not isinstance(old, str):
            return number
        return str(number).replace(".", ",") if "," in old else str(number)


def _as_numbers(values: Array) -> Array:
    if values.dtype.kind in "iuf":
        return values.astype(float)
    if values.dtype == object and values.ndim == 1:
        probe = [_number(value) for value in values[:: len(values) // 200 + 1] if _is_filled(value)]
        if np.isfinite(probe).sum() > 0.6 * len(probe):
            return np.fromiter(map(_number, values), float, len(values))
    return np.full(values.shape, np.nan)


def _is_filled(value: Any) -> bool:
    return value is not None and not (isinstance(value, str) and value.strip() in ("", "NA", "NaN", "nan"))


def _number(value: Any) -> float:
    try:
        if isinstance(value, str):
            return math.nan if "_" in value else float(value.replace(",", "."))
        return float(value) if isinstance(value, int | float) and not isinstance(value, bool) else math.nan
    except (ValueError, OverflowError):
        return math.nan


class Editor:
    """The same column gets the same change whenever it is read, and so do the rows of equally long tables."""

    def __init__(self, change: Change) -> None:
        self.change = change
        self.survey = Survey()

    def rows(self, length: int, keep_length: bool = False) -> Array | None:
        """The rows to keep, in order; None for all. With `keep_length`, a neighbour stands in for each other."""
        change, kept = self.change, np.ones(length, bool)
        random = np.random.default_rng([change.seed // 2, length])
        if change.kind == "resample" and length > 2:
            return np.sort(np.random.default_rng([change.seed, length]).integers(length, size=length))
        if change.kind == "halve" and length >= FEWEST_ROWS:
            kept = random.permutation(length) % 2 == change.seed % 2
        if change.without and change.without.length == length:
            kept[list(change.without.positions)] = False
        if kept.all():
            return None
        rows = np.flatnonzero(kept)
        return rows[np.searchsorted(rows, np.arange(length)).clip(max=len(rows) - 1)] if keep_length else rows

    def table(
        self, source: str, named: Sequence[tuple[str, Array]], keep_length: bool = False
    ) -> list[Array] | None:
        """The changed columns, or None if they stay as they are."""
        if not named or not len(named[0][1]):
            return None
        if (rows := self.rows(len(named[0][1]), keep_length)) is not None:
            self.survey.changed.add(source)
            return [v if keep_length and Column(name, v).is_axis else v[rows] for name, v in named]
        if self.change.kind not in ("survey", "nudge", "distort", "shuffle", "noise", "blank"):
            return None
        columns = [Column(name, values) for name, values in named]
        if self.change.kind == "survey":
            for column in columns:
                self._describe(source, column)
            return None
        fixed = _design(columns) if self.change.kind in ("shuffle", "noise") else []
        edited = [column.values if column in fixed else self._edit(source, column) for column in columns]
        if all(new is column.values for new, column in zip(edited, columns, strict=True)):
            return None
        self.survey.changed.add(source)
        return edited

    def scalar(self, value: float) -> float:
        """A lone number beside the data, such as a wavelength. It does not make its source count as changed."""
        if self.change.kind != "nudge" or not value % 1 > 0:
            return value
        # Each has a factor of its own, or else a ratio of two would not move.
        return value * (1 + 5e-4 * (1 + zlib.crc32(f"{value:.6g}".encode()) / 2**32))

    def _edit(self, source: str, column: Column) -> Array:
        kind, numbers, finite = self.change.kind, column.numbers, column.finite
        content = finite.tobytes() if len(finite) else repr(column.values[:50].tolist()).encode()
        seed, is_moved = divmod(self.change.seed, 2) if kind == "noise" else (self.change.seed, 0)
        random = np.random.default_rng([seed, zlib.crc32(content)])
        spread = float(np.std(finite)) if len(finite) else 0.0
        if kind == "blank" and (source, column.name) == self.change.column:
            return column.with_numbers(np.where(numbers == self.change.code, np.nan, numbers))
        if kind == "nudge" and not column.is_whole:
            jitter = random.normal(0, 1e-3, numbers.shape) if column.is_measured and not column.is_axis else 0
            return column.with_numbers(numbers * (1 + random.uniform(5e-4, 1e-3) + jitter))
        if kind == "distort" and column.is_measured:
            if column.is_axis:
                return column.with_numbers(numbers + 0.015 * np.ptp(finite))
            noisy = numbers * random.uniform(1.1, 1.3) + random.normal(0, 0.3 * spread, numbers.shape)
            return column.with_numbers(np.abs(noisy) if finite.min() >= 0 else noisy)
        if kind == "noise" and column.levels > 4:
            mean = finite.mean() + is_moved * random.uniform(0, 2) * spread
            noise = random.normal(mean, spread, numbers.shape)
            return column.with_numbers(np.abs(noise) if finite.min() >= 0 else noise)
        if kind in ("shuffle", "noise") and len(numbers) >= FEWEST_ROWS:
            return random.permuted(column.values, axis=0)
        return column.values

    def _describe(self, source: str, column: Column) -> None:
        numbers, length = column.numbers, len(column.values)
        if numbers.ndim > 1 or len(column.finite) < FEWEST_ROWS:
            return

        def suspect(positions: Array, score: float = 0.0) -> Suspect:
            rows = Rows(length, tuple(sorted(positions.tolist())))
            return Suspect(
                source=source, column=column.name, rows=rows, value=numbers[positions[0]], score=score
            )

        if (code := missing_code(column.finite)) is not None:
            self.survey.codes.append(suspect(np.flatnonzero(numbers == code)))
        distance = np.abs(numbers - np.median(column.finite))
        distance[~np.isfinite(distance)] = -1
        scale = 1.4826 * np.median(distance[distance >= 0]) or distance[distance >= 0].mean()
        order = np.argsort(-distance)[:3]
        is_alone = distance[order[1]] < min(5 * scale, distance[order[0]] / 2)
        for count in (1,) if is_alone else (2, 1):
            last, following = distance[order[count - 1]], distance[order[count]]
            beside = np.setdiff1d([order[:count] - 1, order[:count] + 1], [-1, length, *order[:count]])
            is_peak = distance[beside].max() > max(3 * scale, 0.3 * last)  # it has flanks
            if column.levels > 4 and last > max(3 * scale, 1.3 * following) and not is_peak:
                self.survey.outliers.append(suspect(order[:count], distance[order[0]] / scale))
                break


def _design(columns: list[Column]) -> list[Column]:
    """The columns that only name the rows: an axis, an identifier, or a grid such as subject by visit.

    A shuffle leaves them, so that the table can still be pivoted or interpolated, and destroys as much.
    """
    length, combinations = len(columns[0].values), 1
    keys = np.zeros(length, np.int64)
    leading = [column for column in columns if column.values.ndim == 1 and not column.is_measured][:3]
    for count, column in enumerate(leading if len(columns) > 1 else [], 1):
        codes, levels = pd.factorize(column.values.astype(str))
        keys, combinations = keys * len(levels) + codes, combinations * len(levels)
        if combinations <= 1.25 * length and len(pd.unique(keys)) == length and count < len(columns):
            return leading[:count]
    return [column for column in columns if column.is_axis][:1]
