"""`workbench panda …`: jobs, tasks, sites, shifts, queues and error codes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from workbench.cli import common, signatures
from workbench.cli.common import Json, Markdown, Model, SessionId
from workbench.errors import ServiceError, UsageError, WorkbenchError

Question = Annotated[str | None, typer.Option("--question", help="A question to answer from the record.")]
Plot = Annotated[Path | None, typer.Option("--plot", help="Save the plot to this PNG, PDF or SVG file.")]
Explain = Annotated[bool, typer.Option(help="Add the default model's explanation, if one is configured.")]
Hours = Annotated[int, typer.Option(help="How far back to look. As many hours before are the comparison.")]
CacheDir = Annotated[Path | None, typer.Option("--cache-dir", help="The folder of the maintained reports.")]


def register(app: typer.Typer) -> None:
    group = typer.Typer(
        cls=signatures.tool_group("pandawms"),
        no_args_is_help=True,
        help="Diagnose PanDA jobs, tasks and sites, report on a shift, and look up queues and codes.",
    )
    for command in (job, log, task, site, shift, queue, errors, codes, maintain):
        group.command()(signatures.expand_options(command))
    group.command("json")(signatures.expand_options(json_file))
    app.add_typer(group, name="panda")


@dataclass(frozen=True)
class _SharedOptions:
    """The options that bring in a model or a conversation, and `--json`."""

    question: Question = None
    model: Model = None
    session_id: SessionId = None
    as_json: Json = False

    def earlier(self) -> list[tuple[str, str]]:
        from workbench.conversations import Conversation

        return [(past.question, past.answer) for past in Conversation(self.session_id).recent()]

    def remember(self, implied: str, answer: str, route: str, subject: str, state: dict[str, Any]) -> None:
        from workbench.conversations import Conversation

        question = self.question or implied
        Conversation(self.session_id).add(
            question=question, answer=answer, route=route, subject=subject, state=state
        )


def _present(
    result: Any,
    options: _SharedOptions,
    route: str,
    *,
    state: dict[str, Any] | None = None,
    markdown: bool = False,
    plot: Path | None = None,
    explain: bool = False,
) -> None:
    """Print a result with any explanation. If the model or the plot fails, the result is still printed."""
    from workbench import models
    from workbench.tools import pandawms
    from workbench.tools.pandawms.conversation_state import in_view

    earlier = options.earlier()
    answer = failure = None
    try:
        if options.question or options.model or (explain and models.available()):
            answer = pandawms.explain(result, options.question, model=options.model, earlier=earlier)
    except WorkbenchError as error:
        failure = error
    text = result.to_text() if isinstance(result, pandawms.Listing) else str(result)
    if options.as_json:
        common.say_json({**result.to_dict(), "explanation": answer and answer.to_dict()})
    else:
        common.say(result.to_markdown() if markdown else text)
        if answer:
            common.say(f"\n{answer.to_markdown() if markdown else answer}")
    title, said = text.partition("\n")[0], f"{answer.text}\n\n{text}" if answer else text
    subject = getattr(result, "subject", title)
    options.remember(f"Tell me about this: {title}", said, route, subject, state or in_view(result))
    if plot:
        _save(result.plot(), plot)
    if failure and (options.question or (options.model and isinstance(failure, UsageError))):
        raise failure
    if failure:
        common.tell(f"No explanation was added: {failure}")


def _save(figure: Any, path: Path) -> None:
    if path.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise UsageError(f"A plot cannot be saved as {path.name}. End the name in .png, .pdf or .svg.")
    figure.savefig(path, dpi=130)
    common.tell(f"Saved the plot as {path}.")


def job(
    options: _SharedOptions,
    pandaid: Annotated[str, typer.Option(help="The job's id, or the address of its page.")],
    log_file: Annotated[str | None, typer.Option(help="Search this file of the job's log.")] = None,
    explain: Explain = True,
    plot: Plot = None,
    markdown: Markdown = False,
) -> None:
    """Say why a job failed, and quote the evidence."""
    from workbench.tools import pandawms

    found = pandawms.diagnose_job(pandaid, log_file)
    _present(found, options, "job", markdown=markdown, plot=plot, explain=explain)


def log(
    options: _SharedOptions,
    path: Annotated[
        Path, typer.Argument(help="A log, a job's folder, a log tarball or a job's JSON record.")
    ],
    code: Annotated[int | None, typer.Option(help="The pilot error code, if known.")] = None,
    explain: Explain = True,
    plot: Plot = None,
    markdown: Markdown = False,
) -> None:
    """Diagnose a job from local files."""
    from workbench.tools import pandawms

    found = pandawms.diagnose_log(path, code)
    _present(found, options, "job", markdown=markdown, plot=plot, explain=explain)


def task(
    options: _SharedOptions,
    taskid: Annotated[str, typer.Option(help="The task's id, or the address of its page.")],
    logs: Annotated[
        int, typer.Option(help="Diagnose this many jobs of each large cluster from their logs.")
    ] = 0,
    plot: Plot = None,
    markdown: Markdown = False,
) -> None:
    """Cluster a task's failures, and name suspects by failure rate. Only --model or --question calls a model."""
    from workbench.tools import pandawms

    found = pandawms.triage(taskid, logs)
    _present(found, options, "task", markdown=markdown, plot=plot)


