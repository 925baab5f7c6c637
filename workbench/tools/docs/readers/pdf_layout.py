"""Lines and tables from the characters of a PDF page, which pdfplumber gives with their places.

A PDF marks no superscript, struck-out word or table: each is known only by where things are drawn.
Characters are taken in the order of drawing, which keeps the columns of an article apart.
"""

import itertools
import math
import re
import statistics
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from workbench.tools.docs.readers.lines import Line, styled, table
from workbench.tools.docs.readers.pdf_tables import Cell, header_rows, prose_and_tables, unruled_rows

UNKNOWN = "\ufffd"  # a character whose font does not say what it is
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "\n": " ", "\r": " "})
# TeX's bitmap fonts have no name and no table of characters, but keep these in known places.
_TEX = {16: "“", 17: "”", 21: "–", 22: "—", 27: "ff", 28: "fi", 29: "fl", 30: "ffi", 31: "ffl", 136: "•"}
# Some copies of TeX's fonts for mathematics call − "¡" and θ "µ". Letters that they cannot hold give them away.
_NOT_MATHEMATICS = re.compile(r"(?![§¬°±µ¶·×])[¡-Ä]")
_SPACE, _COLUMN_GAP = 0.12, 0.9  # in font sizes
_MOST_EDGES = 2000  # a page with more is a drawing, in which looking for tables is slow


class _Glyph(NamedTuple):
    text: str
    left: float
    right: float
    base: float  # the height of its baseline, below the top of the page and so negative
    size: float
    is_code: bool
    struck: bool = False


def lines(page: Any) -> list[Line]:
    """The text of the page, not yet numbered."""
    glyphs = _with_strikes(_glyphs(page.chars), page)
    grids = [grid for found in _ruled_tables(page) if (grid := _filled(found, glyphs))]
    owners = {glyph: number for number, (_, inside) in enumerate(grids) for glyph in inside}
    found: list[Line] = []
    written = set()
    for owner, run in itertools.groupby(glyphs, owners.get):
        if owner is None:
            found += prose_and_tables([_cells(row) for row in _rows(list(run))])
        elif owner not in written:
            written.add(owner)
            found += grids[owner][0]
    return found


def _glyphs(chars: list[dict[str, Any]]) -> list[_Glyph]:
    # A character's box includes any text rise and its matrix does not, so the font's usual offset is needed.
    offsets = defaultdict(list)
    for char in chars:
        if char["upright"] and char["size"]:
            offsets[char["fontname"]].append(round((char["y0"] - char["matrix"][5]) / char["size"], 2))
    descent = {font: statistics.mode(found) for font, found in offsets.items()}
    typewriters = _typewriters(chars)
    mislabelled = {_mathematics_font(char) for char in chars if _NOT_MATHEMATICS.match(char["text"])} - {""}
    glyphs = []
    for char in chars:
        a, b, _, _, x, y = char["matrix"]
        if abs(b) < 1e-3 and a > 0:
            size = char["size"]
            place = char["x0"], char["x1"], -char["bottom"] - descent.get(char["fontname"], 0) * size, size
        else:  # turned text is measured along its own direction, away from the rest
            scale = math.hypot(a, b) or 1
            left = (x * a + y * b) / scale + 10_000
            place = left, left + char["adv"] * scale, (y * a - x * b) / scale, char["width"]
        text = char["text"].translate(_LIGATURES)
        if code := re.fullmatch(r"\(cid:(\d+)\)", text):
            text = _TEX.get(int(code[1]), UNKNOWN) if char["fontname"] == "unknown" else UNKNOWN
        elif (
            mislabelled and _mathematics_font(char) in mislabelled and not re.fullmatch(r"[A-Za-z\s]*", text)
        ):
            text = UNKNOWN
        glyphs.append(_Glyph(text, *place, _font(char) in typewriters))
    return list(dict.fromkeys(glyphs))  # bold type is sometimes faked by drawing twice


def _mathematics_font(char: dict[str, Any]) -> str:
    found = re.search(r"(?i)cm(mi|sy|ex)b?\d", str(char["fontname"]))
    return found[0] if found else ""


def _font(char: dict[str, Any]) -> tuple[str, float]:
    return char["fontname"], round(char["size"], 2)


def _typewriters(chars: list[dict[str, Any]]) -> set[tuple[str, float]]:
    """The fonts that are named so, or in which narrow and wide letters have one width."""
    widths: dict[tuple[str, float], dict[str, float]] = defaultdict(dict)
    for char in chars:
        if char["text"].isascii() and char["text"].isalpha():
            widths[_font(char)][char["text"]] = char["width"]
    return {
        font
        for font, found in widths.items()
        if re.search("Mono|Courier", str(font[0]))
        or (
            len(found) > 3
            and found.keys() & set("ilftr")
            and max(found.values()) < 1.02 * min(found.values())
        )
    }


