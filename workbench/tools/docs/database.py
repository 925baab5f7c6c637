"""The index's SQLite files. Each use opens them anew, so they may be shared, and deleted, at any time."""

import contextlib
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path

from workbench.errors import FormatError, WorkbenchError, check_version

FORMAT = 1
_PATIENCE = 30  # seconds to wait for another process's write


@contextlib.contextmanager
def transaction(path: Path, tables: Sequence[str], *, write: bool = False) -> Iterator[sqlite3.Connection]:
    """One consistent view of the file, which is given `tables` if it is new."""
    try:
        with contextlib.closing(_connect(path, tables)) as connection:
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield connection
            connection.execute("COMMIT")
    except sqlite3.OperationalError as error:
        raise WorkbenchError(
            f"The index in {path.parent} cannot be used: {error}. "
            "Check that the folder is writable and has room, or set WORKBENCH_HOME to another."
        ) from None
    except sqlite3.DatabaseError as error:
        raise FormatError(f"{path} is damaged ({error}). Run `workbench docs index --rebuild`.") from None


def fact(connection: sqlite3.Connection, name: str) -> str:
    row = connection.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
    return str(row[0]) if row else ""


def note(connection: sqlite3.Connection, **facts: str) -> None:
    connection.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?)", facts.items())


def _connect(path: Path, tables: Sequence[str]) -> sqlite3.Connection:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with contextlib.ExitStack() as on_failure:
        connection = sqlite3.connect(path, _PATIENCE, isolation_level=None)
        on_failure.callback(connection.close)
        # A killed process loses nothing this way, and after a power cut all can be made again.
        connection.execute("PRAGMA synchronous = OFF")
        check_version(path, _format(connection), FORMAT, "run `workbench docs index --rebuild`")
        if not _format(connection):
            connection.execute("BEGIN IMMEDIATE")
            if not _format(connection):  # another process may have been quicker
                for table in ("CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT)", *tables):
                    connection.execute(table)
                connection.execute(f"PRAGMA user_version = {FORMAT}")
            connection.execute("COMMIT")
        on_failure.pop_all()
    return connection


def _format(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])
