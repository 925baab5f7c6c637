"""The solvers that the task notebook calls: the agent, or the faker baseline, which makes results up."""

import contextlib
import threading
from pathlib import Path
from typing import Any

from workbench.agent import api, loop
from workbench.agent.result import Run
from workbench.errors import BadKey, UsageError, WorkbenchError
from workbench.kernel.sandbox import policy
from workbench.models import Message, prompts
from workbench.runs import derived_files, events, folders, journal, report
from workbench.runs.journal import Journal
from workbench.runs.run_model import RunModel

SOLVERS = ("panda", "faker")


def solve(
    task: str,
    *,
    model: str | None = None,
    solver: str = "panda",
    output_dir: str | Path = folders.DEFAULT_OUTPUT,
    resume: bool = False,
    short_answer: bool = False,
    render: bool = True,
    allow_shortcuts: bool = False,
    **limits: Any,
) -> Run:
    """Do one task in the current directory, with a report, as an evaluation does.

    Args:
        solver: `panda`, the agent, or `faker`, a control that makes the result up in one call.
        resume: go on with the run in `output_dir`, if there is one.
        short_answer: ask for a last line that a program can check.
        render: write the report's files. An evaluation does that itself, to load nbconvert only once.
        limits: those of `run_panda`.
    """
    if solver.lower() not in SOLVERS:
        raise UsageError(f"There is no solver {solver!r}. Choose from {', '.join(SOLVERS)}.")
    if policy.is_wanted(False):  # drafting the report imports more, after the cells have left their files
        policy.drop_from_search_path(Path.cwd())
    folder = _existing_run(output_dir) if resume else None
    if solver.lower() == "faker":
        folder = folder or folders.create(output_dir)
        _fake(task, model, short_answer, folder, events.Limits(**limits))
    else:
        if folder is None:
            background = prompts.render("evaluation/background", short_answer=short_answer)
            options: dict[str, Any] = {
                "kernel": "child",
                "allow_shortcuts": allow_shortcuts,
                "output_dir": output_dir,
            }
            folder = api.run_panda(
                task, None, background, model=model, quiet=True, **options, **limits
            ).folder
        elif not _is_capped(folder):  # resuming would grant the cap once more
            api.restart(folder, model=model, quiet=True, **limits)
        _draft(folder)
    history = journal.read(folder)
    if render and history.drafts:
        report.render(folder, history)
    return Run.of(folder, history)


def _is_capped(folder: Path) -> bool:
    ending = journal.read(folder).ending
    return ending is not None and ending.result in ("abort_budget", "abort_iterations")


def _draft(folder: Path) -> None:
    """Add a report to the journal, if the run has come to a conclusion."""
    with Journal(folder) as log:
        if not log.history.concluded:
            return
        run_model = RunModel(log.history.model)
        derived_files.mirror(log)
        try:
            derived_files.draft_report(log, run_model, log.history.limits.budget, threading.Event())
        except BadKey:
            raise  # it stops the batch, and the draft is made when that goes on
        except WorkbenchError as error:  # the answer stands without it
            text = f"No report was drafted. {error}"
            log.append(events.Remark(author="workbench", text=text, error=type(error).__name__))


def _existing_run(output_dir: str | Path) -> Path | None:
    for folder in folders.all_in(output_dir):
        with contextlib.suppress(WorkbenchError):  # a kill can leave a journal with nothing in it
            journal.read(folder)
            return folder
    return None


def _fake(task: str, model: str | None, short_answer: bool, folder: Path, limits: events.Limits) -> None:
    run_model = RunModel(model)
    started = events.Started(task=task, model=run_model.reference, limits=limits, allow_shortcuts=True)
    with Journal(folder, None if (folder / journal.FILE_NAME).exists() else started) as log:
        derived_files.mirror(log)
        try:
            if not log.history.drafts:
                asked = [
                    Message("user", prompts.render("evaluation/faker", task=task, short_answer=short_answer))
                ]
                log.append(
                    events.Drafted(reply=run_model.draft(log, asked, limits.budget, threading.Event()))
                )
            last_paragraph = log.history.drafts[0].strip().rpartition("\n\n")[2]
            log.append(events.Ended(result="done", summary=last_paragraph))
        except WorkbenchError as error:
            log.append(loop.ending_for(error))
