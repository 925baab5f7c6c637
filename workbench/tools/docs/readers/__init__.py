"""Readers of documents, chosen by the file's name. Each gives numbered lines and headings."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from workbench.text import one_line, printable
from workbench.tools.docs.readers import html, markup, pdf, word
from workbench.tools.docs.readers.lines import Line, Unreadable, decode
from workbench.tools.docs.readers.markup import markdown

__all__ = ["READERS", "Line", "Unreadable", "format_of", "markdown", "read"]

LARGEST_TEXT = 20_000_000  # bytes
LARGEST_FILE = 200_000_000  # for PDFs, Word files and notebooks, which are mostly pictures

READERS: dict[str, Callable[[bytes], Iterable[Line]]] = {
    **dict.fromkeys([".md", ".markdown", ".mdx", ".qmd", ".rmd"], lambda data: markdown(decode(data))),
    **dict.fromkeys([".rst", ".txt", ".text"], lambda data: markup.restructured_text(decode(data))),
    **dict.fromkeys([".html", ".htm", ".xhtml"], html.read),
    ".pdf": pdf.read,
    ".docx": word.read,
    ".ipynb": markup.notebook,
}
_BARE_NAMES = ("readme", "install", "changelog", "changes", "news", "notes", "faq", "howto", "contributing")


def format_of(name: str) -> str:
    """The suffix that says how to read a file. A bare `README` and its like count as Markdown."""
    stem, suffix = os.path.splitext(os.path.basename(name).lower())
    return ".md" if not suffix and stem.partition(" (")[0] in _BARE_NAMES else suffix


def read(path: Path) -> list[Line]:
    """The lines of a document, without keys or control characters. Raises `Unreadable`."""
    suffix = format_of(path.name)
    if suffix not in READERS:
        raise Unreadable(f"{suffix or 'such'} files cannot be read; save it as PDF, .docx, HTML or text")
    limit = LARGEST_FILE if suffix in (".pdf", ".docx", ".ipynb") else LARGEST_TEXT
    try:
        if path.stat().st_size > limit:
            raise Unreadable(f"it is larger than {limit // 1_000_000} MB; split it")
        data = path.read_bytes()
    except OSError as error:
        raise Unreadable(error.strerror or str(error)) from None
    try:
        return list(READERS[suffix](data))
    except Unreadable:
        raise
    except Exception as error:  # parsers raise all sorts, and one file must not stop the rest
        reason = one_line(printable(str(error)), 80)
        raise Unreadable(f"it is damaged or needs a password ({reason}); export it again") from None
