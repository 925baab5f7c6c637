"""A list of cited passages as HTML, each of which expands to its text."""

import re
from collections.abc import Iterable

from markupsafe import Markup

from workbench.display.html import join, tag
from workbench.tools.docs import Passage

_MOST_WORDS = 20


def listed(passages: Iterable[Passage], opened: int = 0, question: str = "") -> Markup:
    """The first `opened` passages are open. The longer words of `question` are marked in all."""
    words = re.findall(r"\w{4,}|\b[A-Z0-9]{2,}\b", question)[:_MOST_WORDS]
    marked = [word for word in words if word.lower() not in ("what", "does", "which", "when", "with", "that")]
    pattern = re.compile(rf"\b({'|'.join(marked)})\b", re.IGNORECASE) if marked else None
    drawn = (
        _passage(number, passage, number <= opened, pattern) for number, passage in enumerate(passages, 1)
    )
    return tag("div", "wb-sources", *drawn)


def _passage(number: int, passage: Passage, is_open: bool, words: re.Pattern[str] | None) -> Markup:
    heading = passage.heading.rpartition(" > ")[2] or passage.file
    place = passage.citation.replace(f", {passage.heading}", "", 1) if passage.heading else passage.citation
    pieces = words.split(passage.text) if words else [passage.text]
    text = join(tag("mark", "", piece) if index % 2 else piece for index, piece in enumerate(pieces))
    summary = [tag("i", "", number), " ", tag("b", "", heading), " ", tag("span", "wb-muted wb-small", place)]
    return tag(
        "details",
        "",
        tag("summary", "", *summary, title=passage.citation),
        tag("pre", "", text),
        open=is_open,
    )
