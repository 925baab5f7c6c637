"""Confidence intervals and significance tests for mean scores. All are two-sided and deterministic."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Estimate(NamedTuple):
    difference: float
    low: float
    high: float
    p: float
    method: str


def mean_interval(values: np.ndarray, confidence: float = 0.95) -> tuple[float, float]:
    """Wilson's interval for right-or-wrong scores, Student's for others."""
    from scipy import stats

    if _binary(values):
        low, high = stats.binomtest(int(values.sum()), len(values)).proportion_ci(confidence, "wilson")
        return float(low), float(high)
    if len(values) < 2:
        return math.nan, math.nan
    lowest, highest = _scale(values)
    if _constant(values):
        return _unvaried(float(values[0]), len(values), lowest, highest, confidence)
    low, high = map(float, stats.ttest_1samp(values, 0).confidence_interval(confidence))
    return (max(low, 0), min(high, 1)) if (lowest, highest) == (0, 1) else (low, high)


def independent(a: np.ndarray, b: np.ndarray, confidence: float = 0.95) -> Estimate:
    """The mean of `a` less that of `b`, for two groups of different items."""
    from scipy import stats

    difference, n_a, n_b = float(a.mean() - b.mean()), len(a), len(b)
    binary = _binary(a) and _binary(b)
    if binary or (_constant(a) and _constant(b)):
        (low_a, high_a), (low_b, high_b) = mean_interval(a, confidence), mean_interval(b, confidence)
        best = max(a.max(), b.max())
        counts = [[np.isclose(group, best).sum(), (~np.isclose(group, best)).sum()] for group in (a, b)]
        return Estimate(
            difference,
            difference - math.hypot(a.mean() - low_a, high_b - b.mean()),
            difference + math.hypot(high_a - a.mean(), b.mean() - low_b),
            float(stats.fisher_exact(counts).pvalue),
            "Fisher's exact test" + (", Newcombe's interval" if binary else "; neither group varies"),
        )
    # Welch's test is fooled by a small group that happens not to vary, as near the top of a scale, and
    # Student's by a small group that varies more than the large one. So the more cautious one counts.
    # Not `ttest_ind`: where the two tie, rounding picks the name that is printed, and old runs must match.
    share_a, share_b = a.var(ddof=1) / n_a, b.var(ddof=1) / n_b
    welch_freedom = (share_a + share_b) ** 2 / (share_a**2 / (n_a - 1) + share_b**2 / (n_b - 1))
    pooled = (a.var() * n_a + b.var() * n_b) / (n_a + n_b - 2) * (1 / n_a + 1 / n_b)
    return max(
        _student(difference, math.sqrt(share_a + share_b), welch_freedom, confidence, "Welch's t test"),
        _student(difference, math.sqrt(pooled), n_a + n_b - 2, confidence, "Student's t test"),
        key=lambda estimate: (estimate.p, estimate.high),
    )


def paired(a: np.ndarray, b: np.ndarray, confidence: float = 0.95) -> Estimate:
    """The mean of `a` less that of `b`, where each position is one item under both conditions."""
    from scipy import stats

    differences, n = a - b, len(a)
    difference = float(differences.mean())
    if _binary(a) and _binary(b):
        wins, losses = int((differences > 0).sum()), int((differences < 0).sum())
        won, lost = (wins + 1) / (n + 2), (losses + 1) / (n + 2)
        margin = float(stats.norm.ppf((1 + confidence) / 2)) * math.sqrt(
            (won + lost - (won - lost) ** 2) / (n + 2)
        )
        return Estimate(
            difference,
            max(won - lost - margin, -1.0),
            min(won - lost + margin, 1.0),
            float(stats.binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0,
            "exact McNemar test, Bonett-Price interval",
        )
    if _constant(differences):
        lowest, highest = _scale(np.concatenate([a, b]))
        low, high = _unvaried(difference, n, lowest - highest, highest - lowest, confidence)
        p = 1.0 if np.allclose(a, b, rtol=1e-9, atol=0) else min(1.0, 2 * 0.5**n)
        return Estimate(difference, low, high, p, "sign test; every item differs by the same amount")
    return _student(difference, stats.sem(differences), n - 1, confidence, "paired t test")


def holm(p_values: Sequence[float]) -> list[float]:
    """Each p, corrected for the number tested. A NaN stays NaN, and still counts as one tried."""
    adjusted, floor = [math.nan] * len(p_values), 0.0
    for rank, (p, place) in enumerate(sorted((p, i) for i, p in enumerate(p_values) if not math.isnan(p))):
        adjusted[place] = floor = min(1.0, max(floor, (len(p_values) - rank) * p))
    return adjusted


def _student(mean: float, error: float, freedom: float, confidence: float, method: str) -> Estimate:
    from scipy import stats

    margin = float(stats.t.ppf((1 + confidence) / 2, freedom) * error)
    p = float(2 * stats.t.sf(abs(mean) / error, freedom))
    return Estimate(float(mean), float(mean - margin), float(mean + margin), p, method)


def _unvaried(value: float, n: int, lowest: float, highest: float, confidence: float) -> tuple[float, float]:
    """n equal values do not make the mean certain: a share of unseen items could lie anywhere on the scale."""
    unseen = 1 - ((1 - confidence) / 2) ** (1 / n)
    return value - unseen * (value - lowest), value + unseen * (highest - value)


def _scale(values: np.ndarray) -> tuple[float, float]:
    return min(0.0, float(values.min())), max(1.0, float(values.max()))


def _binary(values: np.ndarray) -> bool:
    return bool(np.isin(values, (0, 1)).all())


def _constant(values: np.ndarray) -> bool:
    return bool(np.ptp(values) <= 1e-9 * np.abs(values).max())
