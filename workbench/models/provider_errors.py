"""Classifies a provider's error responses. Providers agree on little, so the text counts as well as the status."""

import json
import re
from collections.abc import Mapping
from typing import Any, Literal

from workbench.calls.http import retry
from workbench.calls.secrets import mask
from workbench.errors import BadKey, ModelError, PromptTooLong, Refused, RejectedParameter, UnknownModel
from workbench.models import retirements
from workbench.models.headers import secrets
from workbench.models.messages import Request
from workbench.models.spec import ModelSpec
from workbench.text import one_line, printable

Part = Literal["temperature", "schema", "json_mode", "images", "limit_name", "max_tokens", "system"]

REFUSAL_ADVICE = "Filters also stop harmless work: another model may answer."
_ATTEMPTS = 5  # for a server's error
_NO_CREDIT = r"insufficient_quota|credit balance|billing_hard_limit|credit_limit"
_SPEND_LIMIT = r"spend(ing)?[ _](limit|cap)|api usage limits"
_BAD_KEY = r"api[ _]key[ _](not valid|invalid|expired)|(invalid|incorrect|valid)[ _]api[ _]key"
_TOO_LONG = (
    r"context[ _](length|size|window|limit)|(prompt|input) is too long|input token count.*exceeds|maximum model length"
    r"|`inputs` tokens \+|request too large|request_too_large|reduce the length"
)
_NO_MODEL = (
    r"model_not_(found|available)|(unknown|invalid|no such) model|non-serverless"
    r"|\bmodel\b.{0,120}(not found|not exist|not available|decommissioned)"
)
_FILTERED = r"content[ _](filter|policy|management)|usage polic|safety system"
_FORMAT = r"response[ _]?format|json[ _](schema|object|mode)|output_config|\b(schema|grammar|format)\b|structured out"
_IMAGES = r"image|\bvision|multi-?modal|content.{0,40}(must|should) be a (valid )?string"
_SYSTEM = (
    r"\b(system|developer)\W{1,2}(role|message|prompt|instruction)"
    r"|\broles?\b.{0,60}\b(system|alternate|assistant)|assistant\W+roles"
)
_RETRY_DELAY = re.compile(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"')  # Gemini's wait, which is in no header
_LIMIT = r"max_(completion_|new_|output_)?tokens|num_predict"


class Rejected(RejectedParameter):
    """The server refused one `part` of the request, without which it may answer."""

    def __init__(self, message: str, part: Part) -> None:
        super().__init__(message)
        self.part = part


def classify(
    spec: ModelSpec, request: Request, status: int, headers: Mapping[str, str], body: str
) -> Exception:
    """The error that a response stands for: a `ModelError`, or a `Transient` if it is worth trying again."""
    said, codes = _message_and_codes(mask(body[:20_000], *secrets(spec)))
    words = f"{codes} {said}".lower()
    message = f"{spec.label} answered HTTP {status}" + (f": {said}." if said else ".")
    if 300 <= status < 400:
        target = one_line(printable(headers.get("location", "").partition("?")[0]), 200)
        return ModelError(f"{message} It redirects to {target}, where the key was not sent. Correct the URL.")
    if status == 402 or re.search(_NO_CREDIT, words):
        return BadKey(f"{message} The account has no credit left. Add some, or name another model.")
    if re.search(_SPEND_LIMIT, words):
        return BadKey(f"{message} The account's spend limit is reached. Raise it, or name another model.")
    if status == 401 or (status != 429 and re.search(_BAD_KEY, words)):
        return BadKey(f"{message} {_key_remedy(spec)}")
    # llama.cpp and Ollama answer 500 to requests that they will never accept.
    permanent = status not in (408, 429) and (
        status < 500 or (status < 502 and re.search("support|exceed|missing|alternate", words))
    )
    if (permanent or "request too large" in words) and (
        error := _permanent_error(spec, request, status, message, words)
    ):
        return error
    if delay := _RETRY_DELAY.search(body):
        headers = {"retry-after": delay[1], **headers}
    return retry.transient_status(status, headers, message, _ATTEMPTS) or ModelError(message)


def _permanent_error(
    spec: ModelSpec, request: Request, status: int, message: str, words: str
) -> ModelError | None:
    if status == 413 or re.search(_TOO_LONG, words):
        return PromptTooLong(
            f"{message} The prompt is too long for the model. Shorten it, or give the model's true "
            f"context_tokens in the settings file ({spec.context_tokens:,} is assumed)."
        )
    if re.search(_FILTERED, words):
        return Refused(f"{message} The provider declined the prompt. {REFUSAL_ADVICE}")
    if status == 404 and re.search(_NO_MODEL, words):
        return _unknown(spec, message)  # whatever its name holds, such as "vision"
    if spec.reasoning_effort and re.search(r"effort|\bthink", words):
        return RejectedParameter(f"{message} Change or remove reasoning_effort in the settings file.")
    if part := _rejected_part(request, words):
        return Rejected(message, part)
    if status == 404 or re.search(_NO_MODEL, words):
        return _unknown(spec, message)
    if status == 403:
        return BadKey(f"{message} {_key_remedy(spec)}")
    if re.search(r"unsupported_(parameter|value)|unknown_parameter", words):
        return RejectedParameter(f"{message} Name another model.")
    return None


def _unknown(spec: ModelSpec, message: str) -> UnknownModel:
    if spec.provider == "ollama":
        return UnknownModel(f"{message} Install the model with `ollama pull {spec.name}`.")
    if retirements.is_retired(spec):
        return UnknownModel(f"{message} {retirements.notice(spec)}")
    address = ", and that the URL is whole (most end in /v1)" if spec.provider == "compatible" else ""
    return UnknownModel(f"{message} Check the model's name{address}; `workbench doctor` can help.")


def _rejected_part(request: Request, words: str) -> Part | None:
    """The part that the server complains of, among those that were sent."""
    if request.temperature is not None and "temperature" in words:
        return "temperature"
    if request.max_tokens is not None and re.search(_LIMIT, words):
        misnamed = re.search(r"unsupported.parameter|not supported|unrecognized|unknown|not permitted", words)
        return "limit_name" if misnamed else "max_tokens"
    if any(message.role == "system" for message in request.messages) and re.search(_SYSTEM, words):
        return "system"
    if any(message.images for message in request.messages) and re.search(_IMAGES, words):
        return "images"
    if (request.schema is not None or request.json_mode) and re.search(_FORMAT, words):
        return "json_mode" if request.schema is None else "schema"
    return None


def _key_remedy(spec: ModelSpec) -> str:
    where = spec.key_variable or "the setting that its key_variable names"
    return (
        f"The key was refused. Check {where}." if spec.key else f"The server wants a key. Put it in {where}."
    )


def _message_and_codes(body: str) -> tuple[str, str]:
    try:
        error: Any = json.loads(body)
    except (ValueError, RecursionError):
        error = re.sub(r"<[^<>]*>", " ", body)
    if isinstance(error, list) and error:  # Gemini
        error = error[0]
    if isinstance(error, dict):
        error = error.get("error") or error.get("detail") or error
    codes = ""
    if isinstance(error, dict):
        fields = {**error, **error["details"]} if isinstance(error.get("details"), dict) else error
        codes = " ".join(
            str(fields[name]) for name in ("code", "type", "param", "error_code") if fields.get(name)
        )
        error = error.get("message") or codes
    return one_line(printable(str(error)), 500).rstrip("."), codes
