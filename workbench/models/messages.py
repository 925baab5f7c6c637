"""Messages, requests, replies and token estimates, independent of any provider's format."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from workbench.errors import UsageError

CHARACTERS_PER_TOKEN = 4  # of prose: for estimates, where a server gives no count
MIXED_CHARACTERS_PER_TOKEN = 2.5  # of prose, code and output together: for fitting a conversation
DENSE_CHARACTERS_PER_TOKEN = 2  # of tables and formulas: for fitting evidence or a paper


@dataclass(frozen=True)
class Message:
    """One turn of a conversation. `images` are PNG files in base64."""

    role: Literal["system", "user", "assistant"]
    text: str
    images: Sequence[str] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        if self.role not in ("system", "user", "assistant"):
            raise UsageError(f"A message's role is system, user or assistant, not {self.role!r}.")
        if not isinstance(self.text, str):
            raise UsageError(f"A message's text must be a string, not {type(self.text).__name__}.")
        if isinstance(self.images, str) or not all(isinstance(image, str) for image in self.images):
            raise UsageError("A message's images must be a list of PNG files, each as a base64 string.")
        object.__setattr__(self, "images", tuple(self.images))


def conversation(prompt: str | Sequence[Message]) -> tuple[Message, ...]:
    """`prompt` as messages."""
    messages = [Message("user", prompt)] if isinstance(prompt, str) else prompt
    if not isinstance(messages, Sequence) or not all(isinstance(message, Message) for message in messages):
        raise UsageError("A prompt is a string, or a list of Message(role, text).")
    if not any(message.text.strip() or message.images for message in messages):
        raise UsageError("The prompt is empty. Give the model something to answer.")
    return tuple(messages)


@dataclass(frozen=True)
class Request:
    """One request. What is None or False is not sent."""

    messages: tuple[Message, ...]
    schema: dict[str, Any] | None = None
    json_mode: bool = False
    temperature: float | None = None
    max_tokens: int | None = None
    other_limit_name: bool = False  # the server wants the name for max_tokens that is unusual for its kind

    @property
    def estimated_tokens(self) -> int:
        return -(-sum(len(message.text) for message in self.messages) // CHARACTERS_PER_TOKEN)


@dataclass(frozen=True)
class Reply:
    """One billed reply. A count is None if the server gave none."""

    text: str
    ending: Literal["complete", "truncated", "refused", "overflowed", "broken", "empty"]
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cached_tokens: int = 0  # this and the next are parts of prompt_tokens
    cache_write_tokens: int = 0
    reasoning: str = ""
    category: str = ""  # of a refusal, in the provider's terms
    raw: str = ""  # the server's response
    ignored: tuple[str, ...] = ()  # the settings that had no effect


@dataclass(frozen=True)
class Sample:
    """A model's first reply, however it ended. A count is None if the server gave none."""

    text: str
    finish: Literal["complete", "truncated", "refused", "empty", "unreadable"] = "complete"
    ignored: Sequence[str] = ()  # the settings that had no effect
    reasoning: str = ""
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    raw: str = ""  # the server's response, if it was asked for


def count(usage: Any, *path: str) -> int | None:
    """The token count at `path` in a server's usage record, if there is a sensible one."""
    for name in path:
        usage = usage.get(name) if isinstance(usage, dict) else None
    return int(usage) if isinstance(usage, int | float) and 0 <= usage < 1e12 else None
