"""Read a picture at arbitrary positions, without aliasing."""

import cv2
import numpy as np

from viewfill.arrays import Array, Mask
from viewfill.boxes import Box, scaled, size_of
from viewfill.filters import resize

_LONGEST_SIDE = 32_000  # OpenCV's remap refuses more than 32,767


def sample(array: Array, positions: Array, method: int = cv2.INTER_LINEAR) -> Array:
    """`array` at `positions` (HxWx2, float32), averaged first if they are spread out, and repeated past its edges.

    A mask comes out true wherever any of it is touched.
    """
    x, y = positions[..., 0], positions[..., 1]
    width, height = size_of(array)
    box = Box.of_points(np.clip([(x.min(), y.min()), (x.max(), y.max())], 0, (width - 1, height - 1))).grown(4)
    box &= Box(0, 0, width, height)
    if max(*box.size, *x.shape) > _LONGEST_SIDE and x.size > 1:
        axis = int(x.shape[1] > x.shape[0])
        return np.concatenate([sample(array, half, method) for half in np.array_split(positions, 2, axis)], axis)
    part = array[box.slices]
    if array.dtype == bool:
        part = part.view(np.uint8) * np.uint8(255)
    # Averaging costs some sharpness, which is worse than the little aliasing of a slight reduction.
    if (reduction := spacing(positions)) > 1.4:
        part = resize(part, scaled(box.size, 1 / reduction))
    to_part = np.linalg.inv(box.frame_from_resized(size_of(part)))[:2]
    found = cv2.remap(part, cv2.transform(positions, to_part), None, method, borderMode=cv2.BORDER_REPLICATE)
    return found > 0 if array.dtype == bool else found.reshape(x.shape + array.shape[2:])


def spacing(positions: Array) -> float:
    """The typical distance between neighbouring positions."""
    if min(positions.shape[:2]) < 2:
        return 1.0
    down, across = (max(side // 8, 1) for side in positions.shape[:2])
    coarse = positions[::down, ::across]
    a, b = coarse[:-1, 1:] - coarse[:-1, :-1], coarse[1:, :-1] - coarse[:-1, :-1]
    areas = np.sort(np.abs(a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]), None)
    return float(np.sqrt(areas[len(areas) // 2] / (down * across)))


def at_points(mask: Mask, points: Array) -> Mask:
    """The mask's value at the pixel nearest each point (Nx2)."""
    x, y = np.rint(points).astype(int).clip(0, np.subtract(size_of(mask), 1)).T
    return mask[y, x]
