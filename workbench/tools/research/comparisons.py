"""Comparing two sets of scores, and putting a correlation into words."""

import bisect
import math
from dataclasses import dataclass
from typing import Any

import pandas as pd

from workbench.calls.records import storable
from workbench.display.html import fragment, preformatted
from workbench.errors import UsageError
from workbench.text import one_line, printable
from workbench.tools.registry import tool
from workbench.tools.research import arguments, repeats, statistics, study

_STRENGTHS = ("very weak", "weak", "moderate", "strong", "very strong")


@storable("research.Comparison", added=("warning",))
@dataclass(frozen=True, repr=False)
class Comparison:
    """What `compare_scores` found. `difference` is `mean_a - mean_b`, and the counts are of distinct items."""

    name_a: str
    name_b: str
    paired: bool
    n_a: int
    n_b: int
    mean_a: float
    mean_b: float
    interval_a: tuple[float, float]
    interval_b: tuple[float, float]
    difference: float
    ci_low: float
    ci_high: float
    p_value: float
    confidence: float
    method: str
    missing: int  # rows left out for having no score
    unmatched: int  # items left out for having a score on one side only
    warning: str = ""  # if rows that were counted as items look like repeats

    @property
    def n(self) -> int:
        """The pairs compared or, if unpaired, the items of both groups."""
        return self.n_a if self.paired else self.n_a + self.n_b

    @property
    def interval(self) -> tuple[float, float]:
        return self.ci_low, self.ci_high

    @property
    def significant(self) -> bool:
        return self.p_value < 1 - self.confidence

    def __repr__(self) -> str:
        level = f"{self.confidence * 100:g}% interval"
        sides = [
            (self.name_a, self.mean_a, self.interval_a, self.n_a),
            (self.name_b, self.mean_b, self.interval_b, self.n_b),
        ]
        lines = [
            f"{name}: mean {figure(mean)} ({level} {figure(low)} to {figure(high)}), n = {n}"
            for name, mean, (low, high), n in sides
        ]
        lines.append(
            f"Difference {figure(self.difference)} ({level} {figure(self.ci_low)} to {figure(self.ci_high)}), "
            f"p = {self.p_value:.3g}, n = {self.n} ({'paired by item' if self.paired else 'unpaired'}; {self.method})"
        )
        if self.significant:
            lines.append(f"Significant: {self.name_a} scores {'higher' if self.difference > 0 else 'lower'}.")
        else:
            lines.append(
                "Not significant, which is not the same as no difference: "
                "the data are compatible with any difference in the interval."
            )
        if self.missing or self.unmatched:
            lines.append(
                f"Left out: {self.missing} missing scores, and {self.unmatched} whose item has none on the other side."
            )
        return "\n".join(filter(None, [*lines, self.warning]))

    def _repr_html_(self) -> str:
        return fragment(preformatted(repr(self)))


def figure(value: float) -> str:
    """Three decimals, or three significant digits for a small value."""
    return f"{value:.3g}" if 1e-12 < abs(value) < 0.01 else f"{value:z.3f}"


@dataclass(frozen=True)
class _ScoreGroup:
    name: str
    scores: pd.Series  # indexed by item
    numbered: bool  # whether the index is only the position, and so names no item
    unkeyed: Any  # what it was made from, if nothing there says which rows are repeats

    @property
    def by_item(self) -> pd.Series:
        return self.scores.dropna().groupby(level=0, sort=False).mean()


@tool(effect="none")
def compare_scores(
    a: Any,
    b: Any = None,
    *,
    by: str | None = None,
    item_col: str = "question",
    score_col: str | tuple[str, str] = "score",
    paired: bool | None = None,
    confidence: float = 0.95,
) -> Comparison:
    """Compare two score columns, or one table's two groups `by` a column: n, difference, interval, p.
    Print it. Not significant is not "no difference".

    `compare_scores(df, score_col=("score_a", "score_b"))` takes two columns, whose items are in `item_col`.
    `compare_scores(df["score_a"], df["score_b"])` takes two Series (or lists), whose items are their labels.
    `compare_scores(first, second)` takes two tables, whose items are in `item_col` and scores in `score_col`.
    `compare_scores(df, by="model")` splits one such table by a column that has two values.

    Scores are paired by item when the sides share at least half of the smaller one's items; `paired=True` or
    `False` overrides that. Repeats of an item are averaged, so they do not count as more evidence. Missing
    scores are left out and counted, never taken as zero.

    The result has `n`, `n_a`, `n_b`, `mean_a`, `mean_b`, `difference` (a less b), `ci_low`, `ci_high`,
    `p_value`, `significant`, `paired` and `method`. If it is not significant, report the interval: it says
    how large a difference the data still allow.
    """
    arguments.confidence(confidence)
    first, second = _sides(a, b, by, item_col, score_col)
    left, right = first.by_item, second.by_item
    shared = left.index.intersection(right.index, sort=False)
    paired = _share_items(first, second) if paired is None else bool(paired)
    unmatched = len(left) + len(right) - 2 * len(shared) if paired else 0
    x, y = (side.loc[shared].to_numpy() if paired else side.to_numpy() for side in (left, right))
    if min(len(x), len(y)) < 2:
        raise UsageError(
            f"The data are too few to compare: {first.name} has {len(left)} scored items and {second.name} "
            f"has {len(right)}, of which they share {len(shared)}. Score at least two on each side"
            + (" that both share, or pass paired=False." if paired else ".")
        )
    estimate = (statistics.paired if paired else statistics.independent)(x, y, confidence)
    unkeyed = [side for side in (first, second) if side.unkeyed is not None]
    comparison = Comparison(
        name_a=first.name,
        name_b=second.name,
        paired=paired,
        n_a=len(x),
        n_b=len(y),
        mean_a=float(x.mean()),
        mean_b=float(y.mean()),
        interval_a=statistics.mean_interval(x, confidence),
        interval_b=statistics.mean_interval(y, confidence),
        difference=estimate.difference,
        ci_low=estimate.low,
        ci_high=estimate.high,
        p_value=estimate.p,
        confidence=confidence,
        method=estimate.method,
        missing=int(first.scores.isna().sum() + second.scores.isna().sum()),
        unmatched=unmatched,
        warning=repeats.warning([side.unkeyed for side in unkeyed], [side.scores for side in unkeyed]),
    )
    study.note(a if isinstance(a, pd.DataFrame) else None, lambda: f"Compared the scores.\n{comparison!r}")
    return comparison


