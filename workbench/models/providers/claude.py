"""Anthropic's Messages format."""

import functools
from typing import Any

from workbench.models.messages import Message, Reply, Request, count
from workbench.models.providers import sdk
from workbench.models.spec import ModelSpec

_ENDINGS: dict[str, Any] = {
    "max_tokens": "truncated",
    "model_context_window_exceeded": "overflowed",
    "refusal": "refused",
    "schema_enforcement_failed": "broken",
    "pause_turn": "broken",
}

post = functools.partial(sdk.post, maker="anthropic.Anthropic", path="/v1/messages")


def write(spec: ModelSpec, request: Request) -> dict[str, Any]:
    system = [block for m in request.messages if m.role == "system" for block in _blocks(m)]
    turns: list[dict[str, Any]] = [
        {"role": m.role, "content": blocks}
        for m in request.messages
        if m.role != "system" and (blocks := _blocks(m))
    ]
    if not turns:
        system, turns = [], [{"role": "user", "content": system}]
    body: dict[str, Any] = {"model": spec.name, "max_tokens": request.max_tokens, "messages": turns}
    if system:
        body["system"] = system
        system[-1]["cache_control"] = {"type": "ephemeral"}
    # Writing to the cache costs extra, so a lone question is not marked. The last reply is marked as well
    # as the end, since a caller may reword its closing message from one request to the next.
    for turn in turns[-2:] if len(turns) > 1 else []:
        turn["content"][-1]["cache_control"] = {"type": "ephemeral"}
    if request.temperature is not None:
        body["temperature"] = request.temperature
    if request.schema is not None:
        body["output_config"] = {"format": {"type": "json_schema", "schema": request.schema}}
    if spec.reasoning_effort:
        body.setdefault("output_config", {})["effort"] = spec.reasoning_effort
    return body


def read(body: Any) -> Reply:
    usage = body.get("usage")
    cached = count(usage, "cache_read_input_tokens") or 0
    written = count(usage, "cache_creation_input_tokens") or 0
    text = "".join(block["text"] for block in body["content"] if block.get("type") == "text")
    details = body.get("stop_details") or {}
    return Reply(
        text or str(details.get("explanation") or ""),
        _ENDINGS.get(body.get("stop_reason"), "complete"),
        (count(usage, "input_tokens") or 0) + cached + written,
        count(usage, "output_tokens"),
        cached,
        written,
        reasoning="".join(block.get("thinking") or "" for block in body["content"]),
        category=str(details.get("category") or ""),
    )


def _blocks(message: Message) -> list[dict[str, Any]]:
    blocks: list[dict[str, Any]] = [
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": image}}
        for image in message.images
    ]
    return [*blocks, {"type": "text", "text": message.text}] if message.text.strip() else blocks
