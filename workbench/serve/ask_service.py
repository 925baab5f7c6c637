"""Calls `ask()` with the server's permissions and sessions, for the HTTP routes and for MCP."""

import contextlib
import hashlib
import json
import logging
import threading
from collections.abc import Iterable, Iterator, Sequence

from workbench.conversations import Conversation
from workbench.errors import UsageError
from workbench.models import Message
from workbench.routing import Answer
from workbench.routing.router import respond
from workbench.routing.transcripts import conversation_of
from workbench.serve import limits
from workbench.serve.http_errors import Failure
from workbench.serve.mcp_tools import OFFERED
from workbench.serve.model_list import ModelList
from workbench.serve.threads import Workers
from workbench.text import one_line

PERMISSIONS = ("research", "download", "process", "publish")  # never `files`
_LOG = logging.getLogger(__name__)
_COMPARED = 4  # exchanges: as many as `ask()` reads


def session_of(kind: str, user: str, chat: str) -> str:
    """Where a caller's chat is stored. No caller can name another user's, or one from the command line."""
    return f"{kind}-{hashlib.sha256(json.dumps([user, chat]).encode()).hexdigest()[:32]}"


class AskService:
    def __init__(self, models: Sequence[str] = (), allow: Iterable[str] = ()) -> None:
        self.allowed = frozenset(allow)
        if unknown := sorted(self.allowed - set(PERMISSIONS)):
            raise UsageError(f"A server cannot allow {unknown[0]!r}. Choose from: {', '.join(PERMISSIONS)}.")
        if "publish" in self.allowed:
            self.allowed |= {"process"}  # there is nothing else to publish
        self.models = ModelList(models)
        self.workers = Workers()
        self._runs = threading.Semaphore(limits.RUNS)

    def ask(
        self,
        question: str,
        model: str | None,
        *,
        route: str | None = None,
        session: str | None = None,
        earlier: Sequence[Message] = (),
    ) -> Answer:
        """Answer with a `model` from the model list. It blocks, so call it through `workers`."""
        stored = Conversation(session)
        before = (stored if _agree(stored, earlier) else conversation_of(earlier)).recent()

        # Research is allowed only in a second step, once it is known that the question needs a kernel.
        answer = respond(
            question, before, model, route, self.allowed - {"research"}, remote=True, offered=OFFERED
        )
        if answer.route == "research" and "research" in self.allowed:
            with self._room_for_a_run():
                answer = respond(question, before, model, "research", self.allowed, remote=True)
        if answer.failed:
            _LOG.warning("The %s route gave no answer: %s", answer.route, one_line(answer.text, 300))
        if session:
            answer.add_to(stored, question)
        return answer

    @contextlib.contextmanager
    def _room_for_a_run(self) -> Iterator[None]:
        if not self._runs.acquire(blocking=False):
            raise Failure(
                429, "busy", f"{limits.RUNS} research runs are at work. Ask again when one has ended."
            )
        try:
            yield
        finally:
            self._runs.release()


def _agree(stored: Conversation, earlier: Sequence[Message]) -> bool:
    """Whether the stored exchanges, which know more than their words, are those that the caller sees.

    They are not if a message was edited or answered again, or if the chat began elsewhere.
    """
    asked = [message.text for message in earlier if message.role == "user"][-_COMPARED:]
    if not asked:
        return True
    known = [exchange.question for exchange in stored.recent(_COMPARED, characters=10**6)]
    return [text.split() for text in known] == [text.split() for text in asked]
