"""Finds where a task's jobs fail more often than elsewhere, judging by rates and never by counts.

The group that best explains the failures is named and set aside, and the search goes on among the rest.
So a queue is not blamed for its one bad node, nor a release for running at a bad queue.
"""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from workbench.display.tables import minute

FIELDS = {"computingsite": "queue", "atlasrelease": "release", "wn": "worker node"}  # ties go to the first
LABELS = {**FIELDS, "jeditaskid": "task"}
COLUMNS = [
    "field",
    "value",
    "queue",
    "failed",
    "jobs",
    "rate",
    "low",
    "high",
    "rate_elsewhere",
    "since",
    "until",
    "cluster",
]
HIGH_RATE = 0.1  # tasks differ, and below this their failures are the grid's usual loss
_FALSE_ALARM = 0.002  # for each field, shared among all the values that are compared
_LEAST_FAILURES = 5
_LEAST_RATIO = 1.5
_MOST_SUSPECTS = 25


@dataclass(frozen=True)
class _Candidate:
    field: str
    strength: float
    rows: pd.Index
    value: Any


def ended(jobs: pd.DataFrame) -> pd.DataFrame:
    """The jobs that count towards a rate. Those still running, cancelled or closed did not get their chance."""
    kept = jobs[jobs["jobstatus"].isin(["failed", "finished"]) & jobs.get("in_rates", True)]
    return kept.assign(failed=kept["jobstatus"] == "failed")


def wilson(failed: Any, total: Any) -> tuple[Any, Any]:
    """The 95% Wilson score interval, of whole columns at once. Stored runs depend on the digits of `z`."""
    z = 1.959964
    centre, spread = failed + z**2 / 2, z * np.sqrt(failed * (total - failed) / total + z**2 / 4)
    return np.clip((centre - spread) / (total + z**2), 0, 1), np.clip(
        (centre + spread) / (total + z**2), 0, 1
    )


def rates(jobs: pd.DataFrame, field: str) -> pd.DataFrame:
    """The failure rate for each value of `field`, the most surely high first."""
    table = (
        ended(jobs).groupby(field)["failed"].agg(failed="sum", jobs="size").rename_axis("value").reset_index()
    )
    table["rate"] = table["failed"] / table["jobs"]
    table["low"], table["high"] = wilson(table["failed"], table["jobs"])
    return table.sort_values("low", ascending=False, ignore_index=True)


def timeline(jobs: pd.DataFrame, shortest: str = "10min") -> pd.DataFrame:
    """How many jobs failed and finished in each stretch of time."""
    timed = ended(jobs).dropna(subset="endtime")
    if timed.empty:
        return pd.DataFrame(columns=["time", "failed", "finished"])
    span = timed["endtime"].max() - timed["endtime"].min()
    steps = map(pd.Timedelta, ("10min", "30min", "1h", "3h", "6h", "1D", "7D"))
    step = next(
        (step for step in steps if step >= pd.Timedelta(shortest) and span / step <= 72), pd.Timedelta("30D")
    )
    counts = timed.groupby(timed["endtime"].dt.tz_localize("UTC").dt.floor(step).rename("time"))[
        "failed"
    ].agg(["sum", "size"])
    return pd.DataFrame({"failed": counts["sum"], "finished": counts["size"] - counts["sum"]}).reset_index()


def find(jobs: pd.DataFrame, with_tasks: bool = False) -> pd.DataFrame:
    """One row for each suspect, the strongest first. `jobs` has the column `cluster`."""
    everything = ended(jobs)
    # Nodes at different sites may share a name.
    groups = {
        "computingsite": ["computingsite"],
        "atlasrelease": ["atlasrelease"],
        "wn": ["computingsite", "wn"],
        **({"jeditaskid": ["jeditaskid"]} if with_tasks else {}),
    }
    coded = everything[["failed", "endtime"]].assign(
        **{
            f: everything.groupby(keys).ngroup().where(everything[f].astype(bool), -1)
            for f, keys in groups.items()
        }
    )
    if (everything["computingsite"] != "").any():  # or a bad queue's nodes would be named again without it
        coded.loc[everything["computingsite"] == "", "wn"] = -1
    named = {(found.field, found.value): found for found in reversed(_search(coded, with_onset=True))}
    chosen: list[_Candidate] = []
    groups_of = []
    placed = pd.Series(False, index=coded.index)
    for candidate in list(reversed(named.values()))[:_MOST_SUSPECTS]:
        field = candidate.field
        inside = coded.index.isin(candidate.rows) if field == "onset" else coded[field] == candidate.value
        if field == "jeditaskid":  # a task is judged apart from the bad places that it ran at
            inside = inside & ~placed
            if not coded.loc[inside, "failed"].mean() >= HIGH_RATE:
                continue
        elif field != "onset":
            placed |= inside
        chosen.append(candidate)
        groups_of.append(coded.index[inside])
    everything = everything[[*groups, "failed", "endtime", "cluster"]]
    rest = everything.drop(index=np.unique(np.concatenate(groups_of))) if chosen else everything
    rows = [_describe(c, everything.loc[rows], rest) for c, rows in zip(chosen, groups_of, strict=True)]
    return pd.DataFrame(rows, columns=COLUMNS)


def members(jobs: pd.DataFrame, suspect: Any) -> pd.DataFrame:
    """The jobs of a row of the table of suspects."""
    if suspect.field == "onset":
        return jobs[jobs["endtime"] >= suspect.since.tz_localize(None)]
    chosen = jobs[jobs[suspect.field].astype(str) == suspect.value]
    return chosen[chosen["computingsite"] == suspect.queue] if suspect.field == "wn" else chosen


