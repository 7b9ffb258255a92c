"""Each separate fill, and how likely it is to have no fault that a person would see."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from viewfill.align.hole_groups import Window
from viewfill.align.view import WindowedView
from viewfill.gather.comparison import ALIKE, excess
from viewfill.gather.first_look import with_hole
from viewfill.gather.logistic import contributions, probability
from viewfill.gather.parts import attached
from viewfill.gather.reliability import Offer
from viewfill.gather.remnants import same_coloured
from viewfill.images import to_rgb8
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box, fitted, size_of
from viewfill.imaging.filters import blur, dilate, erode, mean_square, resize, touched
from viewfill.imaging.membrane import membrane
from viewfill.imaging.projection import transform
from viewfill.imaging.sampling import at_points
from viewfill.pipeline.outcome import KEPT, SYNTHESISED, Region

_NOTICEABLE = 1 / 5000  # of the picture: the area of the least fault that catches the eye
_SAMPLES = 40_000
_DOUBTFUL = 0.5
_REMEDIES = {
    "foreign": "the reference fits it badly; add a photo taken from nearer this spot",
    "half removed": "part of the thing may be left; widen the mask",
    "structure": "much of it is synthesised; add a photo that shows what is behind it",
}
_OBSTRUCTED = "something stands there in the references too; add a photo that shows it clear, or mark that with --avoid"
_COPYING = "foreign", "obstructed", "half removed"


@dataclass(frozen=True)
class Risks:
    """What may have gone wrong at each pixel of a hole group: a plane for each of `_COPYING`."""

    box: Box
    planes: Array

    @classmethod
    def of(cls, window: Window, offers: Sequence[Offer], regions: Sequence[Mask]) -> "Risks":
        size = offers[0].image.size
        photo, hole = with_hole(window, size)
        planes = np.zeros((len(_COPYING), *hole.shape), np.float32)
        for offer, region in zip(offers, regions, strict=True):
            np.copyto(planes[0], offer.foreign, where=resize(region, size))
        planes[1] = np.mean([offer.obstructed & offer.image.valid for offer in offers], 0)
        planes[2] = _leftovers(photo, hole, [offer.image for offer in offers])
        return cls(window.box, planes)

    def add_to(self, risks: Array, points: Array) -> None:
        inside = ((points >= self.box[:2]) & (points < self.box[2:])).all(1)
        places = transform(self.box.resized_from_frame(size_of(self.planes[0])), points[inside].astype(np.float32))
        risks[inside] = np.maximum(risks[inside], at_points(np.moveaxis(self.planes, 0, 2), places))


def _leftovers(photo: WindowedView, hole: Mask, images: Sequence[WindowedView]) -> Array:
    """The area of the thing that is left outside the hole, spread over the pixels of the hole that touch it.

    It is what only the photo shows there, in colours that the hole has and the references lack.
    """
    seen = np.any([image.valid for image in images], 0) & ~hole
    odd = np.all([(excess(photo.rgb, image.rgb, 2) > ALIKE) | ~image.valid for image in images], 0) & seen
    left = attached(erode(odd & dilate(same_coloured(photo.rgb, hole, seen & ~odd), 2), 1), dilate(hole, 4))
    touching = dilate(left, 5) & hole
    return touching * np.float32(left.sum() / max(touching.sum(), 1))


def regions_of(colours: Array, source: Array, hole: Mask, risks: Sequence[Risks], certainty: float) -> list[Region]:
    """`certainty` scales every confidence, for a method that has a measure of its own."""
    boxes, areas, labels, points = _parts(hole)
    copying = np.zeros((len(points), len(_COPYING)), np.float32)
    for each in risks:
        each.add_to(copying, points)
    sources = source[points[:, 1], points[:, 0]]
    invented = sources == SYNTHESISED
    counts = np.maximum(np.bincount(labels, sources != KEPT), 1)
    amounts = dict(zip(_COPYING, copying.T, strict=True))
    obstructed = np.bincount(labels, amounts.pop("obstructed")) / counts
    amounts["structure"] = invented * _contrast(colours, source, points) if invented.any() else invented
    units = areas / counts / (_NOTICEABLE * hole.size)
    evidence = {name: np.log1p(np.bincount(labels, amount) * units) for name, amount in amounts.items()}
    confidences, shares = certainty * probability("confidence", evidence), np.bincount(labels, invented) / counts
    regions = []
    for label, box in enumerate(boxes):
        own = {name: float(values[label]) for name, values in evidence.items()}
        remedy = _remedy(own, obstructed[label]) if confidences[label] < _DOUBTFUL else None
        facts = float(confidences[label]), 100 * float(shares[label]), place_of(box, size_of(hole)), remedy, own
        regions.append(Region((box.left, box.top, *box.size), None, *facts))
    return regions


def _parts(hole: Mask) -> tuple[list[Box], Array, Array, Array]:
    """Each connected part's box and area; and the part and (x, y) of some pixels, one at least from each part."""
    whole = Box.around(hole)
    size = fitted(whole.size, 4e6)
    small, scale = touched(hole[whole.slices], size), np.divide(whole.size, size)
    count, numbers, stats, _ = cv2.connectedComponentsWithStats(small.view(np.uint8))
    everywhere, one_each = np.flatnonzero(small), np.zeros(count, int)
    one_each[numbers.ravel()[everywhere]] = everywhere
    chosen = np.r_[one_each[1:], everywhere[:: len(everywhere) // _SAMPLES + 1]]
    points = ((np.c_[chosen % size[0], chosen // size[0]] + 0.5) * scale).astype(int) + whole[:2]
    corners = np.c_[np.floor(stats[1:, :2] * scale), np.ceil((stats[1:, :2] + stats[1:, 2:4]) * scale)]
    boxes = [Box(*each) & whole for each in (corners + np.tile(whole[:2], 2)).astype(int).tolist()]
    return boxes, stats[1:, cv2.CC_STAT_AREA] * scale.prod(), numbers.ravel()[chosen] - 1, points


def _contrast(colours: Array, source: Array, points: Array) -> Array:
    """How much the real picture varies round each point, from 0 to about 1. A guess is wrong by about as much."""
    size = fitted(size_of(colours), 16e3)
    small = to_rgb8(cv2.resize(colours, size, interpolation=cv2.INTER_NEAREST).reshape(*size[::-1], -1))
    smooth = blur(small.astype(np.float32), 0.7)
    variance = blur(mean_square(smooth - blur(smooth, 3.5)), 2.5)
    is_real = cv2.resize(source, size, interpolation=cv2.INTER_NEAREST) != SYNTHESISED
    carried_in = membrane(variance[..., None], is_real)[..., 0]
    return at_points(carried_in, points * np.divide(size, size_of(colours))) / 30**2


def _remedy(evidence: dict[str, float], obstructed: float) -> str:
    """An obstruction is no fault in itself, but over much of a region it is why the fill had to be guessed."""
    parts = contributions("confidence", evidence)
    cause = min(parts, key=parts.__getitem__)
    return _OBSTRUCTED if obstructed > 0.3 and cause != "half removed" else _REMEDIES[cause]


def place_of(box: Box, size: tuple[int, int]) -> str:
    column, row = (int(3 * centre / side) for centre, side in zip(box.corners.mean(0), size, strict=True))
    return f"{('top', '', 'bottom')[row]} {('left', '', 'right')[column]}".strip() or "centre"
