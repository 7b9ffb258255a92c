"""What the user paints, kept as shapes so that each can be undone, and turned into masks when they are needed."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np

from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box

_SUBPIXEL_BITS = 4
_MOST_OUTLINE_POINTS = 20_000


@dataclass(frozen=True, eq=False)
class Stroke:
    """A round brush drawn along a path."""

    points: Array  # Nx2
    width: int

    @property
    def nbytes(self) -> int:
        return self.points.nbytes

    def draw(self, canvas: Array, value: int) -> None:
        path = _fixed_point(np.vstack([self.points[:1], self.points]))  # a lone point draws a dot only if repeated
        cv2.polylines(canvas, [path], False, value, self.width, shift=_SUBPIXEL_BITS)

    def describe(self) -> dict[str, Any]:
        return {"kind": "stroke", "paths": [self.points.tolist()], "width": self.width}


@dataclass(frozen=True, eq=False)
class Polygon:
    """A lasso or a box, with the pixels on its edge."""

    points: Array  # Nx2

    @property
    def nbytes(self) -> int:
        return self.points.nbytes

    def draw(self, canvas: Array, value: int) -> None:
        cv2.fillPoly(canvas, [_fixed_point(self.points)], value, shift=_SUBPIXEL_BITS)

    def describe(self) -> dict[str, Any]:
        return {"kind": "area", "paths": [self.points.tolist()], "width": 1}


@dataclass(frozen=True, eq=False)
class Region:
    """Exact pixels, as from a mask file. The page is sent only their outline."""

    box: Box
    bits: Array
    outlines: tuple[Array, ...]
    outline_width: int

    @classmethod
    def of(cls, mask: Mask) -> Self:
        box = Box.around(mask)
        return cls.within(box, mask[box.slices])

    @classmethod
    def within(cls, box: Box, mask: Mask) -> Self:
        """From a mask that covers only `box`."""
        step = 1
        while sum(map(len, outlines := _outlines(mask[::step, ::step]))) > _MOST_OUTLINE_POINTS:
            step *= 2
        return cls(box, np.packbits(mask), tuple(outline * step + box[:2] for outline in outlines), step)

    @property
    def nbytes(self) -> int:
        return self.bits.nbytes + sum(outline.nbytes for outline in self.outlines)

    def draw(self, canvas: Array, value: int) -> None:
        mask = np.unpackbits(self.bits, count=self.box.area).reshape(self.box.size[::-1]).view(bool)
        canvas[self.box.slices][mask] = value

    def describe(self) -> dict[str, Any]:
        return {"kind": "area", "paths": [outline.tolist() for outline in self.outlines], "width": self.outline_width}


@dataclass(frozen=True, eq=False)
class Mark:
    """A shape added to a mask, or erased from it."""

    shape: Stroke | Polygon | Region
    erase: bool = False
    reference: int | None = None  # the picture to fill it from, if the user chose one

    def describe(self) -> dict[str, Any]:
        return self.shape.describe() | {"erase": self.erase, "reference": self.reference}


def painted(marks: Iterable[Mark], size: tuple[int, int], reference: int | None = None) -> Mask:
    """What the marks cover in the end; or of that, the part to be filled from one reference."""
    canvas = np.zeros(size[::-1], np.uint8)
    for mark in marks:
        mark.shape.draw(canvas, int(not mark.erase and reference in (None, mark.reference)))
    return canvas.view(bool)


def separate(mask: Mask) -> Iterator[Region]:
    """Each connected piece of a mask, the largest first."""
    count, labels, statistics, _ = cv2.connectedComponentsWithStats(np.ascontiguousarray(mask).view(np.uint8))
    for label in sorted(range(1, count), key=lambda label: -statistics[label, cv2.CC_STAT_AREA]):
        x, y, width, height = statistics[label, :4].tolist()
        box = Box(x, y, x + width, y + height)
        yield Region.within(box, labels[box.slices] == label)


def _fixed_point(points: Array) -> Array:
    return np.round(points * 2**_SUBPIXEL_BITS).astype(np.int32)


def _outlines(mask: Mask) -> list[Array]:
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return [contour[:, 0] for contour in contours]
