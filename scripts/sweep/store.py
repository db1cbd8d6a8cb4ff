"""Finished rows, in an SQLite file. A run's rows are committed together, so a kill loses only runs under way."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from poisonzoo.scripts.sweep.runs import Outcome

FILE = "runs.sqlite"
APPLICATION = int.from_bytes(b"PZOO")
VERSION = 1
"""One table, `rows`: a row's key, and its outcome as JSON."""


class Store:
    """The outcomes of rows, by the digest of their settings. Rows of other settings lie in it unread."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def read(self, keys: list[str]) -> dict[str, Outcome]:
        """Return the outcomes that there are for `keys`."""
        query = "SELECT key, outcome FROM rows WHERE key IN (SELECT value FROM json_each(?))"
        return {key: json.loads(text) for key, text in self._connection.execute(query, [json.dumps(keys)])}

    def write(self, outcomes: Mapping[str, Outcome]) -> None:
        """Keep all of `outcomes`, or none."""
        with self._connection:
            rows = [(key, json.dumps(outcome)) for key, outcome in outcomes.items()]
            self._connection.executemany("INSERT OR REPLACE INTO rows VALUES (?, ?)", rows)


@contextmanager
def opened(folder: Path | None) -> Iterator[Store]:
    """Yield the store in `folder`, which is made if need be, or one in memory."""
    path = folder / FILE if folder else ":memory:"
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=60)) as connection:
            _prepare(connection, str(path))
            yield Store(connection)
    except sqlite3.Error as error:
        raise OSError(f"cannot keep the sweep's runs in {path}: {error}") from None


def _prepare(connection: sqlite3.Connection, name: str) -> None:
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
            connection.execute("CREATE TABLE rows (key TEXT PRIMARY KEY, outcome TEXT NOT NULL) WITHOUT ROWID")
            connection.execute(f"PRAGMA application_id = {APPLICATION}")
            connection.execute(f"PRAGMA user_version = {VERSION}")
    application, version = connection.execute("SELECT * FROM pragma_application_id, pragma_user_version").fetchone()
    if application != APPLICATION:
        raise ValueError(f"{name} was not written by a sweep; choose another output folder")
    if version != VERSION:
        raise ValueError(f"{name} has format version {version}, but this poisonzoo reads version {VERSION}")
