"""Settings: the environment first, then `.env` in the working directory, then the settings file.

They are read when needed, so a change takes effect without restarting the kernel.
"""

import contextlib
import contextvars
import functools
import glob
import io
import os
import re
import tomllib
from collections.abc import Callable, Hashable, Iterator
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import dotenv
import platformdirs

from workbench.errors import ConfigurationError
from workbench.text import decoded

# Every name that may hold a secret. Whether one does depends on its value too: see `is_secret`.
SECRET_NAME = re.compile(r"(?i)((^|_)(key|pass)|_pwd|apikey|token|secret|passw(or)?d|passphrase)$")
_SURELY_SECRET_NAME = re.compile(
    r"(?i)((api|access|secret|private|auth)_?(key|token)|secret|passw(or)?d|passphrase|_pwd"
    r"|^(workbench|foxden|panda)_\w*token)$"
)
_GENERATED = re.compile(r"(?i)(?<![a-z\d])(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{16}|[a-f\d]{8}(-[a-f\d]{4}){3}-")
_IN_FOXDEN_CONFIG = re.compile(
    r"""(?i)\b(?:auth_token|api_key|client_?secret)["']?[ \t]*:[ \t]*["']?([^\s"',}]+)"""
)
_TOKEN_FILES = ("~/.foxden.read.token", "~/.foxden.write.token")
_PATHS = ("WORKBENCH_HOME", "WORKBENCH_SETTINGS", "WORKBENCH_DOCS_DIR")
_LONGEST_TOKEN = 20_000
LARGEST_CONFIG = 1_000_000
_MOST_CONFIGS = 200
_SHORTEST_SECRET = 8  # anything shorter is a placeholder, and masking it would garble ordinary text


P = ParamSpec("P")
T = TypeVar("T")
_snapshot: contextvars.ContextVar[dict[Any, Any] | None] = contextvars.ContextVar(
    "workbench_settings", default=None
)


@contextlib.contextmanager
def snapshot(held: dict[Any, Any]) -> Iterator[None]:
    """In the block, each setting is read once and kept in `held`. The rows of one map share it."""
    token = _snapshot.set(held)
    try:
        yield
    finally:
        _snapshot.reset(token)


def once_per_snapshot(read: Callable[P, T]) -> Callable[P, T]:
    @functools.wraps(read)
    def remembered(*args: P.args, **kwargs: P.kwargs) -> T:
        if (held := _snapshot.get()) is None or kwargs or not all(isinstance(arg, Hashable) for arg in args):
            return read(*args, **kwargs)
        if (key := (read, *args)) not in held:
            held[key] = read(*args, **kwargs)
        return cast(T, held[key])

    return remembered


@once_per_snapshot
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


def is_secret(name: str, value: str, shortest: int = _SHORTEST_SECRET) -> bool:
    """Whether a setting or variable holds a secret. `PGPASSWORD` does; `SORT_KEY=temperature` does not."""
    if len(value) < shortest or not _may_be_secret(name) or value.lower() in name.lower():
        return False
    if _SURELY_SECRET_NAME.search(name):
        return True
    if name.lower().endswith("key"):  # as often a column's or a sample's name
        return _GENERATED.search(value) is not None and not os.path.exists(value)
    return not re.fullmatch(r"[A-Za-z][a-z]{,14}|[<\[].*[>\]]", value)  # a word, or a tokenizer's mark


@once_per_snapshot
def secrets(directory: str | Path = ".") -> set[str]:
    """The keys, tokens and passwords in the environment, `.env`, FOXDEN's `config.yaml` and token files."""
    values = secrets_in_config(os.path.join(directory, "config.yaml"))
    files = list(_TOKEN_FILES)
    named = key_variables()
    for source in (os.environ, dotenv_values(os.path.join(directory, ".env"))):
        for name in source:
            if name in named or _may_be_secret(name.removesuffix("_FILE")):
                value = source[name].strip()
                if name.endswith("_FILE") or (name.endswith("TOKEN") and _is_file(directory, value)):
                    files.append(value)
                elif name in named or is_secret(name, value):
                    values.add(value)
    for file in files:
        path = os.path.join(directory, os.path.expanduser(file))
        if os.path.isfile(path) and os.path.getsize(path) < _LONGEST_TOKEN:
            values.add((_read(path) or "").strip())
    return {value for value in values if len(value) >= _SHORTEST_SECRET}


def secrets_in_config(path: str | Path) -> set[str]:
    """The tokens and keys in one of FOXDEN's settings files."""
    return set(_IN_FOXDEN_CONFIG.findall(_read(path) or ""))


def is_fabric_node_config(path: Path) -> bool:
    """Whether it has the FabricNode agent's section. Many programs have a `config.yaml`."""
    is_small = os.path.isfile(path) and os.path.getsize(path) <= LARGEST_CONFIG
    return is_small and "fabric_node" in (_read(path) or "").lower()


def foxden_configs(directory: str | Path) -> list[str]:
    """FOXDEN's own settings file, and the FabricNode agent's in `directory` under any name, if they hold a secret."""
    near = (Path(directory, name) for name in sorted(glob.glob("*.y*ml", root_dir=directory))[:_MOST_CONFIGS])
    own = Path(setting("FOXDEN_CONFIG") or "~/.foxden.yaml").expanduser()
    paths = (own, Path(directory, "config.yaml"), *filter(is_fabric_node_config, near))
    return [str(path.absolute()) for path in dict.fromkeys(paths) if secrets_in_config(path)]


def secret_files(directory: str | Path = ".") -> list[str]:
    """The token files, and the settings files in `directory` that hold a secret."""
    given = {**dotenv_values(os.path.join(directory, ".env")), **os.environ}
    tokens = [value for name, value in given.items() if _may_be_secret(name.removesuffix("_FILE"))]
    config = foxden_configs(directory)
    files = (file for file in (".env", *config, *_TOKEN_FILES, *tokens) if _is_file(directory, file))
    return [os.path.join(directory, os.path.expanduser(file)) for file in files]


def key_variables() -> list[str]:
    """The variables that the settings file names as keys. Masking must work even when it does not parse."""
    return re.findall(r"""(?i)(?:key_variable\s*=\s*["']|\$\{)(\w+)""", _read(settings_path()) or "")


def _is_file(directory: str | Path, name: str) -> bool:
    return os.path.isfile(os.path.join(directory, os.path.expanduser(name)))


@functools.lru_cache(maxsize=1024)
def _may_be_secret(name: str) -> bool:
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
