"""Checks a model's citations against the passages that it was given, sentence by sentence."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from workbench.text import one_line, printable
from workbench.tools.docs import keywords, quotations
from workbench.tools.docs.passages import Passage

UNCONFIRMED = "[citation not confirmed]"
UNCHECKED = "not checked"

# Code comes first, so that `sizes[1]` inside it is not taken for a citation. A quotation may hold ["a list"].
_MARK = re.compile(
    r"""(?P<code>```.*?(?:```|\Z)|`[^`\n]*`)
    | \[(?P<number>\d{1,4})[\s:,]{0,9}(?:(?P<single>['‘])|["“«])
        (?P<quote>(?:(?!\[\d{1,4}[\s:,]{1,9}")[^"\n]|"(?:(?!\[\d)[^"\n]){0,200}"){1,600}? | .{1,600}?)
        (?(single)['’]|["”»])[\s.]{0,9}\]
    | \[(?P<numbers>\d{1,4}(?:\s{0,9}[,;]\s{0,9}\d{1,4}){0,20})(?:,\ not\ checked)?\](?!\()
    | \[(?P<label>[^\[\]\n]{1,400})\](?!\()""",
    re.VERBOSE | re.DOTALL,
)
_FILE = re.compile(r"(?<![\w./:-])[\w./:-]+\.(?:[qR]?mdx?|rst|txt|html?|pdf|ipynb|docx)\b")
_CITATION, _CODE = "\x01", "\x02"  # hold their places while the reply is split into sentences
_BETWEEN_SENTENCES = re.compile(
    r"((?:(?<=[.!?。])|(?<=[.!?。]\x01)|(?<=[.!?。] \x01))[ \n]+(?=[^\sa-z\d\x01])"
    r"|\n(?= {0,8}(?:[-*+|#]|\d{1,3}[.)] ))|\n\n(?![\s\x01]))"
)
_ITEM_NUMBER = re.compile(r"(?m)^[ #*]{0,8}(?:Step )?\d{1,3}[.):]")
_QUOTED = re.compile(
    r"""["“„«]([^"“”„«»\x01]{1,600})["”“»] | (?<![^\s(])['‘](\w[^'‘’\x01]{1,600})['’](?!\w) | ^>\ ([^\x01\n]+)""",
    re.MULTILINE | re.VERBOSE,
)
_OPTION = re.compile(r"(?<![\w-])-*(--[A-Za-z][\w-]*)")


@dataclass
class CheckedText:
    """`text` cites `sources` as [1] where a quotation was found, and as [1, not checked] where none was given.

    `problems` tells of the citations that did not hold.
    """

    text: str = ""
    sources: list[Passage] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def check(reply: str, passages: Sequence[Passage]) -> CheckedText:
    checked = CheckedText()
    marks: list[re.Match[str]] = []
    code: list[str] = []

    def set_aside(mark: re.Match[str]) -> str:
        if mark["code"]:
            code.append(mark[0])
            return _CODE
        if mark["label"] and not _FILE.search(mark["label"]):
            return mark[0]
        marks.append(mark)
        return _CITATION

    parts = _BETWEEN_SENTENCES.split(_MARK.sub(set_aside, printable(reply).strip()))
    uncited = []
    for at, prose in enumerate(parts):
        sentence = re.sub(_CODE, lambda _: code.pop(0), prose)
        own = [marks.pop(0) for _ in range(prose.count(_CITATION))]
        quoted = [words for found in _QUOTED.findall(prose) if _CODE not in (words := "".join(found))]
        if own:
            sentence = _cite(sentence, quoted, own, passages, checked)
        else:
            uncited.append((at, quoted))
        parts[at] = sentence
    # A reader takes a citation to cover the sentences around it.
    for at, quoted in uncited:
        if checked.sources and _unsupported(parts[at], quoted, checked.sources):
            parts[at] += f"{chr(10) if parts[at].endswith('```') else ' '}[{UNCHECKED}]"
    checked.text = re.sub(r"(\[\d+(?:, not checked)?\])( ?\1)+", r"\1", "".join(parts))
    return checked


def _cite(
    sentence: str,
    quoted: list[str],
    marks: list[re.Match[str]],
    passages: Sequence[Passage],
    checked: CheckedText,
) -> str:
    """The sentence with its citations as they are to be shown."""
    found = [_cited(mark, sentence, passages) for mark in marks]
    cited = [passage for group in found for passage in group if isinstance(passage, Passage)]
    confirmed = [group[0] for mark, group in zip(marks, found, strict=True) if _says_something(mark["quote"])]
    confirmed += [
        p for p in cited if any(" " in words and quotations.holds(p, words, sentence) for words in quoted)
    ]
    fault = _unsupported(sentence, quoted, cited) if cited else ""

    def shown(passage: Passage | str) -> str:
        if isinstance(passage, str) or fault:
            problem = passage if isinstance(passage, str) else fault
            checked.problems += [] if problem in checked.problems else [problem]
            return UNCONFIRMED
        if passage not in checked.sources:
            checked.sources.append(passage)
        return f"[{checked.sources.index(passage) + 1}{'' if passage in confirmed else f', {UNCHECKED}'}]"

    return re.sub(_CITATION, lambda _: "".join(map(shown, found.pop(0))), sentence)


def _says_something(quote: str | None) -> bool:
    """Every passage holds "the" or "it is", so finding them checks nothing."""
    return bool(quote and (len(quote.split()) > 2 or keywords.terms(quote)))


def _cited(mark: re.Match[str], sentence: str, passages: Sequence[Passage]) -> list[Passage | str]:
    """The passages that a mark names; in place of one that fails, the reason."""
    numbered = dict(enumerate(passages, 1))
    if quote := mark["quote"]:
        # The right words under the wrong number are a slip that can be mended.
        candidates = filter(None, [numbered.get(int(mark["number"])), *passages])
        holders = (passage for passage in candidates if quotations.holds(passage, quote, sentence))
        return [next(holders, f'No passage holds the words "{one_line(quote, 100)}".')]
    if mark["label"]:
        file = _FILE.findall(mark["label"])[0]
        named = (passage for passage in passages if f"/{passage.file}".endswith(f"/{file}"))
        return [next(named, f"No passage comes from {file}.")]
    numbers = map(int, re.findall(r"\d+", mark["numbers"]))
    return [numbered.get(number, f"There is no passage {number}.") for number in numbers]


def _unsupported(sentence: str, quoted: list[str], cited: list[Passage]) -> str:
    """What the sentence quotes, or gives as a figure or a command's option, that none of the passages has."""
    for words in quoted:
        if " " in words.strip() and not any(quotations.holds(passage, words, sentence) for passage in cited):
            return f'The cited passage does not hold the words "{one_line(words, 100)}".'
    for figure in quotations.figures(_ITEM_NUMBER.sub("", sentence)):
        if not any(figure.agrees_with(held) for passage in cited for held in quotations.figures_in(passage)):
            return f"The cited passage does not hold the figure {one_line(figure.written, 40)}."
    for option in _OPTION.findall(sentence):
        if not any(option in _OPTION.findall(f"{passage.heading} {passage.text}") for passage in cited):
            return f"The cited passage does not hold the option {one_line(option, 40)}."
    return ""
