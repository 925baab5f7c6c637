"""The result of one health check, as `workbench doctor` reports it."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Check:
    """`missing` is something optional that is not set up; `failed` is set up and does not work.

    `warning` is something that works for now, or that could not be confirmed.
    """

    name: str
    status: Literal["ok", "missing", "warning", "failed"]
    detail: str  # what was found and, unless all is well, what to do
