"""Finished work, in an SQLite file. A run's rows are committed together, so a kill loses only the runs under way.

Format 2 has the tables `rows` and `clean_fits`. Each holds an outcome as JSON, under the digest of its settings, `key`,
and the digest of its log, `data`. Format 1 had `rows(key, outcome)` alone.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal

from poisonzoo.scripts.sweep.outcomes import Outcome

FILE = "runs.sqlite"
APPLICATION = int.from_bytes(b"PZOO")
VERSION = 2
WRITER_OF_FORMAT_1 = "0.1.0"
UNKNOWN_DATA = "unknown"
"""The digest that a row of format 1 has until `Store.adopt` gives it one."""
LOCK_TIMEOUT_SECONDS = 600
"""Another sweep into the same folder holds the lock while it writes its table and pictures."""

Table = Literal["rows", "clean_fits"]
AMONG_KEYS = "key IN (SELECT value FROM json_each(?))"


class Store:
    """Outcomes by their settings and their data. Those of other settings or other data lie in it unread."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def has_rows(self, keys: Iterable[str]) -> bool:
        """Return whether any of these rows is stored, for any data."""
        found = self._connection.execute(f"SELECT 1 FROM rows WHERE {AMONG_KEYS}", [json.dumps(list(keys))])
        return found.fetchone() is not None

    def read(self, table: Table, keys: Iterable[str], data: str) -> dict[str, Outcome]:
        """Return the outcomes that there are for `keys`, on the log whose digest is `data`."""
        query = f"SELECT key, outcome FROM {table} WHERE {AMONG_KEYS} AND data = ?"
        return {key: json.loads(text) for key, text in self._connection.execute(query, [json.dumps(list(keys)), data])}

    def write(self, table: Table, outcomes: Mapping[str, Outcome], data: str) -> None:
        """Keep all of `outcomes`, or none."""
        with self._connection:
            records = [(key, data, json.dumps(outcome)) for key, outcome in outcomes.items()]
            self._connection.executemany(f"INSERT OR REPLACE INTO {table} VALUES (?, ?, ?)", records)

    def has_rows_of_format_1(self) -> bool:
        return self._connection.execute("SELECT 1 FROM rows WHERE data = ?", [UNKNOWN_DATA]).fetchone() is not None

    def rename_rows_of_format_1(self, new_keys: Mapping[str, str]) -> None:
        """Give those rows, and the measures in them, the keys that they have today."""
        with self._connection:
            for key, outcome in self.read("rows", new_keys, UNKNOWN_DATA).items():
                renamed = {new_keys.get(column, column): value for column, value in outcome.items()}
                query = "UPDATE OR IGNORE rows SET key = ?, outcome = ? WHERE key = ? AND data = ?"
                self._connection.execute(query, [new_keys[key], json.dumps(renamed), key, UNKNOWN_DATA])

    def adopt(self, keys: Iterable[str], data: str, steps: int) -> None:
        """Take rows of format 1 to be of this log, if their number of steps, which is all that they record, agrees."""
        unknown = self.read("rows", keys, UNKNOWN_DATA)
        agreeing = [key for key, outcome in unknown.items() if outcome.get("steps", steps) == steps]
        if agreeing:
            with self._connection:
                query = f"UPDATE OR IGNORE rows SET data = ? WHERE {AMONG_KEYS} AND data = ?"
                self._connection.execute(query, [data, json.dumps(agreeing), UNKNOWN_DATA])

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other sweeps from writing into the folder."""
        with self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield


@contextmanager
def opened(folder: Path | None) -> Iterator[Store]:
    """Yield the store in `folder`, which is made or migrated if need be, or one in memory."""
    path = folder / FILE if folder else ":memory:"
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=LOCK_TIMEOUT_SECONDS)) as connection:
            store = Store(connection)
            with store.locked():
                _prepare(connection, str(path))
            yield store
    except sqlite3.Error as error:
        raise OSError(f"cannot keep the sweep's runs in {path}: {error}") from None


def _prepare(connection: sqlite3.Connection, name: str) -> None:
    if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
        _create_tables(connection)
    application, version = connection.execute("SELECT * FROM pragma_application_id, pragma_user_version").fetchone()
    if application != APPLICATION:
        raise ValueError(f"{name} was not written by a sweep; choose another output folder")
    if version == 1:
        _migrate_from_format_1(connection)
    elif version != VERSION:
        raise ValueError(f"{name} has format version {version}, but this poisonzoo reads versions up to {VERSION}")


def _create_tables(connection: sqlite3.Connection) -> None:
    for table in ("rows", "clean_fits"):
        columns = "key TEXT, data TEXT, outcome TEXT NOT NULL, PRIMARY KEY (key, data)"
        connection.execute(f"CREATE TABLE {table} ({columns}) WITHOUT ROWID")
    connection.execute(f"PRAGMA application_id = {APPLICATION}")
    connection.execute(f"PRAGMA user_version = {VERSION}")


def _migrate_from_format_1(connection: sqlite3.Connection) -> None:
    """Rewrite every row. It is one transaction, so a kill leaves the store as it was."""
    records = [
        (key, UNKNOWN_DATA, json.dumps(json.loads(text) | {"version": WRITER_OF_FORMAT_1}))
        for key, text in connection.execute("SELECT key, outcome FROM rows")
    ]
    connection.execute("DROP TABLE rows")
    _create_tables(connection)
    connection.executemany("INSERT INTO rows VALUES (?, ?, ?)", records)
