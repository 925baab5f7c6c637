"""Question answering over the documents (RAG): a model's answer with checked citations, or the passages."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from workbench import models
from workbench.conversations import Exchange
from workbench.errors import ModelError
from workbench.models.prompts import render
from workbench.text import fenced
from workbench.tools.docs import citations
from workbench.tools.docs.api import search
from workbench.tools.docs.chunks import plain
from workbench.tools.docs.library import CODES_PAGE
from workbench.tools.docs.passages import WEAK, Passage

NOT_FOUND = "The documents do not say."
_DECLINED = re.compile(r"\W*(NOT[_ ]FOUND\b|(?i:the documents do not say))")
_FOR_A_MODEL = 8
_WITHOUT_A_MODEL = 5
_SHOWN_WHOLE = 3
# Shares of the best passage's score that another needs, to be named as a source and to be quoted.
_WORTH_NAMING = 0.6
_WORTH_QUOTING = 0.8


@dataclass(frozen=True)
class CitedAnswer:
    text: str  # Markdown, in which [n] is the nth source
    sources: list[Passage]
    notices: list[str]


def reply(
    question: str,
    searches: Sequence[str] = (),
    *,
    model: str | None = None,
    subject: str = "",
    earlier: Sequence[Exchange] = (),
    known: Sequence[Passage] = (),
    wait: bool | None = None,
) -> CitedAnswer:
    """Answer `question` from what `searches` find, by default the question itself.

    A follow-up comes with the `subject` that it refers to, and with passages that are `known` to bear on it.
    """
    writes = models.available(model)
    count = _FOR_A_MODEL if writes else _WITHOUT_A_MODEL
    results = [search(query, count, wait=wait) for query in searches or [question]]
    in_turns = itertools.chain(*itertools.zip_longest(*results))
    # Beside the entry for the code in question, those of similar codes could only mislead.
    found = [passage for passage in in_turns if passage and not (known and passage.file == CODES_PAGE)]
    passages = list({(passage.citation, passage.text): passage for passage in [*known, *found]}.values())[
        :count
    ]
    notices = list(dict.fromkeys(notice for result in results for notice in result.notices if notice != WEAK))
    weak = not known and all(WEAK in result.notices for result in results)
    if not passages:
        return CitedAnswer(NOT_FOUND, [], notices)
    if not writes:
        return _quoted(passages, [*notices, "No model is configured to write an answer."], weak)
    try:
        written = _written(question, subject, passages, earlier, model)
    except ModelError as error:
        return _quoted(passages, [*notices, f"The model wrote no answer. {error}"], weak)
    return CitedAnswer(written.text, written.sources, [*notices, *written.notices])


def _written(
    question: str, subject: str, passages: list[Passage], earlier: Sequence[Exchange], model: str | None
) -> CitedAnswer:
    room = 2 * models.resolve(model).context_tokens  # characters: about half of the window
    history = [exchange for exchange in earlier[::-1] if (room := room - _size(exchange)) > 3000][::-1]
    room = max(room, 3000)
    passages = [passage for passage in passages if (room := room - len(passage.text) - 150) > 0]
    shown = [(passage.citation, fenced(passage.text)) for passage in passages]
    messages = [
        models.Message("system", render("docs/instructions")),
        models.Message(
            "user",
            render("docs/question", question=question, subject=subject, earlier=history, passages=shown),
        ),
    ]
    text = models.complete(messages, model=model, soft_temperature=0)
    checked = citations.check(text, passages)
    if not _declines(text, checked) and (checked.problems or not checked.sources):
        correction = models.Message("user", render("docs/correction", problems=checked.problems))
        try:
            text = models.complete(
                [*messages, models.Message("assistant", text), correction], model=model, soft_temperature=0
            )
            checked = citations.check(text, passages)
        except ModelError:
            pass  # the first reply stands, with its faults marked below
    if _declines(text, checked):
        return CitedAnswer(NOT_FOUND, [], [])
    if not checked.sources:
        closest = _quoted(passages, [])
        warning = "**Unchecked:** no citation of the model's could be confirmed, so do not rely on this."
        return CitedAnswer(
            f"{warning}\n\n{checked.text}\n\n{closest.text}", closest.sources, checked.problems[:3]
        )
    notices = []
    if checked.problems:
        notices.append(
            f"Do not rely on what is marked {citations.UNCONFIRMED}. {' '.join(checked.problems[:3])}"
        )
    if f"{citations.UNCHECKED}]" in checked.text:
        notices.append(
            f"What is marked “{citations.UNCHECKED}” came with no quotation to look for in the documents."
        )
    return CitedAnswer(re.sub(r"NOT_FOUND[.:]?", NOT_FOUND, checked.text), checked.sources, notices)


def _size(exchange: Exchange) -> int:
    return len(exchange.question) + len(exchange.answer)


def _declines(text: str, checked: citations.CheckedText) -> bool:
    return not checked.sources and bool(_DECLINED.match(text) or "NOT_FOUND" in text)


def _quoted(passages: list[Passage], notices: list[str], weak: bool = False) -> CitedAnswer:
    first, *others = passages[:_WITHOUT_A_MODEL]
    best = max(passage.score for passage in [first, *others])
    # A passage that was given, and not found, has no score.
    passages = [first, *(other for other in others if not 0 < other.score < _WORTH_NAMING * best)]
    parts = [WEAK if weak else "These passages match best, though they may not hold the answer."]
    for number, passage in enumerate(passages[: 1 if weak else _SHOWN_WHOLE], 1):
        if number == 1 or passage.score >= _WORTH_QUOTING * best:
            body = "\n".join(f"> {line}".rstrip() for line in _below_title(passage))
            parts.append(f"**{passage.heading or passage.file}** [{number}]\n\n{body}")
    return CitedAnswer("\n\n".join(parts), passages, notices)


def _below_title(passage: Passage) -> list[str]:
    title = passage.heading.rpartition(" > ")[2]
    lines = passage.text.split("\n")
    return (
        list(itertools.dropwhile(lambda line: "```" not in line and plain(line) in ("", title), lines))
        or lines
    )
