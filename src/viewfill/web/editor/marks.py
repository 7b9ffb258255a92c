"""What the user paints, kept as shapes so that each can be undone, and turned into masks when they are needed."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import cv2
import numpy as np

from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box
from viewfill.pipeline import holes

_SUBPIXEL_BITS = 4
_MOST_OUTLINE_POINTS = 20_000
_ALIKE = 0.8  # of the larger of two shapes, that they share


@dataclass(frozen=True, eq=False)
class Stroke:
    """A round brush drawn along a path."""

    points: Array  # Nx2
    width: int

    def draw(self, canvas: Array, value: int) -> None:
        path = _fixed_point(np.vstack([self.points[:1], self.points]))  # a lone point draws a dot only if repeated
        cv2.polylines(canvas, [path], False, value, self.width, shift=_SUBPIXEL_BITS)

    def describe(self) -> dict[str, Any]:
        return {"kind": "stroke", "paths": [self.points.tolist()], "width": self.width}


@dataclass(frozen=True, eq=False)
class Polygon:
    """A lasso or a box, with the pixels on its edge."""

    points: Array  # Nx2

    def draw(self, canvas: Array, value: int) -> None:
        cv2.fillPoly(canvas, [_fixed_point(self.points)], value, shift=_SUBPIXEL_BITS)

    def describe(self) -> dict[str, Any]:
        return {"kind": "area", "paths": [self.points.tolist()], "width": 1}


@dataclass(frozen=True, eq=False)
class Bitmap:
    """Exact pixels, as from a mask file. The page is sent only their outline."""

    box: Box
    bits: Array

    @classmethod
    def of(cls, mask: Mask) -> Self:
        box = Box.around(mask)
        return cls.within(box, mask[box.slices])

    @classmethod
    def within(cls, box: Box, mask: Mask) -> Self:
        """From a mask that covers only `box`."""
        return cls(box, np.packbits(mask))

    @property
    def mask(self) -> Mask:
        """Within the box."""
        return np.unpackbits(self.bits, count=self.box.area).reshape(self.box.size[::-1]).view(bool)

    def overlap(self, other: "Bitmap") -> float:
        """The share of the larger of the two that both cover."""
        if not (box := self.box & other.box).area:
            return 0
        ours, theirs = self.mask, other.mask
        shared = ours[box.within(self.box).slices] & theirs[box.within(other.box).slices]
        return int(shared.sum()) / max(int(ours.sum()), int(theirs.sum()), 1)

    def draw(self, canvas: Array, value: int) -> None:
        canvas[self.box.slices][self.mask] = value

    def describe(self) -> dict[str, Any]:
        return self._outline

    @cached_property
    def _outline(self) -> dict[str, Any]:
        mask, step = self.mask, 1
        while sum(map(len, contours := _contours(mask[::step, ::step]))) > _MOST_OUTLINE_POINTS:
            step *= 2
        paths = [(contour * step + self.box[:2]).tolist() for contour in contours]
        return {"kind": "area", "paths": paths, "width": step, "box": self.box}


@dataclass(frozen=True, eq=False)
class Mark:
    """A shape added to a mask, or erased from it."""

    shape: Stroke | Polygon | Bitmap
    erase: bool = False
    reference: int | None = None  # the picture to fill it from, if the user chose one
    frame: int | None = None  # of a clip: the one to fill it from, or the one that a guide lies on
    widened: bool = False  # whether it has its margin already

    def is_like(self, other: "Mark") -> bool:
        """Whether both outline one thing, give or take its edge."""
        ours, theirs = self.shape, other.shape
        return isinstance(ours, Bitmap) and isinstance(theirs, Bitmap) and ours.overlap(theirs) > _ALIKE

    def describe(self) -> dict[str, Any]:
        return self.shape.describe() | {"erase": self.erase, "reference": self.reference, "frame": self.frame}


def painted(marks: Iterable[Mark], size: tuple[int, int], only: Callable[[Mark], bool] = lambda _: True) -> Mask:
    """What the marks cover in the end; or of that, the part where the uppermost mark passes a test."""
    canvas = np.zeros(size[::-1], np.uint8)
    for mark in marks:
        mark.shape.draw(canvas, int(not mark.erase and only(mark)))
    return canvas.view(bool)


def widened(
    marks: Sequence[Mark], size: tuple[int, int], radius: int, only: Callable[[Mark], bool] = lambda _: True
) -> Mask:
    """As `painted`, with a margin round the marks that have none yet."""
    tight = painted(marks, size, lambda mark: only(mark) and not mark.widened)
    return holes.grow(tight, radius) | painted(marks, size, only)


def _fixed_point(points: Array) -> Array:
    return np.round(points * 2**_SUBPIXEL_BITS).astype(np.int32)


def _contours(mask: Mask) -> list[Array]:
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return [contour[:, 0] for contour in contours]
