"""Names for the arrays that the steps pass around, and the conversion between pixel types."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[Any]  # bool, HxW


def white(dtype: DTypeLike) -> float:
    """The value of full brightness in pixels of this type."""
    kind = np.dtype(dtype)
    return 1.0 if kind.kind == "f" else float(2 ** (8 * kind.itemsize) - 1)


def to_float(pixels: Array) -> Array:
    """A float32 copy, from 0 to 1."""
    return np.multiply(pixels, np.float32(1 / white(pixels.dtype)), dtype=np.float32)


def from_float(pixels: Array, dtype: DTypeLike) -> Array:
    """Values from 0 to 1, clipped and rounded to `dtype`. Floats may stay over 1, as a highlight's are."""
    is_float = np.dtype(dtype).kind == "f"
    clipped = np.clip(pixels, 0, None if is_float else 1)
    if not is_float:
        clipped *= white(dtype)
        clipped += 0.5
    return clipped.astype(dtype, copy=False)