def _sides(a: Any, b: Any, by: str | None, item_col: str, score_col: Any) -> tuple[_ScoreGroup, _ScoreGroup]:
    if isinstance(score_col, list | tuple) and score_col not in [*getattr(a, "columns", [])]:
        if len(score_col) != 2 or b is not None or by is not None:
            raise UsageError("With several score columns, give one table and two: score_col=('a', 'b').")
        first, second = (_side(name, arguments.table(a), item_col, name) for name in score_col)
        return first, second
    if (b is None) == (by is None) or isinstance(b, str):
        raise UsageError(
            "Give two sets of scores, as in compare_scores(df['x'], df['y']), "
            "or one table and the column that splits it, as in compare_scores(df, by='model')."
        )
    if by is None:
        names = [getattr(side, "name", None) if isinstance(side, pd.Series) else None for side in (a, b)]
        if None in names or names[0] == names[1]:
            names = ["a", "b"]
    else:
        groups = arguments.column(a, by)
        values = groups.dropna().unique().tolist()
        if len(values) != 2:
            raise UsageError(f"The column {by!r} has {len(values)} values, not two. Keep the rows of two.")
        values.sort(key=lambda value: (value is not True, str(value)))
        names = [f"{by}={value}" for value in values]
        a, b = (a[groups.isin([value]).to_numpy()] for value in values)
    return _side(names[0], a, item_col, score_col), _side(names[1], b, item_col, score_col)


def _side(name: Any, data: Any, item_col: str, score_col: str) -> _ScoreGroup:
    if isinstance(data, pd.DataFrame):
        scores = arguments.column(data, score_col)
        if item_col in data.columns or item_col != "question":
            items = arguments.column(data, item_col)
            if items.isna().any():
                raise UsageError(
                    f"Some rows have no {item_col!r}, so they cannot be paired. Drop or fill them."
                )
            scores = scores.set_axis(pd.Index(items))
    elif pd.api.types.is_list_like(data) and not isinstance(data, set):
        scores = pd.Series(data)
    else:
        raise UsageError(f"Scores must be a Series, a list or a DataFrame, not a {type(data).__name__}.")
    keyed = isinstance(data, pd.DataFrame) and item_col in data.columns
    numbered = not keyed and scores.index.equals(pd.RangeIndex(len(scores)))
    scores = arguments.scores(scores).set_axis(scores.index.to_flat_index())
    unkeyed = None if keyed or not scores.index.is_unique else data
    return _ScoreGroup(one_line(printable(str(name)), 80), scores, numbered, unkeyed)


def _share_items(first: _ScoreGroup, second: _ScoreGroup) -> bool:
    if first.numbered and second.numbered:
        return len(first.scores) == len(second.scores)
    left, right = first.scores.index.unique(), second.scores.index.unique()
    return 2 * len(left.intersection(right, sort=False)) >= min(len(left), len(right))


@tool(effect="none", main=False)
def spearman_strength(spearman_corr: float) -> str:
    """Spearman's correlation in words, by its size.

    Very weak, weak (from 0.2), moderate (from 0.4), strong (from 0.6) or very strong (from 0.8).
    The word says nothing about chance: report n and p beside it. NaN, or a size above 1, raises an error.
    """
    return _strength(spearman_corr, (0.2, 0.4, 0.6, 0.8))


@tool(effect="none", main=False)
def pearson_strength(pearson_corr: float) -> str:
    """Pearson's correlation in words, by its size.

    Very weak, weak (from 0.3), moderate (from 0.5), strong (from 0.7) or very strong (from 0.9).
    The word says nothing about chance: report n and p beside it. NaN, or a size above 1, raises an error.
    """
    return _strength(pearson_corr, (0.3, 0.5, 0.7, 0.9))


def _strength(correlation: Any, lower_bounds: tuple[float, ...]) -> str:
    try:
        size = round(abs(float(correlation)), 12)  # a computed 1 may be 1.0000000000000002
    except (TypeError, ValueError):
        raise UsageError(
            f"A correlation must be one number, not {one_line(repr(correlation), 80)}."
        ) from None
    if math.isnan(size):
        raise UsageError("The correlation is NaN. Drop missing values, and check that both columns vary.")
    if size > 1:
        raise UsageError(f"A correlation lies between -1 and 1, so {correlation} is not one.")
    return _STRENGTHS[bisect.bisect_right(lower_bounds, size)]
