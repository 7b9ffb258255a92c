"""Collections kept in temporary files, so that memory does not grow with the number of jobs."""

import os
import pickle
import sqlite3
import weakref
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

Item = TypeVar("Item")

_CACHE_KILOBYTES = 256


class Spool(Generic[Item]):
    """A list that can only be appended to and gone through."""

    def __init__(self, items: Iterable[Item] = ()) -> None:
        self._database = _temporary_database(self, "CREATE TABLE items (item BLOB)")
        self._length = 0
        for item in items:
            self.append(item)

    def append(self, item: Item) -> None:
        self._database.execute("INSERT INTO items VALUES (?)", [pickle.dumps(item)])
        self._length += 1

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Item]:
        for (item,) in self._database.execute("SELECT item FROM items ORDER BY rowid"):
            yield pickle.loads(item)


class Multimap:
    """From a name to a set of names. They are held as bytes, because a file's name need not be valid text."""

    def __init__(self) -> None:
        table = "CREATE TABLE pairs (key BLOB, value BLOB, PRIMARY KEY (key, value)) WITHOUT ROWID"
        self._database = _temporary_database(self, table)

    def add(self, key: str, value: str = "") -> None:
        self._database.execute("INSERT OR IGNORE INTO pairs VALUES (?, ?)", [os.fsencode(key), os.fsencode(value)])

    def get(self, key: str, most: int = -1) -> list[str]:
        """The values under this key, in order: all of them, or at most so many."""
        query = "SELECT value FROM pairs WHERE key = ? ORDER BY value LIMIT ?"
        return [os.fsdecode(value) for (value,) in self._database.execute(query, [os.fsencode(key), most])]

    def __contains__(self, key: str) -> bool:
        return bool(self.get(key, most=1))


def _temporary_database(owner: object, table: str) -> sqlite3.Connection:
    # SQLite keeps a database with no name in a file that vanishes with the connection, or the process.
    database = sqlite3.connect("", check_same_thread=False)  # any thread may collect the owner
    database.executescript(f"PRAGMA cache_size = -{_CACHE_KILOBYTES}; PRAGMA journal_mode = OFF; {table}")
    weakref.finalize(owner, database.close)
    return database
