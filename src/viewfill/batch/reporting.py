"""What a batch tells: its progress, its tally, report.jsonl and review.html."""

import base64
import bisect
import datetime
import html
import json
import logging
import string
import time
import urllib.parse
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, fields
from importlib import resources
from pathlib import Path
from typing import Any, TypeVar

from viewfill import __version__
from viewfill.batch.job import Account, Job, seen_from
from viewfill.batch.pool import Pool, stream
from viewfill.batch.processes import Failure
from viewfill.images import encode_preview, load_picture
from viewfill.imaging.boxes import Box
from viewfill.options import Progress
from viewfill.report import percent
from viewfill.runtime.outputs import write_file

Item = TypeVar("Item")

_log = logging.getLogger("viewfill")
_SECONDS_BETWEEN_LINES = 60

REPORT_VERSION = 1  # Keys may be added. Removing one, or changing its meaning, needs a new version.

MOST_RESULTS = 48
MOST_FAILURES = 100
_SIDE = 360
_MARGIN = 0.3  # of the hole's longer side


@dataclass
class Tally:
    """How many jobs were done in this run, were up to date already, and failed."""

    done: int = 0
    reused: int = 0
    failed: int = 0

    def __str__(self) -> str:
        return f"{self.done} done, {self.reused} up to date, {self.failed} failed"


def tracked(finished: Iterable[Item], total: int, step: str, progress: Progress | None) -> Iterator[Item]:
    """Pass items on, and tell `progress` how far they have come. Without one, log a line now and then."""
    started = logged = time.monotonic()
    if progress and total:
        progress(f"{step} 0 of {total}", 0)
    for count, item in enumerate(finished, 1):
        yield item
        now = time.monotonic()
        left = datetime.timedelta(seconds=round((now - started) / count * (total - count)))
        line = f"{step} {count} of {total}, {left} left"
        if progress:
            progress(line, count / total)
        elif now > logged + _SECONDS_BETWEEN_LINES:
            _log.info(line)
            logged = now


class Report:
    """report.jsonl: a line a job, written as each is settled."""

    def __init__(self, file: Path) -> None:
        self._file = file.open("x", encoding="ascii", buffering=1)

    def close(self) -> None:
        self._file.close()

    def add(self, job: Job, outcome: Account | Failure, reused: bool) -> None:
        line: dict[str, Any] = {
            "version": REPORT_VERSION,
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


class Sheet:
    """review.html, which loads nothing and runs no script. Keeps only what it will show, however many jobs it sees."""

    def __init__(self) -> None:
        self._results: list[tuple[Job, Account]] = []
        self._failures: list[tuple[Job, Failure]] = []

    def consider(self, job: Job, outcome: Account | Failure) -> None:
        if isinstance(outcome, Account):
            bisect.insort(self._results, (job, outcome), key=_urgency)
            del self._results[MOST_RESULTS:]
        elif len(self._failures) < MOST_FAILURES:
            self._failures.append((job, outcome))

    def write(self, file: Path, tally: Tally, pool: Pool) -> None:
        close_ups = {job.output: pair for (job, _), pair in stream(pool, _close_ups, self._results)}
        failures = [
            f"<li><b>{html.escape(str(job.photo))}</b><br>{html.escape(failure.reason)}</li>"
            for job, failure in self._failures
        ]
        if tally.failed > len(failures):
            failures.append(f"<li>{tally.failed - len(failures)} more are in report.jsonl.</li>")
        template = string.Template((resources.files(__package__) / "sheet.html").read_text(encoding="utf-8"))
        page = template.substitute(
            tally=tally,
            count=len(self._results),
            cards="\n".join(_card(job, account, close_ups[job.output], file.parent) for job, account in self._results),
            failures="\n".join(["<h2>Failed</h2>", "<ul>", *failures, "</ul>"]) if failures else "",
            version=__version__,
        )
        write_file(file, page.encode(errors="replace"))  # a file's name may hold bytes that are no text


def _urgency(result: tuple[Job, Account]) -> tuple[bool, float, Path]:
    """The doubtful first, since one bad region spoils a photo however good the rest is."""
    job, account = result
    return not account.doubts, account.confidence, job.output


def _close_ups(result: tuple[Job, Account]) -> list[bytes]:
    """JPEGs of the hole's surroundings, before and after. Where the job changed the size, of the whole pictures."""
    job, account = result
    pictures = [load_picture(job.photo), load_picture(job.output)]
    if account.box and pictures[0].size == pictures[1].size:
        x, y, width, height = account.box
        window = Box(x, y, x + width, y + height).grown(_MARGIN * max(width, height, _SIDE / 2))
        window &= Box.of_size(pictures[0].size)
        pictures = [picture.with_pixels(picture.pixels[window.slices]) for picture in pictures]
    return [encode_preview(picture, picture.size_within(_SIDE)) for picture in pictures]


def _card(job: Job, account: Account, close_ups: list[bytes] | Failure, folder: Path) -> str:
    name = seen_from(folder, job.output)
    link = urllib.parse.quote(Path(name).as_posix(), errors="surrogateescape")
    sources = ", ".join(f"{percent(share)} {Path(source).name}" for source, share in account.shares.items() if share)
    doubts = [f"Doubtful, {doubt}" for doubt in account.doubts]
    lines = [f"Confidence {account.confidence:.2f}. {sources}", *doubts, *account.warnings]
    if isinstance(close_ups, Failure):
        pair = html.escape(close_ups.reason)
    else:
        pair = "".join(
            f'<img alt="{label}" src="data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}">'
            for label, jpeg in zip(("Before", "After"), close_ups, strict=True)
        )
    caption = "<br>".join([f'<a href="./{link}">{html.escape(name)}</a>', *map(html.escape, lines)])
    return f'<figure><div class="pair">{pair}</div><figcaption>{caption}</figcaption></figure>'
