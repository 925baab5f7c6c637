"""Health checks of models. Only `trial` is paid for, and only configured servers are asked."""

import time
from typing import Any

from workbench.calls import http
from workbench.calls.health import Check
from workbench.calls.http import transport
from workbench.errors import NoModelConfigured, NotFound, ServiceError, WorkbenchError
from workbench.models import aliases, prices, retirements, selection, spending
from workbench.models.completion import complete
from workbench.models.headers import with_key
from workbench.models.json_reply import extract_json
from workbench.models.messages import Message
from workbench.models.prompts import render
from workbench.models.spec import PROVIDERS, ModelSpec

_TIMEOUT = 5
_TRIAL_TOKENS = 2048  # thinking counts
_TRIAL_SCHEMA = {
    "type": "object",
    "properties": {"sum": {"type": "integer"}},
    "required": ["sum"],
    "additionalProperties": False,
}
_TOGETHER_LIST = "https://api.together.ai/v1/models"  # on another host than its chat


def default_check(model: str | None = None) -> tuple[Check, ModelSpec | None]:
    """Which model would be used and why, and that model if it could be called."""
    try:
        name, why = (model, "named by --model") if model else selection.default()
        spec = selection.resolve(name)
        if spec.provider == "recorded":
            return Check("Model", "ok", f"{spec.label} ({why}): a recording, which answers nothing new"), None
        selection.check_access(spec)
    except WorkbenchError as error:
        advice = str(error).removesuffix(" `workbench doctor` checks the result.")
        return Check("Model", "missing" if isinstance(error, NoModelConfigured) else "failed", advice), None
    facts = [
        f"context of {spec.context_tokens:,} tokens",
        "sees images" if spec.sees_images else "sees no images",
        "price known" if prices.is_known(spec) else "price unknown, so max_cost cannot be used",
    ]
    return Check("Model", "ok", f"{spec.label} ({why}): {'; '.join(facts)}"), spec


def provider_checks(name: str, chosen: ModelSpec | None, offline: bool) -> list[Check]:
    """The state of one provider. If the `chosen` model is one of its own, that is looked for too."""
    if chosen and chosen.provider == name:
        return server_checks(name, chosen, offline, wanted=True)
    if not selection.is_set_up(name):
        return [Check(name, "missing", f"{PROVIDERS[name].enabling_variable} is not set")]
    return server_checks(name, selection.resolve(ModelSpec(name, "any")), offline, wanted=False)


def alias_checks(alias: str, offline: bool) -> list[Check]:
    """The state of one model in the settings file."""
    spec = selection.resolve(alias)
    if spec.provider == "recorded":
        return []
    return server_checks(f"{alias} ({spec.label})", spec, offline, wanted=True)


def server_checks(title: str, spec: ModelSpec, offline: bool, *, wanted: bool) -> list[Check]:
    """Whether the server of `spec` answers and takes the key and, if `wanted`, whether it has that model."""
    checks = _server_checks(title, spec, offline, wanted)
    if wanted and (notice := retirements.notice(spec)):
        # A gateway may go on serving a model that its maker has retired.
        gone = retirements.is_retired(spec) and spec.url == PROVIDERS[spec.provider].url
        return [
            *(c for c in checks if c.status != "ok"),
            Check(title, "failed" if gone else "warning", notice),
        ]
    return checks


def configured(chosen: ModelSpec | None) -> list[ModelSpec]:
    """The models to try: the chosen one, those in the settings file, and the default of each other key."""
    specs = [*filter(None, [chosen]), *map(selection.resolve, aliases.from_file())]
    named = {
        spec.provider for spec in specs if spec.url == selection.resolve(ModelSpec(spec.provider, "any")).url
    }
    others = [name for name in PROVIDERS if name in aliases.built_in() and name not in named]
    specs += [selection.resolve(name) for name in others if selection.is_set_up(name)]
    return [spec for spec in dict.fromkeys(specs) if spec.provider != "recorded"]


def trial(spec: ModelSpec) -> list[Check]:
    """One small paid turn in the form of the agent's: a system message, a question, and a schema to follow."""
    title, meter, started = f"Try {spec.reference}", spending.Meter(), time.monotonic()
    messages = [
        Message("system", render("models/json", schema=None)),
        Message("user", render("models/trial")),
    ]
    try:
        with meter.counting():
            reply = complete(messages, model=spec, schema=_TRIAL_SCHEMA, max_tokens=_TRIAL_TOKENS)
    except WorkbenchError as error:
        return [Check(title, "failed", f"{error} Spent: {meter.usage}")]
    facts = f"answered in {time.monotonic() - started:.1f} s; {meter.usage}"
    if 0 < meter.usage.known_cost < 0.0001:
        facts = f"{facts.rpartition('$')[0]}${meter.usage.known_cost:.6f}"
    try:
        extract_json(reply)
    except ValueError:
        return [
            Check(title, "warning", f"{facts}. Its reply was not the JSON asked for, which the agent needs")
        ]
    return [Check(title, "ok", facts)]


