"""`run_panda`, `restart` and `py`."""

import contextlib
import json
import math
import sys
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from workbench.agent import kernel_pool, progress, replies, start
from workbench.agent.controls import (
    Approver,
    Controls,
    approve_at_keyboard,
    confirm_at_keyboard,
    read_paragraph,
)
from workbench.agent.result import Run
from workbench.errors import UsageError
from workbench.files import write_atomically
from workbench.kernel.interface import CellCallbacks, CellRequest, RunBinding
from workbench.kernel.sandbox import policy
from workbench.runs import events, folders, journal
from workbench.runs.events import Limits
from workbench.runs.run_model import RunModel
from workbench.text import decoded
from workbench.tools import toolbox

MAX_TASK_CHARACTERS = 200_000
_DEFAULTS = Limits()
_steering: ContextVar[Controls | None] = ContextVar("workbench_steering", default=None)


def run_panda(
    task: str | None = None,
    plan: Sequence[str] | None = None,
    background_knowledge: str | None = None,
    force_report: bool = False,
    *,
    model: str | None = None,
    kernel: str | None = None,
    sandbox: bool = False,
    approve: bool | Approver | None = None,
    allow_shortcuts: bool = False,
    challenge: bool = False,
    reset_namespace: bool = True,
    reset_dialog: bool = True,
    output_dir: str | Path = folders.DEFAULT_OUTPUT,
    cell_timeout: float = _DEFAULTS.cell_timeout,
    max_cells: int = _DEFAULTS.max_cells,
    token_budget: int | None = _DEFAULTS.token_budget,
    max_cost: float | None = None,
    directory: str | Path | None = None,
    follow: str | Path | None = None,
    quiet: bool = False,
    thread_id: object = None,
    outputs_dir: str | Path | None = None,
    experiment_subdir: str | Path | None = None,
    task_file: str | Path | None = None,
    background_knowledge_file: str | Path | None = None,
    result_file: str | Path | None = None,
) -> Run:
    """Have the agent do a task, and return the `Run`.

    Args:
        task: what to do, in words. With none, you are prompted for tasks, and get the last run, or None.
        plan: steps to follow, instead of a plan of the model's own.
        background_knowledge: what the model should know first.
        force_report: write a report, even if the task does not ask for one.
        model: `provider:name` or an alias. By default, the first provider that has a key.
        kernel: `here`, your own namespace (the default in IPython and Jupyter), or `child`, a separate process.
        sandbox: confine cells to the working directory, with no key and no network. It needs bubblewrap, and
            implies `child`, which gets copies of the variables that the task names. A follow-up keeps it.
        approve: True asks before each cell. A function gets the code, and returns True, edited code,
            False or `workbench.Refusal(reason)`.
        allow_shortcuts: let the model simulate what it lacks, rather than abort.
        challenge: challenge the answer before the run ends, and give the model one chance to mend or explain.
        reset_namespace: False keeps the variables of the last run. Yours are never removed.
        reset_dialog: False keeps its conversation.
        output_dir: where the run's folder is made.
        cell_timeout: seconds for one cell.
        max_cells: cells for the task.
        token_budget: tokens for the task, those of its cells' calls included; None for no cap.
        max_cost: the same in US dollars. The model's price must be known.
        directory: where cells work, if not in the current directory.
        follow: the folder of a run whose variables and conversation this one builds on.
        quiet: show no progress.
        thread_id: ignored.
        outputs_dir, experiment_subdir: Ai2's names for `output_dir`, and for a folder within it.
        task_file, background_knowledge_file: text files that hold those arguments.
        result_file: where to write the flag, the report's path, the summary and the token counts, as JSON.
    """
    task = _text_or_file("task", task, task_file)
    background_knowledge = _text_or_file(
        "background_knowledge", background_knowledge, background_knowledge_file
    )
    output_dir = Path(outputs_dir or output_dir, experiment_subdir or "")
    if result_file and Path(result_file).expanduser().is_dir():
        raise UsageError(f"result_file={str(result_file)!r} is a folder. Name a file.")
    run_model = RunModel(model)
    follows = (
        folders.locate(follow) if follow else None if reset_namespace and reset_dialog else folders.last()
    )
    keeps_variables = bool(follows and (follow or not reset_namespace))
    earlier = journal.read(follows).task if follows and keeps_variables else None
    sandbox = policy.is_wanted(sandbox or bool(earlier and earlier.sandbox))
    chosen = events.Started(
        task="",
        model=run_model.reference,
        directory=_checked_directory(directory),
        plan=_checked_plan(plan),
        background=checked_text("background_knowledge", background_knowledge or ""),
        kernel=kernel_pool.choose(kernel or (None if sandbox or not earlier else earlier.kernel), sandbox),
        sandbox=sandbox,
        limits=Limits(
            **checked_limits(
                cell_timeout=cell_timeout, max_cells=max_cells, token_budget=token_budget, max_cost=max_cost
            )
        ),
        allow_shortcuts=bool(allow_shortcuts),
        challenge=bool(challenge),
        force_report=bool(force_report),
        keeps_variables=keeps_variables,
        keeps_dialog=bool(follows and (follow or not reset_dialog)),
    )
    if task is None:
        return _converse(chosen, run_model, approve, quiet, output_dir, follows)  # type: ignore[return-value]
    if not (text := checked_text("task", task)):
        raise UsageError("The task is empty. Say in words what to find out.")
    run = start.start(
        chosen.model_copy(update={"task": text}), run_model, controls(approve, quiet), output_dir, follows
    )
    if result_file:
        keys = ("result_flag", "report_pathstem", "summary", "token_counts")
        (path := Path(result_file).expanduser()).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, json.dumps({key: run[key] for key in keys}, indent=1))
    return run


