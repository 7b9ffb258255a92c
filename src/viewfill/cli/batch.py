"""`viewfill batch`: many jobs, from a folder or a list."""

import sys
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Group, Parameter

from viewfill.batch.workforce import Workforce
from viewfill.cli.app import DONE, FAILED
from viewfill.cli.flags import (
    HOLE,
    MOST_USED,
    OUTPUT,
    EncodingFlags,
    GuideFlags,
    HoleFlags,
    MethodFlags,
    Repeated,
    Switch,
    keywords,
)
from viewfill.cli.terminal import progress_bar, say
from viewfill.errors import InputError


@Parameter(name="*", group=Group("Workers", sort_key=5))
@dataclass(kw_only=True)
class WorkforceFlags:
    workers: int | None = Workforce.workers
    """How many processes to run here. By default, as many as the cores and the memory allow."""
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
    output: Annotated[Path | None, Parameter(alias="-o", group=MOST_USED)] = None,
    masks: Annotated[Path | None, Parameter(alias="-m", group=MOST_USED)] = None,
    references: Annotated[Path | None, Parameter(group=MOST_USED)] = None,
    clean: Annotated[Switch, Parameter(group=MOST_USED)] = False,
    keep: Annotated[Repeated | None, Parameter(group=HOLE, metavar="MASK|X,Y")] = None,
    with_shadow: Annotated[Switch, Parameter(group=HOLE)] = False,
    overwrite: Annotated[Switch, Parameter(group=OUTPUT)] = False,
    quiet: Annotated[Switch, Parameter(group=OUTPUT)] = False,
    hole: HoleFlags | None = None,
    guides: GuideFlags | None = None,
    method: MethodFlags | None = None,
    encoding: EncodingFlags | None = None,
    workforce: WorkforceFlags | None = None,
) -> int:
    """Fill or clean many photos. Run it again to do only what is missing, failed or changed.

    Exits with 1 if any job failed.

    Args:
        photos: A folder of photos, or a .csv or .jsonl list with a job a row.
        output: The folder for the results, report.jsonl and review.html. For a list, by default the list's own.
        masks: One mask for all photos, or a folder with one for each, matched by stem.
        references: A folder with each photo's references in STEM/. For a photo with none, a few are picked from the
            folder's other pictures.
        clean: Remove whatever is passing. Without --references, each subfolder is a burst: its first picture is
            cleaned with the others.
        keep: With --clean, a mask of what must stay in every photo, or a point on it. Repeatable.
        with_shadow: Extend each hole over the thing's shadow and reflection.
        overwrite: Replace outputs that the batch did not write, or that were changed since. Never an input.
        quiet: Print only errors and warnings.
    """
    from viewfill.batch import Folders, read_jobs, run_batch

    options = keywords(hole, guides, method, encoding) | {"with_shadow": with_shadow}
    if keep:
        if not clean:
            raise InputError("--keep says what --clean must leave. Add --clean, or leave it out.")
        options["keep"] = keep
    command = "clean" if clean else "fill"
    chosen = Workforce(**asdict(workforce or WorkforceFlags()))
    library: Iterable[Path] = ()
    with progress_bar(quiet) as progress:
        if photos.is_dir():
            if output is None:
                raise InputError(f"{photos}: the results need a folder of their own. Give one with -o.")
            folders = Folders(photos, output, masks, references)
            jobs = folders.bursts(**options) if clean and not references else folders.jobs(command, **options)
            library = folders.library()
        elif not photos.exists():
            raise InputError(f"{photos}: there is no such folder or job list. Check the path.")
        elif masks or references:
            raise InputError(f"{photos}: --masks and --references go with a folder of photos. A list names its own.")
        else:
            output = output or photos.parent
            jobs = read_jobs(photos, output, command, **options)
        tally = run_batch(jobs, output, library=library, workforce=chosen, overwrite=overwrite, progress=progress)
    if tally.failed or not quiet:
        say(f"{output}: {tally}. See review.html and report.jsonl there.", sys.stderr if quiet else sys.stdout)
    return FAILED if tally.failed else DONE
