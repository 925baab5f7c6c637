"""The index's SQLite files, each with a table of named facts."""

import sqlite3

from workbench.sqlite import Schema

FORMAT = 1


def schema(*tables: str) -> Schema:
    facts = "CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT)"
    # A killed process loses nothing without syncing, and after a power cut all can be made again.
    return Schema(FORMAT, (facts, *tables), "synchronous = OFF", "run `workbench docs index --rebuild`")


def fact(connection: sqlite3.Connection, name: str) -> str:
    row = connection.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
    return str(row[0]) if row else ""


def note(connection: sqlite3.Connection, **facts: str) -> None:
    connection.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?)", facts.items())