def restart(
    folder: str | Path | None = None,
    *,
    model: str | None = None,
    approve: bool | Approver | None = None,
    cell_timeout: float | None = None,
    max_cells: int | None = None,
    token_budget: int | None = None,
    max_cost: float | None = None,
    quiet: bool = False,
) -> Run:
    """Continue a run that was stopped, killed or capped: the one in `folder`, or else the latest.

    Variables that are gone are rebuilt by replay, and no call is paid for twice. A cap that the run has
    reached is granted once more, unless you give a new total. If no folder is named and this process's
    last run is done, you are prompted for follow-ups to it.
    """
    path = folders.locate(folder) if folder else folders.latest()
    history = journal.read(path)
    given = {
        "cell_timeout": cell_timeout,
        "max_cells": max_cells,
        "token_budget": token_budget,
        "max_cost": max_cost,
    }
    limits = checked_limits(**{name: value for name, value in given.items() if value is not None})
    approve = history.task.approval if approve is None else approve
    reopen = folder is None and path == folders.last() and history.ending and history.ending.result == "done"
    run = start.resume(path, controls(approve, quiet or bool(reopen)), model, **limits)
    if reopen and not history.recorded_model:
        run_model = RunModel(model or history.model)
        return (
            _converse(_follow_up(history.task, run_model), run_model, approve, quiet, path.parent, path)
            or run
        )
    return run


def py(code: str) -> None:
    """Run `code` among the latest run's variables, and print what it shows. It is not added to that run."""
    folder = folders.last()
    history = journal.read(folder) if folder else None
    with kernel_pool.lease(history.task.kernel if history else kernel_pool.choose(None), Path.cwd()) as lease:
        lease.keep = True
        sandbox = bool(history and history.task.sandbox)
        directory = Path(history.directory) if history and sandbox else Path.cwd()
        if folder and history and sandbox:
            lease.sandbox(directory, folder, history.task)
        if folder and history and history.task.kernel == "child":  # in `here`, they are there or were removed
            for remark in start.restore(lease, folder, history, Controls()):
                print(remark, file=sys.stderr)
        lease.kernel.attach(RunBinding(directory, "free", directory, toolbox.supplier(isolated=sandbox)))
        request = CellRequest(0, replies.tidy(code), math.inf, directory=directory)
        outcome = lease.kernel.run(request, CellCallbacks(progress.show_output, confirm_at_keyboard))
    if outcome.status != "ok":
        print(outcome.traceback or outcome.error, file=sys.stderr)


