"""A list of cited passages as HTML, each of which expands to its text."""

import functools
import re
from collections.abc import Iterable, Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from workbench.display import sanitize
from workbench.display.html import join, tag
from workbench.text import printable
from workbench.tools.docs import Passage, readers

_MOST_WORDS = 20
_MARKDOWN = (".md", ".markdown", ".mdx", ".qmd", ".rmd")
_CONVERTED = (".html", ".htm", ".xhtml", ".docx", ".pdf")  # their tables and lists were made Markdown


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
    summary = [tag("i", "", number), " ", tag("b", "", heading), " ", tag("span", "wb-muted wb-small", place)]
    return tag(
        "details",
        "",
        tag("summary", "", *summary, title=passage.citation),
        _text(passage, words),
        open=is_open,
    )


def _text(passage: Passage, words: re.Pattern[str] | None) -> Markup:
    """Plain text and code stay as they are written, since Markdown would take their signs for its own."""
    kind = readers.format_of(passage.file)
    if kind not in _MARKDOWN + _CONVERTED and not (kind == ".ipynb" and passage.text.startswith("#")):
        return tag("pre", "", _marked(passage.text, words))
    parser = _parser(kind not in _CONVERTED)
    tokens = parser.parse(printable(passage.text))
    if len(tokens) > 3 and tokens[0].type == "heading_open":  # the summary has it
        tokens = tokens[3:]
    for token in tokens:
        token.children = token.children and _without_dead_links(token.children)
    return tag("div", "wb-prose", Markup(parser.renderer.render(tokens, parser.options, {"words": words})))


def _without_dead_links(tokens: list[Token]) -> list[Token]:
    """Only a web address leads anywhere from a panel. Of any other link, the words remain."""
    kept, is_dead = [], False
    for token in tokens:
        if token.type == "link_open":
            is_dead = not str(token.attrs["href"]).lower().startswith(("http://", "https://"))
        if not (is_dead and token.type in ("link_open", "link_close")):
            kept.append(token)
    return kept


@functools.cache
def _parser(is_markdown: bool) -> MarkdownIt:
    def text(_: Any, tokens: Sequence[Token], index: int, __: Any, env: dict[str, Any]) -> str:
        return str(_marked(tokens[index].content, env["words"]))

    made = sanitize.parser().enable("strikethrough")
    made.validateLink = lambda url: True  # type: ignore[method-assign]
    made.add_render_rule("text", text)
    return made if is_markdown else made.disable(["emphasis", "escape", "entity", "formula", "reference"])


def _marked(text: str, words: re.Pattern[str] | None) -> Markup:
    pieces = words.split(text) if words else [text]
    return join(tag("mark", "", piece) if index % 2 else piece for index, piece in enumerate(pieces))