def onset(jobs: pd.DataFrame) -> Any:
    """The moment from which more of `jobs` failed, or NaT."""
    found = _onset(jobs)
    return found.value if found else pd.NaT


def _search(jobs: pd.DataFrame, with_onset: bool) -> list[_Candidate]:
    found: list[_Candidate] = []
    jobs = jobs.sort_values("endtime", ascending=False)  # once, and not for each onset
    while len(found) < _MOST_SUSPECTS:
        candidates = [_worst_value(jobs, field) for field in LABELS if field in jobs]
        candidates.append(_onset(jobs) if with_onset else None)
        best = max(filter(None, candidates), key=lambda candidate: round(candidate.strength, 6), default=None)
        if best is None:
            break
        found.append(best)
        if best.field == "onset":  # time affects every group, so compare them before it and after it
            return found + _search(jobs.loc[best.rows], False) + _search(jobs.drop(index=best.rows), False)
        jobs = jobs.drop(index=best.rows)
    return found


def _worst_value(jobs: pd.DataFrame, field: str) -> _Candidate | None:
    known = jobs.loc[jobs[field] >= 0, [field, "failed"]]
    total = np.bincount(known[field])
    strength = _strength(
        np.bincount(known[field], known["failed"]), total, known, int(np.count_nonzero(total))
    )
    if not strength.any():
        return None
    value = int(strength.argmax())
    return _Candidate(field, strength[value], known.index[known[field] == value], value)


def _onset(jobs: pd.DataFrame, backwards: bool = False) -> _Candidate | None:
    """The moment from which (or, `backwards`, until which) failures were more frequent, if there is one."""
    latest = jobs[["endtime", "failed"]].dropna()
    if backwards or not latest["endtime"].is_monotonic_decreasing:
        latest = latest.sort_values("endtime", ascending=backwards)
    failed, total = latest["failed"].to_numpy().cumsum(), np.arange(1, len(latest) + 1)
    # No cut falls between jobs that ended together, and the best one follows a failure.
    times = latest["endtime"].to_numpy()
    cuts = np.flatnonzero(np.append(times[1:] != times[:-1], True)[: len(times)])
    cuts = cuts[np.diff(failed[cuts], prepend=0) > 0]
    strength = _strength(failed[cuts], total[cuts], latest, len(latest))
    if not strength.any():
        return None
    cut = int(cuts[strength.argmax()])
    moment = latest["endtime"].iloc[cut].tz_localize("UTC")
    return _Candidate("onset", strength.max(), latest.index[: cut + 1], moment)


def _strength(failed: np.ndarray, total: np.ndarray, among: pd.DataFrame, comparisons: int) -> np.ndarray:
    """Each group's likelihood-ratio statistic against the other jobs, or 0 if it does not stand out."""
    all_failed, everyone = among["failed"].sum(), len(among)
    rest_failed, rest = all_failed - failed, everyone - total
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = 2 * (_fit(failed, total) + _fit(rest_failed, rest) - _fit(all_failed, everyone))
        higher = failed / total >= _LEAST_RATIO * rest_failed / rest
    threshold = NormalDist().inv_cdf(1 - _FALSE_ALARM / max(comparisons, 1)) ** 2
    return np.where(higher & (failed >= _LEAST_FAILURES) & (statistic > threshold), statistic, 0.0)


def _fit(failed: Any, total: Any) -> Any:
    """The log-likelihood of so many failures at their own rate."""
    return sum(
        np.where(part > 0, part * np.log(np.divide(part, total)), 0) for part in (failed, total - failed)
    )


def _describe(found: _Candidate, jobs: pd.DataFrame, rest: pd.DataFrame) -> dict[str, Any]:
    failed, start = int(jobs["failed"].sum()), found if found.field == "onset" else _onset(jobs)
    end = _onset(jobs.loc[start.rows] if start else jobs, backwards=True)
    low, high = wilson(failed, len(jobs))
    return {
        "field": found.field,
        "value": found.value.isoformat() if found.field == "onset" else str(jobs[found.field].iloc[0]),
        "queue": jobs["computingsite"].iloc[0] if found.field in ("wn", "computingsite") else None,
        "failed": failed,
        "jobs": len(jobs),
        "rate": failed / len(jobs),
        "low": float(low),
        "high": float(high),
        "rate_elsewhere": rest["failed"].mean(),
        "since": start.value if start else pd.NaT,
        "until": end.value if end else pd.NaT,
        "cluster": int(jobs.loc[jobs["failed"], "cluster"].mode().iloc[0]),
    }


def name_of(suspect: Any) -> str:
    """What to call a row of the table of suspects."""
    if suspect.field == "onset":
        return f"Everywhere since {minute(suspect.since)}"
    place = f" at {suspect.queue}" if suspect.field == "wn" and suspect.queue else ""
    return f"{LABELS[suspect.field].capitalize()} {suspect.value}{place}"


def in_words(suspect: Any, among: int) -> str:
    """Why a row of a table of `among` suspects is in it."""
    words = (
        f"{suspect.failed:,} of {suspect.jobs:,} jobs failed "
        f"({suspect.rate:.1%}; 95% interval {suspect.low:.1%} to {suspect.high:.1%})"
    )
    if pd.notna(suspect.rate_elsewhere):
        alone = "before" if suspect.field == "onset" else "elsewhere"
        everyone = "both" if among == 2 else f"all {among}"
        rest = alone if among == 1 else f"of the jobs outside {everyone} suspects"
        words += f", against {suspect.rate_elsewhere:.1%} {rest}"
    if pd.notna(suspect.since) and suspect.field != "onset":
        words += f". It began at {minute(suspect.since)}"
    if pd.notna(suspect.until):
        words += f". The rate fell after {minute(suspect.until)}"
    return f"{words}."
