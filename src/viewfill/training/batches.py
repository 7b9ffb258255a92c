"""Examples gathered into batches, by other processes if there are any. A batch follows from the seed and its number."""

import functools
import multiprocessing
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from viewfill.imaging.arrays import Array
from viewfill.training.stage import Batch, Example


def shuffled(
    items: Sequence[Any], example: Example, size: int, workers: int, seed: int, numbers: range
) -> Iterable[Batch]:
    """Those of an endless row of batches, which goes through the items in a new order each epoch."""
    return _loader(_Batches(items, example, size, seed), numbers, workers)


def in_order(items: Sequence[Any], example: Example, size: int, workers: int) -> Iterable[Batch]:
    """Each item once."""
    return _loader(_Batches(items, example, size, None), range(-(-len(items) // size)), workers)


@dataclass(frozen=True)
class _Batches(Dataset):
    items: Sequence[Any]
    example: Example
    size: int
    seed: int | None

    def __getitem__(self, number: int) -> Batch:
        rng, count, first = np.random.default_rng([self.seed or 0, number]), len(self.items), number * self.size
        if self.seed is None:
            items = self.items[first : first + self.size]
        else:
            places = (divmod(place, count) for place in range(first, first + self.size))
            items = [self.items[_order(self.seed, epoch, count)[at]] for epoch, at in places]
        examples = [self.example(item, rng) for item in items]
        return {key: _stacked([example[key] for example in examples]) for key in examples[0]}


@functools.lru_cache(maxsize=2)
def _order(seed: int, epoch: int, count: int) -> list[int]:
    return np.random.default_rng([seed, epoch, count]).permutation(count).tolist()


def _stacked(arrays: Sequence[Array]) -> Tensor:
    """Pictures and masks become batch x channels x rows x columns, and keep their type."""
    batch = torch.from_numpy(np.stack(arrays))
    return batch if batch.ndim < 3 else batch.view(*batch.shape[:3], -1).permute(0, 3, 1, 2)


def _loader(batches: _Batches, numbers: range, workers: int) -> Iterable[Batch]:
    context = None
    if workers and "forkserver" in multiprocessing.get_all_start_methods():
        # A plain fork would copy libvips and CUDA without their threads. The server imports torch once for all.
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["viewfill.training.runner"])
    return DataLoader(
        batches,
        None,
        sampler=numbers,
        num_workers=workers,
        pin_memory=torch.cuda.is_available(),
        worker_init_fn=_on_one_thread,
        multiprocessing_context=context,
        generator=torch.Generator(),
    )


def _on_one_thread(worker: int) -> None:
    cv2.setNumThreads(1)
