"""A Dask cluster as a pool. Its workers make each call in a process of their own, as the local pool does."""

import contextlib
import logging
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from typing import Any

from distributed import Client, KilledWorker

from viewfill.batch.processes import Crew, Failure
from viewfill.batch.workforce import Workforce
from viewfill.errors import ClusterLostError, InputError

_log = logging.getLogger("viewfill")
# These tell of a lost scheduler in long tracebacks, where ClusterLostError needs one line.
_DASK_LOGS = logging.getLogger("distributed.client"), logging.getLogger("distributed.batched")
_COUNT_AGAIN_SECONDS = 2

_crew = Crew()  # of the Dask worker that imported this


class ClusterPool:
    """Each thread of each Dask worker takes one call at a time. Dask moves the calls of a worker that it loses."""

    def __init__(self, workforce: Workforce) -> None:
        self._address = workforce.scheduler
        self._workforce = workforce
        try:
            self._client = Client(self._address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"{self._address}: no Dask scheduler answers ({error}). Check the address.") from None
        for log in _DASK_LOGS:
            log.addFilter(_has_no_traceback)
        self._executor = self._client.get_executor(pure=False)  # never take one call's answer for another's
        self._size: int | None = None
        self._counted_at = 0.0

    def size(self) -> int:
        if self._client.status != "running":
            raise self._lost()
        if self._size is None or time.monotonic() > self._counted_at + _COUNT_AGAIN_SECONDS:
            try:
                size = sum(self._client.nthreads().values())
            except OSError:
                raise self._lost() from None
            if size == 0 and self._size != 0:
                _log.warning("%s has no workers. Waiting for one to join.", self._address)
            self._size, self._counted_at = size, time.monotonic()
        return self._size

    def submit(self, call: Callable[[], Any]) -> Future[Any]:
        return self._executor.submit(viewfill_call, call, self._workforce)

    def answer(self, future: Future[Any]) -> Any:
        try:
            return future.result()
        except KilledWorker:
            return Failure("Every Dask worker that took this job was lost. Check their logs and their memory.")
        except CancelledError:
            raise self._lost() from None

    def close(self) -> None:
        if self._client.status == "running":
            self._executor.shutdown(wait=False)
            with contextlib.suppress(OSError):
                self._client.run(_dismiss_idle, on_error="ignore")
        self._client.close()
        for log in _DASK_LOGS:
            log.removeFilter(_has_no_traceback)

    def _lost(self) -> ClusterLostError:
        return ClusterLostError(f"{self._address}: the scheduler was lost. Start it, and run the batch again to go on.")


def viewfill_call(call: Callable[[], Any], workforce: Workforce) -> Any:
    """Runs on a Dask worker. The dashboard shows it by this name."""
    return _crew.call(call, workforce)


def _has_no_traceback(record: logging.LogRecord) -> bool:
    return not record.exc_info


def _dismiss_idle() -> None:
    """Give the memory back to a cluster that has other work."""
    _crew.dismiss_idle()
