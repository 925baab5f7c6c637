"""Readers of Markdown, reStructuredText and notebooks. Their lines are kept as they were written."""

import json
import re
from collections.abc import Iterator

from workbench.tools.docs.readers import html
from workbench.tools.docs.readers.lines import Line, Unreadable, clean_lines, decode

_ADORNMENT = re.compile(r"""([=\-~^"'`#*+_:.])\1{2,}\s*""")
_TABLE_START = re.compile(r"\.\. (list|csv)-table::.*|\+-[-+]*\+|=+( +=+)+")


def markdown(text: str, part: str = "") -> Iterator[Line]:
    from markdown_it import MarkdownIt

    lines = clean_lines(text)
    # Front matter would otherwise be taken for an underlined heading.
    skipped = lines.index("---", 1) + 1 if lines[0] == "---" and "---" in lines[1:50] else 0
    tokens = MarkdownIt().enable("table").disable("inline").parse("\n" * skipped + "\n".join(lines[skipped:]))
    headings = {
        token.map[0]: (int(token.tag[1]), tokens[position + 1].content)
        for position, token in enumerate(tokens)
        if token.type == "heading_open" and token.map
    }
    read = [[Line(line, at + 1, part, *headings.get(at, (0, "")))] for at, line in enumerate(lines)]
    for token in tokens:
        start, end = token.map or (0, 0)
        if token.type == "table_open":
            header = "\n".join(re.sub(r"([ -])\1{3,}", r"\1", line) for line in lines[start : start + 2])
            read[start + 2 : end] = [[row._replace(header=header)] for (row,) in read[start + 2 : end]]
        elif token.type == "html_block" and re.match(r"(?is)\s*<table.*</table>", token.content):
            rows = [row._replace(number=row.number + start, part=part) for row in html.page(token.content)]
            read[start:end] = [rows, *[[]] * (end - start - 1)]
    for group in read:
        yield from group


def restructured_text(text: str) -> Iterator[Line]:
    """reStructuredText, where a style of underlining takes its level from the order of first use."""
    lines = ["", *clean_lines(text), ""]
    headers = _table_headers(lines)
    styles: list[tuple[str, bool]] = []
    for number in range(1, len(lines) - 1):
        above, line, below = lines[number - 1 : number + 2]
        overlined = above == below
        is_title = line.strip() and not _ADORNMENT.fullmatch(line) and (overlined or line == line.lstrip())
        if (
            is_title
            and _ADORNMENT.fullmatch(below)
            and (overlined or not above or _ADORNMENT.fullmatch(above))
        ):
            style = (below[0], overlined)
            styles += [] if style in styles else [style]
            yield Line(line, number, "", styles.index(style) + 1, line)
        else:
            yield Line(line, number, header=headers.get(number, ""))


def notebook(data: bytes) -> Iterator[Line]:
    try:
        cells = [(cell["cell_type"], "".join(cell["source"])) for cell in json.loads(decode(data))["cells"]]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise Unreadable("it is not a notebook in format 4; open it in Jupyter and save it") from None
    for position, (kind, source) in enumerate(cells, 1):
        part = f"cell {position}"
        if kind == "markdown":
            yield from markdown(source, part)
        else:
            yield from (Line(line, number, part) for number, line in enumerate(clean_lines(source), 1))


def _table_headers(lines: list[str]) -> dict[int, str]:
    """The header of each line that is in the body of a reStructuredText table, by position."""
    headers: dict[int, str] = {}
    at = 0
    while at < len(lines):
        start, at = at, at + 1
        if not _TABLE_START.fullmatch(first := lines[start].strip()):
            continue
        while at < len(lines) and not _ends_table(lines, start, at):
            at += 1
        inside = [(row, lines[row].strip()) for row in range(start + 1, at)]
        if "list-table" in first:
            body = [row for row, text in inside if text.startswith("* -")][1:]
        elif "csv-table" in first:
            body = [row + 1 for row, text in inside if text.startswith(":header:")]
        else:
            body = [row + 1 for row, text in inside[:-1] if text.startswith(("+=", "=="))]
        if body:
            head = [line for line in lines[start : body[0]] if re.search(r"[^-+=\s]", line)]
            headers |= dict.fromkeys(range(body[0], at), "\n".join(head))
    return headers


def _ends_table(lines: list[str], start: int, at: int) -> bool:
    first, line = lines[start].lstrip(), lines[at]
    if first.startswith(".."):
        return bool(line) and len(line) - len(line.lstrip()) <= len(lines[start]) - len(first)
    return not line and (first.startswith("+") or lines[at - 1] == lines[start])
