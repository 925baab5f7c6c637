"""The record of a task's triage."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from workbench.calls.records import storable
from workbench.display.blocks import Block, Facts, Heading, Link, Paragraph, Quote, Record, Table, remarks
from workbench.errors import UsageError
from workbench.text import one_line
from workbench.tools.pandawms.diagnose.diagnosis import Diagnosis
from workbench.tools.pandawms.failures import plots, suspects
from workbench.tools.pandawms.monitor.records import Task

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHOWN_CLUSTERS = 8


@storable("pandawms.Triage")
@dataclass(frozen=True, repr=False, eq=False)
class Triage(Record):
    """Why a task's jobs fail. Every job counts, retried attempts too."""

    _json_first = ("taskid", "status", "message", "simulated")
    _json_omits = ("task", "jobs", "diagnoses")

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
    def message(self) -> str:
        return self.task.message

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

    def queues_in_words(self) -> list[str]:
        """The queues' failure rates in sentences, the most surely high first."""
        table = self.rates()
        said = [
            f"{row.value}: {row.failed:,} of {row.jobs:,} jobs failed ({row.rate:.1%})."
            for row in table.head(SHOWN_CLUSTERS).itertuples()
        ]
        return said + [f"There are {len(table) - len(said):,} more queues."] * (len(table) > len(said))

    def timeline(self) -> pd.DataFrame:
        """How many jobs failed and finished in each stretch of time."""
        return suspects.timeline(self.jobs)

    def plot(self, kind: str = "all") -> "Figure":
        """A figure of the `clusters`, the rates of the `queues` or `suspects`, the `timeline`, or `all`."""
        tables = {
            "clusters": lambda: self.clusters,
            "queues": self.rates,
            "suspects": lambda: self.suspects,
            "timeline": self.timeline,
        }
        if kind != "all" and kind not in tables:
            raise UsageError(f"There is no plot called {kind!r}. Choose all, {', '.join(tables)}.")
        if kind == "all" and not self.suspects["field"].isin(["wn", "atlasrelease"]).any():
            del tables["suspects"]  # the other panels show queues and times
        parts = {name: table() for name, table in tables.items() if kind in ("all", name)}
        return plots.triage(parts, self.simulated)

    def to_dict(self) -> dict[str, Any]:
        data: dict[str, Any] = super().to_dict() | {"input_files": self.task.files}
        for row in data["clusters"]:
            row["diagnoses"] = [diagnosis.to_dict() for diagnosis in self.diagnoses.get(row["cluster"], [])]
        return data

    def blocks(self) -> list[Block]:
        counts = ", ".join(f"{number:,} {state}" for state, number in self.job_counts.items())
        facts = {
            **self.task.facts(),
            "Jobs": counts or "none",
            "Inputs that failed": self._inputs_in_words(),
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
        failing = self.clusters[self.clusters["still_failing"] > 0].nlargest(3, "still_failing")
        ends = [f"{row.still_failing:,} in cluster {row.cluster}" for row in failing.itertuples()]
        if ends and (others := self.inputs["still_failing"] - failing["still_failing"].sum()):
            ends.append(f"{others:,} in others")
        words += f" ({', '.join(ends)})" if ends else ""
        return words.format(**self.inputs) + ("" if self.inputs["exact"] else " (estimated)")

    def _suspect_blocks(self) -> list[Block]:
        if self.suspects.empty:
            return [Paragraph("No queue, worker node, release or time of onset stands out.")]
        return [Paragraph(self._suspect_in_words(row)) for row in self.suspects.itertuples()]

    def _suspect_in_words(self, row: Any) -> str:
        main = self.clusters.iloc[row.cluster - 1]
        return (
            f"{suspects.name_of(row)}: {suspects.in_words(row, len(self.suspects))} "
            f"Mostly cluster {row.cluster} ({main['source']} {main['code']})."
        )

    def _cluster_table(self) -> Table:
        added = [
            name for name in ("count", "still_failing", "core_hours") if self.clusters[name].notna().any()
        ]
        columns = ["cluster", *added, "source", "code", "owner", "retry", "example_pandaid", "where"]
        table, rest = self.clusters[columns].head(SHOWN_CLUSTERS), self.clusters.iloc[SHOWN_CLUSTERS:]
        if len(rest):
            sums = {"cluster": f"{len(rest):,} more", **{name: rest[name].sum() for name in added}}
            table = pd.concat([table.astype(object), pd.DataFrame([sums], dtype=object)])
        return Table(table, "{:,.1f}")

    def _cluster_blocks(self, row: Any) -> list[Block]:
        # Logs know more than the record does, so their diagnoses come first.
        found = [diagnosis for diagnosis in self.diagnoses.get(row.cluster, []) if diagnosis.evidence]
        facts = {
            f"Cluster {row.cluster}": row.meaning,
            "Example": row.example and f"job {row.example_pandaid}: {one_line(row.example, 300)}",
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
