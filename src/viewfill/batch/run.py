"""A batch from start to end."""

import contextlib
import functools
import itertools
import logging
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from viewfill.batch.destination import Destination
from viewfill.batch.folders import folded
from viewfill.batch.job import Account, Job, do_job
from viewfill.batch.picking import with_picked_references
from viewfill.batch.pool import Pool, open_pool, stream
from viewfill.batch.processes import Failure
from viewfill.batch.reporting import Report, Sheet, Tally, tracked
from viewfill.batch.scratch import Multimap, Spool
from viewfill.batch.workforce import Workforce
from viewfill.errors import InputError
from viewfill.options import Progress

_log = logging.getLogger("viewfill")
_WEIGHED_JOBS = 8


def run_batch(
    jobs: Iterable[Job],
    output: str | os.PathLike[str],
    *,
    library: Iterable[Path] = (),
    workforce: Workforce | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Tally:
    """Do the jobs whose results are missing or out of date, and write report.jsonl and review.html.

    A job that fails is counted, logged and reported; it raises nothing.

    Args:
        jobs: They are all read before any starts, and kept on disk.
        output: The folder for the results, made if need be.
        library: The pictures to pick from, for jobs with `pick_references`.
        workforce: By default, a process for each core of this machine, as far as its memory allows.
        overwrite: Replace files that the batch did not write, or that were changed since. Never an input.
        progress: Called with a line that gives the step and its time left, and the fraction done.
    """
    folder = Path(os.path.realpath(output))
    library = Spool(Path(picture).absolute() for picture in library)
    plan = _plan(jobs, library, folder)
    with (
        contextlib.closing(Destination(folder, overwrite)) as destination,
        open_pool(workforce or Workforce(), _memory_for(plan)) as pool,
        contextlib.closing(Report(destination.report)) as report,
    ):
        run = _Run(destination, pool, report, progress)
        run.do(run.outstanding(with_picked_references(plan, library, destination, pool, progress)))
        run.sheet.write(destination.sheet, run.tally, pool)
    return run.tally


class _Run:
    def __init__(self, destination: Destination, pool: Pool, report: Report, progress: Progress | None) -> None:
        self._destination, self._pool, self._report, self._progress = destination, pool, report, progress
        self.tally = Tally()
        self.sheet = Sheet()

    def outstanding(self, jobs: Spool[Job]) -> Spool[tuple[Job, str]]:
        """Settle the jobs that need no work. Returns the others, with their fingerprints.

        Those are taken before the work, so that an input that changes meanwhile shows as changed next time.
        """
        outstanding: Spool[tuple[Job, str]] = Spool()
        for job in tracked(jobs, len(jobs), "checking", self._progress):
            try:
                if job.problem:
                    raise InputError(job.problem)
                fingerprint = job.fingerprint(self._destination.folder)
                if account := self._destination.earlier(job, fingerprint):
                    self._settle(job, account, reused=True)
                else:
                    outstanding.append((job, fingerprint))
            except InputError as error:
                self._settle(job, Failure(str(error)))
        return outstanding

    def do(self, jobs: Spool[tuple[Job, str]]) -> None:
        answers = stream(self._pool, functools.partial(_do, self._destination.drafts), jobs)
        for (job, fingerprint), answer in tracked(answers, len(jobs), "filling", self._progress):
            self._settle(job, answer if isinstance(answer, Failure) else self._published(job, fingerprint, *answer))

    def _published(self, job: Job, fingerprint: str, draft: Path, account: Account) -> Account | Failure:
        try:
            self._destination.publish(job, fingerprint, draft, account)
        except InputError as error:
            return Failure(str(error))
        return account

    def _settle(self, job: Job, outcome: Account | Failure, reused: bool = False) -> None:
        self._report.add(job, outcome, reused)
        self.sheet.consider(job, outcome)
        if isinstance(outcome, Failure):
            self.tally.failed += 1
            named = outcome.reason.startswith(str(job.photo))
            _log.warning("%s", outcome.reason if named else f"{job.photo}: {outcome.reason}")
        elif reused:
            self.tally.reused += 1
        else:
            self.tally.done += 1


def _do(drafts: Path, task: tuple[Job, str]) -> tuple[Path, Account]:
    return do_job(drafts, task[0])


def _plan(jobs: Iterable[Job], library: Iterable[Path], folder: Path) -> Spool[Job]:
    """The jobs, with absolute outputs. One whose output is an input, or an earlier job's, is given a problem."""
    inputs, writers = Multimap(), Multimap()
    given: Spool[Job] = Spool()
    for job in jobs:
        given.append(job)
        for path in job.inputs:
            inputs.add(_identity(path))
    for path in library:
        inputs.add(_identity(path))

    plan: Spool[Job] = Spool()
    for job in given:
        output, problem = folder / job.output, job.problem
        identity = _identity(output)
        if identity in inputs:
            problem = f"{output}: this is one of the batch's inputs. Give the output another name or folder."
        elif rivals := writers.get(identity):
            problem = f"{output}: the result of {rivals[0]} has this name too. Rename one of them."
        else:
            writers.add(identity, str(job.photo))
        plan.append(replace(job, output=output, problem=problem))
    return plan


def _memory_for(plan: Spool[Job]) -> int:
    """The bytes that a worker is likely to need, judged by a few jobs from all over the plan."""
    sample = itertools.islice(plan, 0, None, len(plan) // _WEIGHED_JOBS + 1)
    return max((job.memory() for job in sample), default=1)


def _identity(path: Path) -> str:
    """Blind to letter case, as the disk may be that the results are written or later copied to."""
    return folded(os.path.realpath(path))
