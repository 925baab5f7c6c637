"""What a reply cost, by the settings file or the price list that genai-prices ships. Nothing is fetched."""

import functools
import threading
from typing import Any

from workbench.calls.usage import Spend
from workbench.models.messages import CHARACTERS_PER_TOKEN, Reply, Request
from workbench.models.spec import PROVIDERS, ModelSpec

_LIST_NAMES = {"gemini": "google"}
_FLAT_BELOW = 32_000  # tokens; some models cost more for each token of a longer prompt
_loading = threading.Lock()  # many threads may make their first call at once


def is_known(spec: ModelSpec) -> bool:
    return spec.price is not None or _is_free(spec) or _listed(spec.provider, spec.name) is not None


def context_window(provider: str, name: str) -> int | None:
    listed = _listed(provider, name)
    return listed.context_window if listed else None


def spend(spec: ModelSpec, request: Request, reply: Reply) -> Spend:
    """What `reply` used. Tokens that the server did not count are estimated, so that budgets still hold."""
    sent = reply.prompt_tokens or request.estimated_tokens
    received = reply.completion_tokens or -(-len(reply.text) // CHARACTERS_PER_TOKEN)
    cached = min(reply.cached_tokens, sent)
    written = min(reply.cache_write_tokens, sent - cached)
    return Spend(spec.label, sent, received, cached, _cost(spec, sent, received, cached, written))


def _cost(spec: ModelSpec, sent: int, received: int, cached: int, written: int) -> float | None:
    if price := spec.price:
        cached_price = price.input if price.cached is None else price.cached
        return ((sent - cached) * price.input + cached * cached_price + received * price.output) / 1e6
    if _is_free(spec):
        return 0.0
    if _listed(spec.provider, spec.name) is None:
        return None
    if sent + received >= _FLAT_BELOW:
        return _by_the_list(spec.provider, spec.name, sent, received, cached, written)
    counts = (sent - cached - written, received, cached, written)
    return sum(count * rate for count, rate in zip(counts, _rates(spec.provider, spec.name), strict=True))


@functools.lru_cache(maxsize=64)
def _rates(provider: str, name: str) -> list[float]:
    """The price of one token: sent, received, cached and written. Asking the list takes as long as a local call."""
    probes = [(1000, 0, 0, 0), (0, 1000, 0, 0), (1000, 0, 1000, 0), (1000, 0, 0, 1000)]
    return [_by_the_list(provider, name, *counts) / 1000 for counts in probes]


def _by_the_list(provider: str, name: str, sent: int, received: int, cached: int, written: int) -> float:
    from genai_prices import Usage, calc_price

    usage = Usage(
        input_tokens=sent, output_tokens=received, cache_read_tokens=cached, cache_write_tokens=written
    )
    return float(calc_price(usage, name, provider_id=_LIST_NAMES.get(provider, provider)).total_price)


def _is_free(spec: ModelSpec) -> bool:
    return spec.provider in ("ollama", "recorded")


@functools.lru_cache(maxsize=64)
def _listed(provider: str, name: str) -> Any:
    if not PROVIDERS[provider].hosted:
        return None
    with _loading:
        from genai_prices import Usage, calc_price

        try:
            usage = Usage(input_tokens=1000, output_tokens=1000)
            found = calc_price(usage, name, provider_id=_LIST_NAMES.get(provider, provider))
        except LookupError:
            return None
    return found.model if found.total_price else None  # an entry without rates is not a free model
