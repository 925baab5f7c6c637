"""Settings: the environment first, then `.env` in the working directory, then the settings file.

They are read when needed, so a change takes effect without restarting the kernel.
"""

import functools
import io
import os
import re
import tomllib
from pathlib import Path
from typing import Any

import dotenv
import platformdirs

from workbench.errors import ConfigurationError
from workbench.text import decoded

SECRET_NAME = re.compile(r"(^|_)(api_?key|key|token|secret|password|passwd)$", re.IGNORECASE)
_PATHS = ("WORKBENCH_HOME", "WORKBENCH_SETTINGS", "WORKBENCH_DOCS_DIR")
_SHORTEST_SECRET = 8  # anything shorter is a placeholder, and masking it would garble ordinary text


def setting(name: str) -> str | None:
    """The value of an environment or `.env` setting. An empty value counts as unset."""
    value = os.environ[name] if name in os.environ else dotenv_values().get(name)
    return (value or "").strip() or None


def environment() -> dict[str, str]:
    """The environment with `.env` merged in, for a process that starts in another directory."""
    paths = {name: str(Path(path).expanduser().absolute()) for name in _PATHS if (path := setting(name))}
    return {**dotenv_values(), **os.environ, **paths}


def home() -> Path:
    """The folder for the documentation index, conversations and caches. It may not exist yet."""
    chosen = setting("WORKBENCH_HOME")
    if chosen:
        return Path(chosen).expanduser().absolute()
    return _default_home(os.environ.get("HOME"), os.environ.get("XDG_DATA_HOME"))


@functools.cache
def _default_home(*depends_on: str | None) -> Path:
    return platformdirs.user_data_path("workbench")


def settings_path() -> Path:
    """Where the settings file is looked for: `WORKBENCH_SETTINGS`, else `settings.toml` in the home folder."""
    chosen = setting("WORKBENCH_SETTINGS")
    return Path(chosen).expanduser().absolute() if chosen else home() / "settings.toml"


def settings_file() -> dict[str, Any]:
    """The settings file's tables; empty if there is no such file."""
    path = settings_path()
    text = _read(path)
    if text is None and setting("WORKBENCH_SETTINGS"):
        raise ConfigurationError(
            f"WORKBENCH_SETTINGS names {path}, which is not a file. Correct or unset it."
        )
    try:
        return tomllib.loads(text or "")
    except tomllib.TOMLDecodeError as error:
        raise ConfigurationError(f"{path} is not valid TOML: {error}. Correct that line.") from None


def secrets() -> list[str]:
    """Every configured key, token and password, longest first."""
    # Masking must work even when the settings file does not parse.
    named = re.findall(r"""(?i)(?:key_variable\s*=\s*["']|\$\{)(\w+)""", _read(settings_path()) or "")
    values = {
        value.strip()
        for source in (os.environ, dotenv_values())
        for name in source
        if (name in named or _is_secret_name(name)) and (value := source[name])
    }
    return sorted((value for value in values if len(value) >= _SHORTEST_SECRET), key=len, reverse=True)


@functools.lru_cache(maxsize=1024)
def _is_secret_name(name: str) -> bool:
    return SECRET_NAME.search(name) is not None


def dotenv_values(path: str | Path = ".env") -> dict[str, str]:
    return _parse_dotenv(_read(path) or "")


@functools.lru_cache(maxsize=4)
def _parse_dotenv(text: str) -> dict[str, str]:
    values = dotenv.dotenv_values(stream=io.StringIO(text), interpolate=False)
    return {name: value for name, value in values.items() if value is not None}


def _read(path: str | Path) -> str | None:
    if not os.access(path, os.R_OK):  # the usual case, and far quicker than an exception
        return None
    try:
        return decoded(Path(path).read_bytes()).replace("\r\n", "\n")
    except (OSError, ValueError):
        return None
