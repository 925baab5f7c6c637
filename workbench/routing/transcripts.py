"""A conversation rebuilt from the messages that a chat client sends with each question."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from workbench import models
from workbench.conversations import Conversation
from workbench.errors import UsageError
from workbench.routing import tool_call
from workbench.routing.answer import TRY_AGAIN, Request
from workbench.routing.rules import choose, replies, shift
from workbench.text import one_line

Messages = Sequence[Mapping[str, Any] | models.Message]
_MESSAGES_READ = 40
# The lines of a diagnosis or a triage that name a task or queue, as text or as Markdown.
_SHOWN = {
    "taskid": re.compile(r"(?m)^(?:- \*\*)?Task id:[* ]+([0-9]{1,18})$"),
    "queue": re.compile(r"(?m)^(?:- \*\*)?Queue(?::[* ]+| (?=\S{1,200}: \d))([\w.\\-]+)"),
}


def conversation_of(messages: Messages) -> Conversation:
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
    earlier = conversation.recent()
    restated = replies.restated(question, earlier)
    meant, earlier = restated or (question, earlier)
    if replies.aside(meant, earlier):
        conversation.add(question=question, answer=answer, route="docs", state={"aside": True})
        return
    reading, call = choose.by_rules(meant, earlier), tool_call.shown_in(answer)
    awaiting = bool(re.match(r"Which (?:job|task|queue) do you mean\?", answer))
    if awaiting:  # no call was made, so the answer shows none
        request = Request(meant, reading.named, earlier, reading.follows, None, frozenset(), None, False)
        plan = shift.plan(request, reading.choice, dict)
        call = plan.call if plan else None
    route, named, last = call.route if call else reading.choice.route, reading.named, reading.follows
    bare = max(named.numbers, default=None)
    by_route: dict[str, dict[str, Any]] = {
        "job": {"pandaid": next(iter(named.pandaids), bare)},
        "task": {"taskid": next(iter(named.taskids), bare)},
        "queue": {"queue": named.queue},
        "errors": {"hours": named.hours, "queue": named.queue},
    }
    found = by_route.get(route, {})
    if route in ("job", "task") or (call and call.tool == "pandawms.shift"):
        shown = {
            name: line[1].replace("\\", "")
            for name, place in _SHOWN.items()
            if (line := place.search(answer))
        }
        found = {name: int(text) if name == "taskid" else text for name, text in shown.items()} | {
            name: value for name, value in found.items() if value
        }
    state = {**(last.state if last else {}), **{name: value for name, value in found.items() if value}}
    state |= {**(call.state if call else {}), "asked": meant, "failed": TRY_AGAIN in answer}
    state |= {"replayed": True, "awaiting": awaiting}
    state["about"] = state.get("about", route) if route == "docs" else route
    subject = last.subject if last else question
    if route in ("job", "task", "codes", "errors"):
        code = re.search(r"Code:\W{0,40}(\w{1,20}) (\d+)|\b(\w{1,20}) code (\d+)", answer)
        cause = re.search(r"(?:Cause|Meaning):\W{0,40}(.+)", answer)
        named_code = f"{code[1] or code[3]} error {code[2] or code[4]}: " if code else ""
        subject = f"PanDA {named_code}{cause[1] if cause else one_line(answer, 200)}"
    conversation.add(question=question, answer=answer, route=route, subject=subject, state=state)
