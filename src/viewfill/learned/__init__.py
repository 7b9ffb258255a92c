"""3DFill's networks at run time, and monocular depth. Torch is imported only when one of them is used."""

import os
from typing import Any

from viewfill.images import Picture
from viewfill.imaging.arrays import Array, Mask, from_float, to_float
from viewfill.learned.extra import require_extra, stay_offline
from viewfill.options import Options

__all__ = ["fill_3dfill", "inverse_depth", "refine_fill", "stay_offline"]


def fill_3dfill(photo: Picture, reference: Picture, hole: Mask, options: Options) -> tuple[Array, Mask, float]:
    """Fill `hole` by the paper's method, from a reference in the photo's colour space.

    Returns the photo's colour channels with the whole hole filled, the pixels of the hole that came from the
    reference, and a confidence from 0 to 1. The other pixels of the hole hold a smooth guess. A reference that does
    not fit the photo gives no pixel, and a confidence of 0.
    """
    require_extra("--method 3dfill")
    from viewfill.learned.method import fill

    filled = fill(photo, reference, hole, options)
    return filled.layer, filled.seen, filled.confidence


def inverse_depth(source: Any, picture: Picture, size: tuple[int, int]) -> Array:
    """Relative inverse depth of `picture` (float32, larger is nearer, mean 1) at (width, height).

    `source` is "dpt" for our own head, the name or folder of a transformers depth model, or a depth map as a
    picture, a .npy file or an array. Only the models need the `train` extra.
    """
    from viewfill.learned.depth import estimate_depth

    return estimate_depth(source, picture, size)


def refine_fill(
    colours: Array,
    hole: Mask,
    seen: Mask,
    confidence: float,
    seed: int = 0,
    weights: str | os.PathLike[str] | None = None,
) -> None:
    """Touch up the default method's fill in place, with an InpaintNet trained on such fills. It needs no torch.

    `colours` is the filled picture without alpha, and `seen` marks the pixels of the hole that references gave.
    `weights` is a folder written by `viewfill train --fills auto --onnx`.
    """
    from viewfill.learned.refinement import context_of, refined, trust_of
    from viewfill.learned.stored import auto_refiner

    if hole.any():
        box = context_of(hole).slices
        trust = trust_of(hole[box], seen[box], confidence)
        better = refined(auto_refiner(weights), to_float(colours[box]), hole[box], trust, seed)
        colours[box][hole[box]] = from_float(better[hole[box]], colours.dtype)
