"""`workbench ask`: any question, sent to whichever part of Workbench can answer it."""

from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from workbench.cli import common
from workbench.errors import UsageError

Words = Annotated[list[str] | None, typer.Argument(metavar="[QUESTION]", help="The same as --question.")]
Question = Annotated[str | None, typer.Option("--question", "-q", help="The question.")]
Wait = Annotated[bool, typer.Option(help="Finish indexing changed documents before answering.")]
Route = Annotated[str | None, typer.Option("--route", help="A route, in place of the router's choice.")]
Allow = Annotated[
    list[str] | None,
    typer.Option(
        "--allow",
        help="What the question may do: research (run code), files (read a log that it names), "
        "download, process, or publish (write to a node, for good). Repeat it to allow several.",
    ),
]


class _ListsRoutes(TyperCommand):
    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        from workbench.routing import routes

        with formatter.section("Routes"):
            formatter.write_dl([(name, route.summary) for name, route in routes.table().items()])


def register(app: typer.Typer) -> None:
    app.command(cls=_ListsRoutes)(ask)


def ask(
    words: Words = None,
    question: Question = None,
    model: common.Model = None,
    session_id: common.SessionId = None,
    route: Route = None,
    allow: Allow = None,
    wait: Wait = True,
    json: common.Json = False,
    markdown: common.Markdown = False,
) -> None:
    """Ask about documentation, a PanDA job, task, site, shift or error code, or FOXDEN datasets."""
    from workbench import routing

    if bool(words) == (question is not None):
        raise UsageError('Give one question, as in: --question "What is PanDA?"')
    answer = routing.ask(
        question or " ".join(words or []),
        session_id,
        model,
        route=route,
        allow=allow or (),
        wait=wait,
    )
    if json:
        common.say_json(answer.to_dict())
    else:
        common.tell(f"Route: {answer.route} ({answer.reason})")
        common.say(answer.to_markdown() if markdown else answer.text)
    if answer.failed:
        raise typer.Exit(1)
