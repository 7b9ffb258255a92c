"""Reading all the jobs before any starts, and finding those that would write over another's files."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from viewfill.batch.job import Job
from viewfill.batch.listing import folded
from viewfill.batch.scratch import Multimap, Spool


def make_plan(jobs: Iterable[Job], library: Iterable[Path], folder: Path) -> Spool[Job]:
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


def _identity(path: Path) -> str:
    """Blind to letter case, as the disk may be that the results are written or later copied to."""
    return folded(os.path.realpath(path))