def _server_checks(title: str, spec: ModelSpec, offline: bool, wanted: bool) -> list[Check]:
    try:
        selection.check_access(spec)
        where = transport.origin(spec.url or "")
        if offline:
            return [Check(title, "ok", f"configured for {where}; not contacted")]
        if spec.provider == "ollama":
            return ollama_checks(spec, wanted=wanted)
        offered = _offered(spec)
    except WorkbenchError as error:
        return [Check(title, "failed", str(error))]
    if offered is None:
        return [
            Check(
                title,
                "warning",
                f"{where} lists no models, so the URL, key and name are unchecked. Use --try",
            )
        ]
    # Hosted providers list dated names beside which a short one works; llama.cpp answers to any name.
    if wanted and not any(name.removeprefix("models/").startswith(spec.name) for name in offered):
        detail = f"{where} does not list {spec.name}.{aliases.suggestion(spec.name, offered)} It has {_some(offered)}"
        return [Check(title, "failed" if PROVIDERS[spec.provider].hosted else "missing", detail)]
    if wanted and spec.provider == "together":
        return [
            Check(
                title,
                "warning",
                f"{where} lists {spec.name}, but also lists models that it does not serve. Use --try",
            )
        ]
    return [Check(title, "ok", f"{where} answers, and offers {spec.name if wanted else _some(offered)}")]


def ollama_checks(spec: ModelSpec, *, wanted: bool = True) -> list[Check]:
    """Whether Ollama answers, what is installed (the model of `spec`, if `wanted`), and what is loaded where."""
    spec = selection.resolve(spec)
    remedy = "Start it with `ollama serve`, or correct its address (LLAMA_API_URL)."
    client = http.Client("Ollama", with_key(spec), timeout=_TIMEOUT, attempts=1, remedy=remedy)
    try:
        installed = [_name(entry) for entry in _ollama_models(client, f"{spec.url}/api/tags")]
    except WorkbenchError as error:
        return [Check("Ollama", "failed", str(error))]
    checks = [
        Check("Ollama", "ok", f"{transport.origin(spec.url or '')} answers; installed: {_some(installed)}")
    ]
    if wanted and not {spec.name.lower(), f"{spec.name.lower()}:latest"} & {
        name.lower() for name in installed
    }:
        detail = f"{spec.name} is not installed. Run `ollama pull {spec.name}`, or name an installed model."
        checks.append(Check("Ollama model", "failed", detail))
    try:
        loaded = "; ".join(map(_placement, _ollama_models(client, f"{spec.url}/api/ps")))
    except ServiceError:
        return [
            *checks,
            Check("Ollama memory", "missing", "this server does not say which models are loaded"),
        ]
    return [
        *checks,
        Check("Ollama memory", "ok", loaded or "no model is loaded, so the first answer takes longer"),
    ]


def meaning_of_open_aliases() -> Check:
    """Where `llama` and `mistral` lead."""
    own = {alias: f"{entry['provider']}:{entry['name']}" for alias, entry in aliases.from_file().items()}
    known = aliases.built_in() | own
    meanings = "; ".join(f"{alias} means {known[alias]}" for alias in aliases.ON_TOGETHER)
    return Check("Aliases", "ok", meanings)


def _offered(spec: ModelSpec) -> list[str] | None:
    url, headers = f"{spec.url}/models", with_key(spec)
    if spec.provider == "anthropic":
        url = f"{spec.url}/v1/models?limit=1000"
        headers["anthropic-version"] = "2023-06-01"
    elif spec.provider == "together":
        url = _TOGETHER_LIST if spec.url == PROVIDERS["together"].url else f"{spec.url}/v1/models"
    client = http.Client(
        "The server",
        headers,
        timeout=_TIMEOUT,
        attempts=1,
        login_remedy=f"Check the key in {spec.key_variable or 'the setting that key_variable names'}.",
    )
    response = client.get(url, spec.query, allow=(404, 405, 501))
    if response.status != 200:
        return None
    listing = response.json()
    entries = listing.get("data") if isinstance(listing, dict) else listing
    if not isinstance(entries, list):
        return None
    return [str(entry.get("id")) for entry in entries if isinstance(entry, dict)]


def _ollama_models(client: http.Client, url: str) -> list[dict[str, Any]]:
    not_ollama = ServiceError(f"The server at {transport.origin(url)} is not Ollama. Correct the address.")
    try:
        listing = client.get(url).json()
    except NotFound:
        raise not_ollama from None
    if not isinstance(listing, dict) or not isinstance(listing.get("models", 0), list | None):
        raise not_ollama
    return [entry for entry in listing["models"] or [] if isinstance(entry, dict)]


def _name(entry: dict[str, Any]) -> str:
    return str(entry.get("name") or entry.get("model"))


def _placement(entry: dict[str, Any]) -> str:
    size, on_gpu = entry.get("size"), entry.get("size_vram") or 0
    if not (isinstance(size, int) and isinstance(on_gpu, int) and size):
        return f"{_name(entry)} is loaded"
    if on_gpu >= size:
        return f"{_name(entry)} is loaded on the GPU"
    if on_gpu:
        return f"{_name(entry)} is loaded {on_gpu / size:.0%} on the GPU and the rest on the CPU, which is slower"
    return f"{_name(entry)} is loaded on the CPU only, so expect slow answers"


def _some(names: list[str]) -> str:
    more = f" and {len(names) - 8} more" if len(names) > 8 else ""
    return ", ".join(names[:8]) + more if names else "no models"
