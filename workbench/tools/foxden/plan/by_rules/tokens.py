"""The tokens of a question."""

from dataclasses import dataclass
from typing import Any, Literal

Role = Literal[
    "term",  # a condition, `value`, on `field`, which may be "keywords"
    "field",  # the name of `field`; `value` is a word such as "high" that came with it
    "and",
    "or",
    "not",
    "stop",  # the end of a sentence
    "intent",
    "order",  # `value` is the sign for `sort_by`, and the limit
    "filler",
    "unknown",
]


@dataclass(frozen=True)
class Token:
    role: Role
    start: int
    end: int
    field: str = ""
    value: Any = None
    topic: str = ""  # terms on one topic are alternatives: "3a and 3b"
    note: str = ""  # an assumption that the user should hear of
