"""Parses job ids, task ids, queue names and monitor URLs."""

import numbers
import re
from dataclasses import dataclass
from typing import Literal
from urllib.parse import unquote

from workbench.errors import UsageError
from workbench.text import one_line

Kind = Literal["job", "task", "queue"]

_ID = r"(\d{1,18})(?!\w)"
_SHAPES: list[tuple[Kind, str]] = [
    ("job", rf"[?&]pandaid={_ID}|/job/{_ID}|^(?:panda ?)?(?:job|pandaid)[ _]?(?:id)?[\s:=#]*{_ID}$"),
    ("task", rf"[?&](?:jedi)?taskid={_ID}|/task(?:new)?/{_ID}|^(?:jedi ?)?task[ _]?(?:id)?[\s:=#]*{_ID}$"),
    ("queue", r"[?&]computingsite=([\w.-]+)|/(?:site|pandaqueue/detail)/([\w.-]+)|^queue[\s:=]+([\w.-]+)$"),
]
_SHORTEST_JOB_ID = 10  # digits; ATLAS task ids have eight


@dataclass(frozen=True)
class Reference:
    """A job, task or queue. `certain` is False for a bare number, whose kind is judged by its length."""

    kind: Kind
    value: int | str
    certain: bool = True


def parse_reference(text: str) -> Reference:
    """What a pasted job id, task id, queue name or monitor address stands for.

    An address gives only the id or name in it: the host that is asked is always the configured one.
    """
    cleaned = unquote(str(text)[:2000]).strip().strip("<>\"'")
    for kind, shape in _SHAPES:
        if found := re.search(shape, cleaned, re.IGNORECASE | re.ASCII):
            value = found[found.lastindex or 0]
            return Reference(kind, value if kind == "queue" else int(value))
    if re.fullmatch(r"[0-9]{1,18}|[0-9]{1,3}([, ][0-9]{3}){1,5}", cleaned):
        digits = re.sub(r"\D", "", cleaned)
        return Reference("job" if len(digits) >= _SHORTEST_JOB_ID else "task", int(digits), certain=False)
    if re.fullmatch(r"(?=.*[A-Za-z])\w[\w.-]{0,99}", cleaned):
        return Reference("queue", cleaned)
    raise UsageError(
        f"{one_line(str(text), 80)!r} is not a job id, task id, queue name or monitor address. "
        "Give one such as 6799893074, task 46249501 or BNL."
    )


def identifier(value: object, kind: Literal["job", "task"]) -> int:
    """`value` as the id of a job or task. A table's cell may hold it as a float."""
    if isinstance(value, numbers.Real) and float(value).is_integer():
        value = value if isinstance(value, bool) else int(float(value))
    problem = f"{one_line(str(value), 80)!r} is not a {kind} id. Give a positive whole number"
    try:
        found = parse_reference(str(value))
    except UsageError:
        raise UsageError(f"{problem}.") from None
    if isinstance(found.value, str) or not found.value or (found.certain and found.kind != kind):
        raise UsageError(f"{problem}, or the address of the {kind}'s page.")
    return found.value


def count(value: object, name: str, least: int, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not least <= float(value) <= most:
        raise UsageError(f"{name} is {value!r}. Give a whole number from {least} to {most:,}.")
    if not float(value).is_integer():
        raise UsageError(f"{name} is {value!r}. Give a whole number.")
    return int(float(value))
