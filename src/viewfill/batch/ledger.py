"""The record of what earlier runs did, which survives `kill -9` and a power cut."""

import contextlib
import json
import os
import sqlite3
from dataclasses import asdict, dataclass
from pathlib import Path

from viewfill.batch.work import Account
from viewfill.errors import InputError, OutputError

VERSION = 1  # Every later release must open this: add a step to `_upgrade`, and never change an old one.

# Exclusive locking comes first: the log then needs no shared memory, which network drives lack.
_LOCK = """PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
PRAGMA cache_size = -256; BEGIN EXCLUSIVE; COMMIT"""


@dataclass(frozen=True)
class Entry:
    """An output that a batch wrote."""

    photo: str  # as seen from the output folder
    fingerprint: str  # of the job
    stamp: str | None  # of the file
    account: Account


class Ledger:
    """An SQLite file, locked for as long as it is open. The system frees the lock when its holder dies."""

    def __init__(self, file: Path) -> None:
        self._file = file
        try:
            with contextlib.ExitStack() as on_failure:
                self._database = sqlite3.connect(file, timeout=0, isolation_level=None)
                on_failure.callback(self.close)
                self._database.executescript(_LOCK)
                self._upgrade()
                on_failure.pop_all()
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise InputError(f"{file}: another batch is writing here. Wait, or choose another folder.") from None
            remedy = "If it is damaged, delete it and pass --overwrite."
            raise InputError(f"{file}: cannot be opened ({error}). {remedy}") from None

    def close(self) -> None:
        self._database.close()

    def entry(self, output: str) -> Entry | None:
        query = "SELECT photo, fingerprint, stamp, account FROM outputs WHERE output = ?"
        row = self._database.execute(query, [os.fsencode(output)]).fetchone()
        return row and Entry(os.fsdecode(row[0]), row[1], row[2], Account(**json.loads(row[3])))

    def enter(self, output: str, entry: Entry) -> None:
        names = os.fsencode(output), os.fsencode(entry.photo)
        facts = entry.fingerprint, entry.stamp, json.dumps(asdict(entry.account))
        self._write("INSERT OR REPLACE INTO outputs VALUES (?, ?, ?, ?, ?)", names + facts)

    def picks(self, photo: str, question: str) -> list[str] | None:
        """The references picked for a photo, if they were picked for the same job from the same library."""
        query = "SELECT picked FROM picks WHERE photo = ? AND question = ?"
        row = self._database.execute(query, [os.fsencode(photo), question]).fetchone()
        return row and json.loads(row[0])

    def enter_picks(self, photo: str, question: str, picked: list[str]) -> None:
        row = os.fsencode(photo), question, json.dumps(picked)
        self._write("INSERT OR REPLACE INTO picks VALUES (?, ?, ?)", row)

    def _write(self, statement: str, row: tuple[object, ...]) -> None:
        try:
            self._database.execute(statement, row)
        except sqlite3.OperationalError as error:
            remedy = "Make room, and run the batch again."
            raise OutputError(f"{self._file}: the batch's records cannot be written ({error}). {remedy}") from error

    def _upgrade(self) -> None:
        (version,) = self._database.execute("PRAGMA user_version").fetchone()
        if version > VERSION:
            raise InputError(f"{self._file}: a later viewfill wrote this (format {version}). Upgrade to go on.")
        if version < 1:
            self._database.executescript(
                """BEGIN;
                CREATE TABLE outputs (output BLOB PRIMARY KEY, photo BLOB, fingerprint TEXT, stamp TEXT, account TEXT);
                CREATE TABLE picks (photo BLOB PRIMARY KEY, question TEXT, picked TEXT);
                PRAGMA user_version = 1;
                COMMIT"""
            )
