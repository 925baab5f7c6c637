"""Counts the jobs of a report that a question selects: those of one task, place or time, perhaps by hour or node."""

from dataclasses import dataclass

import pandas as pd

from workbench.display.blocks import Block, Paragraph, Table
from workbench.display.tables import minute
from workbench.text import count
from workbench.tools import pandawms
from workbench.tools.pandawms.failures import suspects, trends

_ROWS = 8


@dataclass(frozen=True)
class Selection:
    taskid: int | None = None
    queue: str = ""
    is_excluded: bool = False  # whether `queue` is to be left out
    hours: int | None = None
    since: tuple[int, int] | None = None  # an hour and minute, UTC
    by: str = ""  # "hour" or "node"

    @property
    def is_whole(self) -> bool:
        """Whether it asks for no more than a task's figures, which every report has."""
        return self == Selection(self.taskid)

    def blocks(self, jobs: pd.DataFrame) -> list[Block]:
        """Times are counted back from the last of `jobs` to end, so that only the monitor's clock matters."""
        jobs = trends.with_errors(jobs)
        last, words = jobs["endtime"].max(), "Jobs"
        if self.taskid:
            jobs, words = jobs[jobs["jeditaskid"] == self.taskid], f"Jobs of task {self.taskid}"
        if self.queue:
            known = pandawms.queues().table
            names = known.loc[(known[["queue", "site"]] == self.queue).any(axis=1), "queue"]
            jobs = jobs[jobs["computingsite"].isin(names) != self.is_excluded]
            words += f" {'outside' if self.is_excluded else 'at'} {self.queue}"
        if pd.isna(last) or (start := self._start(last)) is None:
            return [Paragraph(f"{words}: {_in_words(jobs)}"), *self._table(jobs)]
        later = jobs["endtime"] >= start
        span = f"from {minute(start)} to {minute(last)}, when the report's last job ended"
        return [
            Paragraph(f"{words} {span}: {_in_words(jobs[later])}"),
            Paragraph(f"Before that, in what the report covers: {_in_words(jobs[~later])}"),
            *self._table(jobs[later]),
        ]

    def _start(self, last: pd.Timestamp) -> pd.Timestamp | None:
        if not self.since:
            return last - pd.Timedelta(hours=self.hours) if self.hours else None
        start = last.normalize() + pd.Timedelta(hours=self.since[0], minutes=self.since[1])
        return start - pd.Timedelta(days=int(start > last))

    def _table(self, jobs: pd.DataFrame) -> list[Block]:
        if jobs.empty or not self.by:
            return []
        if self.by == "hour":
            table = suspects.timeline(jobs, shortest="1h")
            return [
                Table(table.assign(rate=table["failed"] / (table["failed"] + table["finished"])), "{:.1%}")
            ]
        nodes = suspects.rates(jobs, "wn").rename(columns={"value": "node"})
        return [
            Paragraph(f"The worst of {count(len(nodes), 'worker node')}:"),
            Table(nodes.head(_ROWS)[["node", "failed", "jobs", "rate"]], "{:.1%}"),
        ]


def _in_words(jobs: pd.DataFrame) -> str:
    if jobs.empty:
        return "none ended."
    failed = jobs[jobs["failed"]]
    said = f"{len(failed):,} of {count(len(jobs), 'job')} failed ({len(failed) / len(jobs):.1%})"
    errors = ", ".join(f"{error} in {n:,}" for error, n in failed["error"].value_counts().head(_ROWS).items())
    said += f", with {errors}." if errors else "."
    times = failed["endtime"].dropna()
    return said + (
        f" Failures run from {minute(times.min())} to {minute(times.max())}." if len(times) else ""
    )
