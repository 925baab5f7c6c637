"""`complete`, a model's whole answer or an error; and `sample`, its first reply however that ends."""

import dataclasses
import hashlib
import math
import numbers
from collections.abc import Sequence
from typing import Any

from workbench.calls import delegation, log, recorder
from workbench.calls.secrets import mask, mask_only
from workbench.calls.usage import Spend
from workbench.errors import ModelError, PromptTooLong, Refused, RejectedParameter, Truncated, UsageError
from workbench.models import headers, provider_errors, quirks, reasoning, selection, send, spending
from workbench.models.messages import Message, Reply, Request, Sample, conversation
from workbench.models.spec import ModelSpec
from workbench.text import one_line, printable

_Answer = str | dict[str, Any]
_MOST_REPLIES = 3  # that one call may pay for
_LEAST_ROOM = 8192  # tokens, once the server's own limit has proved too small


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
    answer = _call(None, prompt, model, schema, json_mode, temperature, soft_temperature, max_tokens)
    return answer if isinstance(answer, str) else str(answer["text"])


def sample(
    prompt: str | Sequence[Message],
    *,
    model: str | ModelSpec | None = None,
    json_mode: bool = False,
    temperature: float | None = None,
    soft_temperature: float | None = None,
    max_tokens: int | None = None,
    keep_raw: bool = False,
) -> Sample:
    """As `complete`, for a model under study: a refusal, or a reply that is empty or cut off, is its answer."""
    # Recorded under the same request as `complete`, whose text is all that runs of 0.1.0 hold.
    answer = _call(bool(keep_raw), prompt, model, None, json_mode, temperature, soft_temperature, max_tokens)
    return Sample(answer) if isinstance(answer, str) else Sample(**answer)


def _call(
    keep_raw: bool | None,
    prompt: str | Sequence[Message],
    model: str | ModelSpec | None,
    schema: dict[str, Any] | None,
    json_mode: bool,
    temperature: float | None,
    soft_temperature: float | None,
    max_tokens: int | None,
) -> _Answer:
    """With `keep_raw` None, the whole answer; else the fields of the first reply."""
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

    def perform() -> _Answer:
        if not delegation.is_sandboxed():
            return _ask(model, wanted, soft, keep_raw)
        with spending.admitted(None):
            fields = {**vars(wanted), "messages": [vars(message) for message in wanted.messages]}
            answer, spends = _ask_for_sandbox(own.reference if own else model, fields, soft, keep_raw)
            for spend in spends:
                spending.count(Spend(**spend))
        return answer

    return recorder.call("model", described, perform, "pays")


def _ask(
    model: str | ModelSpec | None, wanted: Request, soft: float | None, keep_raw: bool | None
) -> _Answer:
    spec = selection.resolve(model)
    if keep_raw is None:
        return _whole_answer(spec, _sendable(spec, wanted), soft)
    return vars(_first_reply(spec, _sendable(spec, wanted), soft, keep_raw))


@delegation.delegated
def _ask_for_sandbox(
    model: Any, fields: dict[str, Any], soft: float | None, keep_raw: bool | None
) -> tuple[_Answer, list[dict[str, Any]]]:
    wanted = Request(**{**fields, "messages": tuple(Message(**message) for message in fields["messages"])})
    with (meter := spending.Meter()).counting():
        answer = _ask(model and str(model), wanted, soft, keep_raw)
    return answer, [vars(spend) for spend in meter.usage.models]


def _temperature(value: float | None) -> float | None:
    if value is not None and not (isinstance(value, numbers.Real) and 0 <= value < math.inf):
        raise UsageError(f"A temperature must be a number, not below 0; {value!r} is not.")
    return None if value is None else float(value)


def _digest(image: str) -> str:
    return hashlib.sha256(image.encode()).hexdigest()


def _sendable(spec: ModelSpec, wanted: Request) -> Request:
    if spec.provider == "recorded":
        raise ModelError(
            f"{spec.label} is a recorded model: it plays a run's turns back, and has no answer to a new request. "
            "Name a real model."
        )
    selection.check_access(spec)
    texts = mask([_encodable(message.text) for message in wanted.messages], *headers.secrets(spec))
    messages = tuple(
        dataclasses.replace(m, text=text) for m, text in zip(wanted.messages, texts, strict=True)
    )
    return dataclasses.replace(wanted, messages=messages)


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
        elif reply.ending in ("broken", "empty"):
            log.info(f"The reply of {spec.label} was empty or broke off. Asking again.")
            reply = _reply(spec, wanted, soft_temperature)
    if reply.ending != "complete":
        raise _unusable(spec, reply)
    return reply.text


def _first_reply(spec: ModelSpec, wanted: Request, soft_temperature: float | None, keep_raw: bool) -> Sample:
    for _ in range(_MOST_REPLIES):
        try:
            reply = _reply(spec, wanted, soft_temperature)
        except Refused as error:  # by the provider's filter, before the model saw the prompt
            return Sample("", "refused", raw=str(error) if keep_raw else "")
        if reply.ending != "broken":
            return Sample(
                reply.text,
                "truncated" if reply.ending == "overflowed" else reply.ending,
                reply.ignored,
                mask(_encodable(reply.reasoning), *headers.secrets(spec)) if keep_raw else "",
                reply.prompt_tokens,
                reply.completion_tokens,
                mask(reply.raw, *headers.secrets(spec)) if keep_raw else "",
            )
    raise _unusable(spec, reply)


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
    thought, text = reasoning.split(reply.text)
    return dataclasses.replace(
        reply,
        text=mask_only(_encodable(text), *headers.secrets(spec)),
        reasoning=reply.reasoning or thought,
        ending="empty" if reply.ending == "complete" and not text.strip() else reply.ending,
        ignored=quirks.ignored(wanted, soft_temperature, request, reply),
    )


def _unusable(spec: ModelSpec, reply: Reply) -> ModelError:
    if reply.ending == "refused":
        said = one_line(printable(reply.text), 300).rstrip(".")
        category = reply.category and f" (category: {one_line(printable(reply.category), 60)})"
        return Refused(
            f"{spec.label} refused to answer{category}{said and ': '}{said}. {provider_errors.REFUSAL_ADVICE}"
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
