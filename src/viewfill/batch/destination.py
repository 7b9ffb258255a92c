"""The output folder: which results are there already, and putting new ones in place.

Its ledger survives `kill -9` and a power cut.
"""

import contextlib
import json
import os
import shutil
import sqlite3
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from viewfill.batch.job import Account, Job, digest, is_folder, seen_from, stamp
from viewfill.errors import InputError, OutputError

REPORT_NAME = "report.jsonl"
_NOT_WRITABLE = "Make it writable, and close it in other programs, or choose another folder with -o."
_EDITED = "The output has been changed since the batch wrote it, and was left as it is."

LEDGER_VERSION = 1  # Every later release must open this: add a step to `_upgrade`, and never change an old one.

# Exclusive locking comes first: the log then needs no shared memory, which network drives lack.
_LOCK = """PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
PRAGMA cache_size = -256; BEGIN EXCLUSIVE; COMMIT"""


class Destination:
    """An output folder, held by one batch at a time. Without `overwrite`, only the batch's own files are replaced."""

    def __init__(self, folder: Path, overwrite: bool = False) -> None:
        self.folder = folder
        self.report, self.sheet = folder / REPORT_NAME, folder / "review.html"
        self.state = folder / ".viewfill-batch"
        self.drafts = self.state / "drafts"
        self._overwrite = overwrite
        for file in self.report, self.sheet:
            if os.path.lexists(file) and not (overwrite or self.state.exists()):
                raise InputError(f"{file}: the batch would replace this file. Move it, or pass --overwrite.")
        try:
            with contextlib.ExitStack() as on_failure:
                self.state.mkdir(parents=True, exist_ok=True)
                self.ledger = Ledger(self.state / "ledger.sqlite")
                on_failure.callback(self.ledger.close)
                shutil.rmtree(self.drafts, ignore_errors=True)  # a killed run's
                self.drafts.mkdir(exist_ok=True)
                # Whoever is reading the last run's report keeps it whole, and a run cut short leaves no stale sheet.
                self.report.unlink(missing_ok=True)
                self.sheet.unlink(missing_ok=True)
                on_failure.pop_all()
        except OSError as error:
            raise InputError(f"{error.filename}: cannot write here ({error.strerror}). {_NOT_WRITABLE}") from None

    def close(self) -> None:
        shutil.rmtree(self.drafts, ignore_errors=True)
        self.ledger.close()

    def earlier(self, job: Job, fingerprint: str) -> Account | None:
        """How the job went, if its output is there and up to date. Raises InputError if another file is in the way."""
        found = stamp(job.output)
        entry = self.ledger.entry(self._name(job.output))
        if found and entry and entry.fingerprint == fingerprint:
            if found == entry.stamp:
                return entry.account
            if not self._overwrite:
                return replace(entry.account, warnings=[*entry.account.warnings, _EDITED])
        self._check_replaceable(job)
        return None

    def publish(self, job: Job, fingerprint: str, draft: Path, account: Account) -> None:
        """Put a draft in place. Wherever this is cut short, a file under the output's name is the one in the ledger."""
        self._check_replaceable(job)  # again: hours may have passed
        arrival = job.output.with_name(f".viewfill-{digest(job.output.name)}.part")
        try:
            job.output.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(draft, arrival)  # a copy, if the output is on another disk
            job.output.unlink(missing_ok=True)
            entry = Entry(self._name(job.photo), fingerprint, stamp(arrival), account)
            self.ledger.enter(self._name(job.output), entry)
            arrival.replace(job.output)
        except OutputError:
            raise  # the ledger's, which would fail every other job too
        except OSError as error:
            raise InputError(f"{job.output}: not written ({error.strerror}). Check its folder and disk.") from error
        finally:
            with contextlib.suppress(OSError):
                arrival.unlink()

    def _check_replaceable(self, job: Job) -> None:
        if is_folder(job.output):
            raise InputError(f"{job.output}: this is a folder. Move it, or give the output another name.")
        if self._overwrite or not os.path.lexists(job.output):
            return
        entry = self.ledger.entry(self._name(job.output))
        if entry is None:
            obstacle = "a file that no batch wrote is there"
        elif entry.stamp != stamp(job.output):
            obstacle = "it is out of date, but has been changed since the batch wrote it"
        elif entry.photo != self._name(job.photo):
            obstacle = f"the result of another photo, {os.path.normpath(self.folder / entry.photo)}, is there"
        else:
            return
        raise InputError(f"{job.output}: {obstacle}. Move it, or pass --overwrite.")

    def _name(self, path: Path) -> str:
        return seen_from(self.folder, path)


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
            damaged = error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
            remedy = "It is damaged: delete it, and pass --overwrite." if damaged else _NOT_WRITABLE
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
        if version > LEDGER_VERSION:
            raise InputError(f"{self._file}: a later viewfill wrote this (format {version}). Upgrade to go on.")
        if version < 1:
            self._database.executescript(
                """BEGIN;
                CREATE TABLE outputs (output BLOB PRIMARY KEY, photo BLOB, fingerprint TEXT, stamp TEXT, account TEXT);
                CREATE TABLE picks (photo BLOB PRIMARY KEY, question TEXT, picked TEXT);
                PRAGMA user_version = 1;
                COMMIT"""
            )
