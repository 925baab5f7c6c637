"""`run_evaluation` and `run_astabench_tasks`."""

import contextlib
import json
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import filelock
import pandas as pd

from workbench.agent.api import checked_limits
from workbench.agent.controls import in_jupyter
from workbench.errors import RunBusy, UsageError
from workbench.evaluation import executors as pools
from workbench.evaluation import job_options, records, resume
from workbench.evaluation.batch import Batch, Progress
from workbench.evaluation.records import Manifest, Result, Settings
from workbench.evaluation.results import Evaluation, write_page
from workbench.evaluation.tasks import read_tasks
from workbench.kernel.sandbox import policy

_DEFAULTS = Settings(model="")


def run_evaluation(
    dataset_path: str | Path | None = None,
    results_file: str | Path = "astabench_tiny_results.csv",
    eval_dir: str | Path | None = None,
    restart: bool = False,
    target_tids: Iterable[object] | None = None,
    *,
    model: str | None = None,
    judge: str | bool = True,
    solver: str = "panda",
    notebook: str | Path | None = None,
    allow_shortcuts: bool = False,
    sandbox: bool = False,
    repeats: int = 1,
    workers: int = 1,
    scheduler: Any = None,
    rerun: str | Iterable[str] = (),
    rescore: bool = False,
    task_timeout: float = _DEFAULTS.task_timeout,
    max_memory: float = _DEFAULTS.max_memory,
    cell_timeout: float = _DEFAULTS.cell_timeout,
    max_cells: int = _DEFAULTS.max_cells,
    token_budget: int | None = _DEFAULTS.token_budget,
    max_cost: float | None = None,
    batch_tokens: int | None = None,
    batch_cost: float | None = None,
    progress: Callable[[Progress], None] | None = None,
    stop: threading.Event | None = None,
    quiet: bool = False,
) -> pd.DataFrame:
    """Run a file of tasks, and return a row for each attempt. Called again, it goes on where it stopped.

    `Evaluation(table.attrs["folder"])` has the means and plots. `attrs["stopped"]` says why a batch ended early.

    Args:
        dataset_path: a CSV, JSON Lines or AstaBench JSON file, or a bundled set: `standard`, or `tiny` (the
            default), which plays recorded turns unless you name a model.
        results_file: a second name for `results.csv`, in `eval_dir` unless it is absolute.
        eval_dir: where everything goes. By default, a folder in `evaluation_output/` named after the file.
        restart: move the folder's results aside and begin again.
        target_tids: run only the tasks with these ids.
        model: `provider:name` or an alias.
        judge: the model that scores reports and rubrics. True means the one last named for this folder,
            or else `model`; False, none.
        solver: `panda`, or `faker`, a control that makes its results up.
        notebook: your own, to run for each task instead of `evaluate/task.ipynb`.
        allow_shortcuts: let the agent simulate what it lacks.
        sandbox: confine the agent's cells, as in `run_panda`, and keep the task file and the results from them.
        repeats: attempts at each task.
        workers: attempts at a time, on this machine.
        scheduler: a Dask scheduler's address, a cluster or a client, whose workers share `eval_dir`.
        rerun: outcomes, such as "timed out", whose attempts are moved aside and made again.
        rescore: run nothing, but check the answers and judge the reports again.
        task_timeout: seconds for one attempt.
        max_memory: gigabytes for all the processes of one attempt.
        cell_timeout, max_cells, token_budget, max_cost: for one attempt, as in `run_panda`.
        batch_tokens, batch_cost: tokens, and US dollars, for all the attempts and their judging.
        progress: is called with a `Progress` at the start, and as attempts end.
        stop: set it to end the batch early, as Ctrl-C does.
        quiet: show neither progress nor the summary.
    """
    path = job_options.task_file(dataset_path)
    tasks, notices = read_tasks(path)
    chosen = job_options.targets(tasks, target_tids)
    limits = checked_limits(
        task_timeout=task_timeout,
        max_memory=max_memory,
        cell_timeout=cell_timeout,
        max_cells=max_cells,
        token_budget=token_budget,
        max_cost=max_cost,
    )
    limits["sandbox"] = policy.is_wanted(sandbox)
    if limits["sandbox"] and scheduler is None and not rescore:
        policy.check()
    job_options.check_counts(repeats=repeats, workers=workers)
    budget, again = job_options.budget(batch_tokens, batch_cost), job_options.outcomes(rerun)
    root = job_options.folder(eval_dir, path, chosen)
    if path.resolve() in (root / records.TABLE, (root / results_file).resolve()):
        raise UsageError(f"The results would overwrite the task file {path}. Choose another name or folder.")
    if rescore and (restart or again):
        raise UsageError("rescore runs nothing, so it cannot go with restart or rerun. Leave one out.")
    setup = job_options.Setup(
        path, model, solver, notebook, allow_shortcuts, limits, root if rescore else None
    )
    named = "" if restart else job_options.named_judge(root)
    judge_model = setup.judge(named if judge is True and named else judge)
    setup.check(chosen, judge_model, budget, here=scheduler is None)

    def is_redone(result: Result, outcome: str) -> bool:
        not_done = result.result != "done" and outcome not in ("correct", "infrastructure error")
        return outcome in again or (not_done and "not done" in again)

    with contextlib.ExitStack() as stack:
        place = pools.local(workers) if scheduler is None else pools.on_dask(scheduler)
        pool = None if rescore else stack.enter_context(place)
        stack.enter_context(_locked(root))
        if restart and (aside := resume.start_afresh(root, root / results_file)):
            notices.append(f"The earlier results were moved to {aside.relative_to(root)}.")
        resume.keep_strangers(root, root / results_file)
        manifest = resume.reconcile(
            root, job_options.name(path), setup.settings, tasks, chosen, repeats, bool(again), rescore
        )
        manifest.notices[:0] = notices
        manifest.task_file = job_options.reference(path, root)
        manifest.judge = judge_model if judge_model and isinstance(judge, str) else named
        manifest.write(root / records.MANIFEST)
        work = setup.jobs(root, manifest, chosen)
        if not rescore:
            resume.reopen(root, [job.attempt for _, job in work], is_redone)
        Evaluation(root).write_table()
        listeners = [progress] if progress else []
        listeners += [] if quiet else [stack.enter_context(show_progress())]
        batch = Batch(root, work, judge_model, budget, stop or threading.Event(), listeners)
        manifest.stopped = batch.run(pool, rescore)
        evaluation = _publish(root, manifest, root / results_file)
    if not quiet:
        print(evaluation, file=sys.stderr)
    return evaluation.table


