"""Turns pydantic's validation errors into messages for people."""

import pydantic

from workbench.text import one_line

_MOST_PROBLEMS = 5


def describe(error: pydantic.ValidationError, model: type[pydantic.BaseModel] | None = None) -> str:
    """Each wrong field and why, but never its value, which may be a key. The caller adds the remedy.

    The `description` of a field of `model` says what it must be, and replaces pydantic's wording.
    """
    fields = model.model_fields if model else {}
    problems = []
    for problem in error.errors()[:_MOST_PROBLEMS]:
        name = one_line(".".join(map(str, problem["loc"])), 80) or "the body"
        expected = fields[name].description if name in fields else None
        problems.append(f"{name} must be {expected}" if expected else f"{name}: {problem['msg']}")
    return "; ".join(problems)
