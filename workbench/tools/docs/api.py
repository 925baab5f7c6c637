"""The documentation tools: search, index, add, remove, watch, status and dump."""

import os
import threading
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import pandas as pd

from workbench import settings
from workbench.errors import UsageError, WorkbenchError
from workbench.text import printable
from workbench.tools.docs import added_files, embedding, library, text_store
from workbench.tools.docs.live_index import Index, index_of
from workbench.tools.docs.passages import Passage, Results
from workbench.tools.docs.progress import Progress, shown
from workbench.tools.registry import tool

LONGEST_QUESTION = 20_000
Place = str | os.PathLike[str]


@dataclass(frozen=True, repr=False)
class Status:
    """What the index holds, and whether it is current."""

    folder: str | None  # the user's documents
    location: str  # of the index
    files: pd.DataFrame  # origin, file, passages, problem
    embedding_model: str | None
    notice: str  # why there is no embedding model
    current: bool
    updating: bool
    progress: tuple[str, int, int] | None  # stage, done and total, if this process is updating
    ignored: list[str] = field(default_factory=list)  # not documents: code, data, pictures

    @property
    def skipped(self) -> dict[str, str]:
        """The files that could not be read, wholly or in part, and why."""
        return {
            file: problem
            for file, problem in zip(self.files.file, self.files.problem, strict=True)
            if problem
        }

    def to_dict(self) -> dict[str, object]:
        passages = int(self.files.passages.sum())
        return {
            **vars(self),
            "files": self.files.to_dict("records"),
            "passages": passages,
            "skipped": self.skipped,
        }

    def __repr__(self) -> str:
        read = self.files[(self.files.problem == "") | (self.files.passages > 0)]
        counts = ", ".join(
            f"{count} {origin}" for origin, count in read.origin.value_counts(sort=False).items()
        )
        state = "being updated" if self.updating else "current" if self.current else "not up to date"
        lines = [
            f"Documents: {self.folder or 'no folder of your own (see `workbench docs index --help`)'}",
            f"Index: {self.location} ({state})",
            f"Files: {counts or 'none'}; passages: {int(read.passages.sum()):,}",
            f"Search: keywords and {self.embedding_model}" if self.embedding_model else self.notice,
            *(f"Skipped {file}: {problem}." for file, problem in self.skipped.items()),
        ]
        if self.ignored:
            kinds = Counter(Path(file).suffix.lower() or Path(file).name for file in self.ignored)
            commonest = ", ".join(f"{number:,} {kind}" for kind, number in kinds.most_common(8))
            lines.append(f"Not documents: {commonest}{', …' * (len(kinds) > 8)}.")
        return "\n".join(lines)


@tool(group="docs")
def search(question: str, k: int = 5, *, folder: Place | None = None, wait: bool | None = None) -> Results:
    """The documentation passages (PanDA, FOXDEN, Workbench, the user's own) that best match a question.

    Each has `.file`, `.heading`, `.text` and `.citation`. The best passage may still not hold the answer;
    `.notices` says so if nothing matches well.

    Args:
        k: how many passages, at most 200.
        folder: search this folder in place of the usual documents' folder.
        wait: whether to finish indexing changed files first, or to index them in the background. By default
            only a script's very first search waits. The result's `.notices` say if it may have missed anything.
    """
    if isinstance(k, bool) or not hasattr(k, "__index__") or not 1 <= k <= 200:
        raise UsageError(f"k is the number of passages, from 1 to 200, not {k!r}.")
    return _index(folder).search(checked_question(question), int(k), wait)


def checked_question(question: str) -> str:
    if isinstance(question, str) and len(question) > LONGEST_QUESTION:
        raise UsageError(
            f"The question has {len(question):,} characters, and the limit is {LONGEST_QUESTION:,}. "
            "Shorten it; to diagnose a log, use `workbench panda log`."
        )
    if not isinstance(question, str) or not printable(question).strip():
        raise UsageError('There is no question. Give one as text, such as "What is PanDA?".')
    return printable(question).strip()


