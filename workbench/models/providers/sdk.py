"""Sending through the SDKs of OpenAI, Anthropic and Together, which are built alike."""

import functools
import importlib
import operator
import threading
from typing import Any

from workbench.models import headers
from workbench.models.spec import ModelSpec

# The SDKs import their parts on first use, and can deadlock if several threads do so at once.
_loading = threading.Lock()


def post(spec: ModelSpec, body: dict[str, Any], client: Any, *, maker: str, resource: str) -> Any:
    """The HTTP response to `create` on the `resource` of a client of class `maker`, whatever its status."""
    sdk, create = _service(maker, resource, spec.key, spec.url, client)
    # As arguments, messages would each be checked against the SDK's types, which is slow for a long history,
    # and Anthropic's would not pass a temperature to the models that still take one.
    required = {name: body[name] for name in ("model", "max_tokens") if name in body}
    try:
        return create(
            **required,
            messages=[],
            extra_body=body,
            extra_headers=headers.extra(spec),
            extra_query=spec.query,
            timeout=client.timeout,  # unless it is given here, Anthropic's refuses to wait for a long reply
        ).http_response
    except sdk.APIStatusError as error:
        return error.response


@functools.lru_cache(maxsize=256)  # one for each open connection
def _service(maker: str, resource: str, key: str | None, url: str | None, client: Any) -> tuple[Any, Any]:
    module, _, class_name = maker.partition(".")
    with _loading:
        sdk = importlib.import_module(module)
        service = getattr(sdk, class_name)(api_key=key, base_url=url, http_client=client, max_retries=0)
        return sdk, operator.attrgetter(resource)(service).with_raw_response.create
