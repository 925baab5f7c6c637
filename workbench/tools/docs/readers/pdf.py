"""The reader of PDF files: pages, bookmarks as headings, and the pages that could not be read."""

import io
import itertools
import logging
import math
import statistics
from collections.abc import Iterator
from typing import Any

from workbench.tools.docs.readers import pdf_layout
from workbench.tools.docs.readers.lines import Line, Unreadable, clean_lines, cleaned

_STAMP = 200  # characters: a scanned page may carry this much of a running head or a library's stamp


def read(data: bytes) -> Iterator[Line]:
    import pdfplumber

    for library in ("pypdf", "pdfminer"):
        logging.getLogger(library).setLevel(logging.ERROR)  # they warn of every small flaw that they mend
    bookmarks = _bookmarks(data)
    unread, garbled, has_text = [], [], False
    before: list[Line] = []
    with pdfplumber.open(io.BytesIO(data)) as document:
        for number, page in enumerate(document.pages, 1):
            page = _upright(page)
            lines = _continued(before, cleaned(pdf_layout.lines(page)))
            text = "".join(line.text for line in lines)
            if 5 * text.count(pdf_layout.UNKNOWN) > len(text):
                lines, text = [], ""
            if _is_picture(page, text):
                unread.append(number)
            elif pdf_layout.UNKNOWN in text:
                garbled.append(number)
            page.close()  # frees its characters
            has_text, before = has_text or bool(text), lines
            folded = [" ".join(line.text.lower().split()) for line in lines]
            starts = {
                next((at for at, line in enumerate(folded) if line.endswith(title.lower())), 0): (
                    level,
                    title,
                )
                for on_page, level, title in bookmarks
                if on_page == number - 1
            }
            for at, line in enumerate(lines):
                yield Line(line.text, at + 1, f"page {number}", *starts.get(at, (0, "")), line.header)
    if not has_text:
        raise Unreadable("it holds no text; if it is a scan, run text recognition on it")
    if unread:
        remedy = "if scanned, run text recognition on it"
        yield Line("", 0, omission=f"only {_pages(unread)}, with no readable text; {remedy}")
    if garbled:
        reason = f"whose font does not say what they are; they show as {pdf_layout.UNKNOWN}"
        yield Line("", 0, omission=f"only some symbols on {_pages(garbled)}, {reason}")


def _upright(page: Any) -> Any:
    """The page, turned so that most of its text runs from left to right."""
    angles = [
        round(math.atan2(char["matrix"][1], char["matrix"][0]) / (math.pi / 2)) % 4 for char in page.chars
    ]
    if not (quarters := statistics.mode(angles or [0])):
        return page
    page.close()
    source = page.page_obj
    source.attrs["Rotate"] = source.rotate = (source.rotate + 90 * quarters) % 360
    return type(page)(page.pdf, source, page.page_number)


def _is_picture(page: Any, text: str) -> bool:
    if not text:
        return bool(page.images or page.curves or page.chars)
    covered = sum(image["width"] * image["height"] for image in page.images)
    return len(text) < _STAMP and bool(2 * covered > page.width * page.height)


def _continued(before: list[Line], lines: list[Line]) -> list[Line]:
    """Give a table that runs on from the foot of the page before the header that it had there."""
    header = next((line.header for line in before[:-4:-1] if line.header), "")
    start = next((at for at, line in enumerate(lines[:3]) if line.text.startswith("| ")), None)
    if not header or start is None or any(line.text.lower().startswith("tab") for line in lines[:start]):
        return lines
    first = lines[start].text
    if first in header or first.count(" | ") != header.split("\n")[-1].count(" | "):
        return lines
    rows = list(itertools.takewhile(lambda line: line.text.startswith("| "), lines[start:]))
    if not any(letter.isdigit() for letter in first):  # more likely the header of another table
        return lines
    carried = [row._replace(header=header) for row in rows if not row.text.startswith("| ---")]
    heading = [Line(text, 0) for text in header.split("\n")]
    return [*lines[:start], *heading, *carried, *lines[start + len(rows) :]]


def _pages(numbers: list[int]) -> str:
    runs = (
        [n for _, n in run]
        for _, run in itertools.groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    )
    ranges = (f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return f"page{'s' * (len(numbers) > 1)} {', '.join(ranges)}"


def _bookmarks(data: bytes) -> list[tuple[int | None, int, str]]:
    """The page, level and title of each."""
    import pypdf

    reader = pypdf.PdfReader(io.BytesIO(data))
    titles = []
    waiting: list[tuple[Any, int]] = [(entry, 1) for entry in reader.outline]
    while waiting:
        entry, level = waiting.pop(0)
        if isinstance(entry, list):
            waiting += [(inner, level + 1) for inner in entry]
        else:
            title = " ".join(clean_lines(entry.title or "")).strip()
            titles.append((reader.get_destination_page_number(entry), level, title))
    return titles
