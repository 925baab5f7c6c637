"""Masks (redacts) secrets, to keep keys out of files, logs and prompts."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

from workbench import settings

MASK = "[masked]"
_TELLING = 8  # characters from which the start of a key is masked too
T = TypeVar("T")

_Shapes = list[tuple[str, re.Pattern[str]]]


def _compiled(*shapes: tuple[str, str]) -> _Shapes:
    return [(literal, re.compile(pattern)) for literal, pattern in shapes]


# Only shapes that are credentials wherever they occur. Each comes with a literal that must be
# present, which is far quicker to look for than the pattern.
_STANDARD = _compiled(
    ("PRIVATE KEY", r"-----BEGIN [A-Z ]*PRIVATE KEY-----[\w\s+/=:,]*(?:-----END [A-Z ]*PRIVATE KEY-----)?"),
    ("eyJ", r"(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"),
    ("AIza", r"(?<![\w+/])AIza[\w-]{35}(?![\w+/=])"),
    ("Bearer ", r"(?<=Bearer )(?=[\w.~+/-]*\d)[\w.~+/-]{16,}=*"),
    ("://", r"(?<=://)[^\s/:@{}]{1,200}:[^\s/@{}]{1,200}(?=@)"),
)
_SHAPES = _STANDARD + _compiled(
    # A vendor's prefix and a key's length, or an unbroken run of characters that no sample's name has.
    ("sk-", r"(?<![\w-])sk-(?:ant-[a-z]+\d\d-[\w-]{20,}|(?:proj|svcacct|admin)-[\w-]{40,})"),
    ("sk-", r"(?<![\w-])sk-(?:[a-z\d]{2,7}-){,2}(?=[A-Za-z]*\d)[A-Za-z\d]{24,}[\w-]*"),
    ("tgp_v1_", r"(?<![\w-])tgp_v1_[\w-]{43}(?![\w-])"),
    ("hf_", r"(?<![\w-])hf_[A-Za-z]{34}(?![\w-])"),
    ("ghp_", r"(?<![\w-])ghp_[A-Za-z\d]{36}(?![\w-])"),
    ("github_pat_", r"(?<![\w-])github_pat_\w{82}(?![\w-])"),
)
_RELEASED_SHAPES = _STANDARD + _compiled(("sk-", r"(?<![\w-])sk-(?=[\w-]*\d)[\w-]{20,}"))
_RELEASED_NAME = re.compile(r"(?i)(^|_)(api_?key|key|token|secret|password|passwd)$")

_of_active_runs: dict[object, set[str]] = {}


@contextlib.contextmanager
def fixed(directory: str | Path) -> Iterator[None]:
    """For the length of a run, today's secrets stay so, though a cell changes directory or the environment."""
    in_configs = map(settings.secrets_in_config, settings.foxden_configs(directory))
    _of_active_runs[run := object()] = settings.secrets().union(settings.secrets(directory), *in_configs)
    try:
        yield
    finally:
        del _of_active_runs[run]


def hold(values: set[str]) -> None:
    """Secrets that have just been loaded stay masked for the rest of the runs that are under way."""
    for held in list(_of_active_runs.values()):
        held |= values


def known() -> list[str]:
    """The values that are masked, longest first."""
    return _longest_first(settings.secrets().union(*_of_active_runs.values()))


def _longest_first(values: Iterable[str]) -> list[str]:
    return sorted((value for value in values if len(value) >= _TELLING), key=len, reverse=True)


def mask(value: T, *keys: str | None) -> T:
    """`value`, a string or nested lists and dictionaries, without configured secrets or text shaped like one.

    `keys` are further secrets, which may be in no setting. A short one is a placeholder, such as "ollama".
    """
    return cast(T, _mask(value, [*_longest_first(filter(None, keys)), *known()], _SHAPES))


def mask_only(text: str, *keys: str | None) -> str:
    """`text` without these keys, and otherwise as it is."""
    return cast(str, _mask(text, _longest_first(filter(None, keys)), []))


def mask_as_released(value: T) -> T:
    """As release 0.1.0 masked, which its recordings' keys and its outputs depend on."""
    named = settings.key_variables()
    given = (*os.environ.items(), *settings.dotenv_values().items())
    values = {held.strip() for name, held in given if name in named or _RELEASED_NAME.search(name)}
    return cast(T, _mask(value, _longest_first(values), _RELEASED_SHAPES))


def mask_bytes(data: bytes) -> bytes:
    return mask(data.decode("utf-8", "surrogateescape")).encode("utf-8", "surrogateescape")


def _without(secret: str, text: str) -> str:
    if secret[:_TELLING] not in text:
        return text

    def cut_off(found: re.Match[str]) -> str:  # as by pandas, in a narrow column
        return MASK if secret.startswith(found[0]) else found[0]

    start = re.escape(secret[:_TELLING])
    return re.sub(rf"{start}\S{{0,{len(secret)}}}?(?=\.\.\.|…|\n\[…)", cut_off, text.replace(secret, MASK))


def _mask(value: Any, secrets: list[str], shapes: _Shapes) -> Any:
    if isinstance(value, str):
        for secret in secrets:
            value = _without(secret, value)
        for literal, shape in shapes:
            if literal in value:
                value = shape.sub(MASK, value)
        return value
    if isinstance(value, list | tuple):
        return [_mask(item, secrets, shapes) for item in value]
    if isinstance(value, dict):
        return {_mask(key, secrets, shapes): _mask(item, secrets, shapes) for key, item in value.items()}
    return value
