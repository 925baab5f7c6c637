"""The records of a site's report and a shift's handover."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from workbench.calls.records import storable
from workbench.display.blocks import Block, Facts, Heading, Link, Paragraph, Quote, Record, Table, remarks
from workbench.display.tables import minute
from workbench.text import count, one_line
from workbench.tools.pandawms.failures import plots, suspects
from workbench.tools.pandawms.failures.suspects import HIGH_RATE

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ROWS = 8
_BLAME = {
    "site": "the site's",
    "task": "its own",
    "both": "peculiar to this task at this site",
    "everywhere": "shared by other tasks and other sites",
    "unclear": "not clearly its own or the site's",
}


@dataclass(frozen=True, repr=False, eq=False)
class Overview(Record):
    """The jobs that ended in the last hours, beside those of as many hours before. Rates are from 0 to 1."""

    _json_first: ClassVar[tuple[str, ...]] = ("summary", "ended", "failed", "rate")
    _json_omits = ("jobs",)

    hours: int
    rate_before: float | None
    queues: pd.DataFrame
    tasks: pd.DataFrame
    errors: pd.DataFrame
    suspects: pd.DataFrame
    jobs: pd.DataFrame  # those of this window that failed or finished
    complete: bool
    window: str
    notes: list[str]
    url: str  # the monitor's list of the failed jobs
    simulated: bool

    @property
    def ended(self) -> int:
        return len(self.jobs)

    @property
    def failed(self) -> int:
        return int(self.jobs["failed"].sum())

    @property
    def rate(self) -> float | None:
        return self.failed / self.ended if self.ended else None

    @property
    def summary(self) -> str:
        raise NotImplementedError

    @property
    def subject(self) -> str:
        """What this is about, in words to search the documentation for."""
        main = (f"{row.source} error {row.code}: {row.meaning}" for row in self.errors.itertuples())
        return f"PanDA {next(main, 'failure rate')}"

    def plot(self) -> "Figure":
        """A figure of the rates of the queues and of the suspects, and of the jobs over time."""
        named = self.queues["queue"].isin(
            self.suspects.loc[self.suspects["field"] == "computingsite", "value"]
        )
        queues = self.queues.assign(value=self.queues["queue"], suspect=named)[self.queues["jobs"] > 0]
        parts = {"queues": queues, "suspects": self.suspects, "timeline": suspects.timeline(self.jobs)}
        drawn = {name: table for name, table in parts.items() if len(table) > (name == "queues")}
        return plots.triage(drawn or parts, self.simulated)

    def changes(self, codes: tuple[int, ...] = ()) -> list[str]:
        """What changed since the window before, or how the errors with these codes did, in sentences."""
        if self.rate_before is None or not self.ended:
            return ["There is nothing to compare: one of the two windows has no list of ended jobs."]
        wanted = self.errors["code"].isin(codes) if codes else ~self.errors["trend"].isin(["", "steady"])
        changed = self.errors[wanted]
        said = [
            f"{row.error} {'has' if row.trend == 'stopped' else 'is'} {row.trend or 'too rare to judge'}: "
            f"{row.rate_before:.1%} of jobs "
            f"in the {self.hours} h before, {row.rate:.1%} now "
            f"({count(row.failed_before, 'job')}, then {row.failed:,}). {row.meaning}"
            for row in changed.head(_ROWS).itertuples()
        ]
        if codes:
            return said or self.onsets(codes)
        moved = self.queues[self.queues["trend"].isin(["growing", "falling"])]
        said += [
            f"At {row.queue} the failure rate went from {row.rate_before:.1%} to {row.rate:.1%}"
            + (f", led by {row.error}." if row.trend == "growing" else ".")
            for row in moved.head(_ROWS if len(self.queues) > 1 else 0).itertuples()
        ]
        return said or [f"No error's rate has changed since the {self.hours} h before, beyond chance."]

    def onsets(self, codes: tuple[int, ...] = ()) -> list[str]:
        """When each of the main errors, or of those with these codes, began."""
        rows = self.errors[self.errors["code"].isin(codes)] if codes else self.errors.head(3)
        absent = [str(code) for code in codes if code not in set(rows["code"])]
        said = [
            f"{row.error}: {count(row.failed, 'job')} in the last {self.hours} h"
            f"{f', at {row.where}' if row.failed and row.where and len(self.queues) > 1 else ''}. {onset_in_words(row)}"
            for row in rows.itertuples()
        ]
        return said + [f"No failed job had {code} as its leading error in either window." for code in absent]

    def of_task(self, taskid: int) -> str:
        """One task's part in this report, in a sentence."""
        jobs = self.jobs[self.jobs["jeditaskid"] == taskid]
        if jobs.empty:
            return f"No job of task {taskid} is among those that ended in these {self.hours} h."
        said = f"Task {taskid}, in these {self.hours} h: {jobs['failed'].sum():,} of {count(len(jobs), 'job')} failed"
        for row in self.tasks[self.tasks["taskid"] == taskid].itertuples():
            said += f" ({row.rate:.1%}), led by {row.error}"
            said += (
                f"; {row.rate_before:.1%} in the {self.hours} h before" if pd.notna(row.rate_before) else ""
            )
            said += f". Its failures are {blame}" if (blame := _BLAME.get(getattr(row, "blame", ""))) else ""
        return f"{said}."

    def mentioning(self, word: str) -> tuple[int, ...]:
        """The codes of the errors whose meaning or message has `word`."""
        said = (self.errors["meaning"].fillna("") + " " + self.errors["example"].fillna("")).astype(str)
        return tuple(self.errors.loc[said.str.lower().str.contains(word, regex=False), "code"])

    def suspected(self, field: str) -> list[str]:
        """The suspects of one kind (`computingsite`, `wn` or `jeditaskid`) in sentences, or that there is none."""
        rows = self.suspects[self.suspects["field"] == field]
        none = f"No {suspects.LABELS[field]} stands out among the {count(self.ended, 'job')} that ended."
        return [self._suspect(row) for row in rows.itertuples()] or [none]

    def _suspect(self, row: Any) -> str:
        name = f"All jobs since {minute(row.since)}" if row.field == "onset" else suspects.name_of(row)
        if row.field == "jeditaskid" and row.jobs < (self.jobs["jeditaskid"].astype(str) == row.value).sum():
            name += ", away from the other suspects"
        return f"{name}: {suspects.in_words(row, len(self.suspects))} Mostly {row.error}."

    def facts(self) -> dict[str, Any]:
        facts = {"Covers": self.window + ("" if self.complete else " (INCOMPLETE)")}
        if not self.ended:
            return facts
        low, high = suspects.wilson(self.failed, self.ended)
        interval = f"{self.rate:.1%}; 95% interval {low:.1%} to {high:.1%}"
        before = "" if self.rate_before is None else f"; {self.rate_before:.1%} in the {self.hours} h before"
        return {
            "Failed": f"{self.failed:,} of {self.ended:,} jobs ({interval}){before}",
            "Wasted": f"{self.errors['core_hours'].sum():,.0f} core-hours",
            **facts,
        }

    def _job_link(self, pandaid: int) -> Link:
        return Link(f"{self.url.rpartition('/jobs/')[0]}/job?pandaid={pandaid}")

    def example_blocks(self, row: Any) -> list[Block]:
        said = one_line(row.example, 400) or "(The record has no message.)"
        return [
            Quote(f"The record of job {row.example_pandaid} says:", said),
            self._job_link(row.example_pandaid),
        ]

    def _suspect_blocks(self) -> list[Block]:
        blocks: list[Block] = []
        for position, row in enumerate(self.suspects.itertuples()):
            blocks.append(Paragraph(self._suspect(row)))
            if position < _ROWS:
                blocks += [
                    Facts({"Meaning": row.meaning, "Owner": row.owner, "Next": row.advice}),
                    *self.example_blocks(row),
                ]
        return blocks

    def _error_blocks(self) -> list[Block]:
        rows = self.errors[self.errors["failed"] > 0]
        shown = rows.assign(rate=rows["rate"].map(_percent), before=rows["rate_before"].map(_percent))
        columns = ["error", "failed", "rate", "before", "trend", "began", "tasks", "owner", "example_pandaid"]
        return _section("Errors", shown[[*columns, "meaning"]])


