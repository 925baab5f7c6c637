"""The record of a ticket to a site."""

from dataclasses import dataclass

import pandas as pd

from workbench.calls.records import storable
from workbench.display.blocks import Block, Facts, Heading, Link, Paragraph, Record, remarks
from workbench.tools.pandawms.diagnose.diagnosis import Diagnosis, quote
from workbench.tools.pandawms.failures.reports import SiteReport, onset_in_words


@storable("pandawms.Ticket")
@dataclass(frozen=True, repr=False, eq=False)
class Ticket(Record):
    """The draft of a ticket to a site. `warranted` is false if nothing points to a fault of the site."""

    _json_first = ("title", "warranted", "markdown", "simulated")
    _json_omits = ("site", "diagnoses")

    site: SiteReport
    diagnoses: dict[str, Diagnosis]  # of one job for each error
    notes: list[str]

    @property
    def warranted(self) -> bool:
        return len(self.site.site_errors) > 0

    @property
    def title(self) -> str:
        if not self.warranted:
            return f"No ticket for {self.site.name}"
        return f"{self.site.name}: jobs fail with {', '.join(self.site.site_errors['error'].head(3))}"

    @property
    def markdown(self) -> str:
        return self.to_markdown()

    @property
    def simulated(self) -> bool:
        return self.site.simulated

    @property
    def subject(self) -> str:
        return self.site.subject

    def blocks(self) -> list[Block]:
        site = self.site
        blocks: list[Block] = [Heading(self.title), Paragraph(site.summary), Facts(site.facts())]
        for row in site.site_errors.itertuples():
            jobs = site.jobs[site.jobs["error"] == row.error]
            found = self.diagnoses.get(row.error)
            facts = {
                "Jobs": f"{row.failed:,} ({row.rate:.1%} of all), wasting {row.core_hours:,.0f} core-hours",
                "When": onset_in_words(row),
                "Queues": _most(jobs["computingsite"]),
                "Worker nodes": _most(jobs["wn"]),
                "Tasks": _most(jobs["jeditaskid"]),
                "Recent jobs": ", ".join(map(str, jobs.nlargest(5, "endtime")["pandaid"])),
                "Action": found.advice if found and found.evidence else row.advice,
            }
            blocks += [Heading(f"{row.error}: {row.meaning}"), Facts(facts), *site.example_blocks(row)]
            blocks += map(quote, found.evidence[:1] if found else [])
        blocks += [Heading("The site's or the tasks'"), *map(Paragraph, site.blamed())] if site.failed else []
        return [*blocks, *remarks([*site.notes, *self.notes], self.simulated), Link(site.url)]


def _most(values: pd.Series) -> str:
    counts = values[values.astype(bool)].value_counts()
    listed = ", ".join(f"{value} ({number:,})" for value, number in counts.head(5).items())
    return listed + (f" and {len(counts) - 5:,} more" if len(counts) > 5 else "")
