"""`workbench apply` and `branch`."""

from pathlib import Path
from typing import Annotated

import typer

from workbench.cli import common
from workbench.cli.commands import run
from workbench.text import decoded

Folder = Annotated[Path, typer.Argument(help="The run's folder.")]


def register(app: typer.Typer) -> None:
    for command in (apply, branch):
        app.command()(command)


def apply(
    folder: Folder,
    files: Annotated[list[str], typer.Argument(help="Files, or folders of them.")],
    name: Annotated[
        str | None, typer.Option("--input", help="The run's file or variable that they replace.")
    ] = None,
    workers: Annotated[int, typer.Option(help="How many files are done at once.")] = 1,
    scheduler: Annotated[
        str | None, typer.Option(help="A Dask scheduler's address, to do them there.")
    ] = None,
    results_dir: Annotated[
        Path | None, typer.Option(help="Where the table and runs are kept. By default, beside the run.")
    ] = None,
    yes: Annotated[
        bool, typer.Option("--yes", help="Allow the cells' live calls to models and services.")
    ] = False,
    model: common.Model = None,
    quiet: run.Quiet = False,
    as_json: common.Json = False,
) -> None:
    """Run a run's analysis on other files, with no agent, and tabulate the results."""
    from workbench import applying

    run.stop_when_terminated()
    done = applying.apply(
        folder,
        files,
        input=name,
        workers=workers,
        scheduler=scheduler,
        results_dir=results_dir,
        yes=yes,
        model=model,
        quiet=quiet,
    )
    if as_json:
        common.say_json(done.to_dicts())
        if done.stopped:
            common.tell(f"It ended early. {done.stopped}")
    else:
        common.say(repr(done))
    raise typer.Exit(0 if done.ok else 1)


def branch(
    folder: Folder,
    cell: Annotated[int, typer.Option(help="The first cell that is not kept.")],
    remark: Annotated[str | None, typer.Option(help="What the model is told at that point.")] = None,
    code: Annotated[str | None, typer.Option(help="What to run in that cell's place.")] = None,
    code_file: Annotated[
        Path | None, typer.Option(help="A file that holds that code.", exists=True, dir_okay=False)
    ] = None,
    output_dir: Annotated[
        Path | None, typer.Option(help="Where the new run is kept. By default, beside the first.")
    ] = None,
    model: common.Model = None,
    approve: run.Approve = None,
    quiet: run.Quiet = False,
    as_json: common.Json = False,
) -> None:
    """Go on from before a cell of a run, with a remark or edited code, as a new run."""
    from workbench.agent import branching

    if code and code_file:
        raise typer.BadParameter("Give --code or --code-file, not both.")
    run.stop_when_terminated()
    code = decoded(code_file.read_bytes()).replace("\r\n", "\n") if code_file else code
    done = branching.branch(
        folder, cell, remark, code=code, model=model, approve=approve, output_dir=output_dir, quiet=quiet
    )
    run.conclude(done, as_json, summarised=not quiet)
