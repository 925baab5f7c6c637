"""Compares a window of time with the one before it: rates, new and growing errors, and when each began."""

import math
from typing import Any

import numpy as np
import pandas as pd

from workbench.tools.pandawms.diagnose import code_table
from workbench.tools.pandawms.failures import clusters, suspects

ERROR_COLUMNS = [
    *("error", "source", "code", "failed", "rate", "failed_before", "rate_before", "trend"),
    *(
        "began",
        "first_seen",
        "last_seen",
        "tasks",
        "core_hours",
        "where",
        "owner",
        "retry",
        "meaning",
        "advice",
    ),
    *("example_pandaid", "example"),
]
_OF_A_PLACE = {"new": "growing", "stopped": "falling"}
_DATED_ERRORS = 15  # an onset is sought for so many, the most frequent
_LEAST_EXPECTED = 3  # with fewer failures expected in a window, their absence from it means nothing


def with_errors(jobs: pd.DataFrame) -> pd.DataFrame:
    """The ended jobs, with the leading `error` of each that failed, spelt as the monitor does: `pilot:1305`."""
    table = suspects.ended(jobs)
    error = pd.Series(np.where(table["failed"], "none:0", ""), index=table.index, dtype=object)
    for name, source in reversed(code_table.SOURCES.items()):
        codes = table.loc[table["failed"] & (table[source.code_field] != 0), source.code_field]
        error[codes.index] = [f"{name}:{code}" for code in codes]
    return table.assign(error=error)


def z_score(failed: int, jobs: int, other_failed: int, other_jobs: int) -> float:
    """By how many standard errors one rate lies above another."""
    if not (jobs and other_jobs):
        return 0.0
    pooled = (failed + other_failed) / (jobs + other_jobs)
    scatter = math.sqrt(pooled * (1 - pooled) * (1 / jobs + 1 / other_jobs))
    return (failed / jobs - other_failed / other_jobs) / scatter if scatter else 0.0


def trend(failed: int, jobs: int, failed_before: int, jobs_before: int) -> str:
    """new, growing, steady, falling or stopped; empty if there are too few jobs to tell."""
    if not (jobs and jobs_before):
        return ""
    rate, before = failed / jobs, failed_before / jobs_before
    if not failed_before:
        return "new" if failed >= _LEAST_EXPECTED and rate * jobs_before >= _LEAST_EXPECTED else ""
    if not failed:
        return "stopped" if failed_before >= _LEAST_EXPECTED and before * jobs >= _LEAST_EXPECTED else ""
    # A change counts if it is a fifth or more, and beyond the scatter of the two rates.
    if abs(rate - before) < 0.2 * before or abs(z_score(failed, jobs, failed_before, jobs_before)) < 2:
        return "steady"
    return "growing" if rate > before else "falling"


def rates(now: pd.DataFrame, before: pd.DataFrame, field: str, name: str) -> pd.DataFrame:
    """`suspects.rates`, with each value's rate in the window before, its trend and its main error."""
    table = suspects.rates(now, field)
    earlier = before.groupby(field)["failed"].agg(["sum", "size"]).reindex(table["value"], fill_value=0)
    table["rate_before"] = (earlier["sum"] / earlier["size"]).to_numpy()
    counts = zip(table["failed"], table["jobs"], earlier["sum"], earlier["size"], strict=True)
    table["trend"] = [_OF_A_PLACE.get(word := trend(*four), word) for four in counts]
    table["error"] = main_errors(now, [field]).reindex(table["value"]).fillna("").to_numpy()
    return table.rename(columns={"value": name})


def main_errors(jobs: pd.DataFrame, by: list[str]) -> pd.Series:
    counts = jobs[jobs["failed"]].value_counts([*by, "error"]).reset_index()
    return counts.drop_duplicates(by).set_index(by)["error"]


def errors(now: pd.DataFrame, before: pd.DataFrame) -> pd.DataFrame:
    """One row for each leading error of either window, the most frequent first.

    A rate is over all ended jobs. `began` is when the rate rose, if it did so within the two windows.
    """
    grouped, _ = clusters.cluster(now)
    largest = {f"{row['source']}:{row['code']}": row for row in reversed(grouped.to_dict("records"))}
    both = pd.concat([part[["endtime", "error"]] for part in (before, now)], ignore_index=True)
    both = both.sort_values("endtime").astype({"error": "category"})
    seen = both.groupby("error", observed=True)["endtime"].agg(["min", "max"])
    current = dict(list(now[now["failed"]].groupby("error")))
    counts, earlier = (part.loc[part["failed"], "error"].value_counts() for part in (now, before))
    rows = []
    for position, error in enumerate(dict.fromkeys([*counts.index, *earlier.index])):
        source, _, code = error.partition(":")
        failed, failed_before = int(counts.get(error, 0)), int(earlier.get(error, 0))
        dated = failed and position < _DATED_ERRORS
        members = current.get(error, now.iloc[:0])
        rows.append(
            {
                **(largest.get(error) or _from_the_table(source, int(code))),
                "error": error,
                "failed": failed,
                "rate": failed / len(now) if len(now) else math.nan,
                "failed_before": failed_before,
                "rate_before": failed_before / len(before) if len(before) else math.nan,
                "trend": trend(failed, len(now), failed_before, len(before)),
                "began": suspects.onset(both.assign(failed=both["error"] == error)) if dated else pd.NaT,
                "first_seen": seen.loc[error, "min"].tz_localize("UTC"),
                "last_seen": seen.loc[error, "max"].tz_localize("UTC"),
                "tasks": members["jeditaskid"].nunique(),
                "core_hours": round(members["core_hours"].sum(), 2),
            }
        )
    return pd.DataFrame(rows, columns=ERROR_COLUMNS).astype({"example_pandaid": "Int64"})


def _from_the_table(source: str, code: int) -> dict[str, Any]:
    known = code_table.look_up(source, code).to_dict() if source in code_table.SOURCES else {}
    return {**known, "source": source, "code": code}
