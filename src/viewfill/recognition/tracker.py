"""Finds in one picture the thing that a mask marks in another, with SAM 2 as a video model of two frames."""

import math
from dataclasses import dataclass

import numpy as np

from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.filters import resize
from viewfill.recognition.networks import Network
from viewfill.recognition.segmenter import Embedding, Outline


@dataclass(frozen=True, eq=False)
class Memory:
    """A thing as one picture shows it."""

    features: dict[str, Array]
    seen_size: tuple[int, int]
    tracker: Network

    def find(self, other: Embedding) -> Outline:
        """The best outline in `other`. There is one even where `presence` says that the thing is absent."""
        if other.seen_size != self.seen_size:
            raise ValueError(f"Both pictures must be embedded at one size, not {self.seen_size} and {other.seen_size}.")
        masks, qualities, presence = self.tracker(**other.features, **self.features)
        best = 1 + qualities[0, 1:].argmax()
        return Outline(
            masks[0, best].copy(), other.size, float(qualities[0, best]), (1 + math.tanh(presence[0] / 2)) / 2
        )


def remember(memoriser: Network, tracker: Network, embedding: Embedding, mask: Mask) -> Memory:
    cover = resize(mask.astype(np.uint8) * 255, embedding.seen_size)
    # A wire may be thinner than one of the network's pixels, and must not vanish.
    seen = (cover > cover.max() // 3).astype(np.float32)
    memory, pointer = memoriser(**embedding.features, mask=seen)
    return Memory({"memory": memory, "pointer": pointer}, embedding.seen_size, tracker)
