"""Selects the parts of a JSON value of any size that are relevant to a question."""

import heapq
import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from workbench.calls.secrets import MASK
from workbench.tools.pandawms.logs.redaction import is_secret_field, redact

_PIECE = 400  # characters
_PERSONAL = ("produsername", "produserid", "username")
_WRAPPER = "user_job_metadata"  # the monitor wraps some jobs' values in it, and not others'
_COMMON = """a about all an and any are at be by can did do does file for from give has have how i in is it its json
many me much not of on or record show tell that the there this to was were what when where which who why with"""
_ALSO = {
    "memory": "rss pss ram",
    "queue": "computingsite",
    "site": "computingsite",
    "node": "wn modificationhost",
    "wall": "maxtime duration",
    "long": "maxtime duration",
    "disk": "wdir",
    "reason": "comment diag errordialog",
}


@dataclass(frozen=True)
class JsonExcerpt:
    """Lines of the form `path: value`. `matches` are those that share words with the question, best first."""

    lines: list[str]
    matches: list[str]
    complete: bool


def select(value: Any, question: str, budget: int) -> JsonExcerpt:
    """As much of `value` as fits in `budget` characters. Totals over its lists stand in for what does not."""
    totals: list[str] = []
    pieces = list(_pieces(value, "", totals))
    everything = totals + pieces
    best = _ranked(everything, question, budget // 20)
    complete = sum(map(len, everything)) + len(everything) <= budget
    # Whatever the question, the overall figures and the top of the record say what kind of thing this is.
    order = [*_fitting(best, everything, budget * 2 // 3), *range(len(everything))]
    kept = sorted(_fitting(list(dict.fromkeys(order[: budget // 2])), everything, budget))
    return JsonExcerpt(
        redact([everything[i] for i in kept]), redact([everything[i] for i in best[:10]]), complete
    )


def _fitting(order: list[int], lines: list[str], budget: int) -> Iterator[int]:
    for index in order:
        if (budget := budget - len(lines[index]) - 1) < 0:
            return
        yield index


def _ranked(lines: list[str], question: str, most: int) -> list[int]:
    words = {word.strip(".-") for word in re.findall(r"[\w.-]+", question.lower()[:2000])} - set(
        _COMMON.split()
    )
    words |= {other for word in words for other in _ALSO.get(word, "").split()}
    stems = {re.sub(r"(?<=[a-z]{4})(ing|ed|s)$", "", word) for word in words if word}
    lowered = [line.lower() for line in lines]
    scores: defaultdict[int, float] = defaultdict(float)
    for stem in sorted(stems)[:60]:
        holding = [index for index, line in enumerate(lowered) if stem in line]
        whole = re.compile(rf"(?<![a-z0-9]){re.escape(stem)}(?![\w-])")
        for index in holding:
            # Rare words count most, and a whole word for more than part of one.
            scores[index] += math.log(1 + len(lines) / len(holding)) * (
                2 if whole.search(lowered[index]) else 1
            )
    # A long line matches by chance more easily.
    return heapq.nlargest(
        most, scores, key=lambda index: (scores[index] / (2000 + len(lines[index])), -index)
    )


def _pieces(value: Any, path: str, totals: list[str], name: str = "") -> Iterator[str]:
    """Short lines that together hold the value. One from a list's item says which item by its first field."""
    if isinstance(value, dict) and value:
        plain = [(key, item) for key, item in value.items() if not isinstance(item, dict | list)]
        fields = [text for key, item in plain for text in _field(key, item)]
        if path.endswith("]") and fields:
            name = fields[0][:80]
            yield from _packed(fields, path, f"{path} ({name})")
        else:
            yield from (f"{path}{f' ({name}) ' if name else '.'}{text}".lstrip(".") for text in fields)
        for key, item in value.items():
            if isinstance(item, dict | list) and not is_secret_field(key):
                yield from _pieces(item, f"{path}.{key}"[-200:].lstrip("."), totals, name)
        if len(value) > 10 and all(isinstance(item, dict) for item in value.values()):
            totals += _totals(list(value.values()), path)
    elif isinstance(value, list) and value:
        # Totals of every little list deep inside would crowd out the values themselves.
        if "]" not in path and len(value) > (10 if "." in path else 1):
            totals += _totals(value, path)
        for index, item in enumerate(value):
            yield from _pieces(item, f"{path}[{index}]", totals, name)
    else:
        yield from _field(path or "value", value)


def _field(key: str, value: Any) -> list[str]:
    if key.lower() in _PERSONAL or (isinstance(value, str) and is_secret_field(key)):
        value = MASK
    text = value if isinstance(value, str) and value else json.dumps(value)
    if len(text) <= _PIECE:
        return [f"{key[:200]}: {' '.join(text.splitlines())}"]
    text = " ".join(redact(text).splitlines())  # before it is cut, or half a secret would go unrecognised
    return [f"{key[:200]}: {text[start : start + _PIECE + 80]}" for start in range(0, len(text), _PIECE)]


def _packed(fields: list[str], first: str, later: str) -> Iterator[str]:
    line = f"{first}: {fields[0]}"
    for text in fields[1:]:
        if len(line) + len(text) > _PIECE:
            yield line
            line = f"{later}: {text}"
        else:
            line += f"; {text}"
    yield line


def _totals(items: list[Any], path: str) -> list[str]:
    columns: defaultdict[str, list[Any]] = defaultdict(list)
    for item in items:
        for key, value in _scalars(item, ""):
            columns[key].append(value)
    where = path or "the top level"
    lines = [f"{where} has {len(items)} items in total"]
    for key, values in list(columns.items())[:200]:
        last = key.rpartition(".")[2]
        if last.lower() in _PERSONAL or is_secret_field(last):
            continue
        counts, parts = Counter(values), []
        if numbers := [v for v in values if isinstance(v, int | float) and not isinstance(v, bool)]:
            total = sum(numbers)
            parts.append(f"sum {round(total, 6)}, min {min(numbers)}, max {max(numbers)}")
        if len(counts) < len(values) and (len(counts) <= 30 or not numbers):
            common = ", ".join(f"{redact(str(value))[:60]} ×{n}" for value, n in counts.most_common(15))
            parts.append(f"{len(counts)} distinct, most often {common}")
        lines += (
            [f"total of {key or 'values'} over {len(values)} items of {where}: {'; '.join(parts)}"]
            if parts
            else []
        )
    return lines


def _scalars(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _scalars(item, path if key == _WRAPPER else f"{path}.{key}".lstrip("."))
    elif not isinstance(value, list):
        yield path, value
