"""The output folder: which results are there already, and putting new ones in place."""

import contextlib
import os
import shutil
from dataclasses import replace
from pathlib import Path

from viewfill.batch.job import Job, digest, seen_from, stamp
from viewfill.batch.ledger import Entry, Ledger
from viewfill.batch.listing import is_folder
from viewfill.batch.work import Account
from viewfill.errors import InputError, OutputError

REPORT_NAME = "report.jsonl"
_EDITED = "The output has been changed since the batch wrote it, and was left as it is."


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
            self.state.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{folder}: cannot write here ({error.strerror}). Choose another with -o.") from None
        self.ledger = Ledger(self.state / "ledger.sqlite")
        shutil.rmtree(self.drafts, ignore_errors=True)  # a killed run's
        self.drafts.mkdir(exist_ok=True)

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
