"""The record of what earlier runs did, which survives `kill -9` and a power cut."""

import json
import os
import sqlite3
from dataclasses import asdict, dataclass
from pathlib import Path

from viewfill.batch.work import Account
from viewfill.errors import InputError

VERSION = 1  # Every later release must open this: add a step to `_upgrade`, and never change an old one.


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
        self._database = sqlite3.connect(file, timeout=0, isolation_level=None)
        try:
            # Exclusive locking first: the log then needs no shared memory, which network drives lack.
            self._database.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                "PRAGMA cache_size = -256; BEGIN EXCLUSIVE; COMMIT"
            )
            self._upgrade(file)
        except (sqlite3.DatabaseError, InputError) as error:
            self.close()
            raise _explained(error, file) from None

    def close(self) -> None:
        self._database.close()

    def entry(self, output: str) -> Entry | None:
        query = "SELECT photo, fingerprint, stamp, account FROM outputs WHERE output = ?"
        row = self._database.execute(query, [os.fsencode(output)]).fetchone()
        return row and Entry(os.fsdecode(row[0]), row[1], row[2], Account(**json.loads(row[3])))

    def enter(self, output: str, entry: Entry) -> None:
        names = os.fsencode(output), os.fsencode(entry.photo)
        facts = entry.fingerprint, entry.stamp, json.dumps(asdict(entry.account))
        self._database.execute("INSERT OR REPLACE INTO outputs VALUES (?, ?, ?, ?, ?)", names + facts)

    def picks(self, photo: str, question: str) -> list[str] | None:
        """The references picked for a photo, if they were picked for the same job from the same library."""
        query = "SELECT picked FROM picks WHERE photo = ? AND question = ?"
        row = self._database.execute(query, [os.fsencode(photo), question]).fetchone()
        return row and json.loads(row[0])

    def enter_picks(self, photo: str, question: str, picked: list[str]) -> None:
        row = os.fsencode(photo), question, json.dumps(picked)
        self._database.execute("INSERT OR REPLACE INTO picks VALUES (?, ?, ?)", row)

    def _upgrade(self, file: Path) -> None:
        (version,) = self._database.execute("PRAGMA user_version").fetchone()
        if version > VERSION:
            raise InputError(f"{file}: a later viewfill wrote this (format {version}). Upgrade, or use another folder.")
        if version < 1:
            self._database.executescript(
                """BEGIN;
                CREATE TABLE outputs (output BLOB PRIMARY KEY, photo BLOB, fingerprint TEXT, stamp TEXT, account TEXT);
                CREATE TABLE picks (photo BLOB PRIMARY KEY, question TEXT, picked TEXT);
                PRAGMA user_version = 1;
                COMMIT"""
            )


def _explained(error: sqlite3.DatabaseError | InputError, file: Path) -> InputError:
    if isinstance(error, InputError):
        return error
    if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
        return InputError(f"{file}: another batch is writing to this folder. Wait for it, or choose another with -o.")
    return InputError(f"{file}: cannot be opened ({error}). If it is damaged, delete it and pass --overwrite.")
