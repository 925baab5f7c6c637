"""Separates a model's reasoning from its answer, where the server leaves both in one text."""

import contextlib
import json
import re

_START = re.compile(
    r"(?<!\s)\s*(?:<(?:\w+:)?(?:think|thinking|thought)>|\[THINK\]|<\|channel\|>analysis<\|message\|>)"
)
_END = re.compile(
    r"(?:</(?:\w+:)?(?:think|thinking|thought)>|\[/THINK\]"
    r"|(?:<\|end\|><\|start\|>assistant)?<\|channel\|>final<\|message\|>)\s*"
)


def split(text: str) -> tuple[str, str]:
    """The reasoning and the answer. A chat template may have written the opening tag, so it can be absent."""
    start, end = _START.match(text), _END.search(text)
    if start:
        return (
            (text[start.end() : end.start()].strip(), text[end.end() :]) if end else (text[start.end() :], "")
        )
    if end and not _is_quoted(text, end):
        return text[: end.start()].strip(), text[end.end() :]
    return "", text


def _is_quoted(text: str, tag: re.Match[str]) -> bool:
    """Whether the answer only mentions the closing tag: after its opening one, in quotes, code or JSON."""
    before, after = text[: tag.start()], text[tag.end() :]
    if _START.search(before) or before.count("```") % 2:
        return True
    if before.endswith(("`", '"', "'")) and after.startswith(before[-1]):
        return True
    if opening := re.search(r'\{\s*"|\[\s*["{]', before):
        with contextlib.suppress(ValueError, RecursionError):
            return json.JSONDecoder(strict=False).raw_decode(text, opening.start())[1] > tag.start()
    return False
