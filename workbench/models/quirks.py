"""Adapts a request to a model: drops unsupported parameters, and remembers those that it has rejected."""

import dataclasses
import itertools
import json
import re
from typing import Any

from workbench.calls import log
from workbench.errors import RejectedParameter
from workbench.models import prompts, schemas
from workbench.models.messages import Message, Reply, Request
from workbench.models.provider_errors import Rejected
from workbench.models.spec import ModelSpec

_CLAUDE_MAX_TOKENS = (
    16_000  # its API demands a limit, and thinking counts; twice doubled, every model allows it
)
_CLAUDE_WITH_TEMPERATURE = re.compile(r"claude-(3|[a-z]+-4(-[0-6])?(-\d{8})?$)")  # later ones refuse one
_NAMES = {
    "temperature": "a temperature",
    "schema": "the JSON schema",
    "json_mode": "JSON mode",
    "images": "images",
    "system": "the system role",
    "limit_name": "the usual name for the output limit",
}

# (URL, model, part) for each part that a server has refused: a cache that spares asking again.
_refused: set[tuple[str | None, str, str]] = set()


def fitted(spec: ModelSpec, wanted: Request, soft_temperature: float | None) -> Request:
    """What to send to this model for `wanted`."""
    anthropic = spec.provider == "anthropic"

    def takes(part: str) -> bool:
        return (spec.url, spec.label, part) not in _refused

    temperature = wanted.temperature
    if temperature is None and soft_temperature is not None:
        if anthropic and not _CLAUDE_WITH_TEMPERATURE.match(spec.name):
            _do_without(spec, "temperature", f"{spec.label} samples as it likes. Doing without a temperature")
        temperature = soft_temperature if takes("temperature") else None
    schema = wanted.schema
    if schema is not None and anthropic:
        schema = schemas.closed(schema)
    if schema is not None and not (takes("schema") and takes(json.dumps(schema))):
        schema = None
    json_mode = wanted.json_mode and wanted.schema is None and takes("json_mode") and not anthropic

    max_tokens = output_limit(spec, wanted)

    messages = wanted.messages
    if not (spec.sees_images and takes("images")):
        messages = tuple(map(_without_images, messages))
    if not takes("system"):
        messages = tuple(dataclasses.replace(m, role="user") if m.role == "system" else m for m in messages)
    if wanted.schema is not None and schema is None:
        messages = _asking_for_json(messages, wanted.schema)
    # OpenAI refuses JSON mode unless the prompt has the word, and other models need telling anyway.
    elif wanted.json_mode and schema is None and not any("json" in m.text.lower() for m in messages):
        messages = _asking_for_json(messages, None)
    return Request(
        _alternating(messages), schema, json_mode, temperature, max_tokens, not takes("limit_name")
    )


def output_limit(spec: ModelSpec, wanted: Request) -> int | None:
    return wanted.max_tokens or (_CLAUDE_MAX_TOKENS if spec.provider == "anthropic" else None)


def learn(spec: ModelSpec, wanted: Request, sent: Request, rejection: Rejected) -> None:
    """Remember to do without the rejected part, or raise if the request cannot."""
    part: str = rejection.part
    if part == "temperature" and wanted.temperature is not None:
        raise RejectedParameter(
            f"{rejection} Leave out temperature={wanted.temperature:g}, or name another model."
        )
    if part == "max_tokens" or (part == "limit_name" and sent.other_limit_name):
        raise RejectedParameter(
            f"{rejection} It was sent max_tokens={sent.max_tokens}. Give a lower one, or name another model."
        )
    if part == "schema" and "invalid schema" in str(rejection).lower():
        part = json.dumps(sent.schema)  # the model takes schemas, but not this one
    _do_without(spec, part, f"{rejection} Doing without {_NAMES[rejection.part]}")


def ignored(wanted: Request, soft_temperature: float | None, sent: Request, reply: Reply) -> tuple[str, ...]:
    """The settings that were not sent as asked, or that the reply shows to have had no effect."""
    lost = {
        "temperature": soft_temperature is not None and sent.temperature is None,
        "system": wanted.messages[0].role == "system" != sent.messages[0].role,
        # Some servers count the token that ends the reply as well.
        "max_tokens": bool(wanted.max_tokens and (reply.completion_tokens or 0) > wanted.max_tokens + 1),
    }
    return tuple(name for name in lost if lost[name])


def _do_without(spec: ModelSpec, part: str, notice: str) -> None:
    if (spec.url, spec.label, part) not in _refused:
        _refused.add((spec.url, spec.label, part))
        log.info(f"{notice} for this model from now on.")


def _without_images(message: Message) -> Message:
    if not message.images:
        return message
    return Message(
        message.role, f"{message.text}\n\n{prompts.render('models/unseen', count=len(message.images))}"
    )


def _asking_for_json(messages: tuple[Message, ...], schema: dict[str, Any] | None) -> tuple[Message, ...]:
    """The instruction joins the first message, so that a growing conversation keeps its cached prefix."""
    instruction = prompts.render("models/json", schema=schema and json.dumps(schema, ensure_ascii=False))
    return (dataclasses.replace(messages[0], text=f"{messages[0].text}\n\n{instruction}"), *messages[1:])


def _alternating(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    """Consecutive messages of one role merged: the chat templates of many open models reject them."""
    runs = (list(run) for _, run in itertools.groupby(messages, lambda message: message.role))
    return tuple(
        Message(run[0].role, "\n\n".join(m.text for m in run), [image for m in run for image in m.images])
        for run in runs
    )
