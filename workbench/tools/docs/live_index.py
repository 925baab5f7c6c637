"""The search index: it detects changed files, updates itself, and can be searched meanwhile."""

import atexit
import contextlib
import functools
import hashlib
import logging
import os
import shutil
import threading
import time
from pathlib import Path

import filelock

from workbench import settings
from workbench.errors import Stopped, WorkbenchError
from workbench.tools.docs import added_files, embedding, index_update, keywords, library, ranking, text_store
from workbench.tools.docs.passages import WEAK, Results
from workbench.tools.docs.progress import Progress, in_kernel, shown
from workbench.tools.docs.vector_store import VectorStore

_TEXT_PATIENCE = 2.0  # seconds that a question waits for changed files to be read
_VECTOR_PATIENCE = 0.1  # and then for them to be embedded
_FEW_FILES = 400  # more than this, or a slow disk, is not looked through for every question
_MOST_NAMED = 20
_creating = threading.Lock()


class _IndexBusy(Exception):
    """Another thread or process is updating the index."""


def index_of(folder: Path | None) -> "Index":
    """This process's one handle on the index of `folder`. chromadb allows no second."""
    with _creating:
        return _index_of(settings.home().resolve() / "docs", folder, os.getpid())


@functools.cache
def _index_of(store: Path, folder: Path | None, process: int) -> "Index":
    return Index(store, folder)


