"""Redacts secrets in grid logs and records: tokens, keys, proxies and certificate names.

Nothing here adds or removes a line, so line numbers stay true.
"""

import re
from typing import Any, TypeVar, cast

from workbench.calls.secrets import MASK, mask

T = TypeVar("T")

_PASSWORD = r"(?:passw(?:or)?d|passphrase|secret)"
_SECRET = rf"(?:token|{_PASSWORD}|(?:api|access|secret|private|auth)[_-]?key(?:_id)?|(?-i:_KEY))"
_SECRET_FIELD = re.compile(rf"(?i)(?:^|[_-]|auth|access|bearer){_SECRET}$|^authorization$")
_ASSIGNED = rf"""{_SECRET}(?:["']?[ \t]*=|["']:|:(?=[ \t]*\S{{8}}))[ \t]*|{_PASSWORD}:[ \t]*"""
_VALUE = r"""(?!\[masked\])(?:"[^"\n]{1,4000}"|'[^'\n]{1,4000}'|[^\s"'&;,]+)"""
_NAME = r"""[^/\n"',;|()\[\]=]{1,100}(?![^\s/"',;|()\[\]])"""
_PART = r"/(?:DC|C|O|OU|L|ST|CN|UID|emailAddress)="
_PEM_BODY = re.compile(r"(?<=-----)\r?\n(?:[ \t]*[\w+/=]+[ \t\r]*(?:\n|\Z))+")

# A shape is tried only if one of its literals is in the lower-cased text. Group 1 is kept.
_SHAPES = [
    (literals, re.compile(pattern))
    for literals, pattern in [
        (["-----begin"], r"(-----BEGIN [A-Z0-9 ]{1,40}-----)(?:[\w+/= ]|\\n){16,}"),
        (["private key"], r"()-----BEGIN [A-Z ]{0,40}PRIVATE KEY-----"),  # or `mask` would join its lines
        (["\n", "mii"], r"(?m)(^[ \t]*|\| )(?=\S{0,60}[a-z])(?=\S{0,60}[A-Z])[A-Za-z0-9+/]{60,}=*[ \t\r]*$"),
        (["-----end"], r"(?m)^([ \t]*)[A-Za-z0-9+/=]+(?=\r?\n[ \t]*-----END )"),
        (["authorization"], r"""(?i)(authorization["']?[:=][ \t"']*(?:bearer|token|basic) +)[^\s"']+"""),
        (
            ["bearer", "token"],
            r"(?i)((?:bearer|token)(?: is)?(?: +|%20))(?=[\w.~+/=-]*\d)[\w.~+=-][\w.~+/=-]{15,}",
        ),
        (["token", "secret", "pass", "key"], rf"(?i)({_ASSIGNED}|--[\w-]{{0,30}}{_SECRET} +){_VALUE}"),
        (["authz=", "sig", "credential="], rf"(?i)((?:authz|signature|credential|\bsig)=){_VALUE}"),
        (["akia"], r"()\bAKIA[0-9A-Z]{16}\b"),
        (["_key "], r"(\b[A-Z0-9_]{0,40}(?:SECRET|ACCESS|API)_KEY +)(?=\S*\d)\S{12,}"),
        (["cookie", "macaroon"], r"""(?i)((?:cookie["']?: *(?=\S+=)|macaroon ?[=:] ?)["']?)[^\n"']{8,}"""),
        (["ghp_", "gho_", "glpat-"], r"()\b(?:gh[po]_|glpat-)[\w-]{20,}"),
        (["cn%3d"], r"""(?i)(CN%3D)[^\s&"']+"""),  # the server sends a job's description URL-encoded
        (["x509_user_"], rf"(X509_USER_(?:PROXY|KEY|CERT)\w{{0,20}}=){_VALUE}"),
        (["x509up"], r"()x509up[\w.-]*"),
        (["cn="], rf"()(?:{_PART}[^/\n=]{{1,100}}){{0,12}}/CN={_NAME}(?:{_PART}{_NAME}){{0,12}}"),
        (["cn=", "cn ="], rf"(\bCN ?= ?){_NAME}"),
    ]
]


def redact(value: T) -> T:
    """`value`, a string or nested lists and dictionaries, with credentials and certificate names masked."""
    return cast(T, mask(_redact(value)))


def is_secret_field(name: str) -> bool:
    return _SECRET_FIELD.search(name) is not None


def _redact(value: Any) -> Any:
    if isinstance(value, str):
        return _redact_text(value)
    if isinstance(value, list):
        return [_redact(item) for item in value]
    if isinstance(value, dict):
        return {
            name: MASK if item and isinstance(item, str) and is_secret_field(str(name)) else _redact(item)
            for name, item in value.items()
        }
    return value


def _redact_text(text: str) -> str:
    lower = text.lower()
    if "-----begin" in lower:
        text = _PEM_BODY.sub(lambda body: re.sub(r"[\w+/=]+", MASK, body[0]), text)
    for literals, shape in _SHAPES:
        if any(literal in lower for literal in literals):
            text = shape.sub(rf"\g<1>{MASK}", text)
    return text
