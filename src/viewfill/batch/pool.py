"""Streaming calls through workers, here or on a cluster."""

import contextlib
import functools
import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, Protocol, TypeVar

import psutil

from viewfill.batch.processes import Answer, Crew, Failure
from viewfill.batch.workforce import Workforce
from viewfill.errors import InputError

Item = TypeVar("Item")

_QUEUED_PER_WORKER = 3  # enough that none waits for the coordinator
_LOOK_AGAIN_SECONDS = 2  # workers may have joined a cluster
_CONTAINER_LIMITS = Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes")


class Pool(Protocol):
    """Somewhere to make calls."""

    def size(self) -> int:
        """How many calls can run at once, just now."""

    def submit(self, call: Callable[[], Any]) -> Future[Any]: ...

    def answer(self, future: Future[Any]) -> Any:
        """What a finished call returned, or a Failure."""

    def close(self) -> None:
        """Abandon the calls that are not finished."""


def open_pool(workforce: Workforce, memory: int) -> contextlib.AbstractContextManager[Pool]:
    """`memory` is the bytes that a worker needs. By default, no more start here than fit."""
    if workforce.scheduler is None:
        return contextlib.closing(_LocalPool(workforce, workforce.workers or _fitting(workforce.threads, memory)))
    try:
        from viewfill.batch.cluster import ClusterPool
    except ModuleNotFoundError:
        raise InputError("--scheduler needs Dask. In viewfill's folder, run: pip install '.[cluster]'") from None
    return contextlib.closing(ClusterPool(workforce))


def stream(
    pool: Pool, function: Callable[[Item], Answer], items: Iterable[Item]
) -> Iterator[tuple[Item, Answer | Failure]]:
    """Each item with `function(item)`, as they finish. Items are drawn only as workers come free."""
    items = iter(items)
    running: dict[Future[Any], Item] = {}
    while True:
        room = _QUEUED_PER_WORKER * max(1, pool.size()) - len(running)
        for item in itertools.islice(items, max(0, room)):
            running[pool.submit(functools.partial(function, item))] = item
        if not running:
            return
        for future in wait(running, _LOOK_AGAIN_SECONDS, FIRST_COMPLETED).done:
            yield running.pop(future), pool.answer(future)


def _fitting(threads: int, memory: int) -> int:
    """How many workers this machine has the cores and the memory for."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(min(cores // threads, _free_memory() // memory), 1)


def _free_memory() -> int:
    free = psutil.virtual_memory().available
    for limit in _CONTAINER_LIMITS:  # in a container, psutil tells of the host
        with contextlib.suppress(OSError, ValueError):
            free = min(free, int(limit.read_text()))
    return free


class _LocalPool:
    def __init__(self, workforce: Workforce, size: int) -> None:
        self._size = size
        self._workforce = workforce
        self._crew = Crew()
        self._minders = ThreadPoolExecutor(self._size)  # each waits on one process

    def size(self) -> int:
        return self._size

    def submit(self, call: Callable[[], Any]) -> Future[Any]:
        return self._minders.submit(self._crew.call, call, self._workforce)

    def answer(self, future: Future[Any]) -> Any:
        return future.result()

    def close(self) -> None:
        self._crew.disband()
        self._minders.shutdown(cancel_futures=True)
