"""Citations: how many altered quotations are marked, and how many true ones.

Each quotation is four to nine consecutive words, as a reader sees them, drawn with a fixed seed from a passage.
An altered one has one sign, digit or word changed, in equal shares. The claim has no figure of its own, so only the
quotation's check can catch it. One that is altered into other words of the same passage is drawn again.

BENCH_DOCS_CORPUS  a folder of documents. Default: this project's manual.
"""

import os
import random
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.figure import Figure
from workbench.files import bundled
from workbench.tools.docs import Passage, chunks, citations, library

COUNT = 100
_SIGNS = {"-": "", "−": "", "+": "-", "<": ">", ">": "<", "≤": "≥", "≥": "≤", "": "-"}
_NUMBER = re.compile(r"(?<![^\s(])([-−+<>≤≥]?)(?=\d)")


def measure() -> Iterator[Figure]:
    folder = Path(os.environ.get("BENCH_DOCS_CORPUS") or bundled("docs"))
    documents = library.scan(Path("store"), folder).items()
    passages = [
        Passage(name, passage.heading, passage.text)
        for (origin, name), document in documents
        if origin == "folder"
        for passage in document.read()[0]
    ]
    chance = random.Random(0)
    altered = [_drawn(passages, chance, (_sign, _digit, _word)[n % 3]) for n in range(COUNT)]
    true = [_drawn(passages, chance, None, with_figure=n % 3 < 2) for n in range(COUNT)]
    caught, doubted = (sum(_is_marked(*case) for case in cases) for cases in (altered, true))
    yield Figure("Altered quotations that are marked", f"{caught} of {COUNT}", "all", caught == COUNT)
    yield Figure("True quotations that are marked", f"{doubted} of {COUNT}", "at most 2", doubted <= 2)


def _is_marked(passage: Passage, quotation: str) -> bool:
    return citations.check(f'So it says [1 "{quotation}"].', [passage]).text != "So it says [1]."


def _drawn(
    passages: list[Passage],
    chance: random.Random,
    alter: Callable[[str, random.Random], str] | None,
    with_figure: bool = False,
) -> tuple[Passage, str]:
    while True:
        passage = chance.choice(passages)
        seen = chunks.plain(passage.text)
        words, length = seen.split(), chance.randint(4, 9)
        start = chance.randint(0, max(0, len(words) - length))
        quotation = " ".join(words[start : start + length])
        if len(words) < length or (with_figure and not _NUMBER.search(quotation)):
            continue
        if not alter:
            return passage, quotation
        if f" {(changed := alter(quotation, chance))} " not in f" {seen} ":
            return passage, changed


def _sign(quotation: str, chance: random.Random) -> str:
    return _NUMBER.sub(lambda found: _SIGNS[found[1]], quotation, count=1)


def _digit(quotation: str, chance: random.Random) -> str:
    return _replaced(quotation, r"\d", chance, lambda digit: str((int(digit) + chance.randint(1, 9)) % 10))


def _word(quotation: str, chance: random.Random) -> str:
    others = ["not", "always", "above", "after", "larger"]
    return _replaced(quotation, "[A-Za-z]{2,}", chance, lambda _: chance.choice(others))


def _replaced(text: str, pattern: str, chance: random.Random, other: Callable[[str], str]) -> str:
    if not (found := list(re.finditer(pattern, text))):
        return text
    chosen = chance.choice(found)
    return text[: chosen.start()] + other(chosen[0]) + text[chosen.end() :]
