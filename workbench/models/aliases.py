"""Model aliases: the built-in ones, and the user's own in the settings file."""

import re
from typing import Annotated, Any

import pydantic

from workbench import settings, validation
from workbench.errors import ConfigurationError
from workbench.models import headers
from workbench.models.spec import PROVIDERS, Price
from workbench.text import closest

_BUILT_IN = {
    "openai": "openai:gpt-6.2-sol",
    "gpt": "openai:gpt-6.2-sol",
    "gpt4": "openai:gpt-4.1",
    "gpt4.5": "openai:gpt-4.1",  # the preview of that name was withdrawn in favour of this
    "anthropic": "anthropic:claude-sonnet-5-5",
    "claude": "anthropic:claude-sonnet-5-5",
    "claude-3.5": "anthropic:claude-sonnet-5-5",
    "gemini": "gemini:gemini-3.8-flash",
    "together": "together:zai-org/GLM-5.3",
    "llama": "ollama:llama3.1",
    "mistral": "ollama:mistral",
    "ollama": "ollama:llama3.1",
}
# Both are listed as retired. But a study must not be given another model unasked, so for whoever has
# only Together these stay, and a call that fails says what to do.
ON_TOGETHER = {
    "llama": "together:meta-llama/Llama-3.3-70B-Instruct-Turbo",
    "mistral": "together:mistralai/Mistral-7B-Instruct-v0.2",
}
_FAMILIES = {"openai": r"gpt-(?!oss)|chatgpt-|o\d($|-)", "anthropic": "claude-", "gemini": "gemini-"}

_VERSION = 1  # of the settings file
_Text = Annotated[str | None, pydantic.Field(description="text in quotes")]
_Number = Annotated[float | None, pydantic.Field(ge=0, description="a number, not below 0")]


class _ModelTable(pydantic.BaseModel, strict=True, allow_inf_nan=False, defer_build=True):
    """The fields of `[models.ALIAS]`."""

    provider: _Text = None
    name: _Text = None
    url: _Text = None
    key_variable: _Text = None
    context_tokens: int | None = pydantic.Field(None, gt=0, description="a whole number above 0")
    sees_images: bool | None = pydantic.Field(None, description="true or false")
    timeout: _Number = None
    input_price: _Number = None
    output_price: _Number = None
    cached_price: _Number = None
    headers: dict[str, str] = pydantic.Field({}, description='a table of text, such as { X-Team = "optics" }')
    query: dict[str, str] = pydantic.Field({}, description='a table of text, such as { api-version = "1" }')
    reasoning_effort: _Text = None


def built_in() -> dict[str, str]:
    """Each built-in alias and the model that it means here."""
    only_together = settings.setting("TOGETHER_API_KEY") and not settings.setting("LLAMA_API_URL")
    return _BUILT_IN | ON_TOGETHER if only_together else _BUILT_IN


def expand(model: str) -> tuple[str, str] | None:
    """The provider and name meant by `provider:name`, a built-in alias, or a name such as `gpt-4.1`."""
    provider, colon, name = built_in().get(model.lower(), model).partition(":")
    if colon and provider.strip().lower() in PROVIDERS:
        return provider.strip().lower(), name.strip()
    return next(((provider, model) for provider, start in _FAMILIES.items() if re.match(start, model)), None)


def from_file() -> dict[str, dict[str, Any]]:
    """The settings file's models by alias, in lower case, each as arguments for `ModelSpec`."""
    file = settings.settings_file()
    if str(file.get("version", _VERSION)) != str(_VERSION):
        raise ConfigurationError(
            f"{settings.settings_path()} has version {file['version']!r}, and this Workbench reads {_VERSION}. "
            "Upgrade Workbench, or correct that line."
        )
    tables = file.get("models", {})
    if not isinstance(tables, dict) or {"model", "Models", "aliases"} & set(file):
        raise ConfigurationError(
            f"In {settings.settings_path()}, write each model as a table: [models.ALIAS]."
        )
    return {alias.lower(): _entry(alias, table) for alias, table in tables.items()}


def suggestion(word: str, known: list[str]) -> str:
    close = closest(word.lower(), known)
    return f" Did you mean {close}?" if close else ""


def _entry(alias: str, table: Any) -> dict[str, Any]:
    where = f"[models.{alias}] in {settings.settings_path()}"
    if not isinstance(table, dict):
        raise ConfigurationError(f"{where} must be a table, with a provider and a name.")
    _validate(where, table)
    provider, name = expand(alias) or (None, None)
    if alias.lower() in ON_TOGETHER and "name" in table and not settings.setting("LLAMA_API_URL"):
        provider = "together"  # as such a table meant in release 0.1.0
    chosen = table.get("provider", provider or "").lower()
    entry = {"name": name if chosen == provider else None, **table, "provider": chosen, "alias": alias}
    if chosen not in PROVIDERS:
        given = f", not {chosen!r}" if chosen else ""
        raise ConfigurationError(f"{where} needs a provider from {', '.join(PROVIDERS)}{given}.")
    if not entry["name"]:
        raise ConfigurationError(f'{where} needs the name that {chosen} knows the model by: name = "…".')
    prices = [entry.pop(f"{part}_price", None) for part in ("input", "output", "cached")]
    if prices != [None] * 3:
        if None in prices[:2]:
            raise ConfigurationError(f"{where} needs both input_price and output_price, or no price at all.")
        entry["price"] = Price(*prices)
    return entry


def _validate(where: str, table: dict[str, Any]) -> None:
    if {"key", "api_key"} & set(table) or not re.fullmatch(r"\w{1,64}", str(table.get("key_variable"))):
        raise ConfigurationError(
            f"{where} must not hold a key. Put it in the environment or .env, and its name in key_variable."
        )
    known = list(_ModelTable.model_fields)
    for field, value in table.items():
        if field not in known:
            dotted = ' Put an alias that has a dot in quotes: [models."a.b"].'
            hint = dotted if isinstance(value, dict) else suggestion(field, known)
            raise ConfigurationError(
                f"{where} has the unknown field {field!r}.{hint} The fields are {', '.join(known)}."
            )
    try:
        _ModelTable.model_validate(table)
    except pydantic.ValidationError as error:
        raise ConfigurationError(f"{where}: {validation.describe(error, _ModelTable)}.") from None
    for name, value in table.get("headers", {}).items():
        if re.search(r"(?i)auth|key$|token$|secret|password", name) and not headers.SETTING.search(value):
            raise ConfigurationError(
                f"{where} must not hold a key. Put it in the environment or .env, and name it in the header: "
                f'{name} = "${{GATEWAY_API_KEY}}".'
            )
