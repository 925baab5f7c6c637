"""HTML that is safe to show, made from Markdown or HTML that a model, a cell or a service wrote.

Nothing returned from here runs a script, loads from the network, or styles the page around it.
"""

import functools
import re
from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_SAFE_LINK = re.compile(r"https?://|mailto:|#", re.IGNORECASE)
_TABLE_TAGS = frozenset({"table", "caption", "thead", "tbody", "tfoot", "tr", "th", "td", "br", "sub", "sup"})
_HIDDEN_TAGS = frozenset({"script", "style", "template", "noscript", "iframe", "object", "svg", "textarea"})


def markdown(text: str) -> str:
    """Markdown, with tables, as HTML. Raw HTML shows as text, and an image as its description."""
    return str(_shared_parser().render(text))


def parser() -> "MarkdownIt":
    """A new parser with the rules of `markdown`, for a caller that adds rules of its own."""
    from markdown_it import MarkdownIt

    made = MarkdownIt("commonmark", {"html": False}).enable("table")
    made.validateLink = lambda url: bool(_SAFE_LINK.match(url))  # type: ignore[method-assign]
    made.add_render_rule("image", _description)
    made.add_render_rule("link_open", _link)
    return made


def table(html: str) -> str | None:
    """The tables in `html`, as bare rows and cells, or None if it has none. Show the text form then."""
    import turbohtml
    from turbohtml.clean import OnDisallowed, Policy, sanitize

    spans = frozenset({"colspan", "rowspan"})
    policy = Policy(
        tags=_TABLE_TAGS,
        attributes={"th": spans, "td": spans},
        on_disallowed_tag=OnDisallowed.STRIP,
        remove_with_content=_HIDDEN_TAGS,
    )
    outermost = turbohtml.parse(html).select("table:not(table table)")
    return "\n".join(sanitize(found.html, policy) for found in outermost) or None


@functools.cache
def _shared_parser() -> "MarkdownIt":
    return parser()


def _description(renderer: Any, tokens: Sequence["Token"], index: int, options: Any, env: Any) -> str:
    return escape(tokens[index].content)


def _link(renderer: Any, tokens: Sequence["Token"], index: int, options: Any, env: Any) -> str:
    if not str(tokens[index].attrs["href"]).startswith("#"):
        tokens[index].attrs.update(rel="noopener noreferrer", target="_blank")
    return str(renderer.renderToken(tokens, index, options, env))
