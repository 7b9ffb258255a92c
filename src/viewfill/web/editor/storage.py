"""One project on disk: an SQLite file in a private folder. A save is one transaction: all of it, or none."""

import contextlib
import shutil
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import filelock

from viewfill.web.editor.parts import VERSION, Catalogue, Row
from viewfill.web.editor.state import Work
from viewfill.web.problems import Refusal

GONE = "That project is gone: it was deleted, or it is kept in another folder."

_TABLES = (
    "CREATE TABLE parts (number INTEGER PRIMARY KEY, kind TEXT NOT NULL, content BLOB NOT NULL)",
    "CREATE TABLE project (work INTEGER NOT NULL, name TEXT, pictures INTEGER, fills INTEGER, thumbnail BLOB)",
)
_SIGNS_OF_DAMAGE = sqlite3.DatabaseError, EOFError, LookupError, TypeError, ValueError


class Label(NamedTuple):
    """What the list of projects shows, which is stored apart so that it is read without the rest."""

    name: str
    pictures: int = 0
    fills: int = 0
    thumbnail: bytes | None = None

    @classmethod
    def of(cls, work: Work) -> "Label":
        state = work.state
        if state.photo_id is None:
            return cls("No photo", len(state.sheets))
        upload = state.photo.upload
        return cls(
            "The demo" if work.is_demo else upload.name, len(state.sheets), len(state.photo.fills), upload.thumbnail
        )


class ProjectFile:
    """Once it is loaded or saved, it is this process's alone for as long as this object lives."""

    def __init__(self, folder: Path) -> None:
        self.id = folder.name
        self.path = folder / "project.sqlite"
        self._lock = filelock.FileLock(folder / "lock", timeout=0, mode=0o600, thread_local=False)
        self._catalogue = Catalogue()

    def label(self) -> Label:
        with self._reading() as database:
            return Label(*database.execute("SELECT name, pictures, fills, thumbnail FROM project").fetchone())

    def load(self) -> Work:
        with self._reading() as database:
            self._claim()

            def select(number: int) -> Row:
                return Row(*database.execute("SELECT kind, content FROM parts WHERE number = ?", [number]).fetchone())

            return self._catalogue.read(database.execute("SELECT work FROM project").fetchone()[0], select)

    def save(self, work: Work) -> None:
        """Write what has changed. On an `OSError` or an `sqlite3.Error`, the file is as it was."""
        if not self.path.exists():  # it is new, or was deleted behind our back
            self._create()
        catalogue = self._catalogue.copy()
        with self._connection() as database, database:

            def insert(row: Row) -> int:
                return database.execute("INSERT INTO parts (kind, content) VALUES (?, ?)", row).lastrowid or 0

            database.execute("PRAGMA auto_vacuum = FULL")  # or the file would never shrink
            database.execute("BEGIN IMMEDIATE")
            if not _version(database):
                for statement in *_TABLES, f"PRAGMA user_version = {VERSION}":
                    database.execute(statement)
            root = catalogue.write(work, insert)
            database.executemany("DELETE FROM parts WHERE number = ?", [[number] for number in catalogue.sweep(root)])
            database.execute("DELETE FROM project")
            database.execute("INSERT INTO project VALUES (?, ?, ?, ?, ?)", [root, *Label.of(work)])
        self._catalogue = catalogue

    def delete(self) -> None:
        if self.path.parent.exists():
            self._claim()
            self.path.unlink(missing_ok=True)
            self._lock.release(force=True)
            shutil.rmtree(self.path.parent)

    def _create(self) -> None:
        self._lock.release(force=True)
        for folder in self.path.parents[1], self.path.parent:
            folder.mkdir(0o700, parents=True, exist_ok=True)
        self._claim()
        self.path.touch(0o600)  # SQLite's journal takes the same mode
        self._catalogue = Catalogue()

    def _claim(self) -> None:
        try:
            self._lock.acquire()
        except filelock.Timeout:
            raise Refusal(423, "That project is open in another `viewfill ui`. Use that one, or stop it.") from None

    def _connection(self) -> contextlib.closing[sqlite3.Connection]:
        return contextlib.closing(sqlite3.connect(f"{self.path.as_uri()}?mode=rw", isolation_level=None, uri=True))

    @contextlib.contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection]:
        if not self.path.exists():
            raise Refusal(404, GONE)
        try:
            with self._connection() as database:
                if not (version := _version(database)):  # its first save was cut short
                    raise Refusal(404, GONE)
                if version > VERSION:
                    raise Refusal(422, "That project was saved by a newer viewfill. Upgrade to open it.")
                yield database
        except (OSError, *_SIGNS_OF_DAMAGE) as error:
            raise Refusal(422, f"{self.path} cannot be read ({error}). Restore it from a backup.") from error


def _version(database: sqlite3.Connection) -> int:
    return database.execute("PRAGMA user_version").fetchone()[0]
