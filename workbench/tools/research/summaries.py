"""Mean scores with their intervals, and how far a judge agrees with gold labels. Repeats of an item count once."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from workbench.calls import corrections
from workbench.calls.records import storable
from workbench.display.html import fragment, preformatted
from workbench.errors import UsageError
from workbench.tools.registry import tool
from workbench.tools.research import arguments, repeats, statistics, study
from workbench.tools.research.comparisons import figure

NOT_JUDGED = "Not judged: "  # begins the justification of a score that no judge gave


class Mean(NamedTuple):
    n: int  # items
    rows: int
    missing: int
    mean: float
    ci_low: float
    ci_high: float

    @classmethod
    def of(cls, scores: pd.Series, items: pd.Index | None, confidence: float = 0.95) -> "Mean":
        known = (scores if items is None else scores.set_axis(items)).dropna()
        means = (known if items is None else known.groupby(level=0, sort=False).mean()).to_numpy()
        if not len(means):
            return cls(0, 0, len(scores), math.nan, math.nan, math.nan)
        interval = statistics.mean_interval(means, confidence)
        return cls(len(means), len(known), len(scores) - len(known), float(means.mean()), *interval)

    def __str__(self) -> str:
        count = f"{self.n} items in {self.rows} rows" if self.n < self.rows else self.n
        return (
            f"{figure(self.mean)} (95% interval {figure(self.ci_low)} to {figure(self.ci_high)}), n = {count}"
        )


def mean_line(frame: pd.DataFrame, score_col: str) -> str:
    """The line that follows a scoring tool's table, with its line break; nothing if under two rows have a score."""
    scores, items = frame[score_col], repeats.items(frame)
    if scores.count() < 2:
        return ""
    if items is not None and (items.is_unique or not corrections.applies("repeats")):
        return f"\nMean {score_col}: {Mean.of(scores, None)}"
    warning = repeats.warning([frame], [scores]) if items is None else ""
    return f"\nMean {score_col}: {Mean.of(scores, items)}" + (warning and f"\n{warning}")


@tool(effect="none")
def summarize_scores(
    dataset: pd.DataFrame,
    score_col: str | Sequence[str] = "score",
    *,
    by: str | Sequence[str] | None = None,
    item_col: str = repeats.ITEM,
    confidence: float = 0.95,
) -> pd.DataFrame:
    """Means with intervals, for score columns or groups `by` a column.

    A row for each score column and group: `n` (distinct items), `rows`, `missing`, `mean`, `ci_low` and `ci_high`.
    Repeats of an item are averaged first. Overlapping intervals do not show that two models are alike: to test
    a difference, use `compare_scores`.
    """
    arguments.confidence(confidence)
    columns, keys = _names(score_col), _names(by)
    table = arguments.table(dataset)
    grouping = [arguments.column(table, key).to_numpy() for key in keys]
    groups = table.groupby(grouping, sort=False, dropna=False) if keys else [((), table)]
    rows, warning = [], ""
    for values, group in groups:
        items = repeats.items(group, item_col)
        for name in columns:
            scores = arguments.scores(arguments.column(group, name))
            rows.append([*values, name, *Mean.of(scores, items, confidence)])
            if items is None:
                warning = warning or repeats.warning([group], [scores])
    if warning:
        print(warning)
    summary = pd.DataFrame(rows, columns=[*keys, "score_col", *Mean._fields])
    return summary.set_index(keys if keys and len(columns) == 1 else [*keys, "score_col"]).drop(
        columns="score_col", errors="ignore"
    )


def _names(given: Any) -> list[Hashable]:
    return [] if given is None else list(given) if pd.api.types.is_list_like(given) else [given]


