"""Run independent pieces of one job side by side. OpenCV, NumPy and the kernels release the GIL."""

import functools
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import cv2
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Answer = TypeVar("Answer")


def each(work: Callable[[Item], Answer], items: Iterable[Item]) -> list[Answer]:
    """`work` on every item, in order, on as many threads as OpenCV is allowed."""
    todo = list(items)
    threads = min(len(todo), cv2.getNumThreads())
    if threads < 2:
        return [work(item) for item in todo]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, todo))


def together(*jobs: Callable[[], Any]) -> list[Any]:
    return each(lambda job: job(), jobs)


class _SerialBlas:
    """Holds BLAS to one thread while any job runs.

    Our matrices are small, so its threads only spin on the cores that `each` needs. Their number would also change
    the rounding, and with it the result.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._jobs = 0
        self._limit: Any = None

    @functools.cached_property
    def _libraries(self) -> ThreadpoolController:
        return ThreadpoolController()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._jobs:
                self._limit = self._libraries.limit(limits=1, user_api="blas")
            self._jobs += 1
        try:
            yield
        finally:
            with self._lock:
                self._jobs -= 1
                if not self._jobs:
                    self._limit.restore_original_limits()


serial_blas = _SerialBlas()
