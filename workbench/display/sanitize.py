"""HTML that is safe to show, made from Markdown or HTML that a model, a cell or a service wrote.

Nothing returned from here runs a script, loads from the network, or styles the page around it.
"""

import functools
import re
from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING, Any

from workbench.display import formulas

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_inline import StateInline
    from markdown_it.token import Token

_SAFE_LINK = re.compile(r"https?://|mailto:|#", re.IGNORECASE)
_TABLE_TAGS = frozenset({"table", "caption", "thead", "tbody", "tfoot", "tr", "th", "td", "br", "sub", "sup"})
_COLOUR = re.compile(r"(?<![\w-])(background-color|color|font-weight|font-style): *(#?[0-9A-Za-z]{1,20});")
_HIDDEN_TAGS = frozenset({"script", "style", "template", "noscript", "iframe", "object", "svg", "textarea"})


def markdown(text: str) -> str:
    """Markdown, with tables and formulas, as HTML. Raw HTML shows as text, and an image as its description."""
    return str(_shared_parser().render(text))


def parser() -> "MarkdownIt":
    """A new parser with the rules of `markdown`, for a caller that adds rules of its own."""
    from markdown_it import MarkdownIt

    made = MarkdownIt("commonmark", {"html": False}).enable("table")
    made.validateLink = lambda url: bool(_SAFE_LINK.match(url))  # type: ignore[method-assign]
    made.inline.ruler.before("escape", "formula", _formula)
    made.add_render_rule("image", _description)
    made.add_render_rule("link_open", _link)
    return made


def table(html: str) -> str | None:
    """The tables in `html`, as rows and cells with at most their colours, or None if it has none."""
    import turbohtml
    from turbohtml.clean import OnDisallowed, Policy, sanitize

    kept = frozenset({"colspan", "rowspan", "style"})
    policy = Policy(
        tags=_TABLE_TAGS,
        attributes={"th": kept, "td": kept},
        on_disallowed_tag=OnDisallowed.STRIP,
        remove_with_content=_HIDDEN_TAGS,
    )
    page = turbohtml.parse(html)
    colours = _cell_colours("".join(sheet.text for sheet in page.select("style")))
    for cell in page.select("th, td"):
        cell.attrs.pop("style", None)
        if style := colours.get(str(cell.attrs.get("id"))):
            cell.attrs["style"] = style
    return "\n".join(sanitize(found.html, policy) for found in page.select("table:not(table table)")) or None


def _cell_colours(sheet: str) -> dict[str, str]:
    """The colours and emphasis that a pandas Styler gives its cells, by their ids."""
    styles: dict[str, str] = {}
    for rule in sheet.split("}"):
        selectors, _, declarations = rule.partition("{")
        style = "".join(f"{name}:{value};" for name, value in _COLOUR.findall(declarations))
        for name in re.findall(r"#(T_\w+)", selectors):
            styles[name] = styles.get(name, "") + style
    return styles


@functools.cache
def _shared_parser() -> "MarkdownIt":
    return parser()


def _formula(state: "StateInline", silent: bool) -> bool:
    found = formulas.FORMULA.match(state.src, state.pos, state.posMax)
    if found:
        if not silent:
            state.push("html_inline", "", 0).content = formulas.html(found)
        state.pos = found.end()
    return bool(found)


def _description(renderer: Any, tokens: Sequence["Token"], index: int, options: Any, env: Any) -> str:
    return escape(tokens[index].content)


def _link(renderer: Any, tokens: Sequence["Token"], index: int, options: Any, env: Any) -> str:
    if not str(tokens[index].attrs["href"]).startswith("#"):
        tokens[index].attrs.update(rel="noopener noreferrer", target="_blank")
    return str(renderer.renderToken(tokens, index, options, env))
