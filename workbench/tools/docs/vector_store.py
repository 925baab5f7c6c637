"""The vector store: one model's embeddings, searched through chromadb.

chromadb is not safe across processes: two writers lose records, a reader never sees another's writes, and a
kill can tear its files. So only the holder of a file lock opens or writes it, readers reopen it when it has
changed, and each vector is first kept in SQLite, from where the collection can be made again.
"""

import contextlib
import json
import shutil
import sqlite3
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from workbench import sqlite
from workbench.tools.docs import database
from workbench.tools.docs.embedding import Vectors

_SCHEMA = database.schema("CREATE TABLE vectors (key TEXT PRIMARY KEY, vector BLOB)")
_BATCH = 100  # small, because a search waits for the batch that is being written
_PAUSE = 0.03  # seconds between batches, in which a search that was held up can finish
_GRAPH = {"space": "cosine", "ef_search": 200, "sync_threshold": 200}


class VectorStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._switching = threading.Lock()  # held to search, and to close or open the client
        self._client: Any = None
        self._collection: Any = None
        self._opened_as = ""

    def keys(self) -> set[str]:
        with self._database() as connection:
            return {key for (key,) in connection.execute("SELECT key FROM vectors")}

    def keep(self, keys: Sequence[str], vectors: Vectors) -> None:
        """Save finished work. It can be searched after the next `publish`."""
        rows = zip(keys, (vector.astype("<f2").tobytes() for vector in vectors), strict=True)
        with self._database(write=True) as connection:
            connection.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)

    def revision(self) -> str:
        """The revision of the catalogue that was last published; empty if there is nothing to search."""
        place, _, revision = self._state().partition(" ")
        return revision if place and (self._folder / place).is_dir() else ""

    def publish(self, wanted: set[str], revision: str, report: Callable[[int, int], None]) -> None:
        """Make the collection hold exactly the vectors of `wanted`."""
        import chromadb  # noqa: F401 (this takes a second, which must not be spent holding a lock)

        with self._lock():
            with self._database(write=True) as connection:
                torn = database.fact(connection, "writing")
                database.note(connection, writing="yes")
            if torn or not self.revision() or not self._open(self._state()):
                self._start_afresh()
            state = self._state()
            held = set(self._collection.get(include=[])["ids"])
            self._write(sorted(wanted - held), sorted(held - wanted), report)
            state = f"{state.partition(' ')[0]} {revision}"
            unwanted = self.keys() - wanted
            with self._database(write=True) as connection:
                connection.executemany("DELETE FROM vectors WHERE key = ?", ([key] for key in unwanted))
                database.note(connection, state=state, writing="")
            self._opened_as = state

    def nearest(self, vector: Vectors, count: int, patience: float) -> dict[str, float] | None:
        """Keys with their cosine similarity; None if the collection cannot be searched just now.

        While another process writes, the view from before serves on. Without one, wait `patience` seconds.
        """
        if not self.revision():
            return None
        import chromadb

        if self._state() != self._opened_as:
            with contextlib.suppress(filelock.Timeout), self._lock(0 if self._collection else patience):
                with self._database() as connection:
                    torn = database.fact(connection, "writing")
                if torn or not self._open(self._state()):
                    self._withdraw()
        with self._switching:
            if self._collection is None:
                return None
            try:
                found = self._collection.query(
                    query_embeddings=[vector], n_results=count, include=["distances"]
                )
            except chromadb.errors.ChromaError:
                found = None
        if found is None:
            with contextlib.suppress(filelock.Timeout), self._lock(0):
                self._withdraw()
            return None
        return {
            key: 1 - distance for key, distance in zip(found["ids"][0], found["distances"][0], strict=True)
        }

    def _write(self, added: list[str], removed: list[str], report: Callable[[int, int], None]) -> None:
        size = min(_BATCH, self._client.get_max_batch_size())
        for keys in batches(removed, size):
            self._collection.delete(ids=keys)
        for number, keys in enumerate(batches(added, size)):
            report(number * size, len(added))
            if number:
                time.sleep(_PAUSE)
            with self._database() as connection:
                query = "SELECT key, vector FROM vectors WHERE key IN (SELECT value FROM json_each(?))"
                rows = dict(connection.execute(query, [json.dumps(keys)]))
            if rows:
                vectors = np.stack([np.frombuffer(blob, "<f2") for blob in rows.values()]).astype(np.float32)
                self._collection.add(ids=list(rows), embeddings=vectors)

    def _withdraw(self) -> None:
        """Give up a damaged collection. The next update makes another."""
        with self._database(write=True) as connection:
            database.note(connection, state="")

    def _start_afresh(self) -> None:
        # Always a new path: chromadb caches its connections by path, even once the files are gone.
        state = f"chroma-{uuid.uuid4().hex[:12]} "
        with self._database(write=True) as connection:
            database.note(connection, state=state)
        with self._switching:
            self._close()
            for old in self._folder.glob("chroma-*"):
                shutil.rmtree(old, ignore_errors=True)
            self._connect(state)

    def _open(self, state: str) -> bool:
        """Whether the collection could be opened as it is now. The caller holds the file lock."""
        with self._switching:
            if state and state != self._opened_as:
                self._close()
                with contextlib.suppress(Exception):  # damaged files raise errors of many kinds
                    self._connect(state)
            return bool(state) and self._collection is not None

    def _connect(self, state: str) -> None:
        import chromadb

        # Named in full, since CHROMA_* variables meant for another program could send the vectors to a server.
        local = chromadb.config.Settings(
            anonymized_telemetry=False, chroma_api_impl="chromadb.api.rust.RustBindingsAPI"
        )
        self._client = chromadb.PersistentClient(self._folder / state.partition(" ")[0], local)
        configuration: Any = {"hnsw": _GRAPH}
        collection = self._client.get_or_create_collection(
            "windows", configuration=configuration, embedding_function=None
        )
        collection.get(limit=1, include=["embeddings"])  # it loads lazily, and must do so under the lock
        self._collection, self._opened_as = collection, state

    def _close(self) -> None:
        if self._client is not None:
            self._client.close()
        self._client, self._collection, self._opened_as = None, None, ""

    def _state(self) -> str:
        """The collection's folder and the revision that it holds."""
        with self._database() as connection:
            return database.fact(connection, "state")

    def _lock(self, timeout: float = -1) -> filelock.BaseFileLock:
        return filelock.FileLock(self._folder / "chroma.lock", timeout=timeout)

    def _database(self, *, write: bool = False) -> contextlib.AbstractContextManager[sqlite3.Connection]:
        return sqlite.transaction(self._folder / "vectors.sqlite", _SCHEMA, write=write)


def batches(keys: list[str], size: int) -> Iterator[list[str]]:
    return (keys[start : start + size] for start in range(0, len(keys), size))