def run_astabench_tasks(
    task_file: str | Path,
    results_dir: str | Path = "astabench",
    solver: str = "Panda",
    model: str | None = None,
    allow_shortcuts: bool = False,
    targets: Iterable[object] | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Run AstaBench's tasks, and leave `<id>-results.json` for each. `options` are those of `run_evaluation`.

    Called again, it skips the tasks that are done, and moves the others aside and redoes them.
    """
    if not options.get("rescore"):
        options.setdefault("rerun", "not done")
    options.setdefault("results_file", records.TABLE)
    return run_evaluation(
        task_file,
        eval_dir=results_dir,
        target_tids=targets,
        solver=solver,
        model=model,
        allow_shortcuts=allow_shortcuts,
        **options,
    )


def run_astabench_task(
    tid: object,
    task_and_json: str,
    results_dir: str | Path = "astabench",
    allow_shortcuts: bool = False,
    model: str | None = None,
) -> pd.DataFrame:
    """Run one AstaBench task, given as its `problem_description`, and leave `<tid>-results.json`, unjudged."""
    with tempfile.TemporaryDirectory() as scratch:
        task_file = Path(scratch, "astabench.json")
        task_file.write_text(json.dumps([{"id": str(tid), "problem_description": task_and_json}]), "utf-8")
        return run_astabench_tasks(task_file, results_dir, "Panda", model, allow_shortcuts, judge=False)


@contextlib.contextmanager
def _locked(root: Path) -> Iterator[None]:
    try:
        root.mkdir(parents=True, exist_ok=True)
        held = filelock.FileLock(root / ".lock").acquire(blocking=False)
    except filelock.Timeout:
        raise RunBusy(f"An evaluation is already running in {root}. Wait for it, or stop it first.") from None
    except OSError as error:
        raise UsageError(
            f"Results cannot be kept in {root}: {error.strerror}. Choose another folder."
        ) from None
    with held:
        yield


@contextlib.contextmanager
def show_progress(unit: str = "task") -> Iterator[Callable[[Progress], None]]:
    """A listener that writes to stderr: a bar for a person, or a line at a time for a log file."""
    from tqdm import tqdm

    live, said = sys.stderr.isatty() or in_jupyter(), ""
    with tqdm(unit=unit, file=sys.stderr, disable=not live, leave=False) as bar:

        def show(progress: Progress) -> None:
            nonlocal said
            if live:
                bar.total, bar.n = progress.total, progress.finished
                bar.initial = bar.initial if said else progress.finished
                bar.set_postfix_str(str(progress).partition(": ")[2])
            elif str(progress) != said:
                print(progress, file=sys.stderr, flush=True)
            said = str(progress)

        yield show


def _publish(root: Path, manifest: Manifest, results_file: Path) -> Evaluation:
    manifest.write(root / records.MANIFEST)
    evaluation = Evaluation(root)
    for path in {root / records.TABLE, results_file}:
        evaluation.write_table(path)
    write_page(evaluation)
    return evaluation
