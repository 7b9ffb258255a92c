"""`viewfill batch`: many jobs, from a folder or a list."""

import sys
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Group, Parameter

from viewfill.batch.workforce import Workforce
from viewfill.cli.app import DONE, FAILED
from viewfill.cli.flags import EncodingFlags, GuideFlags, HoleFlags, MethodFlags, Switch, keywords
from viewfill.cli.terminal import progress_bar, say
from viewfill.errors import InputError


@Parameter(name="*", group=Group("Workers", sort_key=5))
@dataclass(kw_only=True)
class WorkforceFlags:
    workers: int | None = Workforce.workers
    """How many processes to run here. By default, as many as the cores allow."""
    scheduler: str | None = Workforce.scheduler
    """Run on the Dask cluster at this address. Its workers must see the files under the same paths."""
    threads: int = Workforce.threads
    """How many threads a job may use."""
    timeout: float = Workforce.timeout
    """Seconds after which a job is stopped, and fails."""
    retries: int = Workforce.retries
    """How often a job is tried again when its process dies."""


def batch(
    photos: Path,
    /,
    *,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    masks: Annotated[Path | None, Parameter(alias="-m")] = None,
    references: Path | None = None,
    with_shadow: Switch = False,
    overwrite: Switch = False,
    quiet: Switch = False,
    hole: HoleFlags | None = None,
    guides: GuideFlags | None = None,
    method: MethodFlags | None = None,
    encoding: EncodingFlags | None = None,
    workforce: WorkforceFlags | None = None,
) -> int:
    """Fill many photos. Run it again to do only what is missing, failed or changed. Exits with 1 if any job failed.

    Args:
        photos: A folder of photos, or a .csv or .jsonl list with a job a row.
        output: The folder for the results, report.jsonl and review.html. For a list, by default the list's own.
        masks: One mask for all photos, or a folder with one for each, matched by stem.
        references: A folder with each photo's references in STEM/. For a photo with none, a few are picked from the
            folder's other pictures.
        with_shadow: Extend each hole over the thing's shadow and reflection.
        overwrite: Replace outputs that the batch did not write, or that were changed since. Never an input.
        quiet: Print only errors and warnings.
    """
    from viewfill.batch import Folders, read_jobs, run_batch

    options = keywords(hole, guides, method, encoding) | {"with_shadow": with_shadow}
    chosen = Workforce(**asdict(workforce or WorkforceFlags()))
    library: Iterable[Path] = ()
    with progress_bar(quiet) as progress:
        if photos.is_dir():
            if output is None:
                raise InputError(f"{photos}: the results need a folder of their own. Give one with -o.")
            folders = Folders(photos, output, masks, references)
            jobs, library = folders.jobs(**options), folders.library()
        elif not photos.exists():
            raise InputError(f"{photos}: there is no such folder or job list. Check the path.")
        elif masks or references:
            raise InputError(f"{photos}: --masks and --references go with a folder of photos. A list names its own.")
        else:
            output = output or photos.parent
            jobs = read_jobs(photos, output, **options)
        tally = run_batch(jobs, output, library=library, workforce=chosen, overwrite=overwrite, progress=progress)
    if tally.failed or not quiet:
        say(f"{output}: {tally}. See review.html and report.jsonl there.", sys.stderr if quiet else sys.stdout)
    return FAILED if tally.failed else DONE
