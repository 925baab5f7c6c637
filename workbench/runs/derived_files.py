"""Keeps what is derived from a journal up to date: usage, notebook, traces and report."""

import threading
from collections.abc import Callable
from pathlib import Path

from workbench.calls import store
from workbench.calls.store import Recording, Seal
from workbench.calls.usage import Budget, Spend, Usage
from workbench.kernel.outputs import Outcome
from workbench.runs import events, report, results, written_files
from workbench.runs.journal import Journal
from workbench.runs.notebook import NotebookFile
from workbench.runs.run_model import RunModel
from workbench.runs.text_log import TraceFiles

REPORT_TOOL = "write_report"


def mirror(log: Journal, locate: Callable[[str], Path] = Path) -> None:
    """Write the notebook, traces, results and files as events come, so that even a kill leaves them current."""

    def save(event: events.Event) -> None:
        if isinstance(event, events.CellFinished | events.Ended):
            results.save(log.folder, log.history)
        if isinstance(event, events.Ended):
            written_files.keep(log.folder, log.history, locate)

    log.listeners += [
        save,
        NotebookFile(log.folder, log.history).update,
        TraceFiles(log.folder, log.history).update,
    ]


def finish_cell(log: Journal, outcome: Outcome) -> None:
    """Enter in the journal how the last cell ended, with what it spent and a seal on its recordings."""
    number = len(log.history.cells)
    calls = [call for call in count_spending(log) if call.cell == number]
    log.append(events.CellFinished(cell=number, outcome=outcome, seal=Seal.of(calls) if calls else None))


def count_spending(log: Journal) -> list[Recording]:
    """Enter in the journal what cells have spent since it last looked, and return the calls that they made."""
    entries = list(store.read(log.folder, log.history.recordings_read))
    if entries:
        spends = Usage().plus(entry for entry, _ in entries if isinstance(entry, Spend)).models
        log.append(events.Spent(spends=spends, recordings_read=entries[-1][1]))
    return [entry for entry, _ in entries if isinstance(entry, Recording)]


def wants_report(log: Journal) -> bool:
    history = log.history
    cells = {cell.number for cell in history.cells if cell.task is history.task}
    asked = (call.tool == REPORT_TOOL and call.cell in cells for call in store.calls(log.folder))
    return history.task.force_report or any(asked)


def draft_report(log: Journal, run_model: RunModel, budget: Budget, stop: threading.Event) -> None:
    """Have the model draft the report, unless the journal holds the draft already."""
    report.write(
        log, lambda messages: run_model.draft(log, messages, budget, stop), run_model.spec.context_tokens
    )


def write_report(log: Journal, run_model: RunModel, budget: Budget, stop: threading.Event) -> None:
    """Draft the report, and write its files."""
    try:
        draft_report(log, run_model, budget, stop)
    finally:
        if log.history.drafts:
            report.render(log.folder, log.history)
