"""Lists written by a model, with the count asked for and no duplicates."""

import json
import re
import unicodedata
from collections.abc import Callable
from typing import Any, TypeVar

from workbench.errors import MaxRetriesExceeded, UsageError
from workbench.models.prompts import render
from workbench.text import one_line
from workbench.tools.registry import tool
from workbench.tools.research import arguments
from workbench.tools.research.single_calls import ask_json, shape_of

T = TypeVar("T")

MOST_ITEMS = 5000
_BATCH = 25
_BARREN_BATCHES = 3  # in a row, after which the model is taken to have run out
_REMINDER_CHARACTERS = 12_000  # of earlier items, shown to the model so that it does not repeat them
_LEADING_COUNT = re.compile(r"\s*(?:[A-Za-z]+ ){0,4}?(?<![Ff]rom )(\d{1,3}(?:,\d{3})+|\d+) [A-Za-z]")


@tool(effect="none")
def llm_list(
    prompt: str, temperature: float = 0, quiet: bool = True, n: int | None = None, model: str | None = None
) -> list[str]:
    """A list of `n` distinct strings from a model.

    With no `n`, the count is the one that the prompt asks for; if it names none, the model chooses. Items that
    differ only in letter case or spacing are duplicates. If the model cannot give enough distinct items,
    `MaxRetriesExceeded` says how many it gave: a short list is never returned. At most 5,000 items.
    """
    return _collect(prompt, '"<item>"', _text_item, n, model, temperature, quiet)


@tool(effect="none", main=False)
def llm_list_json(
    prompt: str,
    json_template: str,
    temperature: float = 0,
    quiet: bool = True,
    n: int | None = None,
    model: str | None = None,
) -> list[dict[str, Any]]:
    """As `llm_list`, for records shaped like `json_template`, such as '{"question": TEXT, "gold": NUMBER}'.

    A record that lacks one of the template's keys is not counted. `pd.DataFrame(records)` makes a table.
    """
    shape = shape_of(json_template)

    def record(item: Any) -> dict[str, Any] | None:
        return item if isinstance(item, dict) and item and item.keys() >= set(shape.keys) else None

    return _collect(prompt, shape.text, record, n, model, temperature, quiet)


def _collect(
    prompt: str,
    shape: str,
    accept: Callable[[Any], T | None],
    n: int | None,
    model: str | None,
    temperature: float,
    quiet: bool,
) -> list[T]:
    if not isinstance(prompt, str) or not prompt.strip():
        raise UsageError("The prompt must be text that says what to list.")
    wanted = None if n is None else arguments.count("n", n, 0, MOST_ITEMS)
    found: dict[str, T] = {}
    barren = 0
    while wanted is None or len(found) < wanted:
        if barren == _BARREN_BATCHES:
            raise MaxRetriesExceeded(
                f"The model gave only {len(found)} distinct items"
                + (f" of the {wanted} wanted" if wanted else "")
                + ", then no new ones. Ask for fewer, or widen the prompt."
            )
        request = render(
            "research/list",
            prompt=prompt,
            shape=shape,
            size=_BATCH if wanted is None else min(_BATCH, wanted - len(found)),
            counting=wanted is None,
            earlier=_reminder(list(found.values())),
            barren=barren,
        )
        stated, items = ask_json(request, _read_batch, model, temperature, quiet)
        before = len(found)
        for item in map(accept, items):
            if item is not None:
                found.setdefault(_identity(item), item)
        barren = 0 if len(found) > before else barren + 1
        if wanted is None:
            total = _count_in(prompt) if stated is None else stated
            wanted = (
                arguments.count("The number of items", total, 1, MOST_ITEMS) if total else len(found) or None
            )
    return list(found.values())[:wanted]


def _read_batch(reply: Any) -> tuple[int | None, list[Any]]:
    """The total that the model says was asked for (0 for none, None if it does not say), and the items."""
    if isinstance(reply, list):
        return None, reply
    fields = reply if isinstance(reply, dict) else {}
    lists = [value for value in fields.values() if isinstance(value, list)]
    items = fields.get("items", lists[0] if len(lists) == 1 else None)
    if not isinstance(items, list):
        raise ValueError('The reply must be an object whose "items" is a list.')
    total = str(fields.get("total") or 0).replace(",", "")
    return (int(total) if "total" in fields and total.isdecimal() else None), items


def _count_in(prompt: str) -> int:
    match = _LEADING_COUNT.match(prompt)
    return int(match[1].replace(",", "")) if match else 0


def _text_item(item: Any) -> str | None:
    if isinstance(item, dict) and len(item) == 1:
        (item,) = item.values()
    return (str(item).strip() or None) if isinstance(item, str | int | float) else None


def _identity(item: Any) -> str:
    text = item if isinstance(item, str) else json.dumps(item, sort_keys=True, ensure_ascii=False)
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def _reminder(items: list[Any]) -> list[str]:
    lines: list[str] = []
    room = _REMINDER_CHARACTERS
    while items and room > 0:
        lines.append(one_line(json.dumps(items.pop(), ensure_ascii=False), 200))
        room -= len(lines[-1])
    return lines[::-1]
