"""Replies in each provider's format."""

from tests.support.scripted import Raw

MODELS = [
    "openai:gpt-4.1",
    "anthropic:claude-sonnet-5-5",
    "together:meta-llama/Llama-3.3-70B-Instruct-Turbo",
    "gemini:gemini-3.8-flash",
    "ollama:mistral",
    "compatible:local",
]


def reply(model, text, ending="stop", usage=None):
    """A reply that used 100 tokens of prompt and 10 of output. `ending` is stop, length or content_filter."""
    if model.startswith("anthropic"):
        reason = {"stop": "end_turn", "length": "max_tokens", "content_filter": "refusal"}.get(ending, ending)
        content = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": text}]
        return {
            "content": content,
            "stop_reason": reason,
            "usage": usage or {"input_tokens": 100, "output_tokens": 10},
        }
    if model.startswith("ollama"):
        counts = {"prompt_eval_count": 100, "eval_count": 10}
        return {
            "message": {"role": "assistant", "content": text},
            "done": True,
            "done_reason": ending,
            **counts,
        }
    choice = {"finish_reason": ending, "message": {"role": "assistant", "content": text}}
    return {"choices": [choice], "usage": usage or {"prompt_tokens": 100, "completion_tokens": 10}}


def error(status, message="", headers=None, **fields):
    return Raw(status, {"error": {"message": message, **fields}}, headers or {})


def output_limit(body):
    return (
        body.get("max_tokens")
        or body.get("max_completion_tokens")
        or body.get("options", {}).get("num_predict")
    )
