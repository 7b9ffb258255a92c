"""Run independent pieces of one job side by side. OpenCV, NumPy and the kernels release the GIL."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import cv2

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
