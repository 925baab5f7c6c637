"""`workbench panda …`: jobs, tasks, queues and error codes."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from workbench.cli import common
from workbench.cli.common import Json, Model, SessionId
from workbench.errors import ServiceError, UsageError, WorkbenchError

if TYPE_CHECKING:
    from workbench.tools.pandawms import Answer

Question = Annotated[str | None, typer.Option("--question", help="A question to answer from the record.")]
Markdown = Annotated[bool, typer.Option("--markdown", help="Print Markdown, to paste into a ticket.")]
Plot = Annotated[Path | None, typer.Option("--plot", help="Save the plot to this PNG, PDF or SVG file.")]
Explain = Annotated[bool, typer.Option(help="Add the default model's explanation, if one is configured.")]
CacheDir = Annotated[Path | None, typer.Option("--cache-dir", help="The folder of the maintained reports.")]


def register(app: typer.Typer) -> None:
    group = typer.Typer(
        no_args_is_help=True, help="Diagnose PanDA jobs and tasks, and look up queues and codes."
    )
    for command in (job, log, task, queue, errors, codes, maintain):
        group.command()(command)
    group.command("json")(json_file)
    app.add_typer(group, name="panda")


@dataclass(frozen=True)
class _Asking:
    """The options that bring in a model or a conversation."""

    question: str | None
    model: str | None
    session_id: str | None

    def earlier(self) -> list[tuple[str, str]]:
        from workbench.conversations import Conversation

        return [(past.question, past.answer) for past in Conversation(self.session_id).recent()]

    def remember(self, implied: str, answer: str, route: str, subject: str, state: dict[str, Any]) -> None:
        from workbench.conversations import Conversation

        conversation = Conversation(self.session_id)
        conversation.add(
            question=self.question or implied, answer=answer, route=route, subject=subject, state=state
        )


def _present(
    result: Any,
    asking: _Asking,
    route: str,
    *,
    as_json: bool,
    state: dict[str, Any] | None = None,
    markdown: bool = False,
    plot: Path | None = None,
    explain: bool = False,
) -> None:
    """Print a result with any explanation. If the model or the plot fails, the result is still printed."""
    from workbench import models
    from workbench.tools import pandawms
    from workbench.tools.pandawms.conversation_state import in_view

    earlier = asking.earlier()
    answer: Answer | None = None
    failure = None
    try:
        if asking.question or asking.model or (explain and models.available()):
            answer = pandawms.explain(result, asking.question, model=asking.model, earlier=earlier)
    except WorkbenchError as error:
        failure = error
    text = result.to_text() if isinstance(result, pandawms.Listing) else str(result)
    if as_json:
        common.say_json({**result.to_dict(), "explanation": answer and answer.to_dict()})
    else:
        common.say(result.to_markdown() if markdown else text)
        if answer:
            common.say(f"\n{answer.to_markdown() if markdown else answer}")
    title, said = text.partition("\n")[0], f"{answer.text}\n\n{text}" if answer else text
    subject = getattr(result, "subject", title)
    asking.remember(f"Tell me about this: {title}", said, route, subject, state or in_view(result))
    if plot:
        _save(result.plot(), plot)
    if failure and (asking.question or (asking.model and isinstance(failure, UsageError))):
        raise failure
    if failure:
        common.tell(f"No explanation was added: {failure}")


def _save(figure: Any, path: Path) -> None:
    if path.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise UsageError(f"A plot cannot be saved as {path.name}. End the name in .png, .pdf or .svg.")
    figure.savefig(path, dpi=130)
    common.tell(f"Saved the plot as {path}.")


def job(
    pandaid: Annotated[str, typer.Option(help="The job's id, or the address of its page.")],
    log_file: Annotated[str | None, typer.Option(help="Search this file of the job's log.")] = None,
    question: Question = None,
    model: Model = None,
    session_id: SessionId = None,
    explain: Explain = True,
    plot: Plot = None,
    markdown: Markdown = False,
    as_json: Json = False,
) -> None:
    """Say why a job failed, and quote the evidence."""
    from workbench.tools import pandawms

    found, asking = pandawms.diagnose_job(pandaid, log_file), _Asking(question, model, session_id)
    _present(found, asking, "job", as_json=as_json, markdown=markdown, plot=plot, explain=explain)


def log(
    path: Annotated[
        Path, typer.Argument(help="A log, a job's folder, a log tarball or a job's JSON record.")
    ],
    code: Annotated[int | None, typer.Option(help="The pilot error code, if known.")] = None,
    question: Question = None,
    model: Model = None,
    session_id: SessionId = None,
    explain: Explain = True,
    plot: Plot = None,
    markdown: Markdown = False,
    as_json: Json = False,
) -> None:
    """Diagnose a job from local files."""
    from workbench.tools import pandawms

    found, asking = pandawms.diagnose_log(path, code), _Asking(question, model, session_id)
    _present(found, asking, "job", as_json=as_json, markdown=markdown, plot=plot, explain=explain)


def task(
    taskid: Annotated[str, typer.Option(help="The task's id, or the address of its page.")],
    logs: Annotated[
        int, typer.Option(help="Diagnose this many jobs of each large cluster from their logs.")
    ] = 0,
    question: Question = None,
    model: Model = None,
    session_id: SessionId = None,
    plot: Plot = None,
    markdown: Markdown = False,
    as_json: Json = False,
) -> None:
    """Cluster a task's failures, and name suspects by failure rate. Only --model or --question calls a model."""
    from workbench.tools import pandawms

    found, asking = pandawms.triage(taskid, logs), _Asking(question, model, session_id)
    _present(found, asking, "task", as_json=as_json, markdown=markdown, plot=plot)


