"""`ask()` and `DocumentQueryAgent`."""

import dataclasses
from collections.abc import Iterable
from typing import Any

from workbench import models
from workbench.calls import corrections
from workbench.conversations import Conversation, Exchange
from workbench.display.blocks import Paragraph
from workbench.errors import ConfigurationError, ModelError, ServiceError, UsageError
from workbench.routing import caveats, combining, handlers, model_choice, panda, routes, tool_answers  # noqa: F401 (importing the handlers registers them)
from workbench.routing.answer import Answer, Request
from workbench.routing.decision import decide
from workbench.routing.rules import choose, replies, shift
from workbench.routing.rules.cues import Choice
from workbench.routing.tool_call import ToolCall
from workbench.routing.transcripts import Messages, conversation_of
from workbench.text import one_line
from workbench.tools.docs.api import checked_question

_MOST_REPEATED = 20
_TO_THE_DOCUMENTS = 'To ask the documents, begin with "According to the documents".'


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
    earlier = conversation.exchanges() if answer.state.get("follows_up") else []
    answer = dataclasses.replace(answer, python=_as_python(earlier, question, model, route, allowed))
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
    offered: model_choice.Offered | None = None,
) -> Answer:
    """As `ask`, but stores nothing.

    A `remote` caller is told only of remedies that the server's users have, and for one a model may choose only
    among the tools and parameters that are `offered`.
    """
    question, table = checked_question(question), routes.table()
    for name in allowed:
        _check_among(name, [*routes.PERMISSIONS, *routes.added()], "something to allow")
    if route is not None:
        _check_among(route, list(table), "a route")
    if model:
        models.resolve(model)  # a misspelt name is told even where this question needs no model

    as_released = not corrections.applies("ask chooses tools")
    restated = None if as_released else replies.restated(question, earlier)
    question, earlier = restated or (question, earlier)
    if not as_released and route in (None, "docs") and (said := replies.aside(question, earlier)):
        parts = [tool_answers.Blocks(Paragraph(said))]
        return Answer(
            "docs", parts, reason="it replies to the last answer", state={"aside": True, "follows_up": True}
        )
    earlier = [past for past in earlier if not past.state.get("aside")]
    reading = choose.by_rules(question, earlier)
    request = Request(
        question, reading.named, earlier, reading.follows, model, allowed, wait, remote, as_released
    )
    choice, plan = decide(request, reading.choice, route, (offered or {}) if remote else None)
    answer = _answer(request, choice, plan)
    marks = {
        "asked": restated and question,
        "chosen": route,
        "follows_up": bool(restated) or _follows_up(request, answer),
    }
    kept = {name: value for name, value in answer.state.items() if name not in marks}
    state = kept | {name: value for name, value in marks.items() if value}
    notices = [f"Taken as: {one_line(question, 300)}"] * bool(restated) + answer.notices
    return dataclasses.replace(answer, reason=choice.reason, state=state, notices=notices)


def _answer(request: Request, choice: Choice, plan: shift.Plan | None) -> Answer:
    request = dataclasses.replace(request, named=plan.named) if plan else request
    answers: list[Answer] = []
    for call in (plan.call, *plan.more) if plan else (None,):
        answers.append(_attempt(request, choice.route, plan, call, answers))
    answer = combining.joined(answers)
    if plan and plan.call and not answer.failed:
        answer = panda.put_in_words(answer, request, always=plan.by_model or bool(plan.more))
    notices = list(answer.notices)
    borne_out = plan and choice.route in ("job", "task") and len(plan.unused) < 3 and not answer.failed
    if not (choice.settled or borne_out or choice.route == "docs"):
        notices.append(f"The route {choice.route} was a guess. {_TO_THE_DOCUMENTS}")
    if request.as_released:
        return dataclasses.replace(answer, notices=notices, call=None)
    state = {**(answer.call.state if answer.call else {}), **answer.state, "failed": True}
    if not answer.failed:
        del state["failed"]
    return dataclasses.replace(
        answer, notices=caveats.of(request, choice, plan, answer) + notices, state=state
    )


def _attempt(
    request: Request, route: str, plan: shift.Plan | None, call: ToolCall | None, before: list[Answer]
) -> Answer:
    """The answer of one call, or with none, of the route's handler."""
    # An argument that the rules or a model gave is not the caller's mistake.
    expected = (ServiceError, ModelError, UsageError if call else ConfigurationError)
    try:
        if not (plan and call):
            return routes.table()[route].handler(request)
        call = tool_answers.filled_in(call, [answer.result for answer in before])
        return dataclasses.replace(tool_answers.answer(call, request, plan), route=route)
    except expected as error:
        given = {"pandaid": request.named.pandaids, "taskid": request.named.taskids}
        state: dict[str, Any] = {name: ids[0] for name, ids in given.items() if ids}
        state |= call.state if call else {}
        parts = [tool_answers.Blocks(Paragraph(str(error)))]
        return Answer(
            route, parts, failed=True, subject=one_line(request.question, 300), state=state, call=call
        )


def _follows_up(request: Request, answer: Answer) -> bool:
    """Whether the answer may rest on the earlier questions."""
    if not request.earlier or request.follows:
        return bool(request.earlier)
    if answer.call and not request.earlier[-1].state.get("awaiting"):
        given = [answer.call.arguments.get(name) for name in ("pandaid", "taskid", "queue", "name")]
        spans = answer.call.tool == "pandawms.ticket" and not request.named.hours
        return spans or any(value and str(value).lower() not in request.question.lower() for value in given)
    return answer.route not in ("docs", "codes")


def _as_python(
    earlier: list[Exchange], question: str, model: str | None, route: str | None, allowed: frozenset[str]
) -> str:
    """Earlier questions are asked again with no leave to act, so that nothing is saved or run twice."""

    def line(text: str, **options: Any) -> str:
        given = "".join(f", {name}={value!r}" for name, value in {"model": model, **options}.items() if value)
        return f"workbench.ask({text!r}{', chat' if earlier else ''}{given})"

    opening = ["from workbench.conversations import Conversation", "chat = Conversation()"] if earlier else []
    before = [line(past.question, route=past.state.get("chosen")) for past in earlier[-_MOST_REPEATED:]]
    return "\n".join(
        ["import workbench", *opening, *before, line(question, route=route, allow=sorted(allowed))]
    )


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


def _check_among(name: str, known: list[str], what: str) -> None:
    if name not in known:
        raise UsageError(f"{one_line(repr(name), 60)} is not {what}. Choose from: {', '.join(known)}.")


def _conversation(session_id: str | int | Conversation | None, messages: Messages | None) -> Conversation:
    if messages is None:
        return session_id if isinstance(session_id, Conversation) else Conversation(session_id)
    if session_id is not None:
        raise UsageError("Give a session id or the earlier messages, not both.")
    return conversation_of(messages)
