"""What the task notebook calls: the agent, or the control that only pretends."""

import contextlib
import threading
from pathlib import Path
from typing import Any

from workbench.agent import api, loop
from workbench.agent.run import Run
from workbench.errors import UsageError, WorkbenchError
from workbench.models import Message, prompts
from workbench.runs import events, folders, journal, upkeep
from workbench.runs.journal import Journal
from workbench.runs.speaker import Speaker

SOLVERS = ("panda", "faker")


def solve(
    task: str,
    *,
    model: str | None = None,
    solver: str = "panda",
    output_dir: str | Path = folders.DEFAULT_OUTPUT,
    resume: bool = False,
    short_answer: bool = False,
    allow_shortcuts: bool = False,
    **limits: Any,
) -> Run:
    """Do one task in the current directory, with a report, as an evaluation does.

    Args:
        solver: `panda`, the agent, or `faker`, a control that makes the result up in one call.
        resume: go on with the run in `output_dir`, if there is one.
        short_answer: ask for a last line that a program can check.
        limits: those of `run_panda`.
    """
    if solver.lower() not in SOLVERS:
        raise UsageError(f"There is no solver {solver!r}. Choose from {', '.join(SOLVERS)}.")
    earlier = _begun(output_dir) if resume else None
    if earlier:
        history = journal.read(earlier)
        # Resuming would grant a cap once more.
        if history.ending and (history.ending.error in ("Cap", "BudgetExceeded")):
            return Run.of(earlier, history)
    if solver.lower() == "faker":
        return _fake(
            task, model, short_answer, earlier or folders.create(output_dir), events.Limits(**limits)
        )
    if earlier:
        return api.restart(earlier, model=model, quiet=True, **limits)
    return api.run_panda(
        task,
        background_knowledge=prompts.render("evaluation/background", short_answer=short_answer),
        force_report=True,
        model=model,
        kernel="child",
        allow_shortcuts=allow_shortcuts,
        output_dir=output_dir,
        quiet=True,
        **limits,
    )


def _begun(output_dir: str | Path) -> Path | None:
    for folder in folders.all_in(output_dir):
        with contextlib.suppress(WorkbenchError):  # a kill can leave a journal with nothing in it
            journal.read(folder)
            return folder
    return None


def _fake(task: str, model: str | None, short_answer: bool, folder: Path, limits: events.Limits) -> Run:
    speaker = Speaker(model)
    started = events.Started(task=task, model=speaker.reference, limits=limits, allow_shortcuts=True)
    with Journal(folder, None if (folder / journal.FILE_NAME).exists() else started) as log:
        upkeep.mirror(log)
        try:
            if not log.history.drafts:
                asked = [
                    Message("user", prompts.render("evaluation/faker", task=task, short_answer=short_answer))
                ]
                log.append(events.Drafted(reply=speaker.draft(log, asked, limits.budget, threading.Event())))
            last_paragraph = log.history.drafts[0].strip().rpartition("\n\n")[2]
            log.append(events.Ended(result="done", summary=last_paragraph))
        except WorkbenchError as error:
            log.append(loop.ending_for(error))
        return Run.of(folder, log.history)
