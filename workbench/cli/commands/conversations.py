"""`workbench conversations`: list, export and delete what was asked under a session id."""

import dataclasses
from typing import Annotated

import typer

from workbench.cli import common
from workbench.conversations import Conversation, sessions
from workbench.errors import NotFound

Session = Annotated[str, typer.Argument(help="The conversation's session id.", show_default=False)]


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True, help="List, export and delete conversations.")
    group.command("list")(list_all)
    group.command()(export)
    group.command()(delete)
    app.add_typer(group, name="conversations")


def list_all(json: common.Json = False) -> None:
    """List the stored conversations, the latest first."""
    found = sessions()
    if json:
        common.say_json([dataclasses.asdict(summary) for summary in found])
        return
    if not found:
        common.tell("No conversation is stored. Ask with --session-id to keep one.")
    width = max((len(summary.session_id) for summary in found), default=0)
    for summary in found:
        common.say(
            f"{summary.session_id:{width}}  {summary.updated}  {summary.exchanges:4}  {summary.first_question}"
        )


def export(session_id: Session, json: common.Json = False) -> None:
    """Print a whole conversation, as Markdown or JSON."""
    conversation = _existing(session_id)
    if json:
        common.say_json(conversation.to_dict())
    else:
        common.say(conversation.to_markdown())


def delete(session_id: Session, json: common.Json = False) -> None:
    """Delete a conversation for good."""
    count = _existing(session_id).delete()
    if json:
        common.say_json({"session_id": session_id, "deleted": count})
    else:
        common.say(f"Deleted {session_id} (exchanges: {count}).")


def _existing(session_id: str) -> Conversation:
    conversation = Conversation(session_id)
    if not conversation.recent(1):
        raise NotFound(f"No conversation is called {session_id!r}. See `workbench conversations list`.")
    return conversation
