"""HTML from parts. Whatever is not already `Markup` is escaped, so text from outside stays text."""

import functools
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

from markupsafe import Markup, escape

from workbench.display import sanitize
from workbench.text import count as count
from workbench.text import printable, shorten

Tone = Literal["plain", "info", "good", "warn", "bad"]


def tag(name: str, classes: str = "", *content: object, **attributes: object) -> Markup:
    """An element. In an attribute's name `_` stands for `-`, and one that is None or False is left out."""
    given = {"class": classes or None, **attributes}
    written = "".join(
        f' {key.replace("_", "-")}="{_text(value)}"'
        for key, value in given.items()
        if value is not None and value is not False
    )
    return Markup(f"<{name}{written}>" if name == "img" else f"<{name}{written}>{join(content)}</{name}>")


def join(parts: Iterable[object]) -> Markup:
    return Markup("".join(_text(part) for part in parts if part is not None))


def _text(value: object) -> Markup:
    return value if isinstance(value, Markup) else escape(printable(str(value)))


def fragment(*parts: str) -> str:
    """Parts of HTML as one, in which a notebook does not typeset what lies between two dollar signs."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def paragraphs(*texts: str) -> Markup:
    return join(tag("p", "", text, style="white-space:pre-wrap") for text in texts if text)


def preformatted(text: str) -> Markup:
    return tag("pre", "", text, style="white-space:pre-wrap")


def table(head: list[str], body: Iterable[Iterable[str]]) -> Markup:
    """Without a `head`, the first cell of each row is its heading."""
    rows = [[_cell("th", name) for name in head]] if head else []
    for row in body:
        rows.append([_cell("td" if head or column else "th", text) for column, text in enumerate(row)])
    return tag("table", "", *(tag("tr", "", *row) for row in rows), style="margin:0 0 1em;table-layout:auto")


def _cell(name: str, text: str) -> Markup:
    style = "text-align:left;vertical-align:top;padding:.2em .5em"
    return tag(name, "", text, style=f"{style};white-space:nowrap" if name == "th" else style)


def record(result: Any) -> Markup:
    """Any result of Workbench's own, as a notebook would show it, for a panel."""
    return tag("div", "wb-record", Markup(result._repr_html_()))


def pill(words: object, tone: Tone = "plain") -> Markup:
    return tag("span", f"wb-pill wb-{tone}", words)


def action_link(words: object, value: object, classes: str = "", **attributes: object) -> Markup:
    """A link in a panel. A click gives `value`, as text, to the nearest widget around it with `parts.on_link`."""
    return tag("button", f"wb-action {classes}".strip(), words, data_wb_link=value, **attributes)


def notice(words: object, tone: Tone = "warn") -> Markup:
    return tag("div", f"wb-notice wb-{tone}", words, role="alert" if tone == "bad" else None)


def prose(text: str) -> Markup:
    """Markdown, in which HTML shows as text."""
    return tag("div", "wb-prose", Markup(sanitize.markdown(printable(text))))


def code(source: str) -> Markup:
    """Python, coloured as the notebook's own cells are."""
    return tag("pre", "wb-code", highlighted(shorten(source, 20_000), "wb-"))


def highlighted(source: str, class_prefix: str = "") -> Markup:
    from pygments import highlight
    from pygments.formatters.html import HtmlFormatter
    from pygments.lexers.python import PythonLexer

    formatter = HtmlFormatter(nowrap=True, classprefix=class_prefix)
    return Markup(highlight(printable(source), PythonLexer(), formatter).rstrip("\n"))


@functools.cache
def style(name: str = "style.css") -> Markup:
    return Markup(f"<style>{Path(__file__).with_name(name).read_text(encoding='utf-8')}</style>")


def file_link(words: str, path: Path) -> Markup:
    """A link that Jupyter opens. It serves no file by its absolute path, so a distant one is only named."""
    if not path.is_relative_to(Path.cwd()):
        return tag("span", "wb-muted", f"{words}: {path}")
    return tag("a", "", words, href=f"./{quote(os.fsencode(path.relative_to(Path.cwd()).as_posix()))}")
