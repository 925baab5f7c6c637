"""`ask()` and `DocumentQueryAgent`."""

import dataclasses
from collections.abc import Iterable
from typing import Any

from workbench import models
from workbench.conversations import Conversation, Exchange
from workbench.display.blocks import Paragraph, Record
from workbench.errors import ConfigurationError, ModelError, ServiceError, UsageError
from workbench.routing import handlers, routes  # noqa: F401 (importing the handlers registers them)
from workbench.routing.answer import Answer, Request
from workbench.routing.rules import choose
from workbench.routing.rules.cues import Choice
from workbench.routing.transcripts import Messages, conversation_of
from workbench.text import one_line
from workbench.tools.docs.api import checked_question


def ask(
    question: str,
    session_id: str | int | Conversation | None = None,
    model: str | None = None,
    *,
    route: str | None = None,
    allow: str | Iterable[str] = (),
    messages: Messages | None = None,
    wait: bool | None = None,
) -> Answer:
    """Answer a question about documentation, PanDA or FOXDEN, or hand it to the research agent.

    Args:
        session_id: the conversation to continue, or a `Conversation`. With none, nothing is remembered.
        model: by default the configured one. Only the research route needs one.
        route: the name of a route, such as docs or job, in place of the router's choice.
        allow: by default a question only reads services and documents. `research` lets it run code, `files`
            read a log that it names, `download` save datasets, `process` download and process them, and
            `publish` also write the results to the node, which cannot be undone.
        messages: the earlier messages, each with a `role` and `content`, in place of a session id.
        wait: whether to finish indexing changed documents first; see `docs.search`.
    """
    allowed = frozenset([allow] if isinstance(allow, str) else allow)
    conversation, question = _conversation(session_id, messages), checked_question(question)
    answer = respond(question, conversation.recent(), model, route, allowed, wait=wait)
    answer.add_to(conversation, question)
    return answer


def respond(
    question: str,
    earlier: list[Exchange],
    model: str | None,
    route: str | None,
    allowed: frozenset[str],
    *,
    wait: bool | None = None,
    remote: bool = False,
) -> Answer:
    """As `ask`, but stores nothing. A `remote` caller is told only of remedies that the server's users have."""
    question, table = checked_question(question), routes.table()
    for name in allowed:
        _check_among(name, [*routes.PERMISSIONS, *routes.added()], "something to allow")
    if route is not None:
        _check_among(route, list(table), "a route")
    if model:
        models.resolve(model)  # a misspelt name is told even where this question needs no model

    reading = choose.by_rules(question, earlier)
    choice = Choice(route, "you chose it") if route else reading.choice
    if not choice.settled and models.available(model):
        choice = choose.by_model(question, earlier, choice, model)
    request = Request(question, reading.named, earlier, reading.follows, model, allowed, wait, remote)
    try:
        answer = table[choice.route].handler(request)
    except (ServiceError, ModelError, ConfigurationError) as error:
        answer = Answer(choice.route, [_Failure(str(error))], failed=True, subject=one_line(question, 300))
    if not choice.settled and choice.route != "docs":
        doubt = (
            f"The route {choice.route} was a guess. "
            'To ask the documents, begin with "According to the documents".'
        )
        answer = dataclasses.replace(answer, notices=[*answer.notices, doubt])
    return dataclasses.replace(answer, reason=choice.reason)


class DocumentQueryAgent:
    """Answers from the documents, as Ask PanDA's class of this name does.

    With no session id, it remembers the conversation for as long as it lives.
    """

    def __init__(self, model: str | None = None, session_id: str | int | None = None) -> None:
        self.model = model
        self.session_id = session_id
        self._conversation = Conversation(session_id)

    def query(self, question: str) -> dict[str, Any]:
        """A dictionary with the `answer`, and its `sources`, `question`, `model` and `session_id`."""
        answer = ask(question, self._conversation, self.model, route="docs")
        asked = {"question": question, "model": self.model, "session_id": self.session_id}
        return {"answer": answer.text, **asked, **answer.to_dict()}


class _Failure(Record):
    """An error's message, which may quote a service and so must not be read as Markdown."""

    def __init__(self, message: str) -> None:
        self._message = message

    def blocks(self) -> list[Any]:
        return [Paragraph(self._message)]


def _check_among(name: str, known: list[str], what: str) -> None:
    if name not in known:
        raise UsageError(f"{one_line(repr(name), 60)} is not {what}. Choose from: {', '.join(known)}.")


def _conversation(session_id: str | int | Conversation | None, messages: Messages | None) -> Conversation:
    if messages is None:
        return session_id if isinstance(session_id, Conversation) else Conversation(session_id)
    if session_id is not None:
        raise UsageError("Give a session id or the earlier messages, not both.")
    return conversation_of(messages)