@contextlib.contextmanager
def steered_by(steering: Controls) -> Iterator[None]:
    """Give `steering` to the runs that this thread starts or resumes, so a panel calls what a cell would."""
    token = _steering.set(steering)
    try:
        yield
    finally:
        _steering.reset(token)


def controls(approve: bool | Approver | None, quiet: bool) -> Controls:
    """The controls of the panel that started the run, or else of someone at a keyboard."""
    if steering := _steering.get():
        return steering
    if not (approve is None or isinstance(approve, bool) or callable(approve)):
        raise UsageError(
            f"approve={approve!r} cannot be used. Pass True, or a function that takes a cell's code."
        )
    approver = approve if callable(approve) else approve_at_keyboard if approve else None
    watch = contextlib.nullcontext if quiet else progress.shown
    return Controls(approve=approver, confirm=confirm_at_keyboard, watch=watch)


def checked_limits(**limits: Any) -> dict[str, Any]:
    for name, value in limits.items():
        if value is None and name in ("token_budget", "max_cost"):
            continue
        whole = name in ("max_cells", "token_budget")
        is_number = isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)
        if not is_number or value <= 0 or (whole and value != int(value)):
            raise UsageError(
                f"{name}={value!r} cannot be used. Give a positive {'whole ' if whole else ''}number."
            )
    return limits


def checked_text(name: str, text: object) -> str:
    if not isinstance(text, str):
        raise UsageError(
            f"{name} must be text, not {type(text).__name__}. Keep data in a variable or file, and name it."
        )
    if len(text) > MAX_TASK_CHARACTERS:
        raise UsageError(
            f"{name} is over {MAX_TASK_CHARACTERS:,} characters. Put the data in a file, and name it."
        )
    return text.strip()


def _text_or_file(name: str, text: str | None, file: str | Path | None) -> str | None:
    if not file:
        return text
    if text:
        raise UsageError(f"Both {name} and {name}_file are given. Leave one out.")
    try:
        return decoded(Path(file).expanduser().read_bytes()).replace("\r\n", "\n")
    except OSError as error:
        raise UsageError(f"{name}_file={str(file)!r} cannot be read: {error.strerror}.") from None


def _checked_directory(directory: str | Path | None) -> str:
    path = Path(directory or ".").expanduser().resolve()
    if not path.is_dir():
        raise UsageError(
            f"directory={str(directory)!r} is not a directory. Name the one that holds the data."
        )
    return str(path)


def _checked_plan(plan: object) -> tuple[str, ...]:
    steps = replies.steps(plan)
    if (plan and not steps) or len(steps) > replies.MAX_PLAN_STEPS:
        raise UsageError(f"plan must be a list of at most {replies.MAX_PLAN_STEPS} steps, each in words.")
    return steps


def _follow_up(task: events.Started, run_model: RunModel) -> events.Started:
    kept = task.model_dump(
        include={"directory", "kernel", "sandbox", "limits", "allow_shortcuts", "challenge", "force_report"}
    )
    return events.Started(task="", model=run_model.reference, keeps_variables=True, keeps_dialog=True, **kept)


def _converse(
    chosen: events.Started,
    run_model: RunModel,
    approve: bool | Approver | None,
    quiet: bool,
    output_dir: str | Path,
    follows: Path | None,
) -> Run | None:
    run = None
    try:
        while text := read_paragraph("\nTask (a blank line ends it, q quits): ", quits=("q", "quit", "exit")):
            task = events.Started(
                **{**chosen.model_dump(exclude={"time"}), "task": checked_text("task", text)}
            )
            run = start.start(
                task, run_model, controls(approve, quiet), output_dir, follows, keep_kernel=True
            )
            if not quiet:
                progress.show_facts(run)
            chosen, follows = _follow_up(task, run_model), run.folder
    except KeyboardInterrupt:  # at the prompt, it means the same as q
        pass
    finally:
        kernel_pool.release()
    return run
