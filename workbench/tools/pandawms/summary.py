"""The record of a task's triage."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from workbench.calls.codec import storable
from workbench.errors import UsageError
from workbench.text import one_line
from workbench.tools.pandawms import plots, suspects
from workbench.tools.pandawms.diagnosis import Diagnosis
from workbench.tools.pandawms.display import (
    Block,
    Facts,
    Heading,
    Link,
    Paragraph,
    Quote,
    Record,
    Table,
    minute,
    remarks,
    rows_of,
)
from workbench.tools.pandawms.records import Task

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHOWN_CLUSTERS = 8


@storable("pandawms.Triage")
@dataclass(frozen=True, repr=False, eq=False)
class Triage(Record):
    """Why a task's jobs fail. Every job counts, retried attempts too."""

    task: Task
    job_counts: dict[str, int]
    inputs: dict[str, Any]  # of those that failed at least once: recovered, retrying, still_failing
    clusters: pd.DataFrame
    suspects: pd.DataFrame
    jobs: pd.DataFrame  # `cluster` is 0 for a job that did not fail
    diagnoses: dict[int, list[Diagnosis]]  # by cluster
    complete: bool
    window: str
    notes: list[str]
    url: str

    @property
    def taskid(self) -> int:
        return self.task.taskid

    @property
    def status(self) -> str:
        return self.task.status

    @property
    def simulated(self) -> bool:
        return self.task.simulated

    @property
    def record(self) -> dict[str, Any]:
        return self.task.record

    @property
    def subject(self) -> str:
        """What this is about, in words to search the documentation for."""
        main = [f"{row.source} error {row.code}: {row.meaning}" for row in self.clusters.head(1).itertuples()]
        return " ".join([f"PanDA task, status {self.status}.", *main])

    def pandaids(self, cluster: int) -> list[int]:
        """The ids of the jobs in a cluster."""
        if cluster not in set(self.clusters["cluster"]):
            raise UsageError(f"There is no cluster {cluster!r}. This task has {len(self.clusters)}, from 1.")
        return list(self.jobs.loc[self.jobs["cluster"] == cluster, "pandaid"].tolist())

    def rates(self, by: str = "queue") -> pd.DataFrame:
        """Failed jobs over ended ones, with a 95% interval, by `queue`, `worker node` or `release`."""
        field = next((field for field, label in suspects.FIELDS.items() if by in (field, label)), None)
        if field is None:
            raise UsageError(
                f"Rates cannot be given by {by!r}. Choose {', '.join(suspects.FIELDS.values())}."
            )
        table = suspects.rates(self.jobs, field)
        return table.assign(
            suspect=table["value"].isin(self.suspects.loc[self.suspects["field"] == field, "value"])
        )

    def timeline(self) -> pd.DataFrame:
        """How many jobs failed and finished in each stretch of time."""
        return suspects.timeline(self.jobs)

    def plot(self, kind: str = "all") -> "Figure":
        """A figure of the `clusters`, the rates of the `queues`, the `timeline`, or `all` three."""
        tables = {"clusters": lambda: self.clusters, "queues": self.rates, "timeline": self.timeline}
        if kind != "all" and kind not in tables:
            raise UsageError(f"There is no plot called {kind!r}. Choose all, {', '.join(tables)}.")
        parts = {name: table() for name, table in tables.items() if kind in ("all", name)}
        return plots.triage(parts, self.simulated)

    def to_dict(self) -> dict[str, Any]:
        clusters = [
            {
                **row,
                "diagnoses": [diagnosis.to_dict() for diagnosis in self.diagnoses.get(row["cluster"], [])],
            }
            for row in rows_of(self.clusters)
        ]
        plain = (
            "taskid",
            "status",
            "job_counts",
            "complete",
            "window",
            "inputs",
            "notes",
            "url",
            "simulated",
        )
        return {
            **{name: getattr(self, name) for name in plain},
            "message": self.task.message,
            "input_files": self.task.files,
            "clusters": clusters,
            "suspects": rows_of(self.suspects),
        }

    def blocks(self) -> list[Block]:
        counts = ", ".join(f"{number:,} {state}" for state, number in self.job_counts.items())
        facts = {
            **self.task.facts(),
            "Jobs": counts or "none",
            "Failed work": self._inputs_in_words(),
            "Wasted": f"{self.clusters['core_hours'].sum():,.0f} core-hours" if len(self.clusters) else "",
            "Covers": self.window + ("" if self.complete else " (INCOMPLETE)"),
        }
        blocks: list[Block] = [Heading(f"Task {self.taskid}"), Facts(facts)]
        if len(self.clusters):
            blocks += [
                Heading("Suspects"),
                *self._suspect_blocks(),
                Heading("Failures"),
                self._cluster_table(),
            ]
            for row in self.clusters.head(SHOWN_CLUSTERS).itertuples():
                blocks += self._cluster_blocks(row)
        return [*blocks, *remarks(self.notes, self.simulated), Link(self.url)]

    def _repr_html_(self) -> str:
        picture = (
            plots.as_html(self.plot(), "Failures by cluster, queue and time") if len(self.clusters) else ""
        )
        return self.to_html() + picture

    def _inputs_in_words(self) -> str:
        if not len(self.clusters):
            return ""
        words = (
            "{recovered:,} recovered on a retry, {retrying:,} being retried, {still_failing:,} still failing"
        )
        return words.format(**self.inputs) + (
            "" if self.inputs["exact"] else " (estimated from attempt numbers)"
        )

    def _suspect_blocks(self) -> list[Block]:
        if self.suspects.empty:
            return [
                Paragraph("No queue, worker node, release or time stands out: failures are spread evenly.")
            ]
        return [Paragraph(self._suspect_in_words(row)) for row in self.suspects.itertuples()]

    def _suspect_in_words(self, row: Any) -> str:
        if row.field == "onset":
            name, since = f"Everywhere since {minute(row.since)}", ""
        else:
            name = f"{suspects.FIELDS[row.field].capitalize()} {row.value}"
            name += f" at {row.queue}" if row.field == "wn" else ""
            since = "" if pd.isna(row.since) else f" It began at {minute(row.since)}."
        elsewhere = "" if pd.isna(row.rate_elsewhere) else f", against {row.rate_elsewhere:.1%} elsewhere"
        main = self.clusters.iloc[row.cluster - 1]
        return (
            f"{name}: {row.failed:,} of {row.jobs:,} jobs failed ({row.rate:.1%}; 95% interval {row.low:.1%} to "
            f"{row.high:.1%}){elsewhere}.{since} Mostly cluster {row.cluster} ({main['source']} {main['code']})."
        )

    def _cluster_table(self) -> Table:
        columns = [
            "cluster",
            "count",
            "source",
            "code",
            "owner",
            "retry",
            "core_hours",
            "where",
            "example_pandaid",
        ]
        table, rest = self.clusters[columns].head(SHOWN_CLUSTERS), self.clusters.iloc[SHOWN_CLUSTERS:]
        if len(rest):
            sums = {
                "cluster": f"{len(rest):,} more",
                "count": rest["count"].sum(),
                "core_hours": rest["core_hours"].sum(),
            }
            table = pd.concat([table.astype(object), pd.DataFrame([sums], dtype=object)])
        return Table(table)

    def _cluster_blocks(self, row: Any) -> list[Block]:
        # Logs know more than the record does, so their diagnoses come first.
        found = [diagnosis for diagnosis in self.diagnoses.get(row.cluster, []) if diagnosis.evidence]
        facts = {
            f"Cluster {row.cluster}": row.meaning,
            "Example": one_line(row.example, 300),
            "Next": row.advice,
        }
        if found:
            news = {"From its log": found[0].cause} if not found[0].cause.startswith(row.meaning) else {}
            facts |= {**news, "Owner": found[0].owner, "Next": found[0].advice}
        blocks: list[Block] = [Facts(facts)]
        for diagnosis in found:
            best = diagnosis.evidence[0]
            blocks.append(
                Quote(f"Job {diagnosis.pandaid}, {best.file}, line {best.key_line}", best.key_text[:400])
            )
        return blocks
