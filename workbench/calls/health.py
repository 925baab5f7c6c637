"""The result of one health check, as `workbench doctor` reports it."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Check:
    """`missing` is something optional that is not set up; `failed` is set up and does not work."""

    name: str
    status: Literal["ok", "missing", "failed"]
    detail: str  # what was found and, unless all is well, what to do
