"""report.jsonl: a line a job, written as each is settled."""

import json
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from viewfill import __version__
from viewfill.batch.job import Job
from viewfill.batch.processes import Failure
from viewfill.batch.work import Account

VERSION = 1  # Keys may be added. Removing one, or changing its meaning, needs a new version.


class Report:
    def __init__(self, file: Path) -> None:
        file.unlink(missing_ok=True)  # whoever is reading the last run's report keeps it whole
        self._file = file.open("x", encoding="ascii", buffering=1)

    def close(self) -> None:
        self._file.close()

    def add(self, job: Job, outcome: Account | Failure, reused: bool) -> None:
        line: dict[str, Any] = {
            "version": VERSION,
            "viewfill": __version__,
            "status": "failed" if isinstance(outcome, Failure) else "done",
            "error": outcome.reason if isinstance(outcome, Failure) else None,
            "reused": reused,
            "command": job.command,
            "photo": job.photo,
            "mask": job.mask,
            "references": job.references,
            "output": job.output,
        }
        line |= asdict(outcome) if isinstance(outcome, Account) else {field.name: None for field in fields(Account)}
        self._file.write(json.dumps(line, default=str) + "\n")
