"""Masks (redacts) secrets, to keep keys out of files, logs and prompts."""

import re
from typing import Any, TypeVar, cast

from workbench import settings

MASK = "[masked]"
_TELLING = 8  # characters from which the start of a key is masked too
T = TypeVar("T")

# Only shapes that are credentials wherever they occur. Each comes with a literal that must be
# present, which is far quicker to look for than the pattern.
_SHAPES = [
    (literal, re.compile(pattern))
    for literal, pattern in [
        (
            "PRIVATE KEY",
            r"-----BEGIN [A-Z ]*PRIVATE KEY-----[\w\s+/=:,]*(?:-----END [A-Z ]*PRIVATE KEY-----)?",
        ),
        ("eyJ", r"(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"),
        ("sk-", r"(?<![\w-])sk-(?=[\w-]*\d)[\w-]{20,}"),
        ("AIza", r"(?<![\w+/])AIza[\w-]{35}(?![\w+/=])"),
        ("Bearer ", r"(?<=Bearer )(?=[\w.~+/-]*\d)[\w.~+/-]{16,}=*"),
        ("@", r"(?<=://)[^\s/:@{}]{1,200}:[^\s/@{}]{1,200}(?=@)"),
    ]
]


def mask(value: T, *keys: str | None) -> T:
    """`value`, a string or nested lists and dictionaries, without configured secrets or text shaped like one.

    `keys` are further secrets, which may be in no setting. A short one is a placeholder, such as "ollama".
    """
    own = [key for key in keys if key and len(key) >= _TELLING]
    return cast(T, _mask(value, [*own, *settings.secrets()]))


def mask_bytes(data: bytes) -> bytes:
    return mask(data.decode("utf-8", "surrogateescape")).encode("utf-8", "surrogateescape")


def _without(secret: str, text: str) -> str:
    if secret[:_TELLING] not in text:
        return text

    def cut_off(found: re.Match[str]) -> str:  # as by pandas, in a narrow column
        return MASK if secret.startswith(found[0]) else found[0]

    start = re.escape(secret[:_TELLING])
    return re.sub(rf"{start}\S{{0,{len(secret)}}}?(?=\.\.\.|…|\n\[…)", cut_off, text.replace(secret, MASK))


def _mask(value: Any, secrets: list[str]) -> Any:
    if isinstance(value, str):
        for secret in secrets:
            value = _without(secret, value)
        for literal, shape in _SHAPES:
            if literal in value:
                value = shape.sub(MASK, value)
        return value
    if isinstance(value, list | tuple):
        return [_mask(item, secrets) for item in value]
    if isinstance(value, dict):
        return {_mask(key, secrets): _mask(item, secrets) for key, item in value.items()}
    return value
