"""Reads and appends to a user's text file, keeping its encoding and line endings."""

from dataclasses import dataclass
from pathlib import Path

from workbench.errors import UsageError
from workbench.text import text_and_encoding

_LARGEST = 20 * 2**20


@dataclass(frozen=True)
class Document:
    path: Path
    text: str
    encoding: str
    line_end: str

    @classmethod
    def read(cls, path: Path) -> "Document":
        if path.stat().st_size > _LARGEST:
            raise UsageError(f"{path} is larger than {_LARGEST >> 20} MiB. Give a shorter text file.")
        data = path.read_bytes()
        text, encoding = text_and_encoding(data)
        if "\0" in text or data.startswith(b"%PDF-"):
            raise UsageError(f"{path} is not a text file. Save it as text, in UTF-8.")
        line_end = "\r\n" if "\r\n" in text else "\n"
        return cls(path, text.replace("\r\n", "\n").replace("\r", "\n"), encoding, line_end)

    def append(self, text: str) -> None:
        """Add to the file's end. What it holds is never rewritten, so no edit of the person's can be lost."""
        with self.path.open("ab") as file:
            file.write(text.replace("\n", self.line_end).encode(self.encoding, "xmlcharrefreplace"))