@storable("research.JudgeCheck")
@dataclass(frozen=True, repr=False)
class JudgeCheck:
    """What `check_judge` found. The counts are of rows; the rates and intervals count each item once."""

    n: int
    agreement: float
    interval: tuple[float, float]
    kappa: float  # Cohen's: the agreement beyond chance
    gold_wrong: int
    false_passes: int
    false_pass_rate: float
    false_pass_interval: tuple[float, float]
    gold_right: int
    false_fails: int
    false_pass_rows: tuple[int, ...]  # positions, for `dataset.iloc`
    left_out: int
    warning: str = ""

    def __repr__(self) -> str:
        def rate(value: float, interval: tuple[float, float]) -> str:
            return f"{figure(value)} (95% interval {figure(interval[0])} to {figure(interval[1])})"

        kappa = "undefined" if math.isnan(self.kappa) else figure(self.kappa)
        lines = [
            f"Agreement with the gold labels {rate(self.agreement, self.interval)}, n = {self.n}; kappa {kappa}",
            f"False passes: {self.false_passes} of {self.gold_wrong} wrong answers, "
            f"a rate of {rate(self.false_pass_rate, self.false_pass_interval)}"
            if self.gold_wrong
            else "False passes: not checked, since no gold label marks a wrong answer",
            f"False fails: {self.false_fails} of {self.gold_right} right answers",
            f"Left out: {self.left_out} rows that were not judged or have no label" if self.left_out else "",
            self.warning,
        ]
        return "\n".join(filter(None, lines))

    def _repr_html_(self) -> str:
        return fragment(preformatted(repr(self)))


@tool(effect="none", main=False)
def check_judge(
    dataset: pd.DataFrame,
    judge_col: str,
    gold_col: str,
    *,
    pass_mark: float = 0.5,
    item_col: str = repeats.ITEM,
) -> JudgeCheck:
    """How far a judge's scores agree with gold ones, and how many wrong answers it passed. Print it.

    `gold_col` holds your own labels or a program's scores, as True and False or from 0 to 1; rows without one are
    left out. A score of `pass_mark` or more is a pass. The result has `n`, `agreement`, `interval`, `kappa`,
    `false_passes`, `false_pass_rate`, `false_fails`, and `false_pass_rows` for `dataset.iloc`.
    """
    judged, gold = (arguments.scores(arguments.column(dataset, name)) for name in (judge_col, gold_col))
    for name, scores in ((judge_col, judged), (gold_col, gold)):
        if not scores.dropna().between(0, 1).all():
            raise UsageError(
                f"{name!r} must hold scores from 0 to 1, or True and False. Scale it, or score it first."
            )
    if not 0 < arguments.amount("pass_mark", pass_mark) <= 1:
        raise UsageError(f"pass_mark must be above 0 and at most 1, not {pass_mark!r}.")
    usable = judged.notna().to_numpy() & gold.notna().to_numpy()
    if (reasons := dataset.get(f"{judge_col}_justification")) is not None:
        usable &= [not str(reason).startswith(NOT_JUDGED) for reason in reasons]
    if usable.sum() < 2:
        raise UsageError(f"Under two rows have both {judge_col!r} and {gold_col!r}. Judge and label more.")
    passed, right = (judged >= pass_mark).to_numpy(), (gold >= pass_mark).to_numpy()
    items = repeats.items(dataset, item_col)
    agreement = Mean.of(pd.Series(passed == right, dtype=float).where(usable), items)
    false_passes = Mean.of(pd.Series(passed, dtype=float).where(usable & ~right), items)
    p, r, agreed = (float(values[usable].mean()) for values in (passed, right, passed == right))
    chance = p * r + (1 - p) * (1 - r)
    check = JudgeCheck(
        n=agreement.n,
        agreement=agreement.mean,
        interval=(agreement.ci_low, agreement.ci_high),
        kappa=(agreed - chance) / (1 - chance) if chance < 1 else math.nan,
        gold_wrong=false_passes.rows,
        false_passes=int((usable & passed & ~right).sum()),
        false_pass_rate=false_passes.mean,
        false_pass_interval=(false_passes.ci_low, false_passes.ci_high),
        gold_right=int((usable & right).sum()),
        false_fails=int((usable & ~passed & right).sum()),
        false_pass_rows=tuple((usable & passed & ~right).nonzero()[0].tolist()),
        left_out=int((~usable).sum()),
        warning=repeats.warning([dataset], [judged, gold]) if items is None else "",
    )
    study.note(dataset, lambda: f"Checked the judge's {judge_col!r} against {gold_col!r}.\n{check!r}")
    return check
