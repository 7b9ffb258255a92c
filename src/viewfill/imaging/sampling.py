"""Read a picture at arbitrary positions, without aliasing."""

import cv2
import numpy as np

from viewfill.imaging.arrays import Array
from viewfill.imaging.boxes import Box, scaled, size_of
from viewfill.imaging.filters import resize
from viewfill.runtime.kernels import kernel

_LONGEST_SIDE = 32_000  # OpenCV's remap refuses more than 32,767
_REACH = 4  # of the widest interpolation, with a pixel to spare


def sample(array: Array, positions: Array, method: int = cv2.INTER_LINEAR) -> Array:
    """`array` at `positions` (HxWx2, float32), averaged first if they are spread out, and repeated past its edges.

    A mask comes out true wherever any of it is touched.
    """
    shape, positions = positions.shape[:2], np.ascontiguousarray(positions)
    box = Box(*_bounds(positions.ravel(), *size_of(array))).grown(_REACH) & Box.of_size(size_of(array))
    if max(*box.size, *shape) > _LONGEST_SIDE and max(shape) > 1:
        axis = int(shape[1] > shape[0])
        return np.concatenate([sample(array, half, method) for half in np.array_split(positions, 2, axis)], axis)
    part = array[box.slices]
    if array.dtype == bool:
        part = part.view(np.uint8) * np.uint8(255)
    # Averaging costs some sharpness, which is worse than the little aliasing of a slight reduction.
    if (reduction := spacing(positions)) > 1.4:
        part = resize(part, scaled(box.size, 1 / reduction))
    in_part = cv2.transform(positions, box.resized_from_frame(size_of(part))[:2])
    found = cv2.remap(part, in_part, None, method, borderMode=cv2.BORDER_REPLICATE)
    return found > 0 if array.dtype == bool else found.reshape(shape + array.shape[2:])


def spacing(positions: Array) -> float:
    """The typical distance between neighbouring positions."""
    areas = np.sort(_cell_areas(np.ascontiguousarray(positions)))
    return float(areas[len(areas) // 2]) ** 0.5 if len(areas) else 1.0


def at_points(array: Array, points: Array) -> Array:
    """The value of the pixel nearest each point (Nx2)."""
    x, y = np.rint(points).astype(int).clip(0, np.subtract(size_of(array), 1)).T
    return array[y, x]


@kernel
def _bounds(coordinates: Array, width: int, height: int) -> tuple[int, int, int, int]:
    """The box round alternating x and y, each first brought inside a picture of this size."""
    left, top, right, bottom = np.int32(width), np.int32(height), np.int32(0), np.int32(0)
    last_x, last_y, zero = np.float32(width - 1), np.float32(height - 1), np.float32(0)
    for i in range(np.uint64(len(coordinates) // 2)):
        x = np.int32(min(max(coordinates[np.uint64(2) * i], zero), last_x))
        y = np.int32(min(max(coordinates[np.uint64(2) * i + np.uint64(1)], zero), last_y))
        left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
    return int(left), int(top), int(right) + 2, int(bottom) + 2


@kernel
def _cell_areas(positions: Array) -> Array:
    """The area that one position stands for, at some dozens of places."""
    height, width = positions.shape[:2]
    down, across = max(height // 8, 1), max(width // 8, 1)
    areas = np.empty(((height - 1) // down, (width - 1) // across))
    for row in range(areas.shape[0]):
        for column in range(areas.shape[1]):
            y, x = row * down, column * across
            here, beside, below = positions[y, x], positions[y, x + across], positions[y + down, x]
            area = (beside[0] - here[0]) * (below[1] - here[1]) - (beside[1] - here[1]) * (below[0] - here[0])
            areas[row, column] = abs(area) / (down * across)
    return areas.ravel()
