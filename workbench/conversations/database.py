"""The SQLite file that holds conversations."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from workbench import settings, sqlite

VERSION = 1
_TABLES = (
    """CREATE TABLE exchanges (
        id INTEGER PRIMARY KEY, session TEXT NOT NULL, question TEXT NOT NULL, answer TEXT NOT NULL,
        route TEXT NOT NULL, subject TEXT NOT NULL, state TEXT NOT NULL, time TEXT NOT NULL)""",
    "CREATE INDEX by_session ON exchanges (session, id)",
)
_SCHEMA = sqlite.Schema(VERSION, _TABLES, "secure_delete = ON", "move it away to start afresh")


def path() -> Path:
    return settings.home() / "conversations.sqlite"


def read(query: str, values: Sequence[Any] = ()) -> list[Any]:
    """The rows of a query. Reading never creates the file."""
    if not path().exists():
        return []
    with sqlite.transaction(path(), _SCHEMA) as connection:
        return connection.execute(query, values).fetchall()


def write(statement: str, values: Sequence[Any] = ()) -> int:
    """Run one statement, and say how many rows it changed."""
    with sqlite.transaction(path(), _SCHEMA, write=True) as connection:
        return connection.execute(statement, values).rowcount
