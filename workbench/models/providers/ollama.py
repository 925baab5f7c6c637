"""Ollama's own API, the only one through which its context size can be set."""

from typing import Any

from workbench.errors import PromptTooLong
from workbench.models import headers
from workbench.models.messages import Reply, Request, count
from workbench.models.spec import ModelSpec


def post(spec: ModelSpec, body: dict[str, Any], client: Any) -> Any:
    return client.post(
        f"{spec.url}/api/chat", json=body, headers=headers.with_key(spec), params=spec.query or None
    )


def write(spec: ModelSpec, request: Request) -> dict[str, Any]:
    # Ollama drops the start of a long prompt without a word; only recent versions obey `truncate`.
    if request.estimated_tokens > spec.context_tokens:
        raise PromptTooLong(
            f"The prompt has about {request.estimated_tokens:,} tokens, and {spec.label} is given a context of "
            f"{spec.context_tokens:,}. Shorten it, or raise context_tokens in the settings file (FOXDEN: num_ctx)."
        )
    options = {
        "num_ctx": spec.context_tokens,
        "temperature": request.temperature,
        "num_predict": request.max_tokens,
    }
    body: dict[str, Any] = {
        "model": spec.name,
        "messages": [
            {"role": m.role, "content": m.text, **({"images": list(m.images)} if m.images else {})}
            for m in request.messages
        ],
        "stream": False,
        "truncate": False,
        "options": {name: value for name, value in options.items() if value is not None},
    }
    if request.schema is not None or request.json_mode:
        body["format"] = request.schema or "json"
    if spec.reasoning_effort:
        body["think"] = spec.reasoning_effort != "none" and spec.reasoning_effort
    return body


def read(body: Any) -> Reply:
    text = str(body["message"].get("content") or "")
    sent, received = count(body, "prompt_eval_count"), count(body, "eval_count")
    ending: Any = "truncated" if body.get("done_reason") == "length" else "complete"
    reasoning = str(body["message"].get("thinking") or "")
    return Reply(text, "broken" if body.get("done") is False else ending, sent, received, reasoning=reasoning)
