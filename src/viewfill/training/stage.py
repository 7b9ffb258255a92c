"""What the loop needs to know of one stage of training."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import safetensors.numpy
from torch import Tensor, nn

from viewfill.evaluation.dataset import Sample
from viewfill.imaging.arrays import Array
from viewfill.learned.weights import find_network
from viewfill.runtime.outputs import write_file
from viewfill.training.presets import Preset

Batch: TypeAlias = dict[str, Tensor]
Example: TypeAlias = Callable[[Any, np.random.Generator], dict[str, Array]]  # loads one item; pictures are HxWxC


@dataclass(frozen=True)
class Verdict:
    """What an objective makes of a batch."""

    losses: dict[str, Tensor]  # already weighted, to be summed
    pictures: Sequence[Tensor]  # batches to show side by side in the log


@dataclass(frozen=True)
class Stage:
    network: nn.Module
    objective: nn.Module  # holds the network, and maps a Batch to a Verdict
    items: Sequence[Any]  # one epoch
    example: Example
    recipe: object  # whatever else a checkpoint must share with the run that resumes it
    critic: nn.Module | None = None


@dataclass(frozen=True)
class Run:
    """The folder that training writes into, and what it trains on."""

    folder: Path
    samples: Sequence[Sample]
    preset: Preset
    depth: str | None = None  # a depth model to use in place of the run's own head
    device: str = "cpu"
    workers: int = 0  # processes that load examples

    @property
    def pairs(self) -> list[tuple[Sample, str]]:
        return [(sample, view) for sample in self.samples for view in sample.views]

    def cache(self, kind: str, *settings: object, after: Sequence[str] = ()) -> "Cache":
        """A store for results that depend on `settings`, and on the trained networks named in `after`."""
        digest = hashlib.sha256(repr(settings).encode())
        for name in after:
            if path := find_network(name, self.folder):
                digest.update(path.read_bytes())
        return Cache(self.folder / "cache" / f"{kind}-{digest.hexdigest()[:12]}")


@dataclass(frozen=True)
class Cache:
    """What frozen networks make of the samples, computed on first use and kept on disk."""

    folder: Path

    def get(self, sample: Sample, part: str, compute: Callable[[], dict[str, Array]]) -> dict[str, Array]:
        key = sample.stamp(), part
        path = self.folder / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}.safetensors"
        if not path.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            arrays = {name: np.ascontiguousarray(array) for name, array in compute().items()}
            write_file(path, safetensors.numpy.save(arrays))
        return safetensors.numpy.load_file(path)
