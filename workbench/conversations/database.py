"""The SQLite file that holds conversations. Each use opens it anew, so any thread or process may call."""

import contextlib
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from workbench import settings
from workbench.errors import FormatError, WorkbenchError, check_version

VERSION = 1
_PATIENCE = 30  # seconds to wait for another process's write
_TABLES = (
    """CREATE TABLE exchanges (
        id INTEGER PRIMARY KEY, session TEXT NOT NULL, question TEXT NOT NULL, answer TEXT NOT NULL,
        route TEXT NOT NULL, subject TEXT NOT NULL, state TEXT NOT NULL, time TEXT NOT NULL)""",
    "CREATE INDEX by_session ON exchanges (session, id)",
    f"PRAGMA user_version = {VERSION}",
)


def path() -> Path:
    return settings.home() / "conversations.sqlite"


def read(query: str, values: Sequence[Any] = ()) -> list[Any]:
    """The rows of a query. Reading never creates the file."""
    if not path().exists():
        return []
    with _connected() as connection:
        return connection.execute(query, values).fetchall() if _version(connection) else []


def write(statement: str, values: Sequence[Any] = ()) -> int:
    """Run one statement, and say how many rows it changed."""
    path().parent.mkdir(parents=True, exist_ok=True)
    with _connected() as connection:
        connection.execute("PRAGMA secure_delete = ON")
        connection.execute("BEGIN IMMEDIATE")
        if not _version(connection):
            path().chmod(0o600)  # home folders on shared machines are often readable by all
            for table in _TABLES:
                connection.execute(table)
        changed = connection.execute(statement, values).rowcount
        connection.execute("COMMIT")
        return changed


@contextlib.contextmanager
def _connected() -> Iterator[sqlite3.Connection]:
    # The default rollback journal is kept: write-ahead logging does not work on network file systems.
    try:
        with contextlib.closing(sqlite3.connect(path(), _PATIENCE, isolation_level=None)) as connection:
            yield connection
    except sqlite3.OperationalError as error:
        raise WorkbenchError(
            f"The conversations in {path()} cannot be used: {error}. "
            "Check that the folder is writable and has room, or set WORKBENCH_HOME to another."
        ) from None
    except sqlite3.DatabaseError as error:
        raise FormatError(f"{path()} is damaged ({error}). Move it away to start afresh.") from None


def _version(connection: sqlite3.Connection) -> int:
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    check_version(path(), version, VERSION)
    return version
