"""Masks what grid logs and records give away: tokens, keys, proxies and certificate names.

No pattern adds or removes a line, so line numbers stay true.
"""

import re
from typing import Any, TypeVar, cast

from workbench.calls.masking import MASK, mask

T = TypeVar("T")

_SECRET_WORD = r"(?:token|secret|passw(?:or)?d|passphrase|(?:api|access|secret|private|auth)[_-]?key(?:_id)?)"
_SECRET_FIELD = re.compile(rf"(?:^|[_-]|auth|access|bearer){_SECRET_WORD}$|^authorization$", re.IGNORECASE)
_VALUE = r"""(?:"[^"\n]{1,4000}"|'[^'\n]{1,4000}'|[^\s"'&;,]+)"""
_NAME = r"""[^/\n"',;|()\[\]=]{1,100}(?![^\s/"',;|()\[\]])"""
_ATTRIBUTE = r"(?:DC|C|O|OU|L|ST|CN|UID|emailAddress)"

# A shape is tried only if one of its literals is in the lower-cased text. Group 1 is kept.
_SHAPES = [
    (literals, re.compile(pattern))
    for literals, pattern in [
        (("-----begin",), r"(-----BEGIN [A-Z0-9 ]{1,40}-----)(?:[\w+/= ]|\\n){16,}"),
        (("\n", "mii"), r"(?m)^([ \t]*)(?=[^\n]*[a-z])(?=[^\n]*[A-Z])[A-Za-z0-9+/]{60,}={0,2}[ \t\r]*$"),
        (("-----end",), r"(?m)^([ \t]*)[A-Za-z0-9+/=]+(?=\r?\n[ \t]*-----END )"),
        (("private key",), r"()-----BEGIN [A-Z ]{0,40}PRIVATE KEY-----"),  # or `mask` would join the key's lines
        (("authorization",), r"""(?i)(authorization["']?[ \t]*[:=][ \t]*["']?(?:bearer|token|basic)[ \t]+)[^\s"']+"""),
        (("bearer",), r"(?i)(bearer(?:[ \t]+|%20))[\w.~+/=-]{16,}"),
        (
            ("token", "secret", "passw", "passphrase", "key"),
            rf"""(?i)((?:{_SECRET_WORD}(?:["']?[ \t]*=|["']:|:(?=[ \t]*[^\s]{{8}}))[ \t]*|--[\w-]{{0,30}}"""
            rf"""{_SECRET_WORD}[ \t]+))(?!\[masked\]){_VALUE}""",
        ),
        (("authz=", "signature=", "credential=", "sig="), rf"(?i)((?:authz|signature|credential|\bsig)=){_VALUE}"),
        (("x509_user_",), rf"(X509_USER_(?:PROXY|KEY|CERT)\w{{0,20}}=){_VALUE}"),
        (("x509up",), r"()x509up[\w.-]*"),
        (("cn=",), rf"()(?:/{_ATTRIBUTE}=[^/\n=]{{1,100}}){{0,12}}/CN={_NAME}(?:/{_ATTRIBUTE}={_NAME}){{0,12}}"),
        (("cn=",), rf"(\bCN=)(?!\[masked\]){_NAME}"),
    ]
]  # fmt: skip


def redact(value: T) -> T:
    """`value`, a string or nested lists and dictionaries, with credentials and certificate names masked."""
    return cast(T, mask(_redact(value)))


def is_secret_field(name: str) -> bool:
    return _SECRET_FIELD.search(name) is not None


def _redact(value: Any) -> Any:
    if isinstance(value, str):
        lower = value.lower()
        for literals, shape in _SHAPES:
            if any(literal in lower for literal in literals):
                value = shape.sub(rf"\g<1>{MASK}", value)
        return value
    if isinstance(value, list):
        return [_redact(item) for item in value]
    if isinstance(value, dict):
        return {
            name: MASK if item and isinstance(item, str) and is_secret_field(str(name)) else _redact(item)
            for name, item in value.items()
        }
    return value