@storable("pandawms.SiteReport")
@dataclass(frozen=True, repr=False, eq=False)
class SiteReport(Overview):
    """How a site or queue is doing, and whose fault its failures are."""

    _json_first = ("name", *Overview._json_first)

    name: str
    nodes: pd.DataFrame  # those on which a job failed

    @property
    def status(self) -> str:
        return ", ".join(self.queues["status"].unique())

    @property
    def site_errors(self) -> pd.DataFrame:
        """The rows of `errors` that the site should look into."""
        blamed = self.tasks.loc[self.tasks["blame"].isin(["site", "both"]), "error"]
        placed = self.suspects.loc[self.suspects["field"].isin(["wn", "computingsite"]), "error"]
        cleared = self.tasks.loc[self.tasks["blame"].isin(["task", "everywhere"]), "error"]
        errors = self.errors[self.errors["failed"] >= 5]
        theirs = errors["owner"].isin(["site", "storage"]) & (errors["rate"] >= HIGH_RATE)
        others = (theirs | errors["error"].isin(placed)) & ~errors["error"].isin(cleared)
        nodes = self.suspects.loc[self.suspects["field"] == "wn", "error"]
        return errors[errors["error"].isin([*blamed, *nodes]) | others]

    @property
    def summary(self) -> str:
        if not self.ended:
            return f"No job ended at {self.name} in the last {self.hours} h, so its health cannot be told."
        said = []
        for row in self.site_errors.head(3).itertuples():
            nodes = self.suspects.loc[
                (self.suspects["field"] == "wn") & (self.suspects["error"] == row.error), "value"
            ]
            place = f", mostly on {one_line(', '.join(nodes), 200)}" if len(nodes) else ""
            said.append(
                f"{self.name} has a problem: {row.error} in {row.failed:,} of {self.ended:,} jobs{place}. "
                f"{row.meaning} {onset_in_words(row)}"
            )
        if not said:
            unexplained = (self.rate or 0) >= HIGH_RATE and not self.tasks["blame"].isin(
                ["task", "everywhere"]
            ).any()
            said = [
                f"Many jobs fail at {self.name}, and whose fault that is could not be told."
                if unexplained
                else f"Nothing points to a fault of {self.name}."
            ]
        own = self.tasks.loc[self.tasks["blame"] == "task", "taskid"]
        return " ".join(said + [f"The failures of task {taskid} are its own." for taskid in own.head(3)])

    def blamed(self) -> list[str]:
        """Whose fault each task's failures are, in sentences."""
        rows = self.tasks[self.tasks["blame"].isin(list(_BLAME))].head(_ROWS)
        said = [
            f"Task {row.taskid}: its failures are {_BLAME[row.blame]} ({row.why})."
            for row in rows.itertuples()
        ]
        return said or ["No task fails here often enough to blame it or the site."]

    def facts(self) -> dict[str, Any]:
        states = (
            f"{row.queue} is {row.status}"
            + (f" ({row.reason})" if row.reason and row.status != "online" else "")
            for row in self.queues.itertuples()
        )
        return {"Status": "; ".join(states), **super().facts()}

    def blocks(self) -> list[Block]:
        blocks: list[Block] = [
            Heading(f"{self.name}, last {self.hours} h"),
            Paragraph(self.summary),
            Facts(self.facts()),
        ]
        if self.failed:
            blocks += [Heading("What changed"), *map(Paragraph, self.changes())]
            blocks += [Heading("Suspects"), *self._suspect_blocks()] if len(self.suspects) else []
            blocks += self._error_blocks()
            for row in (
                self.site_errors[~self.site_errors["error"].isin(self.suspects["error"])].head(3).itertuples()
            ):
                blocks += [Facts({row.error: row.meaning, "Next": row.advice}), *self.example_blocks(row)]
            blocks += (
                _section("Queues", _rates(self.queues, "queue", "trend")) if len(self.queues) > 1 else []
            )
            blocks += _section(
                "Worker nodes with failures", _rates(self.nodes, "node", "error", "suspect"), 5
            )
            blocks += _section("Tasks with failures", _rates(self.tasks, "taskid", "error", "blame"))
            blocks += map(Paragraph, self.blamed())
        return [*blocks, *remarks(self.notes, self.simulated), Link(self.url)]