def index(folder: Place | None = None, *, rebuild: bool = False, progress: Progress | None = None) -> Status:
    """Index whatever has changed, and wait until that is done.

    Args:
        folder: your documents. Later searches use it too, unless `WORKBENCH_DOCS_DIR` names another.
        rebuild: discard the index first.
        progress: called with the stage, the amount done and the total, in place of the progress bar.
            If it raises, indexing stops and keeps its finished work.
    """
    chosen = _index(folder)
    if folder is not None:
        library.remember(chosen.folder)
    embedding.forget_failure()
    with shown(progress) as report:
        chosen.update(report, rebuild=rebuild)
    return status(chosen.folder)


def status(folder: Place | None = None) -> Status:
    """What is indexed. It neither starts an update nor waits for one."""
    chosen = _index(folder)
    try:
        embedding.load()
        model, notice = embedding.chosen(), ""
    except embedding.NoEmbedder as reason:
        model, notice = None, f"Keyword search only: {reason}."
    with text_store.opened(chosen.place) as known:
        files = pd.DataFrame(known.files(), columns=["origin", "file", "passages", "problem"])
    current, updating = not chosen.is_behind(), chosen.is_updating()
    return Status(
        str(chosen.folder) if chosen.folder else None,
        str(chosen.place),
        files,
        model,
        notice,
        current,
        updating,
        chosen.stage,
        library.ignored(chosen.store, chosen.folder),
    )


def dump(folder: Place | None = None) -> list[Passage]:
    """Every indexed passage, file by file."""
    with text_store.opened(_index(folder).place) as known:
        return list(known.passages().values())


def add(
    files: Place | Iterable[Place] | dict[str, bytes],
    *,
    replace: bool = False,
    progress: Progress | None = None,
) -> Status:
    """Add documents and index them. Edits to them are seen, and a copy serves if the original is gone.

    Args:
        files: a path, several, or names with their contents.
        replace: whether a file takes the place of an added one of its name. Otherwise both are kept, the
            second as `name (2).md`.
    """
    given = files if isinstance(files, dict) else _listed(files)
    added_files.add(settings.home() / "docs", given, replace)
    return index(progress=progress)


def added() -> pd.DataFrame:
    """The added documents: each one's `file` name, its `original` path if it has one, and its `state`."""
    return pd.DataFrame(added_files.listed(settings.home() / "docs"), columns=["file", "original", "state"])


def remove(files: Place | Iterable[Place], *, progress: Progress | None = None) -> Status:
    """Take added documents out of the index, by name or by original path. The originals are not touched."""
    added_files.remove(settings.home() / "docs", _listed(files))
    return index(progress=progress)


def _listed(files: Place | Iterable[Place]) -> list[Path]:
    return [Path(path).expanduser() for path in ([files] if isinstance(files, str | os.PathLike) else files)]


class Watcher:
    """Keeps the index current from a background thread, until `stop()` or the end of a `with` block."""

    def __init__(self, chosen: Index, interval: float) -> None:
        self._index = chosen
        self._stopping = threading.Event()
        self._thread = threading.Thread(
            target=self._watch, args=[interval], name="workbench-watch", daemon=True
        )
        chosen.watchers.add(self)
        self._thread.start()

    def stop(self) -> None:
        """Stop watching, and stop an update that is under way. Its finished work is kept."""
        self._stopping.set()
        self._thread.join()
        self._index.watchers.discard(self)
        if not self._index.watchers:
            self._index.stop_updating()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _watch(self, interval: float) -> None:
        while not self._stopping.is_set():
            try:
                if self._index.is_behind():
                    self._index.update_in_background()
            except (WorkbenchError, OSError) as error:
                self._index.failure = str(error)
            self._stopping.wait(interval)


def watch(interval: float = 10) -> Watcher:
    """Index changes as they happen, so that no question waits for them. It looks every `interval` seconds."""
    return Watcher(_index(None), interval)


def _index(folder: Place | None) -> Index:
    return index_of(library.documents_folder() if folder is None else library.checked_folder(folder))
