"""One request to one model: budgeted, retried, logged and charged."""

import dataclasses
import json
import time

from workbench.calls import log
from workbench.calls.http import retry, transport
from workbench.calls.secrets import mask
from workbench.errors import ModelUnavailable, Throttled, Unavailable
from workbench.models import headers, prices, provider_errors, spending
from workbench.models.messages import Reply, Request
from workbench.models.providers import WIRES
from workbench.models.spec import DEFAULT_TIMEOUT, ModelSpec
from workbench.text import one_line, printable

_PATIENCE = 300  # seconds of pauses for one request; providers count their limits by the minute
_SECONDS_PER_TOKEN = 3600 / 128_000  # of a long reply, as Anthropic's SDK reckons
_REMEDIES = {
    "ollama": "Check that Ollama is running (`ollama serve`) at that address; `workbench doctor` says more.",
    "compatible": "Check that the server is running at that address.",
}


def send(spec: ModelSpec, request: Request) -> Reply:
    """The model's reply, however it ended. Raises a `ModelError` if there was none."""
    try:
        return retry.retrying(
            lambda: _attempt(spec, request),
            endpoint=f"{spec.url} {spec.name}",  # rate limits are per model
            what=spec.label,
            patience=_PATIENCE,
            remedy=_REMEDIES.get(spec.provider, "Check the network, or try again later."),
        )
    except (Throttled, Unavailable) as error:
        raise ModelUnavailable(str(error)) from None


def _attempt(spec: ModelSpec, request: Request) -> Reply:
    with spending.admitted(unpriced_model=None if prices.is_known(spec) else spec.label):
        reply = _exchange(spec, request)
        spend = prices.spend(spec, request, reply)
        spending.charge(spend)
    log.debug(str(spend))
    return reply


def _exchange(spec: ModelSpec, request: Request) -> Reply:
    wire = WIRES[spec.provider]
    body = wire.write(spec, request)
    if tracing := log.enabled("trace"):
        for message in request.messages:
            log.trace(f"to {spec.label}, {message.role}: {message.text}")
    timeout = spec.timeout
    if timeout == DEFAULT_TIMEOUT:
        timeout = max(timeout, (request.max_tokens or 0) * _SECONDS_PER_TOKEN)
    started = time.monotonic()
    response = transport.exchange(
        spec.url or "",
        lambda client: wire.post(spec, body, client),
        what=spec.label,
        silence=timeout,
        limit=timeout,
        library=wire.library,
        reuse=True,
    )
    log.debug(f"{spec.label} -> {response.status_code} in {time.monotonic() - started:.3f} s")
    text = response.content.decode("utf-8", "replace")
    if tracing:
        log.trace(f"from {spec.label}: {mask(text, *headers.secrets(spec))}")
    if not response.is_success:
        raise provider_errors.classify(spec, request, response.status_code, response.headers, text)
    return dataclasses.replace(_read(spec, request, text), raw=text)


def _read(spec: ModelSpec, request: Request, text: str) -> Reply:
    try:
        body = json.loads(text.removeprefix("\ufeff"))
        if not (error := body.get("error")):
            return WIRES[spec.provider].read(body)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        start = one_line(printable(mask(text[:5000], *headers.secrets(spec))), 200)
        raise retry.Transient(
            f"{spec.label} sent something that is no model's reply: {start!r}.", attempts=2
        ) from None
    code = error.get("code") if isinstance(error, dict) else None  # gateways report failures under status 200
    raise provider_errors.classify(
        spec, request, code if isinstance(code, int) and code >= 400 else 500, {}, text
    )
