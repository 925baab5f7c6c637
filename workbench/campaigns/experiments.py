"""One run of a campaign, read from its journal."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from workbench import errors
from workbench.calls.usage import Usage
from workbench.runs import events, journal, numbers
from workbench.runs.folders import REPORT_HTML, REPORT_TEXT
from workbench.runs.history import History
from workbench.text import shorten

EVIDENCE_CHARACTERS = 16_000
_OUTSIDE_FAULTS = {
    kind.__name__
    for kind in (errors.BadKey, errors.ConfigurationError, errors.ModelUnavailable, errors.UnknownModel)
}


@dataclass(frozen=True)
class Experiment:
    folder: Path
    task: str
    began: datetime
    result: str
    summary: str
    untraced: tuple[str, ...]  # the summary's numbers that no cell shows
    usage: Usage
    unfinished: bool  # it was cut short from outside, and can be resumed
    record: str  # its report or, failing that, what its cells showed

    @property
    def findings(self) -> str:
        """The summary, with whatever a reader must know before believing it."""
        text = self.summary if self.result == "done" else f"Not completed ({self.result}). {self.summary}"
        return (
            f"{text} (Untraced, as no cell shows them: {', '.join(self.untraced)}.)"
            if self.untraced
            else text
        )

    @property
    def evidence(self) -> str:
        return shorten(f"Task: {self.task}\n\nSummary: {self.findings}\n\n{self.record}", EVIDENCE_CHARACTERS)

    @property
    def lacks_report(self) -> bool:
        return self.result == "done" and "report" not in self.files

    @property
    def files(self) -> dict[str, Path]:
        named = {"report": self.folder / REPORT_HTML, "notebook": self.folder / "run.ipynb"}
        return {name: path for name, path in named.items() if path.exists()}


def read(folder: Path) -> Experiment:
    history = journal.read(folder)
    ending, last, report = history.ending, history.events[-1], folder / REPORT_TEXT
    # A run that is stopped while its report is being written still ends as done.
    if ending is None or (isinstance(last, events.Remark) and last.error == "Stopped"):
        ending = events.Ended(result="stopped", summary="The run was cut off.")
    untraced = [n.text for n in numbers.check(history) if n.status == "untraced" and n.where == "summary"]
    return Experiment(
        folder=folder,
        task=history.task.task,
        began=history.task.time,
        result=ending.result,
        summary=ending.summary,
        untraced=tuple(dict.fromkeys(untraced)),
        usage=history.usage,
        unfinished=ending.result in ("stopped", "abort_budget") or ending.error in _OUTSIDE_FAULTS,
        record=report.read_text("utf-8", "replace") if report.exists() else _outputs(history),
    )


def latest_in(parent: Path) -> Experiment | None:
    """The run in `parent`. One that a crash left without a first event does not count."""
    journals = [path for path in parent.glob(f"*/{journal.FILE_NAME}") if path.stat().st_size]
    return read(max(journals).parent) if journals else None


def _outputs(history: History) -> str:
    cells = [cell for cell in history.cells if cell.ok and cell.task is history.task]
    return "\n\n".join(f"Cell {cell.number} showed:\n{shorten(cell.text, 3000)}" for cell in cells)
