import contextlib
import itertools

import pytest

from workbench.kernel.outputs import Outcome, Output
from workbench.runs import events
from workbench.runs.journal import Journal


@pytest.fixture
def ended(tmp_path):
    """Makes the open journal of a run that has ended.

    A cell is its printed text, or (code, *outputs), in which an exception stands for the error that it raised.
    """
    with contextlib.ExitStack() as stack:
        folders = (tmp_path / f"run-{n}" for n in itertools.count())

        def make(*cells, drafts=(), summary="Finished.", result="done", task="Look into it.", **started):
            folder = next(folders)
            folder.mkdir()
            started = events.Started(task=task, **{"model": "compatible:test", **started})
            journal = stack.enter_context(Journal(folder, started))
            for number, cell in enumerate(cells, 1):
                _add_cell(journal, number, *(("work()", cell) if isinstance(cell, str) else cell))
            journal.append(events.Ended(result=result, summary=summary))
            for draft in drafts:
                journal.append(events.Drafted(reply=draft))
            return journal

        yield make


def _add_cell(journal, number, code, *shown):
    move = events.Move(thought=f"Thinking about {code}", decision="continue", code=code)
    journal.append(events.Turn(reply="{}", move=move))
    journal.append(events.CellStarted(cell=number, code=code))
    outcome = Outcome(status="ok")
    for item in shown:
        if isinstance(item, Exception):
            status = "timeout" if isinstance(item, TimeoutError) else "error"
            outcome = Outcome(status=status, error=f"{type(item).__name__}: {item}")
        else:
            output = Output(kind="stdout", text=item) if isinstance(item, str) else item
            journal.append(events.CellShowed(cell=number, output=output))
    journal.append(events.CellFinished(cell=number, outcome=outcome))
