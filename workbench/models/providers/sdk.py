"""Sending through the SDKs of OpenAI, Anthropic and Together, which are built alike."""

import functools
import importlib
import threading
from typing import Any

from workbench.models import headers
from workbench.models.spec import ModelSpec

# The SDKs import their parts on first use, and can deadlock if several threads do so at once.
_loading = threading.Lock()


def post(spec: ModelSpec, body: dict[str, Any], client: Any, *, maker: str, path: str) -> Any:
    """The HTTP response to a request through a client of class `maker`, whatever its status.

    Not by `create`, which checks each message against the SDK's types, slowly. Anthropic's also refuses to wait
    for a long reply, and passes no temperature to the models that still take one.
    """
    sdk, service = _service(maker, spec.key, spec.url, client)
    options: dict[str, Any] = {
        "headers": headers.extra(spec),
        "params": dict(spec.query),
        "timeout": client.timeout,
    }
    if maker == "openai.OpenAI":
        options["security"] = {"bearer_auth": True}  # never OPENAI_ADMIN_KEY, which it would allow here
    response = importlib.import_module(type(client).__module__.partition(".")[0]).Response
    try:
        return service.post(path, cast_to=response, body=body, options=options)
    except sdk.APIStatusError as error:
        return error.response


@functools.lru_cache(maxsize=256)  # one for each open connection
def _service(maker: str, key: str | None, url: str | None, client: Any) -> tuple[Any, Any]:
    module, _, class_name = maker.partition(".")
    with _loading:
        sdk = importlib.import_module(module)
        return sdk, getattr(sdk, class_name)(api_key=key, base_url=url, http_client=client, max_retries=0)
