"""Each provider's wire format, and how a request is sent to it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from workbench.models.messages import Reply, Request
from workbench.models.providers import chat, claude, ollama
from workbench.models.spec import ModelSpec


@dataclass(frozen=True)
class Wire:
    """`write` makes a request's body, `post` sends it with a client of `library`, `read` reads the answer."""

    write: Callable[[ModelSpec, Request], dict[str, Any]]
    post: Callable[[ModelSpec, dict[str, Any], Any], Any]
    read: Callable[[Any], Reply]
    library: str = "httpx"


WIRES = {
    "openai": Wire(chat.write, chat.post_openai, chat.read, "httpx2"),
    "anthropic": Wire(claude.write, claude.post, claude.read, "httpx2"),
    "together": Wire(chat.write, chat.post_together, chat.read),
    "gemini": Wire(chat.write, chat.post, chat.read),
    "compatible": Wire(chat.write, chat.post, chat.read),
    "ollama": Wire(ollama.write, ollama.post, ollama.read),
}
