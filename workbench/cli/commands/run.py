"""`workbench run`, `resume`, `verify` and `challenge`."""

import os
import signal
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from workbench.cli import common, signatures
from workbench.errors import UsageError

if TYPE_CHECKING:
    from workbench.agent.result import Run

OutputDir = Annotated[Path, typer.Option(help="Where run folders are kept.")]
Approve = Annotated[bool | None, typer.Option("--approve/--no-approve", help="Ask before each cell.")]
Quiet = Annotated[bool, typer.Option("--quiet", help="Show no progress.")]


@dataclass(frozen=True)
class _Limits:
    cell_timeout: Annotated[float | None, typer.Option(help="Seconds for one cell (default 600).")] = None
    max_cells: Annotated[int | None, typer.Option(help="Cells for the task (default 60).")] = None
    token_budget: Annotated[int | None, typer.Option(help="Tokens for the task (default 3,000,000).")] = None
    max_cost: Annotated[float | None, typer.Option(help="US dollars for the task.")] = None


def register(app: typer.Typer) -> None:
    app.command()(signatures.expand_options(run))
    app.command()(signatures.expand_options(resume))
    app.command()(verify)
    app.command(context_settings={"ignore_unknown_options": True})(accept)  # a number may be negative
    app.command()(challenge)


def run(
    limits: _Limits,
    task: Annotated[str | None, typer.Argument(help="What to find out. With none, you are prompted.")] = None,
    example: Annotated[
        bool, typer.Option("--example", help="Play the recorded example; needs no key.")
    ] = False,
    report: Annotated[bool, typer.Option("--report", help="Write a report.")] = False,
    challenge: Annotated[
        bool, typer.Option("--challenge", help="Challenge the answer before ending.")
    ] = False,
    output_dir: OutputDir = Path("output"),
    model: common.Model = None,
    approve: Approve = None,
    sandbox: common.Sandbox = False,
    follow: Annotated[Path | None, typer.Option(help="A run to build on.")] = None,
    quiet: Quiet = False,
    as_json: common.Json = False,
    log_level: common.LogLevel = None,
) -> None:
    """Have the agent do a task."""
    from workbench.agent import api

    stop_when_terminated()
    options: dict[str, Any] = {name: value for name, value in asdict(limits).items() if value is not None}
    options |= {"approve": approve, "challenge": challenge, "quiet": quiet, "sandbox": sandbox}
    if example:
        from workbench.demo.example import play_example

        if task or model or follow:
            raise UsageError(
                "--example plays its own task with a recorded model. Leave out the one or the other."
            )
        done = play_example(output_dir, **options)
    else:
        done = api.run_panda(
            task, force_report=report, model=model, output_dir=output_dir, follow=follow, **options
        )
    if done is None:
        raise UsageError('No task was given. Try: workbench run "your question", or workbench run --example')
    conclude(done, as_json, summarised=not quiet, needs_report=report or example)


def resume(
    limits: _Limits,
    folder: Annotated[Path | None, typer.Argument(help="The run's folder. By default, the latest.")] = None,
    output_dir: OutputDir = Path("output"),
    model: common.Model = None,
    approve: Approve = None,
    quiet: Quiet = False,
    as_json: common.Json = False,
    log_level: common.LogLevel = None,
) -> None:
    """Continue a run that was stopped, killed or capped."""
    from workbench.agent import api
    from workbench.runs import folders, journal

    stop_when_terminated()
    path = folders.locate(folder) if folder else folders.latest(output_dir)
    which = str(path) if folder else f"The latest run in {output_dir}/, {path.name},"
    if was_over := journal.read(path).concluded:
        remedy = "" if folder else " For another run, give its folder or --output-dir."
        common.tell(f"{which} is already over, so no cell is run.{remedy}")
    elif not (folder or quiet):
        common.tell(f"{which} is resumed.")
    done = api.restart(path, model=model, approve=approve, quiet=quiet, **asdict(limits))
    conclude(done, as_json, summarised=not (quiet or was_over))


def verify(
    folder: Annotated[Path, typer.Argument(help="The run's folder.")],
    data: Annotated[
        Path | None, typer.Option(help="Where to look for inputs that were too large to save.")
    ] = None,
    as_json: common.Json = False,
) -> None:
    """Replay a run offline, and report what differs."""
    from workbench.agent.replay import verification

    stop_when_terminated()
    verdict = verification.verify(folder, data)
    if as_json:
        common.say_json(verdict.to_dict())
    else:
        common.say(repr(verdict))
    raise typer.Exit(0 if verdict.ok else 1)


def accept(
    folder: Annotated[Path, typer.Argument(help="The run's folder.")],
    number: Annotated[str, typer.Argument(help="An untraced number, as the report writes it.")],
    reason: Annotated[str, typer.Option(help="Why it is right. The report shows this.")],
    as_json: common.Json = False,
) -> None:
    """Vouch for a number that no cell shows, and write the report again."""
    from workbench.agent.result import Run
    from workbench.runs import folders
    from workbench.runs.report import acceptance

    folder = folders.locate(folder)
    done = Run.of(folder, acceptance.accept(folder, number, reason))
    if as_json:
        common.say_json(done.to_dict())
    else:
        common.say(f"Accepted {number}. Still untraced: {'; '.join(done.untraced) or 'none'}.")


def challenge(
    folder: Annotated[Path, typer.Argument(help="The run's folder.")],
    model: Annotated[
        str | None, typer.Option(help="A second model, to check the claims against the cells.")
    ] = None,
    data: Annotated[
        Path | None, typer.Option(help="Where to look for inputs that the run did not keep.")
    ] = None,
    time_limit: Annotated[float, typer.Option(help="Seconds for the replays.")] = 600,
    as_json: common.Json = False,
) -> None:
    """Replay a run on changed data, and report the figures that do not behave as results should."""
    from workbench.agent.challenges import api

    stop_when_terminated()
    outcome = api.challenge(folder, model, data=data, time_limit=time_limit)
    if as_json:
        common.say_json(outcome.to_dict())
    else:
        common.say(repr(outcome))
    raise typer.Exit(1 if outcome.findings else 0)


def stop_when_terminated() -> None:
    """A batch system's SIGTERM then ends the run as Ctrl-C does, with its work saved."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def _progress_is_with_results() -> bool:
    """Whether stderr and stdout reach one terminal, pipe or log."""
    try:
        return os.path.sameopenfile(sys.stdout.fileno(), sys.stderr.fileno())
    except OSError:  # they are no files
        return False


def conclude(done: "Run", as_json: bool, summarised: bool, needs_report: bool = False) -> None:
    if as_json:
        common.say_json(done.to_dict())
    elif summarised and _progress_is_with_results():
        common.say("\n" + "\n".join(f"{name}: {value}" for name, value in done.facts().items()))
    else:
        common.say(repr(done))
    raise typer.Exit(0 if done.result == "done" and (done.report or not needs_report) else 1)
