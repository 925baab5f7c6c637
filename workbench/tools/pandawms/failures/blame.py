"""Whether a task's failures at a site are its own or the site's.

The task's main error there is compared twice: with other tasks at the site, and with the task at other sites.
"""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from workbench.tools.pandawms.failures import trends
from workbench.tools.pandawms.failures.suspects import HIGH_RATE

_LEAST_FAILURES = 5
_LEAST_JOBS = 10
_MOST_JUDGED = 40


@dataclass(frozen=True)
class _Share:
    failed: int
    jobs: int

    @classmethod
    def of(cls, jobs: pd.DataFrame, error: str) -> "_Share":
        return cls(int((jobs["error"] == error).sum()), len(jobs))

    @property
    def rate(self) -> float:
        return self.failed / max(self.jobs, 1)

    def exceeds(self, other: "_Share") -> bool:
        # Among many tasks and errors, some rare error always looks three standard errors too frequent.
        least = 3 if self.rate >= HIGH_RATE else 5
        sure = trends.z_score(self.failed, self.jobs, other.failed, other.jobs) >= least
        return sure and self.rate >= 2 * other.rate

    def shares(self, other: "_Share") -> bool:
        return self.jobs >= _LEAST_JOBS and self.rate >= other.rate / 2

    def __str__(self) -> str:
        return f"{self.failed:,} of {self.jobs:,}"


def judge(
    tasks: pd.DataFrame,
    jobs: pd.DataFrame,
    bad_nodes: set[str],
    elsewhere: Callable[[int], pd.DataFrame | None],
) -> pd.DataFrame:
    """`tasks` with `blame` and `why`. `elsewhere` gives a task's jobs at other sites, while it still can.

    The blame is `site`, `task`, `both` (only this task, and only here), `everywhere`, `usual` or `unclear`.
    """
    worst = tasks[(tasks["failed"] >= _LEAST_FAILURES) & (tasks["taskid"] > 0)].nlargest(
        _MOST_JUDGED, "failed"
    )
    # Requests are few, so each error has one task looked up before any has a second.
    worst = worst.assign(turn=worst.groupby("error").cumcount()).sort_values("turn", kind="stable")
    slim = jobs[["jeditaskid", "endtime", "error"]].astype({"error": "category"})
    slim["on_a_bad_node"] = jobs["wn"].isin(bad_nodes)
    found: dict[int, tuple[str, str]] = {}
    widespread: set[str] = set()
    for taskid, error in zip(worst["taskid"], worst["error"], strict=True):
        blame, why = _one(slim, taskid, error, elsewhere(taskid), error in widespread)
        found[taskid] = blame, why
        widespread |= {error} if blame == "everywhere" else set()
    unjudged = ("", "")
    return tasks.assign(
        blame=[found.get(taskid, unjudged)[0] for taskid in tasks["taskid"]],
        why=[found.get(taskid, unjudged)[1] for taskid in tasks["taskid"]],
    )


def _one(
    jobs: pd.DataFrame,
    taskid: int,
    error: str,
    away: pd.DataFrame | None,
    widespread: bool,
) -> tuple[str, str]:
    failures = jobs[(jobs["jeditaskid"] == taskid) & (jobs["error"] == error)]
    # Only jobs of the same hours compare: a task is not to blame for having run during an outage.
    first, last = failures["endtime"].min(), failures["endtime"].max()
    during = jobs[~((jobs["endtime"] < first) | (jobs["endtime"] > last))]
    own = during["jeditaskid"] == taskid
    here, others = _Share.of(during[own], error), _Share.of(during[~own], error)
    why = f"{error} in {here} of its jobs here and {others} of other tasks' in the same hours"
    there = _Share(0, 0)
    if away is None:
        why += "; its jobs elsewhere were not read"
    else:
        lately = away[away["endtime"] >= first]
        there = _Share.of(lately if len(lately) >= _LEAST_JOBS else away, error)
        why += f"; {there} of its jobs elsewhere" if there.jobs else "; it ran nowhere else"
    if failures["on_a_bad_node"].mean() > 0.5:
        return "site", f"{why}; mostly on suspect nodes"
    alone = here.exceeds(others)
    if here.failed < _LEAST_FAILURES or (here.rate < HIGH_RATE and not here.exceeds(there)):
        return "usual", why
    if here.exceeds(there):
        return "both" if alone and others.rate < here.rate / 10 else "site", why
    if there.shares(here):
        return "everywhere" if others.shares(here) else "task", why
    if others.shares(here):
        return "everywhere" if widespread else "site", why
    return "task" if alone else "unclear", why
