"""The few threads that do the heavy work, and the handle by which a piece of it is watched and cancelled."""

import asyncio
import weakref
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from viewfill.web.problems import Refusal

_Value = TypeVar("_Value")

_THREADS = 2  # each job uses every core; the second thread keeps a long job from holding up short ones


class Cancelled(Refusal):
    def __init__(self) -> None:
        super().__init__(409, "Cancelled.")


class Task:
    """How far a piece of work has got."""

    def __init__(self) -> None:
        self.step = "waiting"
        self.fraction = 0.0
        self.cancelled = asyncio.Event()  # set only from the event loop

    def progress(self, step: str, fraction: float) -> None:
        """The library's `progress` callback, which is where cancelled work stops."""
        self.check()
        self.step, self.fraction = step, float(fraction)

    def check(self) -> None:
        if self.cancelled.is_set():
            raise Cancelled

    def cancel(self) -> None:
        self.cancelled.set()


class Workers:
    """Runs work in order of arrival. Work that is put `aside` has a queue of its own, and so holds up no job."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(_THREADS, "viewfill-job")
        self._aside = ThreadPoolExecutor(1, "viewfill-aside")
        self._tasks: weakref.WeakSet[Task] = weakref.WeakSet()

    def submit(self, task: Task, work: Callable[[], _Value], aside: bool = False) -> Future[_Value]:
        def start() -> _Value:
            task.progress("starting", 0)
            return work()

        self._tasks.add(task)
        return (self._aside if aside else self._pool).submit(start)

    async def run(self, task: Task, work: Callable[[], _Value], aside: bool = False) -> _Value:
        """Raises `Cancelled` as soon as the task is, though its thread stops only at its next report of progress."""
        outcome = asyncio.wrap_future(self.submit(task, work, aside))
        cancellation = asyncio.ensure_future(task.cancelled.wait())
        either: list[asyncio.Future[Any]] = [outcome, cancellation]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        cancellation.cancel()
        if not outcome.done():
            outcome.cancel()
            raise Cancelled
        return outcome.result()

    def cancel_all(self) -> None:
        for task in self._tasks:
            task.cancel()
