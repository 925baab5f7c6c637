"""The indexed text in SQLite: files, passages and full-text search. It alone decides what can be found."""

import contextlib
import hashlib
import json
import re
import sqlite3
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from workbench import sqlite
from workbench.tools.docs import chunks, database, keywords
from workbench.tools.docs.passages import Passage

Name = tuple[str, str]  # origin and file

_SCHEMA = database.schema(
    "CREATE TABLE files (id INTEGER PRIMARY KEY, origin, file, stamp, problem, UNIQUE (origin, file))",
    "CREATE TABLE passages (id INTEGER PRIMARY KEY, file_id INTEGER, heading, text, first_line, last_line, part)",
    "CREATE INDEX passages_by_file ON passages (file_id)",
    "CREATE VIRTUAL TABLE words USING fts5 (place, text, inner_words, tokenize = 'porter unicode61')",
    "CREATE TABLE windows (key TEXT, passage_id INTEGER, text)",
    "CREATE INDEX windows_by_key ON windows (key, passage_id)",
    "CREATE INDEX windows_by_passage ON windows (passage_id)",
)
_PASSAGES = (
    "SELECT passages.id, file, heading, text, first_line, last_line, part, origin"
    " FROM passages JOIN files ON files.id = file_id"
)
_AMONG = "IN (SELECT value FROM json_each(?))"


@contextlib.contextmanager
def opened(folder: Path, *, write: bool = False) -> Iterator["TextStore"]:
    with sqlite.transaction(folder / "catalogue.sqlite", _SCHEMA, write=write) as connection:
        yield TextStore(connection)


def windows_of(passages: list[Passage]) -> list[dict[str, str]]:
    """Each passage's windows, keyed by their content."""
    return [
        {hashlib.blake2b(text.encode(), digest_size=12).hexdigest(): text for text in chunks.windows(passage)}
        for passage in passages
    ]