@storable("pandawms.ShiftReport")
@dataclass(frozen=True, repr=False, eq=False)
class ShiftReport(Overview):
    """What is failing on the whole grid. Its Markdown is the handover."""

    @property
    def summary(self) -> str:
        if not self.ended:
            return f"No job ended in the last {self.hours} h."
        named = [
            f"{suspects.name_of(row)} ({row.rate:.0%} failed, {row.error})"
            for row in self.suspects.itertuples()
        ]
        if not named:
            return f"{self.rate:.1%} of jobs failed. No queue, worker node, task or release stands out."
        return (
            f"Needs attention: {'; '.join(named[:5])}{f'; and {len(named) - 5} more' if named[5:] else ''}."
        )

    def blocks(self) -> list[Block]:
        blocks: list[Block] = [
            Heading(f"Shift report, last {self.hours} h"),
            Paragraph(self.summary),
            Facts(self.facts()),
        ]
        if len(self.suspects):
            blocks += [Heading("What is failing"), *self._suspect_blocks()]
        if self.ended:
            blocks += [Heading("What changed"), *map(Paragraph, self.changes()), *self._error_blocks()]
            blocks += _section("Queues", _rates(self.queues, "queue", "trend", "error", "status"))
            blocks += _section("Tasks with failures", _rates(self.tasks, "taskid", "trend", "error"), 5)
        closed = self.queues[~self.queues["status"].isin(["online", "unknown"])]
        blocks += _section("Queues that are not online", closed[["queue", "status", "reason"]])
        return [*blocks, *remarks(self.notes, self.simulated), Link(self.url)]


def onset_in_words(row: Any) -> str:
    if pd.isna(row.first_seen):
        return "Its jobs have no end time."
    latest = f"the latest failure was at {minute(row.last_seen)}"
    if pd.notna(row.began):
        return f"It began at {minute(row.began)}, and {latest}."
    return f"No start shows in this window or the one before. It occurs from {minute(row.first_seen)}, and {latest}."


def _percent(rate: float) -> str:
    return "" if pd.isna(rate) else f"{rate:.1%}"


def _rates(table: pd.DataFrame, name: str, *more: str) -> pd.DataFrame:
    rows = table[table["jobs"] > 0]
    spans = [f"{low:.1%} to {high:.1%}" for low, high in zip(rows["low"], rows["high"], strict=True)]
    shown = rows[[name, "failed", "jobs"]].assign(rate=rows["rate"].map(_percent), **{"95% interval": spans})
    return shown.join(rows[list(more)])


def _section(title: str, table: pd.DataFrame, rows: int = _ROWS) -> list[Block]:
    extent = f" ({rows} of {len(table):,})" if len(table) > rows else ""
    return [Heading(title + extent), Table(table.head(rows))] if len(table) else []
