"""The reader of web pages: their visible text, numbered as in the file. turbohtml parses and lays out tables."""

import re
from typing import Any

from workbench.tools.docs.readers.lines import Line, cleaned, decode, styled, table

_HIDDEN = (
    "head, script, style, template, nav, svg, noscript, [role=navigation], [role=search], .headerlink, "
    "[hidden]:not([role=tabpanel]), .katex-html, rt, rp, .fn-bracket, .footnote-back, a[href^='#footnote-ref']"
)
_NOTE_MARKS = (
    "[role=doc-noteref], a.footnote-reference, a.footnote-ref, "
    "sup > a[href^='#']:only-child, a[href^='#'] > sup"
)
_STYLES = {
    "^": "sup, [style*='vertical-align'][style*='super'], msup > :nth-child(2), msubsup > :nth-child(3)",
    "_": "sub, [style*='vertical-align'][style*='sub'], msub > :nth-child(2), msubsup > :nth-child(2)",
    "~~": "del, s, strike, [style*='line-through']",
}
_BLOCK = re.compile(
    r"h[1-6r]|p|div|li|d[dlt]|pre|[ou]l|t[dhr]|table|caption|section|article|aside|main|header|footer|blockquote"
    r"|body|figure|figcaption|details|summary|address|center|form|fieldset|legend|option|button"
)
# The parts of MathML that stand apart, and whose digits would otherwise run together
_FORMULAS = {
    "mfrac > :nth-child(2)": "/({})",
    "mroot > :nth-child(2)": "^(1/{})",
    "msqrt": "√({})",
    "mfrac > *, mroot > *, mtd, munder > *, munderover > *": "({})",
}
_MOST_CELLS = 1_000_000  # once spans are filled in


def read(data: bytes) -> list[Line]:
    decode(data)  # refuses what is not text
    lines = page(data)
    if any("\ufffd" in line.text for line in lines) and "\ufffd".encode() not in data:
        lines.append(
            Line(
                "",
                0,
                omission="only the characters that are not in the charset that it declares; save it as UTF-8",
            )
        )
    return lines


def page(markup: str | bytes) -> list[Line]:
    import turbohtml

    document = turbohtml.parse(markup)
    document.remove(_HIDDEN)
    _spell_out(document)
    text = _Blocks()
    text.visit(document.root)
    text.end_block()
    return cleaned(text.lines)


def _spell_out(document: Any) -> None:
    """Write as text whatever meaning is carried by formatting alone."""
    for formula in document.select("math"):
        source = formula.select_one("annotation[encoding='application/x-tex']")
        if tex := source.text if source else formula.attr("alttext"):
            formula.set_text(f"${tex}$")
    for part in reversed(document.select(", ".join(_FORMULAS))):
        part.set_text(next(form for kind, form in _FORMULAS.items() if part.matches(kind)).format(part.text))
    for picture in document.select("img[alt]"):
        picture.insert_after(_text(f" {picture.attr('alt')} "))
    for mark in document.select(_NOTE_MARKS):
        if re.fullmatch(r"\[?[\w*†‡§]{1,4}\]?", label := mark.text.strip()):
            (mark.closest("sup") or mark).replace_with(_text(f"[^{label.strip('[]')}]"))
    for number, note in enumerate(document.select("li[id^=footnote-], .footnotes li"), 1):
        (note.select_one("p") or note).insert(0, _text(f"[^{number}]: "))
    for style, selector in _STYLES.items():
        for element in reversed(document.select(selector)):
            for part in (style == "~~" and element.select("td, p, li")) or [element]:
                part.set_text(styled(part.text.replace("~~", ""), style))


def _text(text: str) -> Any:
    import turbohtml

    return turbohtml.Text(text)


class _Blocks:
    """Gathers an element's text, with an empty line after each block."""

    def __init__(self) -> None:
        self.lines: list[Line] = []
        self._text = ""
        self._start = 1  # the line of the file on which `_text` starts
        self._bullet = ""

    def visit(self, node: Any, verbatim: bool = False) -> None:
        tag = getattr(node, "tag", "")
        if type(node).__name__ == "Text":
            self._text += node.text
        elif tag == "br":
            self._text += "\r"  # a new line that is none in the file
        elif _BLOCK.fullmatch(tag):
            self.end_block(verbatim)
            self._start = node.source_line or self._start
            self._block(node, verbatim or tag == "pre")
        elif tag:
            for child in node.children:
                self.visit(child, verbatim)

    def _block(self, node: Any, verbatim: bool) -> None:
        if node.tag[1:].isdigit() and (title := " ".join(node.text.split()).rstrip("¶")):
            self.lines += [Line(title, self._start, "", int(node.tag[1]), title), Line("", self._start)]
        elif node.tag == "table" and _holds_data(node):
            self._table(node)
        else:
            first = node.attr("start") or ""
            number = int(first) if re.fullmatch(r"\d{1,9}", first) else 1
            for child in node.children:
                if getattr(child, "tag", "") == "li" and not child.text.lstrip().startswith("[^"):
                    self._bullet, number = f"{number}. " if node.tag == "ol" else "- ", number + 1
                self.visit(child, verbatim)
            self.end_block(verbatim)
            self._bullet = "" if node.tag == "li" else self._bullet

    def _table(self, node: Any) -> None:
        for inner in reversed(node.select("td, th, caption")):
            blocks = _Blocks()
            for child in inner.children:
                blocks.visit(child)
            blocks.end_block()
            inner.set_text(" ".join(line.text for line in blocks.lines if line.text))
        rows, caption = node.select("tr"), node.select_one("caption")
        heads = [
            row.parent.tag == "thead" or (not row.select("td:not(:empty)") and bool(row.text.strip()))
            for row in rows
        ]
        # With no header marked, as in most Word files, the first row is the likeliest.
        count = heads.index(False) if False in heads else 1
        count = count or int(len(rows) > 1 and not rows[0].select("th"))
        lines = list(table(node.rows(), count, caption.text if caption else ""))
        last = (rows[-1].source_line or self._start) if rows else self._start
        numbers = [row.source_line or last for row in rows[count:] if row.text.strip()]
        numbers = [self._start] * (len(lines) - len(numbers)) + numbers
        self.lines += [line._replace(number=number) for line, number in zip(lines, numbers, strict=False)]
        self.lines.append(Line("", last))
        self._start = last

    def end_block(self, verbatim: bool = False) -> None:
        text, self._text = self._text, ""
        for offset, source in enumerate(text.split("\n")):
            for line in filter(str.strip, source.split("\r")):
                self.lines.append(
                    Line(self._bullet + (line if verbatim else line.strip()), self._start + offset)
                )
                self._bullet = ""
        if text.strip():
            self.lines.append(Line("", self.lines[-1].number))
        self._start += text.count("\n")


def _holds_data(node: Any) -> bool:
    """Whether a table is more than a page's layout, or a listing with line numbers."""
    if node.select_one("table, h1, h2, h3, td.linenos") or len(node.select("td, th")) < 2:
        return False
    spans = (str(cell.attr("colspan") or "1").strip() for cell in node.select("[colspan]"))
    widest = max((int(span[:4]) for span in spans if span.isdecimal()), default=1)
    return widest * len(node.select("td, th")) < _MOST_CELLS
