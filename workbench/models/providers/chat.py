"""The chat-completions format: OpenAI, Together, Gemini and compatible servers."""

import functools
import hashlib
from typing import Any

from workbench.models import headers, schemas
from workbench.models.messages import Message, Reply, Request, count
from workbench.models.providers import sdk
from workbench.models.spec import PROVIDERS, ModelSpec

_ENDINGS: dict[str, Any] = {
    "length": "truncated",
    "max_tokens": "truncated",
    "model_length": "truncated",
    "content_filter": "refused",
    "safety": "refused",
    "recitation": "refused",
    "error": "broken",
    "abort": "broken",
    "insufficient_system_resource": "broken",
}

post_openai = functools.partial(sdk.post, maker="openai.OpenAI", path="/chat/completions")
post_together = functools.partial(sdk.post, maker="together.Together", path="/v1/chat/completions")


def post(spec: ModelSpec, body: dict[str, Any], client: Any) -> Any:
    url = f"{spec.url}/chat/completions"
    return client.post(url, json=body, headers=headers.with_key(spec), params=spec.query or None)


def write(spec: ModelSpec, request: Request) -> dict[str, Any]:
    body: dict[str, Any] = {"model": spec.name, "messages": [_message(m) for m in request.messages]}
    if request.temperature is not None:
        body["temperature"] = request.temperature
    if spec.reasoning_effort:
        body["reasoning_effort"] = spec.reasoning_effort
    if request.max_tokens is not None:
        newer = (spec.provider == "openai") != request.other_limit_name
        body["max_completion_tokens" if newer else "max_tokens"] = request.max_tokens
    if request.schema is not None:
        described = {"name": "reply", "schema": request.schema, "strict": schemas.is_strict(request.schema)}
        body["response_format"] = {"type": "json_schema", "json_schema": described}
    elif request.json_mode:
        body["response_format"] = {"type": "json_object"}
    if spec.url == PROVIDERS["openai"].url and spec.provider == "openai" and len(request.messages) > 1:
        # Caching is automatic; the key sends a conversation's requests to the machine that holds its prefix.
        body["prompt_cache_key"] = hashlib.sha256(request.messages[0].text.encode()).hexdigest()[:32]
    return body


def read(body: Any) -> Reply:
    usage = body.get("usage")
    if not body["choices"]:
        return Reply("", "broken", count(usage, "prompt_tokens"), count(usage, "completion_tokens"))
    choice = body["choices"][0]
    message = choice.get("message") or {}
    content = message.get("content") or ""
    reasoning = message.get("reasoning_content") or message.get("reasoning") or ""
    if not isinstance(content, str):
        reasoning = reasoning or "".join(_text(part.get("thinking", "")) for part in content)
        content = _text(content)
    reason, _, cause = str(choice.get("finish_reason")).partition(":")  # Gemini adds a cause
    sent, received = count(usage, "prompt_tokens"), count(usage, "completion_tokens")
    if sent and received is not None:  # Gemini bills thinking, but shows it only in the total
        received = max(received, (count(usage, "total_tokens") or 0) - sent)
    return Reply(
        str(message.get("refusal") or content),
        "refused" if message.get("refusal") else _ENDINGS.get(reason.lower(), "complete"),
        sent,
        received,
        count(usage, "prompt_tokens_details", "cached_tokens") or count(usage, "cached_tokens") or 0,
        count(usage, "prompt_tokens_details", "cache_write_tokens") or 0,
        reasoning=str(reasoning),
        category=cause.strip(),
    )


def _text(parts: Any) -> str:
    return parts if isinstance(parts, str) else "".join(p["text"] for p in parts if p.get("type") == "text")


def _message(message: Message) -> dict[str, Any]:
    if not message.images:
        return {"role": message.role, "content": message.text}
    images = [
        {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{i}"}} for i in message.images
    ]
    return {"role": message.role, "content": [{"type": "text", "text": message.text}, *images]}