def queue(
    name: Annotated[str | None, typer.Option("--queue", help="The queue. With none, all are listed.")] = None,
    question: Question = None,
    model: Model = None,
    session_id: SessionId = None,
    as_json: Json = False,
) -> None:
    """Show a queue's status and limits, or a table of all queues."""
    from workbench.tools import pandawms

    found = pandawms.queues() if name is None else pandawms.queue(name)
    _present(found, _Asking(question, model, session_id), "queue", as_json=as_json)


def errors(
    hours: Annotated[int, typer.Option(help="How far back to look.")] = 6,
    name: Annotated[str | None, typer.Option("--queue", help="Count only this queue's jobs.")] = None,
    cache_dir: CacheDir = None,
    question: Question = None,
    model: Model = None,
    session_id: SessionId = None,
    as_json: Json = False,
) -> None:
    """Count the errors of the last hours."""
    from workbench.tools.pandawms.api import error_reports

    found = error_reports.summarise(hours, name, cache_dir and cache_dir.expanduser())
    state = {"hours": hours, "queue": name}
    _present(found, _Asking(question, model, session_id), "errors", as_json=as_json, state=state)


def codes(
    source: Annotated[
        str | None, typer.Option(help="pilot, transform, dataservice, jobdispatcher or taskbuffer.")
    ] = None,
    code: Annotated[int | None, typer.Option(help="Show only this code, with its advice.")] = None,
    question: Question = None,
    model: Model = None,
    session_id: SessionId = None,
    as_json: Json = False,
) -> None:
    """List the error codes, with what each means and whose problem it is."""
    from workbench.tools import pandawms
    from workbench.tools.pandawms.diagnose import code_table

    asking = _Asking(question, model, session_id)
    if code is not None:
        first, *others = (
            [source] if source else [entry.source for entry in code_table.numbered(code)] or ["pilot"]
        )
        _present(pandawms.code(code, first), asking, "codes", as_json=as_json)
        if others:
            common.tell(f"Code {code} means something else for {' and '.join(others)}. Choose with --source.")
        return
    table = pandawms.codes(source or "all")
    if as_json and not (question or model):
        common.say_json(table.to_dict("records"))
        return
    shown = ["source", "code", "acronym", "owner", "retry", "meaning"]
    listing = pandawms.Listing(
        "PanDA error codes", table, True, "the codes known to pilot 3.11.5", shown=shown
    )
    _present(listing, asking, "codes", as_json=as_json)


def json_file(
    file: Annotated[Path, typer.Argument(help="A JSON or JSON Lines file.")],
    question: Question = None,
    model: Model = None,
    session_id: SessionId = None,
    as_json: Json = False,
) -> None:
    """Answer a question from any JSON file, however large, or describe the file."""
    from workbench.tools import pandawms

    asking = _Asking(question, model, session_id)
    answer = pandawms.ask_json(file, question, model=model, earlier=asking.earlier())
    if as_json:
        common.say_json(answer.to_dict())
    else:
        common.say(str(answer))
    asking.remember(f"What is in {file.name}?", answer.text, "json", question or file.name, {})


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
