"""Single questions to a model: for text, for JSON, or for one of several options."""

import json
import re
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar, cast

from workbench import models
from workbench.calls.secrets import mask
from workbench.errors import MaxRetriesExceeded, UsageError
from workbench.models.prompts import render
from workbench.text import one_line, printable
from workbench.tools.registry import tool
from workbench.tools.research import arguments
from workbench.tools.research.choices import Options

T = TypeVar("T")
Prompt = str | Sequence[str]

_ATTEMPTS = 3


@tool(effect="none")
def call_llm(
    prompt: Prompt,
    response_format: Any = None,
    model: str | None = None,
    temperature: float = 0,
    quiet: bool = True,
) -> str:
    """One reply from a model (`provider:name` or an alias; None is the default one).

    `prompt` is a string, or a list of alternating turns that ends with the user's. `response_format` is
    {"type": "json_object"}, {"type": "json_schema", …} or a Pydantic class; the reply is still text, and
    `call_llm_json` parses it. The model may also be the second argument. `quiet=False` shows the traffic on
    stderr. A failure raises a `ModelError`: it is never returned as if it were an answer.
    """
    if isinstance(response_format, str):
        response_format, model = (None if isinstance(model, str) else model), response_format
    return _asker(model, temperature, quiet, _form(response_format))(_messages(_turns(prompt)))


@tool(effect="none", main=False)
def call_llm_json(
    prompt: Prompt,
    response_format: Any = None,
    temperature: float = 0,
    max_retries: int = _ATTEMPTS,
    model: str | None = None,
) -> tuple[Any, str]:
    """A model's reply as `(parsed JSON, raw text)`.

    `response_format` may be a Pydantic class, which the reply must then satisfy. An unreadable reply is sent back
    with the reason; after `max_retries` attempts in all, `MaxRetriesExceeded` is raised.
    """
    form = _form(response_format) or {"json_mode": True}

    def read(reply: str) -> tuple[Any, str]:
        parsed = models.extract_json(reply)
        if isinstance(response_format, type):
            response_format.model_validate(parsed)  # type: ignore[attr-defined]
        return parsed, reply

    return ask_until_readable(prompt, _asker(model, temperature, True, form), read, max_retries)


@tool(effect="none", main=False)
def call_llm_multiple_choice(
    prompt: Prompt,
    options: Sequence[Any],
    max_retries: int = _ATTEMPTS,
    model: str | None = None,
    quiet: bool = True,
) -> Any:
    """The one of `options` that a model picks. If it picks none in `max_retries` attempts, `MaxRetriesExceeded`."""
    offered, (*earlier, last) = Options(options), _turns(prompt)
    ask = _asker(model, 0, quiet, {})
    return ask_until_readable([*earlier, offered.question(last)], ask, offered.read, max_retries)


def _asker(
    model: str | None, temperature: float, quiet: bool, form: dict[str, Any]
) -> Callable[[Sequence[models.Message]], str]:
    def ask(messages: Sequence[models.Message]) -> str:
        reply = models.complete(messages, model=model, **sampling(temperature), **form)
        if not quiet:
            show(messages[-1].text, reply)
        return reply

    return ask


def _messages(turns: list[str]) -> list[models.Message]:
    return [
        models.Message("user" if (len(turns) - place) % 2 else "assistant", text)
        for place, text in enumerate(turns)
    ]


def ask_json(
    prompt: str, read: Callable[[Any], T], model: str | None, temperature: float = 0, quiet: bool = True
) -> T:
    """What `read` makes of the reply's JSON. Its ValueError goes back to the model."""

    def parse(reply: Any) -> T:
        if not quiet:
            show(prompt, reply)
        return read(reply)

    return cast(
        T, models.complete_json(prompt, parse=parse, model=model, json_mode=True, **sampling(temperature))
    )


def ask_until_readable(
    prompt: Prompt,
    ask: Callable[[Sequence[models.Message]], str],
    read: Callable[[str], T],
    attempts: int = _ATTEMPTS,
) -> T:
    """As `ask_json`, for a reader that needs the reply's own text."""
    turns = _turns(prompt)
    for _ in range(arguments.count("max_retries", attempts, 0, 100) or 1):
        reply = ask(_messages(turns))
        try:
            return read(reply)
        except ValueError as error:
            problem = one_line(str(error), 500)
        turns += [reply, render("models/correction", problem=problem)]
    raise MaxRetriesExceeded(
        f"The model gave no usable reply. The last was {one_line(reply, 120)!r}: {problem}"
    )


def sampling(temperature: float) -> dict[str, Any]:
    """The default of 0 is left out for a model that refuses it. A temperature that the caller chose is not."""
    return {"temperature": temperature} if temperature else {"soft_temperature": 0}


def show(prompt: str, reply: Any) -> None:
    print(mask(printable(f">>> {prompt}\n<<< {reply}")), file=sys.stderr)


class JsonShape(NamedTuple):
    """A JSON template, which need not be valid JSON, and its outermost keys."""

    text: str
    keys: tuple[str, ...]


def shape_of(json_template: Any) -> JsonShape:
    text = json.dumps(json_template, default=str) if isinstance(json_template, dict) else json_template
    if not isinstance(text, str) or not text.strip():
        raise UsageError(
            """json_template must show the reply's shape, as in '{"city": NAME, "size": NUMBER}'."""
        )
    keys: dict[str, None] = {}
    depth, outermost = 0, None
    for token in re.finditer(r"""(?:"([^"]*)"|'([^'"]*)'|(?<=[{,])\s*(\w+))(\s*:)?|[{}]""", text):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if token[4] and depth == (outermost := depth if outermost is None else outermost):
            keys[token[1] or token[2] or token[3]] = None
    return JsonShape(text, tuple(keys))


def _turns(prompt: Prompt) -> list[str]:
    turns: list[Any] = list(prompt) if isinstance(prompt, list | tuple) else [prompt]
    if not turns or not all(isinstance(turn, str) for turn in turns):
        raise UsageError("The prompt must be a string, or a list of strings that ends with the user's turn.")
    return turns


def _form(response_format: Any) -> dict[str, Any]:
    """`response_format` as arguments of `models.complete`."""
    if hasattr(response_format, "model_json_schema"):
        return {"schema": response_format.model_json_schema()}
    match response_format:
        case None | {"type": "text"}:
            return {}
        case {"type": "json_object"}:
            return {"json_mode": True}
        case {"type": "json_schema", "json_schema": {"schema": dict(schema)}}:
            return {"schema": schema}
    raise UsageError(
        f"response_format cannot be {one_line(repr(response_format), 100)}. Give a Pydantic class, "
        """{"type": "text"}, {"type": "json_object"} or {"type": "json_schema", "json_schema": {"schema": …}}."""
    )
