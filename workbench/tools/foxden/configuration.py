"""Settings: the FabricNode agent's `config.yaml` and environment variables, and Workbench's own."""

import contextlib
import contextvars
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic

from workbench import settings, validation
from workbench.calls import secrets
from workbench.errors import ConfigurationError
from workbench.text import text_and_encoding

FILE_NAME = "config.yaml"
_URLS = {"data_url": "DATA", "catalog_url": "CATALOG", "notification_url": "NOTIFY"}
_OTHER_NAMES = dict.fromkeys(["text", "kv", "key-value", "keyvalue"], "stdout")
_OTHER_NAMES |= dict.fromkeys(["mock", "live"], "heuristic")


def _choice(value: Any) -> Any:
    name = "off" if value is False else str(value).strip().lower()  # YAML reads a bare `off` as false
    return _OTHER_NAMES.get(name, name)


def _url(value: str) -> str:
    if not value.lower().startswith(("http://", "https://")):
        raise ValueError("it must start with http:// or https://")
    return value.rstrip("/")


_Choice = pydantic.BeforeValidator(_choice)
_Url = Annotated[str, pydantic.AfterValidator(_url)]
_Secret = Annotated[str, pydantic.Field(repr=False)]


class _Section(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(
        frozen=True,
        coerce_numbers_to_str=True,
        str_strip_whitespace=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    @pydantic.model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        """As for the Go agent, an empty value or a zero means the default."""
        if not isinstance(given, dict):
            return given
        kept = {str(name).lower(): value for name, value in given.items()}
        return {name: value for name, value in kept.items() if value or value is False}


class NodeSection(_Section):
    data_url: _Url = ""
    catalog_url: _Url = ""
    notification_url: _Url = ""
    auth_token: _Secret = ""
    timeout_seconds: pydantic.PositiveFloat = 30


class AgentSection(_Section):
    mode: Annotated[Literal["heuristic", "ollama", "openai", "anthropic"], _Choice] | None = None
    model: str = ""
    api_key: _Secret = ""
    base_url: str = ""
    temperature: float = 0  # negative: not sent
    max_tokens: pydantic.PositiveInt = 1024
    num_ctx: pydantic.PositiveInt = 8192
    timeout_seconds: pydantic.PositiveFloat = 120
    max_retries: int = 2  # negative: none
    max_rows: pydantic.PositiveInt = 100
    schema_ttl_seconds: float = 300  # negative: nothing is kept
    summarize: bool = False


class OutputSection(_Section):
    format: Annotated[Literal["stdout", "table", "json"], _Choice] = "stdout"
    omit_bodies: bool = False


class StorageSection(_Section):
    download_dir: str = "tmp/downloads"
    output_dir: str = "tmp/derived"


class Config(_Section):
    log_level: Annotated[Literal["off", "info", "debug", "trace"], _Choice] | None = None
    fabric_node: NodeSection = pydantic.Field(default_factory=NodeSection)
    agent: AgentSection = pydantic.Field(default_factory=AgentSection)
    output: OutputSection = pydantic.Field(default_factory=OutputSection)
    storage: StorageSection = pydantic.Field(default_factory=StorageSection)


def load(
    path: str | os.PathLike[str] | None = None,
    *,
    log_level: str | None = None,
    output_format: str | None = None,
) -> Config:
    """The settings of the file at `path`; by default, of `config.yaml` if it has a `fabric_node` section.

    Addresses in a file that was named beat those in the environment, which beat those in a file that was not.
    """
    source = Path(path).expanduser() if path is not None else Path(FILE_NAME)
    given = read(source) if path is not None or settings.is_fabric_node_config(source) else {}
    if given:
        secrets.hold(settings.secrets_in_config(source))
    if given and not settings.setting("WORKBENCH_MODEL"):
        # A key that happens to be in the environment must not turn the agent's default mode into a paid one.
        agent = section(given, "agent", source)
        given["agent"] = {**agent, "mode": agent.get("mode") or "heuristic"}
    given["fabric_node"] = _node(section(given, "fabric_node", source), file_wins=path is not None)
    given["log_level"] = log_level or settings.setting("FABRIC_AGENT_LOG_LEVEL") or given.get("log_level")
    if output_format:
        given["output"] = {**section(given, "output", source), "format": output_format}
    try:
        return Config.model_validate(given)
    except pydantic.ValidationError as error:
        problems = validation.describe(error)
        raise ConfigurationError(
            f"A FOXDEN setting is wrong: {problems}. Correct it in {source}, the environment or the command."
        ) from None


def _node(given: dict[str, Any], file_wins: bool) -> dict[str, Any]:
    urls = {name: settings.setting(f"WORKBENCH_FOXDEN_{service}_URL") for name, service in _URLS.items()}
    from_environment = {name: url for name, url in urls.items() if url}
    in_file = {name: value for name, value in given.items() if value}
    # If they name different nodes, one node's token and announcements must not go to the other.
    if (
        len({str(side["data_url"]).rstrip("/") for side in (in_file, from_environment) if "data_url" in side})
        > 1
    ):
        in_file, from_environment = (in_file, {}) if file_wins else ({}, from_environment)
    chosen = {**from_environment, **in_file} if file_wins else {**in_file, **from_environment}
    return {"auth_token": settings.setting("FABRIC_AUTH_TOKEN"), **chosen}


def section(given: dict[str, Any], name: str, source: Path) -> dict[str, Any]:
    found = given.get(name) or {}
    if not isinstance(found, dict):
        raise ConfigurationError(f"In {source}, {name} must be a section, with indented `key: value` lines.")
    return {str(key).lower(): value for key, value in found.items()}


def is_passed_over() -> bool:
    """Whether there is a `config.yaml` that `load` takes for another program's."""
    return Path(FILE_NAME).is_file() and not settings.is_fabric_node_config(Path(FILE_NAME))


def read(path: Path) -> dict[str, Any]:
    """A YAML file's sections, named in lower case."""
    import yaml

    try:
        if path.stat().st_size > settings.LARGEST_CONFIG:
            raise ConfigurationError(f"{path} is too large to be a configuration. Name the right file.")
        given = yaml.safe_load(text_and_encoding(path.read_bytes())[0]) or {}
    except OSError as error:
        raise ConfigurationError(f"Cannot read {path}: {error.strerror}. Name a file that exists.") from None
    except yaml.YAMLError as error:
        # The error's own text quotes the line, which may hold a key.
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", "it is not text")
        where = f", line {mark.line + 1}," if mark else ""
        raise ConfigurationError(f"{path}{where} is not valid YAML: {problem}. Correct it.") from None
    if not isinstance(given, dict):
        raise ConfigurationError(
            f"{path} must hold sections, like `fabric_node:` or `Services:`. Name the right file."
        )
    return {str(name).lower(): value for name, value in given.items()}


_chosen: contextvars.ContextVar[Config | None] = contextvars.ContextVar("foxden_config", default=None)


def current() -> Config:
    return _chosen.get() or load()


@contextlib.contextmanager
def using(config: Config) -> Iterator[None]:
    """Make this thread's tools use `config` for a while."""
    token = _chosen.set(config)
    try:
        yield
    finally:
        _chosen.reset(token)
