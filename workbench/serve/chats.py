"""Reads a chat-completions request: what is asked, in whose chat, and whether a person asked it."""

import json
import re
from collections.abc import Mapping
from typing import Any

import pydantic

from workbench.errors import UsageError
from workbench.models import Message
from workbench.serve.ask_service import session_of
from workbench.text import one_line, printable

USER_HEADER = "X-OpenWebUI-User-Id"
_CHAT_HEADER = "X-OpenWebUI-Chat-Id"
_TASK_HEADER = "X-OpenWebUI-Task"
_TEMPORARY = ("local", "temporary")  # how Open WebUI starts the id of a chat that is not to be kept
_TASK_START = "### Task:"
# Open WebUI wraps a person's question in a task of this kind if the chat has attachments.
_WITH_ATTACHMENTS = re.compile(r"### Task:\s*Respond to the user query")


class _Part(pydantic.BaseModel):
    text: str = ""  # a picture has none


class _Message(pydantic.BaseModel):
    role: str
    content: str | list[_Part] | None = None

    @property
    def text(self) -> str:
        parts = [_Part(text=self.content)] if isinstance(self.content, str) else self.content or []
        text = "\n".join(part.text for part in parts).strip()
        if _WITH_ATTACHMENTS.match(text):
            return re.sub("</?user_query>", "", text.rpartition("</context>")[2]).strip()
        return text


class _StreamOptions(pydantic.BaseModel):
    include_usage: bool | None = None


class Chat(pydantic.BaseModel):
    """The fields that matter here. Others, such as `temperature` and `tools`, are accepted and ignored."""

    model_config = pydantic.ConfigDict(coerce_numbers_to_str=True)

    messages: list[_Message] = pydantic.Field(min_length=1)
    model: str | None = None
    stream: bool | None = None
    stream_options: _StreamOptions | None = None
    user: str | None = None
    chat_id: str | None = None
    metadata: dict[str, Any] | None = None

    @property
    def question(self) -> str:
        spoken = self._spoken()
        if not spoken or spoken[-1].role != "user":
            raise UsageError('The last message must be the question, with the role "user".')
        return spoken[-1].text

    @property
    def earlier(self) -> list[Message]:
        return self._spoken()[:-1]

    def session(self, headers: Mapping[str, str]) -> str | None:
        chat = self._given(headers.get(_CHAT_HEADER), self.chat_id, "chat_id")
        if not chat or chat.partition(":")[0] in _TEMPORARY:
            return None
        return session_of("chat", self._given(headers.get(USER_HEADER), self.user, "user_id"), chat)

    def chore_reply(self, headers: Mapping[str, str]) -> str | None:
        """The reply, if Open WebUI itself is asking for a title, tags or suggestions. It needs no model."""
        prompt = self.question
        if not (self._given(headers.get(_TASK_HEADER), None, "task") or prompt.startswith(_TASK_START)):
            return None
        asked = re.search(r"^USER: *(\S.*)", prompt, re.MULTILINE)
        title = one_line(printable(asked[1]), 60) if asked else "Workbench"
        # Each chore reads its own key, so they need not be told apart.
        reply = {"title": title, "tags": ["Workbench"], "follow_ups": [], "queries": [], "text": ""}
        return json.dumps(reply, ensure_ascii=False)

    def _spoken(self) -> list[Message]:
        return [
            Message("user" if message.role == "user" else "assistant", message.text)
            for message in self.messages
            if message.role in ("user", "assistant")
        ]

    def _given(self, header: str | None, field: str | None, key: str) -> str:
        """The first of these that has a value. A template that was left unfilled is the same for everyone."""
        values = (str(value or "").strip() for value in (header, field, (self.metadata or {}).get(key)))
        return next((v for v in values if v.lower() not in ("", "none", "null") and "{{" not in v), "")
