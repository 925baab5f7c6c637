"""Checks a model's citations against the passages that it was given."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from workbench.text import one_line
from workbench.tools.docs.chunks import plain
from workbench.tools.docs.passages import Passage

UNCONFIRMED = "[citation not confirmed]"

# Code comes first, so that `sizes[1]` inside it is not taken for a citation.
_MARK = re.compile(
    r"""(?P<code>```.*?```|`[^`\n]*`)
    | \[(?P<number>\d{1,4})[\s:,]*["“](?P<quote>[^\n]{1,600}?)["”]\s*\]
    | \[(?P<numbers>\d{1,4}(?:\s*[,;]\s*\d{1,4})*)\](?!\()
    | \[[^\[\]\n]{0,200}?(?P<file>[\w./:-]{1,200}\.(?:md|rst|txt|html?|pdf|ipynb))\b[^\[\]\n]{0,200}\](?!\()""",
    re.VERBOSE | re.DOTALL,
)


@dataclass
class CheckedText:
    """`text` cites `sources` as [1], [2] and so on. `problems` tells of the citations that did not hold."""

    text: str = ""
    sources: list[Passage] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def check(reply: str, passages: Sequence[Passage]) -> CheckedText:
    checked = CheckedText()

    def cite(passage: Passage | None, problem: str) -> str:
        if passage is None:
            checked.problems.append(problem)
            return UNCONFIRMED
        if passage not in checked.sources:
            checked.sources.append(passage)
        return f"[{checked.sources.index(passage) + 1}]"

    def replace(mark: re.Match[str]) -> str:
        if mark["code"]:
            return mark[0]
        if mark["quote"]:
            # The right words under the wrong number are a slip that can be mended.
            candidates = [numbered.get(int(mark["number"])), *passages]
            holder = next(
                (passage for passage in candidates if passage and _holds(passage, mark["quote"])), None
            )
            return cite(holder, f'No passage holds the words "{one_line(mark["quote"], 100)}".')
        if mark["file"]:
            named = (passage for passage in passages if f"/{passage.file}".endswith(f"/{mark['file']}"))
            return cite(next(named, None), f"No passage comes from {mark['file']}.")
        numbers = map(int, re.findall(r"\d+", mark["numbers"]))
        return "".join(cite(numbered.get(number), f"There is no passage {number}.") for number in numbers)

    numbered = dict(enumerate(passages, 1))
    checked.text = re.sub(r"(\[\d+\])( ?\1)+", r"\1", _MARK.sub(replace, reply.strip()))
    return checked


def _holds(passage: Passage, quote: str) -> bool:
    """Whether the quoted words are there, whatever became of markup, spacing and letter case."""
    pieces = [words for piece in re.split(r"\.\.\.|…", quote) if (words := _words(piece)).strip()]
    forms = [_words(passage.text), _words(plain(passage.text)), _words(passage.heading)]
    return bool(pieces) and all(any(piece in form for form in forms) for piece in pieces)


def _words(text: str) -> str:
    return " {} ".format(" ".join(re.findall(r"[^\W_]+", text.casefold())))
