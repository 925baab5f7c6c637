"""`workbench evaluate` and `compare`."""

import signal
from pathlib import Path
from typing import Annotated, Any

import typer

from workbench.cli import common


def register(app: typer.Typer) -> None:
    app.command()(evaluate)
    app.command()(compare)


def evaluate(
    file: Annotated[
        str, typer.Argument(help="A CSV, JSON Lines or AstaBench file, or a bundled set: tiny or standard.")
    ] = "tiny",
    results_dir: Annotated[
        Path | None, typer.Option(help="Where results go. Default: a folder in evaluation_output/.")
    ] = None,
    model: common.Model = None,
    workers: Annotated[int, typer.Option(help="Attempts at a time, on this machine.")] = 1,
    scheduler: Annotated[str | None, typer.Option(help="A Dask scheduler's address.")] = None,
    judge: Annotated[
        str | None, typer.Option(help="The model that judges. Default: the folder's, or --model.")
    ] = None,
    no_judge: Annotated[bool, typer.Option("--no-judge", help="Score by program alone.")] = False,
    tid: Annotated[list[str] | None, typer.Option(help="Run only this task. May be repeated.")] = None,
    repeats: Annotated[int, typer.Option(help="Attempts at each task.")] = 1,
    solver: Annotated[str, typer.Option(help="panda, or faker: a control that makes results up.")] = "panda",
    notebook: Annotated[Path | None, typer.Option(help="Your own notebook, to run for each task.")] = None,
    allow_shortcuts: Annotated[
        bool, typer.Option("--allow-shortcuts", help="Let the agent simulate.")
    ] = False,
    sandbox: common.Sandbox = False,
    restart: Annotated[
        bool, typer.Option("--restart", help="Move the results aside and begin again.")
    ] = False,
    rerun: Annotated[list[str] | None, typer.Option(help="Redo one outcome, such as timed-out.")] = None,
    rescore: Annotated[bool, typer.Option("--rescore", help="Run nothing; score again.")] = False,
    task_timeout: Annotated[
        float | None, typer.Option(help="Seconds for one attempt (default 3600).")
    ] = None,
    max_memory: Annotated[float | None, typer.Option(help="Gigabytes for one attempt (default 8).")] = None,
    cell_timeout: Annotated[float | None, typer.Option(help="Seconds for one cell (default 600).")] = None,
    max_cells: Annotated[int | None, typer.Option(help="Cells for one attempt (default 60).")] = None,
    token_budget: Annotated[
        int | None, typer.Option(help="Tokens for one attempt (default 3,000,000).")
    ] = None,
    max_cost: Annotated[float | None, typer.Option(help="US dollars for one attempt.")] = None,
    batch_tokens: Annotated[int | None, typer.Option(help="Tokens for the whole batch.")] = None,
    batch_cost: Annotated[float | None, typer.Option(help="US dollars for the whole batch.")] = None,
    as_json: common.Json = False,
    log_level: common.LogLevel = None,
) -> None:
    """Run a file of tasks and score them. The same command goes on where it stopped."""
    from workbench.evaluation import Evaluation, run_evaluation
    from workbench.evaluation.api import show_progress

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # what a batch system sends
    given: dict[str, Any] = {
        "task_timeout": task_timeout,
        "max_memory": max_memory,
        "cell_timeout": cell_timeout,
        "max_cells": max_cells,
        "token_budget": token_budget,
    }
    with show_progress() as progress:
        table = run_evaluation(
            file,
            "results.csv",
            results_dir,
            restart,
            tid or None,
            model=model,
            judge=not no_judge and (judge or True),
            solver=solver,
            notebook=notebook,
            allow_shortcuts=allow_shortcuts,
            sandbox=sandbox,
            repeats=repeats,
            workers=workers,
            scheduler=scheduler,
            rerun=rerun or (),
            rescore=rescore,
            max_cost=max_cost,
            batch_tokens=batch_tokens,
            batch_cost=batch_cost,
            progress=progress,
            quiet=True,
            **{name: value for name, value in given.items() if value is not None},
        )
    evaluation = Evaluation(table.attrs["folder"])
    if as_json:
        for notice in evaluation.notices:
            common.tell(notice)
        common.say_json(evaluation.to_dict())
    else:
        common.say(repr(evaluation))
    raise typer.Exit(1 if evaluation.stopped or "infrastructure error" in evaluation.counts else 0)


def compare(
    this: Annotated[Path, typer.Argument(help="An evaluation's folder, or a run's.")],
    other: Annotated[Path, typer.Argument(help="The one to compare it with.")],
    as_json: common.Json = False,
) -> None:
    """Compare two evaluations, paired by task, or two runs by their named results."""
    from workbench.evaluation import Evaluation
    from workbench.runs import folders, journal
    from workbench.runs.results import comparison

    if (folders.locate(this) / journal.FILE_NAME).is_file():
        runs = comparison.compare(this, other)
        if as_json:
            common.say_json(runs.to_dict())
        else:
            common.say(repr(runs))
        return
    table = Evaluation(this).compare(other)
    if as_json:
        measures = table.astype(object).where(table.notna(), None).to_dict("index")
        common.say_json({"measures": measures, **table.attrs})
        return
    common.say(f"this: {table.attrs['this']}\nother: {table.attrs['other']}\n")
    common.say(table.to_string(float_format="{:.4g}".format))
    for side in ("better", "worse"):
        if tids := table.attrs[side]:
            common.say(f"This did {side} on: {', '.join(tids)}")
    if left_out := table.attrs["left_out"]:
        common.say(f"Left out, as they are not the same in both: {', '.join(left_out)}")
    for notice in table.attrs["notices"]:
        common.say(notice)
