"""Structured output: extracts JSON from replies, which wrap it in code fences, prose and reasoning."""

import functools
import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from workbench.calls import corrections
from workbench.errors import MaxRetriesExceeded, UsageError
from workbench.models import latex, prompts
from workbench.models.completion import complete
from workbench.models.messages import Message, conversation
from workbench.models.spec import ModelSpec
from workbench.text import one_line, shorten

_THOUGHT = re.compile(r"<(think|thinking)>.*?(?:</\1>|\Z)", re.DOTALL)
# What is worth a look in prose: a thought, the end of one whose start the chat template wrote, a value's start.
_LANDMARK = re.compile(
    r"""<think(?:ing)?>|</think(?:ing)?>|\{(?=\s*(?:["'}]|\w+\s*:|//|\Z))|\[(?=\s*(?:["'\[\]{\d-]|true|false|null|\Z))"""
)
_BRACKET_OR_STRING = re.compile(r'[\[\]{}]|"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_FENCED = re.compile(r"```\w*\s(.*)```", re.DOTALL)
_MOST_CANDIDATES = 1000
_CONFLICT = "The reply holds JSON values that disagree. Send only your own, once, and quote no other."
_CUT_OFF = "The JSON is cut off: it ends before its strings and brackets are closed. Send the whole value."


def extract_json(text: str) -> Any:
    """The JSON value in `text`. A `ValueError` says what is wrong, in words for the model that wrote it.

    Several that disagree are an error, however long each is. LaTeX keeps its single backslashes.
    A value that is broken or cut off is never mended, and no part of it is taken for the whole.
    """
    text = text.removeprefix("\ufeff").strip()
    bare = text[thought.end() :].strip() if (thought := _THOUGHT.match(text)) else text
    try:
        return _decode(fenced[1] if (fenced := _FENCED.fullmatch(bare)) else bare)
    except (ValueError, RecursionError):
        pass
    spans = _spans(text)
    if not spans:
        raise ValueError("The reply holds no JSON. Reply with one JSON value and nothing else.")
    if spans[-1][1] is None and _stands_alone(text, *spans[-1]):
        start, end = spans[-1]  # what came before a cut-off value is a draft or an example
    else:
        start, end = _chosen(text, spans)
    try:
        return _decode(text[start:end])
    except RecursionError:
        raise ValueError("The JSON is nested too deeply. Send a flatter value.") from None
    except json.JSONDecodeError as error:
        if error.msg.startswith("Unterminated") or error.pos >= len(error.doc.rstrip("`\n ")):
            raise ValueError(_CUT_OFF) from None
        near = one_line(error.doc[max(error.pos - 30, 0) : error.pos + 30], 80)
        raise ValueError(
            f"The JSON is not valid: {error.msg.removesuffix(' at')} near `{near}`. Put keys and strings in double "
            "quotes, escape the quotes and backslashes inside them, and write no comments or trailing commas."
        ) from None


def _decode(text: str) -> Any:
    if "\\" in text and (mended := latex.escaped(text)) != text and corrections.applies("latex in json"):
        text = mended
    return json.loads(text, strict=False, object_pairs_hook=_object)  # not strict: line breaks in strings


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    repeated = len(fields) < len(pairs) and any(fields[key] != value for key, value in pairs)
    if repeated and corrections.applies("conflicting json"):
        raise ValueError(_CONFLICT)
    return fields


def _chosen(text: str, spans: list[tuple[int, int | None]]) -> tuple[int, int | None]:
    """The value that the reply means. Another may stand beside it only if it is plainly something else."""
    best = max(reversed(spans), key=lambda span: _prominence(text, *span))
    fenced, alone, _ = _prominence(text, *best)
    value = _value(text[slice(*best)])
    keys = [f"{json.dumps(key)}:" for key in value] if isinstance(value, dict) else []
    for start, end in spans:
        other = text[start:end]
        other_fenced, other_alone, _ = _prominence(text, start, end)
        same_keys = any(key in re.sub(r"(?<!\s)\s+:", ":", other.replace("'", '"')) for key in keys)
        is_citation = re.fullmatch(r"\[\d+\]", other) and not other_alone
        is_peer = (other_fenced, other_alone) == (fenced, alone) and not is_citation
        if (same_keys or is_peer) and _value(other) != value and corrections.applies("conflicting json"):
            raise ValueError(_CONFLICT)
    return best


def _value(text: str) -> Any:
    try:
        return _decode(text)
    except (ValueError, RecursionError):
        return text


def _spans(text: str) -> list[tuple[int, int | None]]:
    """Where each outermost bracketed value starts and ends; the end is None if it never closes."""
    spans: list[tuple[int, int | None]] = []
    position = 0
    while (mark := _LANDMARK.search(text, position)) and len(spans) < _MOST_CANDIDATES:
        if thought := _THOUGHT.match(text, mark.start()):
            position = thought.end()
        elif mark[0].startswith("</"):
            spans, position = [], mark.end()
        else:
            end = next(_closings(text, mark.start()), None)
            if (
                end is None
                and mark[0] == "["
                and re.match(r"\[[\d\s.,-]+\)", text[mark.start() : mark.end() + 40])
            ):
                position = mark.end()  # an interval in prose, such as [0, 1)
                continue
            spans.append((mark.start(), end))
            position = end or len(text)
    return spans


def _closings(text: str, start: int) -> Iterator[int]:
    depth = 0
    for token in _BRACKET_OR_STRING.finditer(text, start):
        depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
        if depth == 0:
            yield token.end()


def _stands_alone(text: str, start: int, end: int | None) -> bool:
    """Whether a value is an object with keys, or has its lines to itself: unlike the [1] of a citation."""
    if re.match(r'[\[\s]*\{\s*"', text[start : start + 200]):
        return True
    before = text[max(start - 80, 0) : start].rpartition("\n")[2].strip()
    after = "" if end is None else text[end : end + 80].partition("\n")[0].strip()
    return before.lower() in ("", "```", "```json") and after in ("", "```")


def _prominence(text: str, start: int, end: int | None) -> tuple[bool, bool, int]:
    in_json_fence = text[max(start - 40, 0) : start].rstrip().lower().endswith("```json")
    return in_json_fence, _stands_alone(text, start, end), (end or len(text)) - start


def complete_json(
    prompt: str | Sequence[Message],
    *,
    parse: Callable[[Any], Any] = lambda value: value,
    model: str | ModelSpec | None = None,
    schema: dict[str, Any] | None = None,
    json_mode: bool = False,
    temperature: float | None = None,
    soft_temperature: float | None = None,
    max_tokens: int | None = None,
    attempts: int = 3,
) -> Any:
    """`parse` of the JSON value in the model's answer. The other arguments are those of `complete`.

    A reply that cannot be read, or for which `parse` raises `ValueError`, goes back to the model with the
    reason. After `attempts` replies, `MaxRetriesExceeded` is raised.
    """
    ask = functools.partial(
        complete,
        model=model,
        schema=schema,
        json_mode=json_mode,
        temperature=temperature,
        soft_temperature=soft_temperature,
        max_tokens=max_tokens,
    )
    return ask_until_parsed(prompt, ask, parse, attempts)


def ask_until_parsed(
    prompt: str | Sequence[Message],
    ask: Callable[[Sequence[Message]], str],
    parse: Callable[[Any], Any],
    attempts: int = 3,
) -> Any:
    """`complete_json`, with `ask` to get each reply."""
    if attempts < 1:
        raise UsageError(f"attempts must be at least 1, not {attempts}.")
    messages = conversation(prompt)
    for _ in range(attempts):
        reply = ask(messages)
        try:
            return parse(extract_json(reply))
        except ValueError as error:
            problem = shorten(str(error), 2000)
        correction = prompts.render("models/correction", problem=problem)
        messages = (*messages, Message("assistant", shorten(reply, 8000)), Message("user", correction))
    raise MaxRetriesExceeded(
        f"The model gave no usable reply in {attempts} attempt{'s' * (attempts > 1)}. The last was "
        f"{one_line(reply, 200)!r}: {problem}"
    )
