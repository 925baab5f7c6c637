"""The paths that a task or a cell spells out. They say where to watch; they are never taken for what was read."""

import ast
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from typing import Any

_LONGEST = 1000
_MOST = 2000
_WILDCARD = re.compile(r"[*?\[{%$]")


def in_words(text: str) -> set[str]:
    """The words of a task or a command that look like paths."""
    words = (word.rstrip(".:?!") for word in re.split(r"""[\s'"`;|&<>=(),]+""", text))
    return {word for word in words if "/" in word or "." in word}


def in_code(tree: ast.Module) -> set[str]:
    """The strings, and the words in those that may be commands or queries. An f-string's fields become `*`."""
    strings = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            strings.add(node.value)
        elif isinstance(node, ast.JoinedStr):
            strings.add("".join(str(p.value) if isinstance(p, ast.Constant) else "*" for p in node.values))
    return strings.union(*(in_words(string[: 10 * _LONGEST]) for string in strings))


def in_values(values: Iterable[Any], depth: int = 2) -> Iterator[str]:
    """The paths that variables hold, also in lists and dictionaries, and those of open files."""
    for _, value in zip(range(_MOST), values, strict=False):
        if isinstance(value, str | PurePath):
            yield str(value)
        elif type(value) in (list, tuple, set, dict) and depth:
            yield from in_values(value.values() if isinstance(value, dict) else value, depth - 1)


def located(texts: Iterable[str], directory: Path) -> dict[str, bool]:
    """Where each text would lead, as far as it has no wildcard, and whether it is spelt as an absolute path."""
    found: dict[str, bool] = {}
    for text in sorted(text for text in texts if 0 < len(text) < _LONGEST and "\0" not in text)[:_MOST]:
        spelt = (
            os.path.expanduser(text) if text.startswith("~/") else text.replace("$HOME/", f"{Path.home()}/")
        )
        path = os.path.normpath(os.path.join(directory, spelt))
        if _WILDCARD.search(spelt) and not os.path.lexists(path):
            path = os.path.normpath(os.path.join(directory, os.path.dirname(_WILDCARD.split(spelt)[0])))
        # "/" is a separator, and "/s" a unit.
        if os.path.dirname(path).strip(os.sep) or (path.strip(os.sep) and os.path.isdir(path)):
            found[path] = found.get(path, False) or os.path.isabs(spelt)
    return found
