"""Resolves a model's name or alias, and chooses the default model."""

import dataclasses
import functools
import re
from typing import Any
from urllib.parse import parse_qsl

from workbench import settings
from workbench.calls import delegation, log, recorder
from workbench.errors import ConfigurationError, NoModelConfigured, UsageError
from workbench.models import aliases, prices
from workbench.models.spec import PROVIDERS, ModelSpec, Price

_HOW_TO_CONFIGURE = (
    "No model is configured. Set one of OPENAI_API_KEY, ANTHROPIC_API_KEY, TOGETHER_API_KEY or GEMINI_API_KEY, "
    "in the environment or in a file named .env. For a local model set WORKBENCH_MODEL=ollama:NAME, or "
    "WORKBENCH_MODEL=compatible:NAME with WORKBENCH_BASE_URL. `workbench doctor` checks the result."
)
_SEES_IMAGES = {
    "openai": r"gpt-(4o|4\.|4-turbo|[5-9])|chatgpt-|o[134](?!-mini|-preview)|o4-mini",
    "anthropic": "claude-",
    "gemini": "gemini-",
}


@settings.once_per_snapshot
def resolve(model: str | ModelSpec | None = None) -> ModelSpec:
    """The model meant by `provider:name` or an alias; with None, the active run's model or the default.

    It contacts nothing, and a missing key is an error only when the model is called.
    """
    if isinstance(model, ModelSpec):
        return _with_access(model)
    if delegation.is_sandboxed():
        fields = _public_fields(model)
        return ModelSpec(**{**fields, "price": fields["price"] and Price(**fields["price"])})
    name = _named(model) or default()[0]
    entry = _entry(name)
    provider = entry["provider"]
    if "context_tokens" not in entry and PROVIDERS[provider].hosted:
        entry["context_tokens"] = prices.context_window(provider, entry["name"]) or 0
    if provider in _SEES_IMAGES:
        entry.setdefault("sees_images", re.match(_SEES_IMAGES[provider], entry["name"]) is not None)
    return _with_access(ModelSpec(**entry))


@delegation.delegated
def _public_fields(model: Any) -> dict[str, Any]:
    spec = resolve(model and str(model))
    fields = {field.name: getattr(spec, field.name) for field in dataclasses.fields(spec) if field.repr}
    return {**fields, "price": spec.price and vars(spec.price)}


def available(model: str | ModelSpec | None = None) -> bool:
    """Whether a model is named or a default is configured. It does not check that the model works."""
    if isinstance(model, ModelSpec) or (model and model.strip()):
        return True
    return recorder.call("model_available", None, lambda: bool(_named(None) or _default()))


def default() -> tuple[str, str]:
    """The name of the model that is used when none is named, and why it is that one."""
    if found := _default():
        return found
    if settings.setting("WORKBENCH_BASE_URL"):
        raise NoModelConfigured(
            "WORKBENCH_BASE_URL is set, but no model on that server is named. Set WORKBENCH_MODEL=compatible:NAME."
        )
    raise NoModelConfigured(_HOW_TO_CONFIGURE)


def is_set_up(provider: str) -> bool:
    variable = PROVIDERS[provider].enabling_variable
    return bool(variable and settings.setting(variable))


def check_access(spec: ModelSpec) -> None:
    """Raise unless `spec` has the address and the key that a call needs."""
    provider = PROVIDERS[spec.provider]
    if not spec.url:
        raise ConfigurationError(
            f"{spec.label} needs its server's address. Set {provider.url_variable}, such as http://localhost:8000/v1."
        )
    if not spec.key and (provider.hosted or spec.key_variable not in (None, provider.key_variable)):
        raise ConfigurationError(
            f"{spec.label} needs a key. Set {spec.key_variable} in the environment or in .env, or name another model."
        )
    if spec.key and not re.fullmatch(r"[!-~]+", spec.key):
        raise ConfigurationError(
            f"The key for {spec.label} holds a space, a line break or a character outside ASCII. Copy it again."
        )


def _named(model: str | None) -> str | None:
    if not isinstance(model, str | None):
        raise UsageError(
            f"A model is named by a string such as 'openai:gpt-4.1', not by {type(model).__name__}."
        )
    active = recorder.current()
    return (model or "").strip() or (active.model if active else None)


def _default() -> tuple[str, str] | None:
    if name := settings.setting("WORKBENCH_MODEL"):
        return name, "named by WORKBENCH_MODEL"
    for name, provider in PROVIDERS.items():
        if provider.hosted and is_set_up(name):
            return name, f"{provider.key_variable} is the first key that is set"
    if is_set_up("ollama"):
        return "ollama", "LLAMA_API_URL is set, and no key is"
    return None


def _entry(model: str) -> dict[str, Any]:
    own = aliases.from_file()
    if model.lower() in own:
        return own[model.lower()]
    if (found := aliases.expand(model)) is None:
        known = [*own, *aliases.built_in()]
        raise ConfigurationError(
            f"{model!r} is not a known model.{aliases.suggestion(model, known)} Write provider:name, with a "
            f"provider from {', '.join(PROVIDERS)}; or use an alias: {', '.join(dict.fromkeys(known))}."
        )
    provider, name = found
    if model.lower() in aliases.ON_TOGETHER:
        _show_choice(model, f"{provider}:{name}")
    for entry in own.values():
        # An alias for another server must not capture calls meant for the one in the environment.
        if (entry["provider"], entry["name"]) == found and not ("url" in entry and is_set_up(provider)):
            return entry
    return {"provider": provider, "name": name}


@functools.cache  # so that it is said once
def _show_choice(alias: str, label: str) -> None:
    log.info(f"{alias} means {label} here. [models.{alias.lower()}] in the settings file changes that.")


def _with_access(spec: ModelSpec) -> ModelSpec:
    provider = PROVIDERS[spec.provider]
    configured = (provider.url_variable and settings.setting(provider.url_variable)) or ""
    usual = _base_url(spec.provider, configured)
    url = _base_url(spec.provider, spec.url) or usual or provider.url
    query = {**dict(parse_qsl((spec.url or configured).strip().partition("?")[2], True)), **spec.query}
    # WORKBENCH_API_KEY belongs to the server in WORKBENCH_BASE_URL, and goes to no other.
    variable = spec.key_variable or (provider.key_variable if provider.hosted or url == usual else None)
    key = (spec.key or "").strip() or (settings.setting(variable) if variable else None)
    return dataclasses.replace(spec, url=url, key=key, key_variable=variable, query=query)


def _base_url(provider: str, url: str | None) -> str | None:
    """`url` without its query, and without the route, which people often include and the request adds."""
    if not url or not (url := url.partition("?")[0].strip().rstrip("/")):
        return None
    if provider == "ollama":
        url = url if "://" in url else f"http://{url}"
        return re.sub(r"(?<!/)/(api(/generate|/chat)?|v1(/chat/completions)?)$", "", url)
    if provider in ("anthropic", "together"):
        return re.sub(r"(?<!/)/v1(/messages|/chat/completions)?$", "", url)
    return url.removesuffix("/chat/completions")
