"""Document discovery: the user's folder, added files, synced repositories and the built-in pages."""

import functools
import json
import os
import re
import stat
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from workbench import settings
from workbench.errors import ConfigurationError, FormatError, UsageError, check_version
from workbench.files import bundled, write_atomically
from workbench.tools.docs import added_files, chunks, readers
from workbench.tools.docs.passages import Passage
from workbench.tools.docs.text_store import Name

BUILT_IN = "built-in"
CODES_PAGE = "workbench:codes/pilot"
MANUAL = "workbench:manual/"
_CHOICE_FORMAT = 1
# Generated lists, which would nearly double the time that the built-in pages take to embed.
_NOT_INDEXED = ("reference.md", "benchmarks.md")
_EXAMPLE_QUESTION = re.compile(
    r"""(?:(?<=ask\(")|(?<=search\(")|(?<=query\(")|(?<=--question ")|(?<=--query ")|(?<=search "))[^"\n]+"""
    r"""|(?<=["“])\w[^"“”\n]*\?(?=["”])|(?<=\| )[A-Z][^|\n]*\?[^|\n]*(?= \|)"""
)
_PASSED_OVER = frozenset(["_build", "_sources", "node_modules", "__pycache__", "site-packages"])
# People expect these to be indexed, so a search tells them that they were not. `ignored` lists the rest.
_UNSUPPORTED = re.compile(
    r"\.(docm?|od[tps]|rtf|pptx?|xlsx?|epub|pages|tex|rnw|adoc|asciidoc|org|mht(ml)?|djvu)"
)


class Document(NamedTuple):
    stamp: str  # changes whenever the passages might
    path: str = ""
    text: str = ""  # Markdown, for a page that is not a file
    problem: str = ""

    def read(self) -> tuple[list[Passage], str]:
        """Its passages, and what could not be read."""
        if self.problem:
            return [], self.problem
        try:
            lines = list(readers.read(Path(self.path)) if self.path else readers.markdown(self.text))
        except readers.Unreadable as error:
            return [], str(error)
        passages = chunks.cut(line for line in lines if not line.omission)
        omissions = "; ".join(line.omission for line in lines if line.omission)
        return passages, omissions or ("it holds no text" if self.path and not passages else "")


def documents_folder() -> Path | None:
    """`WORKBENCH_DOCS_DIR`, else the folder that was last indexed by name, else `resources/` if it exists."""
    if named := settings.setting("WORKBENCH_DOCS_DIR"):
        folder = Path(named).expanduser().resolve()
        if not folder.is_dir():
            raise ConfigurationError(
                f"WORKBENCH_DOCS_DIR names {folder}, which is not a folder. Correct or unset it."
            )
        return folder
    return next(
        (path.resolve() for path in (_remembered(), Path("resources")) if path and path.is_dir()), None
    )


def checked_folder(folder: str | os.PathLike[str]) -> Path:
    path = Path(folder).expanduser().resolve()
    if not path.is_dir():
        raise UsageError(f"{path} is not a folder. Name the folder that holds the documents.")
    return path


def remember(folder: Path | None) -> None:
    """Make `folder` the documents' folder from now on; with None, go back to the default."""
    choice = {"version": _CHOICE_FORMAT, "folder": folder and str(folder)}
    write_atomically(settings.home() / "docs" / "folder.json", json.dumps(choice))


def _remembered() -> Path | None:
    path = settings.home() / "docs" / "folder.json"
    try:
        choice = json.loads(path.read_bytes())
        check_version(path, choice["version"], _CHOICE_FORMAT, "delete that file")
        return Path(choice["folder"]) if choice["folder"] else None
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError):
        raise FormatError(
            f"{path} is damaged. Delete it, and run `workbench docs index DIR` again."
        ) from None


def scan(store: Path, folder: Path | None) -> dict[Name, Document]:
    """Every document as it is now, the user's first. `store` is the `docs` folder of Workbench's home."""
    found = {name: document for name, document in _entries(store, folder) if document}
    for file, original in added_files.originals(store).items():
        if ("added", file) in found and os.path.isfile(original):
            found["added", file] = _file(original)
    return found | built_in()


def ignored(store: Path, folder: Path | None) -> list[str]:
    """What is not taken for a document: code, data, pictures and generated folders."""
    return [file for (_, file), document in _entries(store, folder) if not document]


def _entries(store: Path, folder: Path | None) -> Iterator[tuple[Name, Document | None]]:
    for origin, root in {"folder": folder, "added": store / "added", "synced": store / "synced"}.items():
        if root and root.is_dir():
            # A link in someone else's repository could point at any of the user's files.
            for file, document in _walk(str(root), "", {os.path.realpath(store)}, links=origin != "synced"):
                yield (origin, file), document


@functools.cache
def built_in() -> dict[Name, Document]:
    """The primer, the manual and the error codes. They are stamped by content: installations share a home."""
    primer = sorted((Path(__file__).parent / "primer").glob("*.md"))
    pages = {f"workbench:primer/{path.name}": path.read_text("utf-8") for path in primer}
    for path in sorted(bundled("docs").glob("*.md")):
        if path.name not in _NOT_INDEXED:
            # An example would be the best match for the very question that it shows and does not answer.
            pages[MANUAL + path.name] = _EXAMPLE_QUESTION.sub("…", path.read_text("utf-8"))
    return {
        (BUILT_IN, file): Document(f"{chunks.VERSION} {zlib.crc32(text.encode())}", text=text)
        for file, text in (pages | _code_pages()).items()
    }


def _walk(folder: str, prefix: str, seen: set[str], *, links: bool) -> Iterator[tuple[str, Document | None]]:
    if (real := os.path.realpath(folder)) in seen:
        return
    seen.add(real)
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: (entry.is_symlink(), entry.name))
    except OSError as error:
        yield prefix or "./", _unreadable(error)
        return
    for entry in entries:
        if entry.name.startswith((".", "~$")):
            continue
        name = prefix + os.fsencode(entry.name).decode("utf-8", "backslashreplace")
        suffix = readers.format_of(name)
        if entry.name in _PASSED_OVER or (entry.is_symlink() and not links):
            yield name, None
        elif os.path.isdir(entry):
            yield from _walk(entry.path, f"{name}/", seen, links=links)
        else:
            yield (
                name,
                _file(entry.path) if suffix in readers.READERS or _UNSUPPORTED.fullmatch(suffix) else None,
            )


def _file(path: str) -> Document:
    try:
        facts = os.stat(path)
    except OSError as error:
        return _unreadable(error)
    if not stat.S_ISREG(facts.st_mode):
        return Document("special", problem="it is not an ordinary file")
    # The change time also catches an edit that keeps the size and restores the modification time.
    return Document(f"{chunks.VERSION} {facts.st_size} {facts.st_mtime_ns} {facts.st_ctime_ns}", path)


def _unreadable(error: OSError) -> Document:
    return Document(f"error {error.errno}", problem=error.strerror or str(error))


def _code_pages() -> dict[str, str]:
    from workbench.tools.pandawms.diagnose import code_table

    codes = (code for code in code_table.table().values() if code.source == "pilot")
    sections = (f"# Pilot error {code.code} {code.acronym}\n{code.meaning} {code.advice}\n" for code in codes)
    return {CODES_PAGE: "\n".join(sections)}