class TextStore:
    """The indexed text, within one transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._run = connection.execute

    def revision(self) -> str:
        """A token that changes whenever the contents do. It is empty for a new catalogue."""
        return database.fact(self._connection, "revision")

    def stamps(self) -> dict[Name, str]:
        return {
            (origin, file): stamp
            for origin, file, stamp in self._run("SELECT origin, file, stamp FROM files")
        }

    def has(self, name: Name) -> bool:
        return self._run("SELECT 1 FROM files WHERE origin = ? AND file = ?", name).fetchone() is not None

    def remove(self, name: Name) -> None:
        file = "(SELECT id FROM files WHERE origin = ? AND file = ?)"
        passages = f"(SELECT id FROM passages WHERE file_id = {file})"
        self._run(f"DELETE FROM words WHERE rowid IN {passages}", name)
        self._run(f"DELETE FROM windows WHERE passage_id IN {passages}", name)
        self._run(f"DELETE FROM passages WHERE file_id = {file}", name)
        self._run("DELETE FROM files WHERE origin = ? AND file = ?", name)
        database.note(self._connection, revision=uuid.uuid4().hex)

    def replace(
        self, name: Name, stamp: str, passages: list[Passage], windows: list[dict[str, str]], problem: str
    ) -> None:
        self.remove(name)
        file_id = self._run("INSERT INTO files VALUES (NULL, ?, ?, ?, ?)", (*name, stamp, problem)).lastrowid
        for passage, keyed in zip(passages, windows, strict=True):
            row = (
                file_id,
                passage.heading,
                passage.text,
                passage.first_line,
                passage.last_line,
                passage.part,
            )
            number = self._run("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).lastrowid
            place = f"{Path(name[1]).stem} {passage.heading}"
            inner = passage.text if place.isascii() else f"{place}\n\n{passage.text}"
            self._run(
                "INSERT INTO words (rowid, place, text, inner_words) VALUES (?, ?, ?, ?)",
                (number, place, passage.text, keywords.inner_words(inner)),
            )
            rows = [(key, number, text) for key, text in keyed.items()]
            self._connection.executemany("INSERT INTO windows VALUES (?, ?, ?)", rows)

    def files(self) -> list[tuple[str, str, int, str]]:
        """The origin, name, number of passages and problem of each file."""
        return self._run(
            "SELECT origin, file, (SELECT count(*) FROM passages WHERE file_id = files.id), problem"
            " FROM files ORDER BY origin = 'built-in', origin, file"
        ).fetchall()

    def problems(self) -> list[tuple[str, str]]:
        return self._run("SELECT file, problem FROM files WHERE problem != '' ORDER BY file").fetchall()

    def reported(self) -> list[tuple[str, str]]:
        """The problems that a search has already told of."""
        return [tuple(pair) for pair in json.loads(database.fact(self._connection, "reported") or "[]")]

    def note_reported(self, problems: list[tuple[str, str]]) -> None:
        database.note(self._connection, reported=json.dumps(problems))

    def passages(self, ids: Iterable[int] | None = None) -> dict[int, Passage]:
        if ids is None:
            rows = self._run(f"{_PASSAGES} ORDER BY origin = 'built-in', origin, file, passages.id")
        else:
            rows = self._run(f"{_PASSAGES} WHERE passages.id {_AMONG}", [json.dumps(list(ids))])
        return {number: Passage(*fields) for number, *fields in rows}

    def by_keyword(self, question: str, limit: int) -> dict[int, float]:
        """Passage ids with their BM25 scores."""
        if not (query := keywords.keyword_query(question)):
            return {}
        ranked = "SELECT rowid, -bm25(words, 2, 1, 0.5) AS score FROM words WHERE words MATCH ?"
        return dict(self._run(f"{ranked} ORDER BY score DESC LIMIT ?", (query, limit)))

    def commonest(self, words: set[str]) -> str | None:
        """The one of `words` that the passages use most, if they use any."""
        query = " OR ".join(f'"{word}"' for word in words)
        rows = self._run("SELECT place || ' ' || text FROM words WHERE words MATCH ? LIMIT 200", [query])
        used = Counter(
            word for (text,) in rows for word in re.findall("[a-z]+", text.lower()) if word in words
        )
        return max(used, key=used.__getitem__, default=None)

    def widespread(self, terms: Iterable[str]) -> set[str]:
        """Those of `terms` that are in more than a tenth of the passages."""
        limit = max(self._run("SELECT count(*) FROM passages").fetchone()[0] // 10, 10)
        count = "SELECT count(*) FROM words WHERE words MATCH ?"
        return {term for term in terms if self._run(count, [f'"{term}"']).fetchone()[0] > limit}

    def most_held(self, terms: Iterable[str], passages: Iterable[Passage]) -> int:
        """The most of `terms`, in any of their forms, that one of `passages` holds."""
        texts = json.dumps([passage.text for passage in passages])
        holding = f"SELECT rowid FROM words WHERE words MATCH ? AND text {_AMONG}"
        held = Counter(row for term in terms for row in self._run(holding, [f'"{term}"', texts]))
        return max(held.values(), default=0)

    def by_window(self, similarities: dict[str, float]) -> dict[int, list[float]]:
        """The similarities of windows, gathered by passage. Windows that are gone are left out."""
        gathered: dict[int, list[float]] = {}
        found = self._run(
            f"SELECT key, passage_id FROM windows WHERE key {_AMONG}", [json.dumps([*similarities])]
        )
        for key, number in found:
            gathered.setdefault(number, []).append(similarities[key])
        return gathered

    def window_keys(self) -> set[str]:
        return {key for (key,) in self._run("SELECT key FROM windows")}

    def window_texts(self, keys: Iterable[str]) -> dict[str, str]:
        return dict(self._run(f"SELECT key, text FROM windows WHERE key {_AMONG}", [json.dumps(list(keys))]))
