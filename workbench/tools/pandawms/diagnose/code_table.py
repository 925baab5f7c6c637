"""What each error code means, whose problem it is and what to do about it."""

import csv
import functools
import signal
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workbench.calls.records import storable
from workbench.display.blocks import Block, Facts, Heading, Record
from workbench.errors import UsageError

DATA = Path(__file__).with_name("data")


@dataclass(frozen=True)
class ErrorSource:
    """One of the eight places where a job's record holds an error, and what to assume of an unlisted code."""

    code_field: str
    diag_field: str
    kind: str
    owner: str
    meaning: str
    advice: str


_READ_PAYLOAD = "Read the first error in the payload's output, and try the job on one input locally."
# In the order in which they usually explain a failure.
SOURCES = {
    "pilot": ErrorSource(
        "piloterrorcode",
        "piloterrordiag",
        "unknown",
        "pilot",
        "The pilot reported code {}, which is not in Workbench's table; later pilots add codes.",
        "Go by the message, and look the code up in the pilot version that ran the job.",
    ),
    "executor": ErrorSource(
        "exeerrorcode", "exeerrordiag", "payload", "user", "The payload reported error {}.", _READ_PAYLOAD
    ),
    "transform": ErrorSource(
        "transexitcode", "", "payload", "user", "The payload exited with status {}.", _READ_PAYLOAD
    ),
    "dataservice": ErrorSource(
        "ddmerrorcode",
        "ddmerrordiag",
        "server",
        "server",
        "The server's data handling failed with code {}.",
        "If many jobs are affected, send the message to the PanDA and Rucio operators.",
    ),
    "supervisor": ErrorSource(
        "superrorcode",
        "superrordiag",
        "kill",
        "site",
        "The batch system or Harvester reported code {}.",
        "Ask the site what its batch system recorded for the job.",
    ),
    "jobdispatcher": ErrorSource(
        "jobdispatchererrorcode",
        "jobdispatchererrordiag",
        "server",
        "server",
        "The job dispatcher gave up on the job with code {}.",
        "Read the batch log. If one queue has many such jobs, ask it about lost nodes, network and transfers.",
    ),
    "taskbuffer": ErrorSource(
        "taskbuffererrorcode",
        "taskbuffererrordiag",
        "server",
        "server",
        "The server ended the job with code {}.",
        "Go by the message, and see whether a later attempt of the job succeeded.",
    ),
    "brokerage": ErrorSource(
        "brokerageerrorcode",
        "brokerageerrordiag",
        "server",
        "server",
        "No suitable queue could be chosen for the job (code {}).",
        "Compare what the task asks for with the limits of the queues that hold its data.",
    ),
}


@storable("pandawms.Code")
@dataclass(frozen=True, repr=False)
class Code(Record):
    """An error code. `kind` is its class of failure; `known` is False if the table does not list it."""

    source: str
    code: int
    acronym: str
    kind: str
    owner: str
    retry: str
    meaning: str
    advice: str
    known: bool = True

    def blocks(self) -> list[Block]:
        facts = {"Meaning": self.meaning, "Owner": self.owner, "Retry helps": self.retry, "Next": self.advice}
        return [Heading(f"{self.source.capitalize()} code {self.code} {self.acronym}".strip()), Facts(facts)]


@functools.cache
def table() -> dict[tuple[str, int], Code]:
    lines = (DATA / "codes.csv").read_text("utf-8").splitlines()
    found = {}
    for row in csv.DictReader(line for line in lines if not line.startswith("#")):
        fields: dict[str, Any] = {**row, "code": int(row["code"])}
        fields["advice"] = row["advice"] or SOURCES[row["source"]].advice
        found[row["source"], fields["code"]] = Code(**fields)
    return found


def source_named(name: str) -> str:
    """The source that `name` stands for: its own name, or the job field that holds its code."""
    for source, fields in SOURCES.items():
        if str(name).strip().lower() in (source, fields.code_field):
            return source
    raise UsageError(f"{name!r} is not a source of error codes. Choose from: {', '.join(SOURCES)}.")


def numbered(number: int) -> list[Code]:
    """What `number` means in each source that lists it."""
    return [entry for entry in table().values() if entry.code == number]


def look_up(source: str, code: int) -> Code:
    if listed := table().get((source, code)):
        return listed
    about = SOURCES[source]
    meaning = about.meaning.format(code)
    if source == "transform" and code - 128 in set(signal.Signals):
        meaning = f"The payload was ended by {signal.Signals(code - 128).name}."
    return Code(source, code, "", about.kind, about.owner, "maybe", meaning, about.advice, known=False)
