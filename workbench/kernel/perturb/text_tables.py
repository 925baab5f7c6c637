"""Rewrites the table in a text file, and leaves its titles, comments and header where they are."""

import csv
import io
import re
from collections import Counter

import numpy as np

from workbench.kernel.perturb.columns import Editor

_DELIMITERS = ("\t", ";", ",", "|", " ")
_COMMENTS = ("#", "%", "!", "//")
_SAMPLE_LINES = 500
_NUMBER = re.compile(r"\s*[-+]?(\d+(?:[.,]\d*)?|\.\d+)([eE][-+]?\d+)?\s*")
_SETTING = re.compile(r"(?<![\w./])\d+\.\d+(?![\d.])")

Record = tuple[str, list[str]]  # as written, and its fields; a comment has none


def changed(editor: Editor, source: str, text: str) -> str | None:
    """`text` with its table changed; None if it holds none, or nothing changes."""
    lines = io.StringIO(text, newline="").readlines()
    delimiter = max(_DELIMITERS, key=lambda option: _regularity(lines[-_SAMPLE_LINES:], option))
    records = _records(lines, delimiter)
    width = _usual_width(records)[0]
    body = [place for place, (_, fields) in enumerate(records) if fields and len(fields) == width]
    header = _header_rows([records[place][1] for place in body[:_SAMPLE_LINES]])
    names = records[body[header - 1]][1] if header else [f"column {place + 1}" for place in range(width)]
    heading, body = body[header - 1] if header else None, body[header:]
    if len(body) < 3:
        return None
    cells = np.array([records[place][1] for place in body], object)
    columns = editor.table(source, list(zip(map(str.strip, names), cells.T, strict=True)))
    if not columns and editor.change.kind != "nudge":  # which moves the settings above whole counts too
        return None
    columns = columns or list(cells.T)
    table, ending = io.StringIO(), "\r\n" if lines[0].endswith("\r\n") else "\n"
    if delimiter == " ":
        table.writelines(" ".join(row) + ending for row in zip(*columns, strict=True))
    else:
        csv.writer(table, delimiter=delimiter, lineterminator=ending).writerows(zip(*columns, strict=True))
    rows = set(body)
    before = "".join(
        written if place == heading else _SETTING.sub(lambda found: _setting(editor, found[0]), written)
        for place, (written, _) in enumerate(records[: body[0]])
    )
    after = "".join(records[place][0] for place in range(body[0], len(records)) if place not in rows)
    return before + table.getvalue() + after


def _setting(editor: Editor, written: str) -> str:
    return written if (new := editor.scalar(float(written))) == float(written) else repr(new)


def _records(lines: list[str], delimiter: str) -> list[Record]:
    blanked = ["" if line.lstrip().startswith(_COMMENTS) else line for line in lines]
    if delimiter == " ":
        return [(line, blank.split()) for line, blank in zip(lines, blanked, strict=True)]
    reader, records, start = csv.reader(blanked, delimiter=delimiter), [], 0
    for fields in reader:
        records.append(("".join(lines[start : reader.line_num]), fields if any(fields) else []))
        start = reader.line_num
    return records


def _usual_width(records: list[Record]) -> tuple[int, float]:
    """The number of fields that most records have, and the share of those."""
    widths = Counter(len(fields) for _, fields in records if fields)
    width, count = widths.most_common(1)[0] if widths else (0, 0)
    return width, count / (widths.total() or 1)


def _regularity(lines: list[str], delimiter: str) -> float:
    """How well `delimiter` splits the lines. Of equally good ones, the first is the likeliest."""
    width, share = _usual_width(_records(lines, delimiter))
    return 0.0 if width < 2 else min(share, 0.6)


def _header_rows(rows: list[list[str]]) -> int:
    """Those before the first with a number in a column of numbers. A table of words has one."""
    is_number = np.array([[bool(_NUMBER.fullmatch(field)) for field in row] for row in rows], bool, ndmin=2)
    numeric = is_number[len(rows) // 2 :].mean(axis=0) > 0.5
    if not numeric.any():
        return min(1, len(rows))
    is_filled = np.array([[bool(field.strip()) for field in row] for row in rows])
    first = int(np.argmax(is_number[:, numeric].sum(axis=1) > is_filled[:, numeric].sum(axis=1) / 2))
    # Columns may be named by rising numbers, such as years or wavelengths; the first one then still has a word.
    names = [float(field.replace(",", ".")) for field in rows[0][1:] if _NUMBER.fullmatch(field)]
    is_named = (
        len(names) == len(rows[0]) - 1 and names == sorted(set(names)) and (numeric[0] or len(names) > 1)
    )
    return first or int(is_named and not is_number[0, 0])
