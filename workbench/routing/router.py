"""`ask()` and `DocumentQueryAgent`."""

import dataclasses
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from workbench import models
from workbench.conversations import Conversation
from workbench.errors import ConfigurationError, ModelError, ServiceError, UsageError
from workbench.routing import choosing, extras
from workbench.routing.answers import Answer, Request
from workbench.routing.handlers import HANDLERS
from workbench.routing.rules import Choice
from workbench.text import one_line
from workbench.tools.docs.api import checked_question
from workbench.tools.pandawms.display import Paragraph, Record

Messages = Sequence[Mapping[str, Any] | models.Message]
_MESSAGES_READ = 40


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
        route: docs, job, task, queue, errors, codes, foxden or research, in place of the router's choice.
        allow: by default a question only reads services and documents. `research` lets it run code, `files`
            read a log that it names, `download` save datasets, `process` download and process them, and
            `publish` also write the results to the node, which cannot be undone.
        messages: the earlier messages, each with a `role` and `content`, in place of a session id.
        wait: whether to finish indexing changed documents first; see `docs.search`.
    """
    question = checked_question(question)
    conversation = _conversation(session_id, messages)
    added = extras.routes()
    allowed = frozenset([allow] if isinstance(allow, str) else allow)
    for name in allowed:
        _check_among(name, [*extras.PERMISSIONS, *added], "something to allow")
    if route is not None:
        _check_among(route, [*HANDLERS, *added], "a route")
    if model:
        models.resolve(model)  # a misspelt name is told even where this question needs no model

    earlier = conversation.recent()
    reading = choosing.by_rules(question, earlier)
    choice = Choice(route, "you chose it") if route else reading.choice
    if not choice.settled and models.available(model):
        choice = choosing.by_model(question, earlier, choice, model)
    request = Request(question, reading.named, earlier, reading.follows, model, allowed, wait)
    try:
        answer = (
            extras.answer(added[choice.route], request)
            if choice.route in added
            else HANDLERS[choice.route](request)
        )
    except (ServiceError, ModelError, ConfigurationError) as error:
        answer = Answer(choice.route, [_Failure(str(error))], failed=True, subject=one_line(question, 300))
    if not choice.settled and choice.route != "docs":
        doubt = f'The route {choice.route} was a guess. To ask the documents, use `route="docs"` or `--route docs`.'
        answer = dataclasses.replace(answer, notices=[*answer.notices, doubt])
    conversation.add(
        question=question, answer=answer.text, route=answer.route, subject=answer.subject, state=answer.state
    )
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
    conversation, question = Conversation(), ""
    for role, text in map(_role_and_text, list(messages)[-_MESSAGES_READ:]):
        if role == "user":
            question = text.strip()
        elif role == "assistant" and question:
            _replay(conversation, question, text)
            question = ""
    return conversation


def _role_and_text(message: Mapping[str, Any] | models.Message) -> tuple[str, str]:
    if isinstance(message, models.Message):
        return message.role, message.text
    if not isinstance(message, Mapping) or not isinstance(message.get("content") or "", str):
        raise UsageError('Each message must be like {"role": "user", "content": "some text"}.')
    return str(message.get("role")), message.get("content") or ""


def _replay(conversation: Conversation, question: str, answer: str) -> None:
    """Work out from its words alone what an earlier exchange was about. No service is asked."""
    reading = choosing.by_rules(question, conversation.recent())
    route, named, last = reading.choice.route, reading.named, reading.follows
    bare = max(named.numbers, default=None)
    by_route: dict[str, dict[str, Any]] = {
        "job": {"pandaid": next(iter(named.pandaids), bare)},
        "task": {"taskid": next(iter(named.taskids), bare)},
        "queue": {"queue": named.queue},
        "errors": {"hours": named.hours, "queue": named.queue},
    }
    found = by_route.get(route, {})
    state = {**(last.state if last else {}), **{name: value for name, value in found.items() if value}}
    state |= {"replayed": True, "awaiting": answer.startswith(f"Which {route} do you mean?")}
    state["about"] = state.get("about", route) if route == "docs" else route
    subject = last.subject if last else question
    if route in ("job", "task", "codes", "errors"):
        code = re.search(r"Code:\W*(\w+) (\d+)|(\w+) code (\d+)", answer)
        cause = re.search(r"(?:Cause|Meaning):\W*(.+)", answer)
        named_code = f"{code[1] or code[3]} error {code[2] or code[4]}: " if code else ""
        subject = f"PanDA {named_code}{cause[1] if cause else one_line(answer, 200)}"
    conversation.add(question=question, answer=answer, route=route, subject=subject, state=state)
