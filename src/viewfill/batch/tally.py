"""Counting jobs, and telling how long the rest will take."""

import datetime
import logging
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from viewfill.options import Progress

Item = TypeVar("Item")

_log = logging.getLogger("viewfill")
_SECONDS_BETWEEN_LINES = 60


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
