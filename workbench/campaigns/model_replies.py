"""Reading the model's answers in a campaign. A ValueError from here goes back to the model."""

from collections.abc import Callable
from typing import Any

from workbench.text import printable

_MOST_ENTRIES = 3


def text(reply: Any, name: str) -> str:
    value = reply.get(name) if isinstance(reply, dict) else None
    if not isinstance(value, str) or not printable(value).strip():
        raise ValueError(f'"{name}" must be given, as text.')
    return printable(value).strip()


def number(reply: Any, name: str, least: int, most: int) -> float:
    try:
        if least <= (value := float(reply[name])) <= most:
            return value
    except (KeyError, TypeError, ValueError):
        pass
    raise ValueError(f'"{name}" must be a number from {least} to {most}.')


def entries(reply: Any, name: str, may_be_empty: bool = False) -> list[Any]:
    found = reply.get(name) if isinstance(reply, dict) else reply
    if not isinstance(found, list) or not (found or may_be_empty):
        raise ValueError(f'"{name}" must be a list' + ("." if may_be_empty else " of at least one."))
    return found


def rated(plural: str, singular: str) -> Callable[[Any], list[dict[str, Any]]]:
    """A reader of statements with ratings, which keeps the best few."""

    def read(reply: Any) -> list[dict[str, Any]]:
        ratings = {
            text(e, singular): number(e, "rating", 0, 10) for e in entries(reply, plural, may_be_empty=True)
        }
        best = sorted(ratings, key=lambda statement: -ratings[statement])[:_MOST_ENTRIES]
        return [{"text": statement, "rating": ratings[statement]} for statement in best]

    return read


def tests(reply: Any) -> list[dict[str, str]]:
    designs = entries(reply, "tests")[:_MOST_ENTRIES]
    return [{name: text(design, name) for name in ("task", "if_true", "if_false")} for design in designs]


def grade(reply: Any) -> dict[str, Any]:
    return {"grade": number(reply, "grade", -10, 10), "reason": text(reply, "reason")}


def entry(reply: Any) -> dict[str, Any]:
    ideas = [text({"idea": idea}, "idea") for idea in entries(reply, "ideas")[:5]]
    return {"approach": text(reply, "approach"), "ideas": ideas, "next_task": text(reply, "next_task")}
