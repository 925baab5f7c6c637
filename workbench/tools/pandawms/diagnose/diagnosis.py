"""The record of one job's diagnosis."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pandas as pd

from workbench.calls.records import storable
from workbench.display.blocks import Block, Facts, Heading, Link, Quote, Record, Table, remarks
from workbench.errors import UsageError
from workbench.text import one_line, shorten
from workbench.tools.pandawms.failures import plots
from workbench.tools.pandawms.logs.excerpts import Evidence

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@storable("pandawms.Diagnosis")
@dataclass(frozen=True, repr=False, eq=False)
class Diagnosis(Record):
    """Why a job failed. `code` and `owner` are None if it did not, or if nothing shows them."""

    _json_first = ("pandaid", "taskid", "status", "queue")
    _json_omits = ("record",)

    title: str
    cause: str
    failed: bool | None = None  # None: it cannot be told
    code: int | None = None
    source: str | None = None  # which of the eight error sources `code` belongs to
    kind: str | None = None
    owner: str | None = None
    retry: str | None = None
    advice: str = ""
    evidence: list[Evidence] = field(default_factory=list)  # best first
    reported: list[dict[str, Any]] = field(default_factory=list)  # source, code, diag and meaning
    notes: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)  # those that were searched
    memory: pd.DataFrame | None = None
    memory_limit_mb: float | None = None
    record: dict[str, Any] = field(default_factory=dict)  # the monitor's reply for the job
    url: str | None = None
    simulated: bool = False

    @property
    def job(self) -> dict[str, Any]:
        return dict(self.record.get("job", {}))

    @property
    def pandaid(self) -> int | None:
        return self.job.get("pandaid")

    @property
    def taskid(self) -> int | None:
        return self.job.get("jeditaskid")

    @property
    def status(self) -> str | None:
        return self.job.get("jobstatus")

    @property
    def queue(self) -> str | None:
        return self.job.get("computingsite")

    @property
    def subject(self) -> str:
        """What this is about, in words to search the documentation for."""
        code = f"{self.source} error {self.code}: " if self.code else ""
        return one_line(f"PanDA {code}{self.cause}", 300)

    def plot(self) -> "Figure":
        """The memory monitor's series against the limit."""
        if self.memory is None:
            raise UsageError(
                "There is no memory series to plot: it is read only for memory failures and kills."
            )
        return plots.memory(self.memory, self.memory_limit_mb, self.title, self.simulated)

    def blocks(self) -> list[Block]:
        facts = {
            "Cause": self.cause,
            "Code": self.code and f"{self.source} {self.code}",
            "Owner": self.owner,
            "Retry helps": self.retry,
            "Next": self.advice,
            "Memory": self._memory_in_words(),
            "Queue": self.queue,
            "Task id": self.taskid,
        }
        blocks: list[Block] = [Heading(self.title), Facts(facts), *map(quote, self.evidence)]
        if len(self.reported) > 1 or any(error["diag"] not in self.cause for error in self.reported):
            blocks.append(Table(pd.DataFrame(self.reported), "{:,.1f}"))
        return [*blocks, *remarks(self.notes, self.simulated), *([Link(self.url)] if self.url else [])]

    def _repr_html_(self) -> str:
        return self.to_html() + (
            "" if self.memory is None else plots.as_html(self.plot(), "Memory over time")
        )

    def _memory_in_words(self) -> str:
        if self.memory is None:
            return ""
        peak = self.memory.loc[self.memory["pss_mb"].idxmax()]
        limit = (
            f"the limit was {self.memory_limit_mb:,.0f} MB" if self.memory_limit_mb else "no limit is logged"
        )
        return f"PSS peaked at {peak['pss_mb']:,.0f} MB after {peak['minutes']:,.0f} minutes; {limit}."


def quote(evidence: Evidence) -> Quote:
    lines = "\n".join(f"{number:>5} | {text}" for number, text in evidence.numbered())
    return Quote(f"{evidence.file}, line {evidence.line}", shorten(lines, 4000))
