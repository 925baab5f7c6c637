"""Previews of text files: lines as they stand, and the columns of a table or the outline of JSON."""

import contextlib
import csv
import gzip
import io
import itertools
import json
import re
import warnings
import zlib
from collections import Counter
from pathlib import Path
from typing import Any

from workbench import settings
from workbench.calls.secrets import MASK, mask
from workbench.kernel.cell.descriptions import columns_of
from workbench.kernel.inputs.credentials import PICKLES
from workbench.text import count, decoded, one_line, text_and_encoding

_BYTES = 2_000_000
_HEADER_LINES, _ROWS, _OTHER_LINES, _WIDTH = 50, 4, 25, 300
_COMMENT = ("#", "%", "!", "//", ";")
_SEPARATORS = ("\t", ";", ",", "|", None)  # None: white space
_ASSIGNMENT = re.compile(r"""(?<![\w-])([\w-]{1,60})["']?[ \t]*[:=][ \t]*["']?([^\s"',]+)""")


def preview(path: Path) -> str:
    if PICKLES & set(path.suffixes):
        return "a pickle, which is not opened for a preview"
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            head = file.read(_BYTES)
    except (EOFError, zlib.error):
        return "a damaged gzip file"
    whole = len(head) < _BYTES
    if not whole and not head.startswith((b"\xff\xfe", b"\xfe\xff")):  # a cut may split a character
        head = head.rpartition(b"\n")[0] or head
    try:
        text = decoded(head)
    except ValueError:
        return "binary, of no format known here"
    if not text.strip():
        return "empty"
    if whole and text.lstrip().startswith(("{", "[")):
        with contextlib.suppress(ValueError, RecursionError):
            return f"JSON\n{_without_secrets(_outline(json.loads(text), 0))}"
    lines = mask(text).splitlines()
    size = f"{'' if whole else 'of which only the start was read: '}{count(len(lines), 'line')}"
    marked = "utf-8-sig" if head.startswith(b"\xef\xbb\xbf") else text_and_encoding(head)[1]
    start, table = _table(lines)
    is_wide = max(map(len, lines[start : start + _ROWS])) > _WIDTH // 2
    shown = lines[: start + (1 + _ROWS if table or is_wide else _OTHER_LINES)]
    if table and whole and len(rest := lines[len(shown) :]):  # a table may end with a total or a note
        shown += rest if len(rest) <= 3 else ["[…]", *rest[-2:]]
    if start > _HEADER_LINES:
        shown[_HEADER_LINES - 8 : start - 8] = [f"[… {start - _HEADER_LINES} more lines …]"]
    first = "\n".join(line if len(line) <= _WIDTH else f"{line[:_WIDTH]}…" for line in shown)
    return _without_secrets(f"text, {marked}, {size}. {table}It begins:\n{first}")


def _table(lines: list[str]) -> tuple[int, str]:
    """The line at which a table starts, after comments or a title, and how pandas reads it; "" if it is no table."""
    import pandas as pd

    body = next(
        (n for n, line in enumerate(lines) if line.strip() and not line.lstrip().startswith(_COMMENT)), 0
    )
    if lines[body].lstrip().startswith(("{", "[", "<")):
        return body, ""
    for separator in _SEPARATORS:
        with contextlib.suppress(csv.Error, ValueError), warnings.catch_warnings(action="ignore"):
            rows = [_fields(line, separator) for line in lines[body : body + 200]]
            width, times = Counter(len(row) for row in rows if row).most_common(1)[0]
            if width < 2 or times < max(2, 0.6 * sum(map(bool, rows))):
                continue
            skipped = next((n for n, row in enumerate(rows) if len(row) == width and any(row[1:])), 0)
            options: dict[str, Any] = {"sep": separator or r"\s+", "skiprows": body + skipped}
            if all(re.fullmatch(r"\s*[-+]?[\d.,]+([eE][-+]?\d+)?\s*", field) for field in rows[skipped]):
                options["header"] = None
            if separator != "," and any(re.fullmatch(r"-?\d+,\d+", field) for field in rows[-1]):
                options["decimal"] = ","
            frame = pd.read_csv(io.StringIO("\n".join(lines)), **options)
            call = ", ".join(f"{name}={value!r}" for name, value in options.items() if value != 0)
            return body + skipped, f"read_csv({call}) gives them as {columns_of(frame, ranges=True)}.\n"
    return body, ""


def _fields(line: str, separator: str | None) -> list[str]:
    return next(csv.reader([line], delimiter=separator), []) if separator else line.split()


def _outline(value: Any, depth: int) -> str:
    if isinstance(value, dict) and depth < 5:
        items = [f"{key!r}: {_outline(item, depth + 1)}" for key, item in itertools.islice(value.items(), 25)]
        return "{" + ", ".join(items) + f", … {len(value):,} keys" * (len(value) > 25) + "}"
    if isinstance(value, list) and depth < 5:
        shown = 1 if value and isinstance(value[0], dict | list) else 4
        items = [_outline(item, depth + 1) for item in value[:shown]]
        return "[" + ", ".join(items) + f", … {len(value):,} items" * (len(value) > shown) + "]"
    return "…" if isinstance(value, dict | list) else one_line(mask(repr(value)), 80)


def _without_secrets(text: str) -> str:
    """Also those of other programs' configuration files, such as `password: …`."""
    return _ASSIGNMENT.sub(
        lambda found: (
            found[0].removesuffix(found[2]) + MASK
            if settings.is_secret(found[1].replace("-", "_"), found[2], shortest=1)
            else found[0]
        ),
        text,
    )