class Index:
    def __init__(self, store: Path, folder: Path | None) -> None:
        self.store = store
        self.folder = folder
        self.place = store / "index" / hashlib.sha256(os.fsencode(folder or "")).hexdigest()[:16]
        self.stage: tuple[str, int, int] | None = None  # of an update in this process
        self.failure = ""  # of the last update in the background
        self.watchers: set[object] = set()
        self._vectors: dict[str, VectorStore] = {}
        self._worker: threading.Thread | None = None
        self._starting = threading.Lock()
        self._trying = threading.Lock()
        self._text_read = threading.Event()
        self._halt = threading.Event()
        self._next_scan = 0.0
        atexit.register(self.stop_updating)  # Python aborts if it exits with a thread in onnxruntime

    def search(self, question: str, k: int, wait: bool | None) -> Results:
        self._catch_up(wait)
        respelled = self._respellings(question)
        question = keywords.replaced(question, respelled)
        similarities, notices = self._similar(question, max(ranking.CANDIDATES, 4 * k))
        notices += [
            f"No document has “{typed}”, so it was read as “{meant}”." for typed, meant in respelled.items()
        ]
        with text_store.opened(self.place) as known:
            passages = ranking.best(known, question, similarities, k)
            problems, reported = known.problems(), set(known.reported())
            if ranking.is_weak(known, question, similarities, passages):
                notices.append(WEAK)
        if self.failure:
            notices.append(f"The index could not be updated: {self.failure}")
        elif self.is_updating():
            notices.append("The documents are being indexed, so the latest changes may be missed.")
        if new := [file for file, problem in problems if (file, problem) not in reported]:
            names = ", ".join(new[:_MOST_NAMED]) + (", …" if len(new) > _MOST_NAMED else "")
            notices.append(
                f"Wholly or partly unreadable: {names}. `workbench docs inspect` says what and why."
            )
            with contextlib.suppress(WorkbenchError), text_store.opened(self.place, write=True) as known:
                known.note_reported(problems)
        return Results(passages, notices)

    def update(
        self, progress: Progress, *, queue: bool = True, rebuild: bool = False, embed: bool = True
    ) -> None:
        """Index what has changed. If another is at it, `queue` waits its turn; else it raises `_Busy`."""

        def report(stage: str, done: int, total: int) -> None:
            self.stage = (stage, done, total)
            progress(stage, done, total)

        while (lock := self._try_lock()) is None:
            if not queue:
                raise _IndexBusy
            progress("Waiting for another update", *(self.stage or ("", 0, 0))[1:])
            time.sleep(0.1)
        try:
            if rebuild:
                shutil.rmtree(self.place, ignore_errors=True)
            self._update(report, embed)
            self.failure = ""
        finally:
            self.stage = None
            lock.release()

    def _update(self, progress: Progress, embed: bool) -> None:
        self._text_read.clear()
        added_files.refresh_copies(self.store)
        index_update.read_changes(self.place, library.scan(self.store, self.folder), progress)
        self._text_read.set()
        if not embed:
            return
        with contextlib.suppress(embedding.NoEmbedder):
            try:
                embedder = embedding.load()
            except embedding.NotDownloaded:
                progress("Downloading the embedding model", 0, 0)
                embedding.download()
                embedder = embedding.load()
            index_update.embed_changes(self.place, embedder, self.vectors(embedder), progress)

    def vectors(self, embedder: embedding.Embedder) -> VectorStore:
        """Each model has its own, so that kernels with different models do not undo each other's work."""
        return self._vectors.setdefault(
            embedder.identity, VectorStore(self.place / f"model-{embedder.identity}")
        )

    def is_updating(self) -> bool:
        """Whether any thread or process is updating the index."""
        return self._try_lock(keep=False) is None

    def is_behind(self) -> bool:
        """Whether an update would have anything to do."""
        started = time.monotonic()
        stamps = {name: document.stamp for name, document in library.scan(self.store, self.folder).items()}
        with text_store.opened(self.place) as known:
            changed, revision = known.stamps() != stamps, known.revision()
        spent = time.monotonic() - started
        cheap = len(stamps) <= _FEW_FILES and spent < 0.5
        self._next_scan = 0 if changed or cheap else started + min(30, 20 * spent)
        return changed or self._embedded_revision() not in (revision, None)

    def update_in_background(self) -> threading.Thread:
        with self._starting:
            if not (self._worker and self._worker.is_alive()):
                self._text_read.clear()
                self._halt.clear()
                self._worker = threading.Thread(target=self._work, name="workbench-docs", daemon=True)
                self._worker.start()
            return self._worker

    def stop_updating(self) -> None:
        """End an update in the background at its next step."""
        self._halt.set()
        if self._worker:
            self._worker.join(5)

    def _catch_up(self, wait: bool | None) -> None:
        if self.is_updating():
            self._await_first_text()
        elif (wait or time.monotonic() >= self._next_scan or not self.place.exists()) and self.is_behind():
            if wait is None:  # a script may end before a first build in the background would
                wait = not (in_kernel() or self.watchers or self._embedded_revision())
            if wait:
                try:
                    with shown(None) as progress:
                        self.update(progress, queue=False, embed=self._is_worth_a_wait())
                except _IndexBusy:
                    self._await_first_text()
            else:
                worker = self.update_in_background()
                if self._text_read.wait(_TEXT_PATIENCE):
                    worker.join(_VECTOR_PATIENCE)
                self._await_first_text()

    def _is_worth_a_wait(self) -> bool:
        """Keywords serve the few built-in pages well, so no question waits for a first embedding of just those."""
        origins = {origin for origin, _ in library.scan(self.store, self.folder)}
        return origins != {library.BUILT_IN} or bool(self._embedded_revision())

    def _await_first_text(self) -> None:
        """Give an index whose text is being read for the first time a moment, since it would miss most matches."""
        deadline = time.monotonic() + 5 * _TEXT_PATIENCE
        while time.monotonic() < deadline and self.is_updating():
            with text_store.opened(self.place) as known:
                if known.has(next(reversed(library.built_in()))):  # it is read last
                    return
            time.sleep(0.05)

    def _embedded_revision(self) -> str | None:
        """None if no model can be had."""
        try:
            return self.vectors(embedding.load()).revision()
        except embedding.NotDownloaded:
            return ""
        except embedding.NoEmbedder:
            return None

    def _respellings(self, question: str) -> dict[str, str]:
        try:
            embedder = embedding.load()
        except embedding.NoEmbedder:
            return {}  # without its vocabulary, a right word cannot be told from a slip
        with text_store.opened(self.place) as known:
            return ranking.respellings(known, question, embedder)

    def _similar(self, question: str, count: int) -> tuple[dict[str, float], list[str]]:
        try:
            embedder = embedding.load()
        except embedding.NoEmbedder as reason:
            return {}, [f"Keyword search only: {reason}."]
        with text_store.opened(self.place) as known:
            wordings = ranking.wordings(known, question)
        found = self.vectors(embedder).nearest(embedder.embed(wordings).mean(axis=0), count, _TEXT_PATIENCE)
        if found is None:
            remedy = "" if self.is_updating() else " `workbench docs index` does that."
            return {}, [f"Keyword search only, until the documents are embedded.{remedy}"]
        return found, []

    def _work(self) -> None:
        def heed_halt(*_: object) -> None:
            if self._halt.is_set():
                raise Stopped

        try:
            self.update(heed_halt, queue=False)
        except (_IndexBusy, Stopped):
            pass  # another is doing the work, or the next process will
        except Exception as error:  # nobody could catch it in this thread, so the next search tells of it
            self.failure = str(error)
            logging.getLogger("workbench").debug("Updating the index failed.", exc_info=True)
        finally:
            self._text_read.set()

    def _try_lock(self, *, keep: bool = True) -> filelock.BaseFileLock | None:
        """The lock that an update holds, unless it is taken. One tries at a time, so a look is no update."""
        lock = filelock.FileLock(self.place.with_suffix(".lock"))
        turn = filelock.FileLock(self.place.with_suffix(".turn"))
        try:
            with self._trying, turn.acquire(timeout=2, poll_interval=0.001):
                lock.acquire(timeout=0)
                if not keep:
                    lock.release()
        except filelock.Timeout:
            return None
        return lock
