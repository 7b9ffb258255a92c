"""Rectangles of pixels."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from viewfill.imaging.arrays import Array, Mask


class Box(NamedTuple):
    """Columns `left` to `right - 1` of rows `top` to `bottom - 1`. It may reach past a picture's frame."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def around(cls, mask: Mask) -> "Box":
        x, y, width, height = cv2.boundingRect(np.ascontiguousarray(mask).view(np.uint8))
        return cls(x, y, x + width, y + height)

    @classmethod
    def of_points(cls, points: Array) -> "Box":
        x, y = points[..., 0], points[..., 1]
        return cls(int(np.floor(x.min())), int(np.floor(y.min())), int(np.ceil(x.max())) + 1, int(np.ceil(y.max())) + 1)

    @classmethod
    def of_size(cls, size: tuple[int, int]) -> "Box":
        return cls(0, 0, *size)

    @property
    def size(self) -> tuple[int, int]:
        return max(self.right - self.left, 0), max(self.bottom - self.top, 0)

    @property
    def area(self) -> int:
        return self.size[0] * self.size[1]

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    @property
    def corners(self) -> Array:
        right, bottom = self.right - 1, self.bottom - 1
        return np.array([(self.left, self.top), (right, self.top), (right, bottom), (self.left, bottom)], float)

    def grown(self, margin: float) -> "Box":
        by = round(margin)
        return Box(self.left - by, self.top - by, self.right + by, self.bottom + by)

    def within(self, outer: "Box") -> "Box":
        """This box, counted from the corner of `outer`."""
        return Box(self.left - outer.left, self.top - outer.top, self.right - outer.left, self.bottom - outer.top)

    def __and__(self, other: "Box") -> "Box":
        return Box(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))

    def __or__(self, other: "Box") -> "Box":
        return Box(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))

    def frame_from_resized(self, size: tuple[int, int]) -> Array:
        """The transform from this box, cut out and resized to `size`, back to the frame it was cut from."""
        across, down = self.size[0] / size[0], self.size[1] / size[1]
        return np.array([[across, 0, self.left + (across - 1) / 2], [0, down, self.top + (down - 1) / 2], [0, 0, 1]])

    def resized_from_frame(self, size: tuple[int, int]) -> Array:
        """The inverse of `frame_from_resized`."""
        across, down = size[0] / self.size[0], size[1] / self.size[1]
        left, top = (0.5 - self.left) * across - 0.5, (0.5 - self.top) * down - 0.5
        return np.array([[across, 0, left], [0, down, top], [0, 0, 1]])


def clusters(mask: Mask, margin: Callable[[Box], float]) -> list[Box]:
    """Disjoint boxes that hold all of `mask`. Parts within `margin(box)` of each other share one."""
    whole = Box.around(mask)
    if not whole.area:
        return []
    step = max(max(whole.size) // 256, 1)
    coarse = cv2.dilate(mask[whole.slices].view(np.uint8), np.ones((step, step), np.uint8), anchor=(0, 0))[
        ::step, ::step
    ]
    _, _, parts, _ = cv2.connectedComponentsWithStats(coarse)
    boxes: list[Box] = []
    for x, y, width, height in (parts[1:, :4] * step + (whole.left, whole.top, 0, 0)).tolist():
        box = Box(x, y, x + width, y + height) & whole
        while near := [other for other in boxes if (other & box.grown(margin(box))).area]:
            boxes = [other for other in boxes if other not in near]
            for other in near:
                box |= other
        boxes.append(box)
    return boxes


def size_of(array: Array) -> tuple[int, int]:
    return array.shape[1], array.shape[0]


def scaled(size: tuple[int, int], factor: float) -> tuple[int, int]:
    return max(round(size[0] * factor), 1), max(round(size[1] * factor), 1)


def fitted(size: tuple[int, int], most_pixels: float) -> tuple[int, int]:
    """`size`, scaled down if need be to this area."""
    return scaled(size, min(1, (most_pixels / (size[0] * size[1])) ** 0.5))
