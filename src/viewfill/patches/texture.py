"""Grow a sample of texture to any size."""

from collections.abc import Callable

import numpy as np

from viewfill.arrays import Array, Mask
from viewfill.patches.completion import complete


def grow_texture(
    sample: Array,
    size: tuple[int, int],
    *,
    tile: bool = False,
    patch_size: int | None = None,
    seed: int = 0,
    fast: bool = False,
    avoid: Mask | None = None,
    progress: Callable[[float], None] | None = None,
) -> tuple[Array, Mask, Array]:
    """The texture, which of its pixels were synthesised, and the nodes in the order they were settled."""
    width, height = size
    pixels, hole = np.zeros((height, width, sample.shape[2]), sample.dtype), np.ones((height, width), bool)
    box = np.s_[: min(height, sample.shape[0]), : min(width, sample.shape[1])]
    pixels[box], hole[box] = sample[box], False if avoid is None else avoid[box]
    return pixels, hole, complete(pixels, hole, patch_size=patch_size, seed=seed, fast=fast, progress=progress)
