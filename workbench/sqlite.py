"""Versioned SQLite files. Each use opens the file anew, so any thread or process may use it, or delete it."""

import contextlib
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from workbench.errors import FormatError, WorkbenchError, check_version

_BUSY_TIMEOUT = 30  # seconds to wait for another process's write


@dataclass(frozen=True)
class Schema:
    version: int
    tables: Sequence[str]  # the statements that set up a new file
    pragma: str  # set on each connection
    remedy: str  # for a file that cannot be read, as a clause in lower case


@contextlib.contextmanager
def transaction(path: Path, schema: Schema, *, write: bool = False) -> Iterator[sqlite3.Connection]:
    """One consistent view of the file, which is created if it is new."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        # The default rollback journal is kept: write-ahead logging does not work on network file systems.
        with contextlib.closing(sqlite3.connect(path, _BUSY_TIMEOUT, isolation_level=None)) as connection:
            connection.execute(f"PRAGMA {schema.pragma}")
            check_version(path, _version(connection), schema.version, schema.remedy)
            if not _version(connection):
                _create(connection, path, schema)
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield connection
            connection.execute("COMMIT")
    except sqlite3.OperationalError as error:
        raise WorkbenchError(
            f"{path} cannot be used: {error}. "
            "Check that the folder is writable and has room, or set WORKBENCH_HOME to another."
        ) from None
    except sqlite3.DatabaseError as error:
        raise FormatError(f"{path} is damaged ({error}). {schema.remedy.capitalize()}.") from None


def _create(connection: sqlite3.Connection, path: Path, schema: Schema) -> None:
    connection.execute("BEGIN IMMEDIATE")
    if not _version(connection):  # another process may have been quicker
        with contextlib.suppress(FileNotFoundError):
            path.chmod(0o600)  # home folders on shared machines are often readable by all
        for statement in (*schema.tables, f"PRAGMA user_version = {schema.version}"):
            connection.execute(statement)
    connection.execute("COMMIT")


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])