def _with_strikes(glyphs: list[_Glyph], page: Any) -> list[_Glyph]:
    """Mark the characters that have a rule of about their own length through them."""
    rules = [
        (r["x0"], r["x1"], -(r["top"] + r["bottom"]) / 2)
        for r in [*page.lines, *page.rects]
        if r["height"] < 2
    ]
    for note in page.annots:
        if "StrikeOut" in str(note["data"].get("Subtype")):
            corners = note["data"].get("QuadPoints") or [note[key] for key in ("x0", "y0", "x1", "y1") * 2]
            for quad in (corners[at : at + 8] for at in range(0, len(corners), 8)):
                rules.append(
                    (
                        min(quad[::2]),
                        max(quad[::2]),
                        statistics.mean(quad[1::2]) - note["y0"] - note["bottom"],
                    )
                )
    struck = set()
    for left, right, height in rules if len(rules) < _MOST_EDGES else []:
        crossed = [
            g
            for g in glyphs
            if 0.15 * g.size < height - g.base < 0.5 * g.size and left < (g.left + g.right) / 2 < right
        ]
        if len(crossed) > 0 and sum(g.right - g.left for g in crossed) > 0.7 * (right - left):
            struck.update(crossed)
    return [glyph._replace(struck=True) if glyph in struck else glyph for glyph in glyphs]


def _rows(glyphs: list[_Glyph]) -> Iterator[list[_Glyph]]:
    row: list[_Glyph] = []
    largest = None
    for glyph in glyphs:
        if largest and abs(glyph.base - largest.base) > 0.7 * max(glyph.size, largest.size):
            yield row
            row, largest = [], None
        if glyph.text.strip() and (not largest or glyph.size > largest.size):
            largest = glyph
        if largest:
            row.append(glyph)
    if row:
        yield row


def _cells(row: list[_Glyph]) -> list[Cell]:
    """A line's text, in pieces where it has wide gaps."""
    visible = [glyph for glyph in row if glyph.text.strip()]
    size = max(glyph.size for glyph in visible)
    base = statistics.median_low(glyph.base for glyph in visible if glyph.size > 0.9 * size)

    def script(glyph: _Glyph) -> str:
        rise = (glyph.base - base) / (size or 1)
        if glyph.size > 0.9 * size and not (abs(rise) > 0.25 and glyph.text in "0123456789+-−"):
            return ""
        return "^" if rise > 0.15 else "_" if rise < -0.08 else ""

    pieces: list[list[_Glyph]] = [[]]
    is_listing, spaced, edge = all(glyph.is_code for glyph in visible), False, visible[0].left
    for glyph in row:
        if not glyph.text.strip():
            spaced = True
            continue
        gap = glyph.left - edge
        jumps_back = gap < -2 * size
        if (gap > _COLUMN_GAP * size or jumps_back) and not is_listing and pieces[-1]:
            pieces.append([])
        elif spaced or gap > _SPACE * size or jumps_back:
            width = round(gap / (glyph.right - glyph.left or 1)) if is_listing else 1
            glyph = glyph._replace(text=" " * min(80, max(1, width)) + glyph.text)
        pieces[-1].append(glyph)
        spaced, edge = False, glyph.right if jumps_back else max(edge, glyph.right)

    def text(glyphs: Iterator[_Glyph]) -> str:
        return "".join(
            styled("".join(g.text for g in run), style) for style, run in itertools.groupby(glyphs, script)
        )

    return [
        Cell(
            "".join(
                styled(text(run), "~~" * struck)
                for struck, run in itertools.groupby(piece, lambda g: g.struck)
            ),
            piece[0].left,
            piece[-1].right,
            base,
        )
        for piece in pieces
    ]


def _ruled_tables(page: Any) -> list[Any]:
    if not 3 < len(page.edges) < _MOST_EDGES:
        return []
    # On a turned page a rule can be a hair off level, and pdfplumber would take it for a slope.
    level = [
        {**edge, "object_type": "line", "bottom": edge["top"]}
        for edge in page.curve_edges
        if 0 < edge["height"] < 0.01
    ]
    plumb = [{**edge, "object_type": "line"} for edge in page.curve_edges if 0 < edge["width"] < 0.01]
    return list(page.find_tables({"explicit_horizontal_lines": level, "explicit_vertical_lines": plumb}))


def _filled(found: Any, glyphs: list[_Glyph]) -> tuple[list[Line], list[_Glyph]] | None:
    """A ruled table's lines and characters; None for the frames of a plot, which hold little text."""
    lefts, tops = (sorted({box[side] for box in found.cells}) for side in (0, 1))
    bands: list[list[list[Cell]]] = [[[] for _ in lefts] for _ in tops]
    inside: list[_Glyph] = []
    filled = 0
    for left, top, right, bottom in found.cells:
        held = [
            g
            for g in glyphs
            if top <= -g.base - g.size / 4 < bottom and left <= (g.left + g.right) / 2 < right
        ]
        rows = [_cells(row) for row in _rows(held)]
        if sum(len(row) > 1 for row in rows) > 2:
            return None  # only some of its columns are ruled
        inside, filled = inside + held, filled + bool(rows)
        for (row, y), (column, x) in itertools.product(enumerate(tops), enumerate(lefts)):
            if top <= y < bottom and left <= x < right:
                bands[row][column] = [cell for cells in rows for cell in cells]
    if min(len(lefts), len(tops)) < 2 or 2 * filled <= len(found.cells):
        return None
    grid = [row for band in bands for row in unruled_rows(band)]
    return list(table(grid, header_rows(grid))), inside
