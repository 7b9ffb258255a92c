"""3DFill's networks at run time, and monocular depth. Torch is imported only when one of them is used."""

from typing import Any

from viewfill.arrays import Array, Mask
from viewfill.images import Picture
from viewfill.learned.extra import require_extra
from viewfill.options import Options

__all__ = ["fill_3dfill", "inverse_depth"]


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
