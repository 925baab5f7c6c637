"""Parses and validates the model's replies in a campaign. A ValueError from here goes back to the model."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationError, create_model

from workbench import validation
from workbench.text import printable

_MOST_ENTRIES = 3
_Tidied = BeforeValidator(lambda value: printable(value).strip() if isinstance(value, str) else value)
_Text = Annotated[str, Field(min_length=1, description="given, as text"), _Tidied]
_Rating = Annotated[float, Field(ge=0, le=10, description="a number from 0 to 10")]
_Grade = Annotated[float, Field(ge=-10, le=10, description="a number from -10 to 10")]


def _fields(reply: Any, **types: Any) -> dict[str, Any]:
    model = create_model("Reply", **types)
    try:
        return dict(model.model_validate(reply if isinstance(reply, dict) else {}))
    except ValidationError as error:
        raise ValueError(f"{validation.describe(error, model)}.") from None


def text(reply: Any, name: str) -> str:
    return str(_fields(reply, **{name: _Text})[name])


def entries(reply: Any, name: str, may_be_empty: bool = False) -> list[Any]:
    found = reply.get(name) if isinstance(reply, dict) else reply
    if not isinstance(found, list) or not (found or may_be_empty):
        raise ValueError(f'"{name}" must be a list' + ("." if may_be_empty else " of at least one."))
    return found


def rated(plural: str, singular: str) -> Callable[[Any], list[dict[str, Any]]]:
    """A reader of statements with ratings, which keeps the best few."""

    def read(reply: Any) -> list[dict[str, Any]]:
        found = entries(reply, plural, may_be_empty=True)
        ratings = {text(each, singular): _fields(each, rating=_Rating)["rating"] for each in found}
        best = sorted(ratings, key=lambda statement: -ratings[statement])[:_MOST_ENTRIES]
        return [{"text": statement, "rating": ratings[statement]} for statement in best]

    return read


def tests(reply: Any) -> list[dict[str, str]]:
    designs = entries(reply, "tests")[:_MOST_ENTRIES]
    return [_fields(design, task=_Text, if_true=_Text, if_false=_Text) for design in designs]


def grade(reply: Any) -> dict[str, Any]:
    return _fields(reply, grade=_Grade, reason=_Text)


def entry(reply: Any) -> dict[str, Any]:
    ideas = [text({"idea": idea}, "idea") for idea in entries(reply, "ideas")[:5]]
    return {"approach": text(reply, "approach"), "ideas": ideas, "next_task": text(reply, "next_task")}
