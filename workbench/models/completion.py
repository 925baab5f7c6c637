"""`complete`: a model's text completion, asked for again if it is truncated or empty."""

import dataclasses
import hashlib
import math
import numbers
import re
from collections.abc import Sequence
from typing import Any

from workbench.calls import log, recorder
from workbench.calls.secrets import mask
from workbench.errors import ModelError, PromptTooLong, Refused, RejectedParameter, Truncated, UsageError
from workbench.models import provider_errors, quirks, selection, send
from workbench.models.messages import Message, Reply, Request, conversation
from workbench.models.spec import ModelSpec
from workbench.text import one_line, printable

_MOST_REPLIES = 3  # that one call may pay for
_LEAST_ROOM = 8192  # tokens, once the server's own limit has proved too small
_THINKING = re.compile(r"\s*<(think|thinking)>.*?(</\1>\s*|\Z)", re.DOTALL)


def complete(
    prompt: str | Sequence[Message],
    *,
    model: str | ModelSpec | None = None,
    schema: dict[str, Any] | None = None,
    json_mode: bool = False,
    temperature: float | None = None,
    soft_temperature: float | None = None,
    max_tokens: int | None = None,
) -> str:
    """The model's answer to `prompt`. A failure raises a `ModelError`, and is never returned.

    `schema` (a JSON schema) or `json_mode` asks for JSON, enforced where the model can; the reply is not
    checked here. A model that refuses `temperature` is an error, whereas `soft_temperature` is then left
    out. `max_tokens` is the room for the first try: a reply that is cut off is asked for twice more, with more.
    """
    if schema is not None and not isinstance(schema, dict):
        raise UsageError("schema must be a JSON schema as a dictionary, such as Class.model_json_schema().")
    if max_tokens is not None and not (isinstance(max_tokens, numbers.Integral) and max_tokens > 0):
        raise UsageError(f"max_tokens must be a whole number above 0, not {max_tokens!r}.")
    soft = _temperature(soft_temperature)
    wanted = Request(
        conversation(prompt), schema, json_mode, _temperature(temperature), max_tokens and int(max_tokens)
    )
    own = model if isinstance(model, ModelSpec) else None
    texts = [message.text for message in wanted.messages]
    texts = mask(texts, own.key) if own else texts  # its key may be in no setting
    # Settings are read only in `perform`, so that a replay needs none.
    described = {
        "messages": [
            [m.role, text, *map(_digest, m.images)] for m, text in zip(wanted.messages, texts, strict=True)
        ],
        "model": own.reference if own else model,
        "schema": schema,
        "json_mode": json_mode,
        "temperature": wanted.temperature,
        "soft_temperature": soft,
        "max_tokens": wanted.max_tokens,
    }
    return recorder.call("model", described, lambda: _perform(selection.resolve(model), wanted, soft), "pays")


def _temperature(value: float | None) -> float | None:
    if value is not None and not (isinstance(value, numbers.Real) and 0 <= value < math.inf):
        raise UsageError(f"A temperature must be a number, not below 0; {value!r} is not.")
    return None if value is None else float(value)


def _digest(image: str) -> str:
    return hashlib.sha256(image.encode()).hexdigest()


def _perform(spec: ModelSpec, wanted: Request, soft_temperature: float | None) -> str:
    if spec.provider == "recorded":
        raise ModelError(
            f"{spec.label} is a recorded model: it plays a run's turns back, and has no answer to a new request. "
            "Name a real model."
        )
    selection.check_access(spec)
    texts = mask([_encodable(message.text) for message in wanted.messages], spec.key)
    messages = tuple(
        dataclasses.replace(m, text=text) for m, text in zip(wanted.messages, texts, strict=True)
    )
    return _whole_answer(spec, dataclasses.replace(wanted, messages=messages), soft_temperature)


def _encodable(text: str) -> str:
    """A file name that is not UTF-8 reaches Python with surrogates, which JSON over HTTP cannot carry."""
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()


def _whole_answer(spec: ModelSpec, wanted: Request, soft_temperature: float | None) -> str:
    reply = _reply(spec, wanted, soft_temperature)
    for _ in range(_MOST_REPLIES - 1):
        if reply.ending == "truncated":
            wanted = dataclasses.replace(wanted, max_tokens=_more_room(spec, wanted, reply))
            log.info(f"{spec.label} was cut off. Asking again with room for {wanted.max_tokens:,} tokens.")
            try:
                reply = _reply(spec, wanted, soft_temperature)
            except (PromptTooLong, RejectedParameter):
                break  # there is no more room to be had
        elif reply.ending == "broken":
            log.info(f"The reply of {spec.label} was empty or broke off. Asking again.")
            reply = _reply(spec, wanted, soft_temperature)
    if reply.ending != "complete":
        raise _unusable(spec, reply)
    return reply.text


def _more_room(spec: ModelSpec, wanted: Request, reply: Reply) -> int:
    had = quirks.output_limit(spec, wanted)
    if had and had < _LEAST_ROOM:
        return 4 * had
    return max(_LEAST_ROOM, 2 * (had or reply.completion_tokens or 0))


def _reply(spec: ModelSpec, wanted: Request, soft_temperature: float | None) -> Reply:
    while True:  # each rejection removes a part of the request, or raises
        request = quirks.fitted(spec, wanted, soft_temperature)
        try:
            reply = send.send(spec, request)
            break
        except provider_errors.Rejected as rejection:
            quirks.learn(spec, wanted, request, rejection)
    thinking = _THINKING.match(reply.text)
    text = mask(_encodable(reply.text[thinking.end() if thinking else 0 :]), spec.key)
    empty = reply.ending == "complete" and not text.strip()
    return dataclasses.replace(reply, text=text, ending="broken" if empty else reply.ending)


def _unusable(spec: ModelSpec, reply: Reply) -> ModelError:
    if reply.ending == "refused":
        said = one_line(printable(reply.text), 300).rstrip(".")
        return Refused(
            f"{spec.label} refused to answer{said and ': '}{said}. Reword the request, or name another model."
        )
    if reply.ending == "overflowed":
        return PromptTooLong(f"The prompt left {spec.label} no room to finish its reply. Shorten the prompt.")
    if reply.ending == "truncated":
        return Truncated(
            f"The reply of {spec.label} was truncated at the output limit, and asking for more room did "
            "not help. Ask for less at once, or name a model that can write more."
        )
    return ModelError(
        f"{spec.label} gave an empty or broken reply {_MOST_REPLIES} times. Try again, or name another model."
    )
