"""Examples gathered into batches, by other processes if there are any. A batch follows from the seed and its number."""

import functools
import multiprocessing
from collections.abc import Iterator, Sequence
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
) -> Iterator[Batch]:
    """Those of an endless row of batches, which goes through the items in a new order each epoch."""
    return _loaded(_Batches(items, example, size, seed), numbers, workers)


def in_order(items: Sequence[Any], example: Example, size: int, workers: int) -> Iterator[Batch]:
    """Each item once."""
    return _loaded(_Batches(items, example, size, None), range(-(-len(items) // size)), workers)


def resident(
    items: Sequence[Any], example: Example, size: int, workers: int, seed: int, numbers: range, device: torch.device
) -> Iterator[Batch]:
    """As `shuffled`, from examples that are loaded once, now, and kept on the device."""
    parts = [{key: value.to(device) for key, value in part.items()} for part in in_order(items, example, 8, workers)]
    whole = {key: torch.cat([part[key] for part in parts]) for key in parts[0]}
    places = (torch.tensor(_places(seed, number, size, len(items)), device=device) for number in numbers)
    return ({key: values[at] for key, values in whole.items()} for at in places)


@dataclass(frozen=True)
class _Batches(Dataset):
    items: Sequence[Any]
    example: Example
    size: int
    seed: int | None

    def __getitem__(self, number: int) -> dict[str, Array]:
        if self.seed is None:
            items = self.items[number * self.size : (number + 1) * self.size]
        else:
            items = [self.items[place] for place in _places(self.seed, number, self.size, len(self.items))]
        rng = np.random.default_rng([self.seed or 0, number])
        examples = [self.example(item, rng) for item in items]
        return {key: np.stack([example[key] for example in examples]) for key in examples[0]}


def _places(seed: int, number: int, size: int, count: int) -> list[int]:
    return [_order(seed, at // count, count)[at % count] for at in range(number * size, (number + 1) * size)]


@functools.lru_cache(maxsize=2)
def _order(seed: int, epoch: int, count: int) -> list[int]:
    return np.random.default_rng([seed, epoch, count]).permutation(count).tolist()


def _tensor(stacked: Array) -> Tensor:
    """Pictures and masks become batch x channels x rows x columns, and keep their type."""
    batch = torch.from_numpy(stacked)
    return batch if batch.ndim < 3 else batch.view(*batch.shape[:3], -1).permute(0, 3, 1, 2)


def _loaded(batches: _Batches, numbers: range, workers: int) -> Iterator[Batch]:
    context = None
    if workers and "forkserver" in multiprocessing.get_all_start_methods():
        # A plain fork would copy libvips and CUDA without their threads. The server imports torch once for all.
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["viewfill.training.runner"])
    loader = DataLoader(
        batches,
        None,
        sampler=numbers,
        num_workers=workers,
        collate_fn=dict,  # tensors would travel by shared memory, of which a container has little
        worker_init_fn=_on_one_thread,
        multiprocessing_context=context,
        generator=torch.Generator(),
    )
    return ({key: _tensor(stacked) for key, stacked in batch.items()} for batch in loader)


def _on_one_thread(worker: int) -> None:
    cv2.setNumThreads(1)