def site(
    options: _SharedOptions,
    name: Annotated[str, typer.Option("--queue", help="A queue, or a site for all its queues.")],
    hours: Hours = 12,
    plot: Plot = None,
    markdown: Markdown = False,
) -> None:
    """Show a site's failure rates by queue, node and task, when each error began, and whose fault it is."""
    _report("site", options, markdown, plot, queue=name, hours=hours)


def shift(options: _SharedOptions, hours: Hours = 8, plot: Plot = None, markdown: Markdown = False) -> None:
    """Show what is failing on the grid and what has changed. With --markdown, this is the handover."""
    _report("shift", options, markdown, plot, hours=hours)


def _report(tool: str, options: _SharedOptions, markdown: bool, plot: Path | None, **arguments: Any) -> None:
    from workbench.routing.tool_call import of_panda
    from workbench.tools import pandawms
    from workbench.tools.pandawms.conversation_state import in_view

    found = getattr(pandawms, tool)(**arguments)
    state = of_panda(tool, **arguments).state | in_view(found)
    _present(found, options, "errors", state=state, markdown=markdown, plot=plot)


def queue(
    options: _SharedOptions,
    name: Annotated[str | None, typer.Option("--queue", help="The queue. With none, all are listed.")] = None,
) -> None:
    """Show a queue's status and limits, or a table of all queues."""
    from workbench.tools import pandawms

    found = pandawms.queues() if name is None else pandawms.queue(name)
    _present(found, options, "queue")


def errors(
    options: _SharedOptions,
    hours: Annotated[int, typer.Option(help="How far back to look.")] = 6,
    name: Annotated[str | None, typer.Option("--queue", help="Count only this queue's jobs.")] = None,
    cache_dir: CacheDir = None,
) -> None:
    """Count the errors of the last hours."""
    from workbench.routing.tool_call import of_panda
    from workbench.tools.pandawms.api import error_reports

    found = error_reports.summarise(hours, name, cache_dir and cache_dir.expanduser())
    state = of_panda("errors", hours=hours, queue=name).state
    _present(found, options, "errors", state=state)


def codes(
    options: _SharedOptions,
    source: Annotated[
        str | None, typer.Option(help="pilot, transform, dataservice, jobdispatcher or taskbuffer.")
    ] = None,
    code: Annotated[int | None, typer.Option(help="Show only this code, with its advice.")] = None,
) -> None:
    """List the error codes, with what each means and whose problem it is."""
    from workbench.tools import pandawms
    from workbench.tools.pandawms.diagnose import code_table

    if code is not None:
        first, *others = (
            [source] if source else [entry.source for entry in code_table.numbered(code)] or ["pilot"]
        )
        _present(pandawms.code(code, first), options, "codes")
        if others:
            common.tell(f"Code {code} means something else for {' and '.join(others)}. Choose with --source.")
        return
    table = pandawms.codes(source or "all")
    if options.as_json and not (options.question or options.model):
        common.say_json(table.to_dict("records"))
        return
    shown = ["source", "code", "acronym", "owner", "retry", "meaning"]
    listing = pandawms.Listing(
        "PanDA error codes", table, True, "the codes known to pilot 3.11.5", shown=shown
    )
    _present(listing, options, "codes")


def json_file(
    options: _SharedOptions,
    file: Annotated[Path, typer.Argument(help="A JSON or JSON Lines file.")],
) -> None:
    """Answer a question from any JSON file, however large, or describe the file."""
    from workbench.tools import pandawms

    answer = pandawms.ask_json(file, options.question, model=options.model, earlier=options.earlier())
    common.say_record(answer, as_json=options.as_json, markdown=False)
    options.remember(f"What is in {file.name}?", answer.text, "json", options.question or file.name, {})


def maintain(
    pid: Annotated[int | None, typer.Option(help="End when this process does.")] = None,
    cache_dir: CacheDir = None,
    once: Annotated[bool, typer.Option("--once", help="Refresh the reports that are due, and end.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Refresh every report first, due or not.")] = False,
    as_json: Json = False,
) -> None:
    """Keep error reports for the last 1, 3, 6, 12 and 24 hours, and say which errors are new or growing."""
    from workbench.tools.pandawms import maintenance

    latest: dict[int, dict[str, Any]] = {}
    for hours, outcome in maintenance.maintain(pid, cache_dir, once=once, force=force):
        if isinstance(outcome, ServiceError):
            latest[hours] = {"hours": hours, "error": str(outcome)}
            common.tell(f"The {hours} h report was not refreshed. {outcome}")
            continue
        latest[hours] = {"hours": hours, **outcome.to_dict()}
        rising = [row for row in latest[hours]["rows"] if row["trend"] in ("new", "growing")]
        news = "".join(
            f"; {r['source']} {r['code']} is {r['trend']} ({r['previous']} to {r['count']})" for r in rising
        )
        kinds = "1 kind" if len(outcome.table) == 1 else f"{len(outcome.table)} kinds"
        label = " (simulated)" if outcome.simulated else ""
        common.tell(f"Refreshed the {hours} h report{label}: {kinds} of error{news}.")
    if once and not latest:
        common.tell("Every report is still fresh. Add --force to refresh them anyway.")
    if as_json:
        common.say_json({"reports": list(latest.values())})
    if once and any("error" in report for report in latest.values()):
        raise typer.Exit(1)
