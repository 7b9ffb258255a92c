"""A small network that compares one aligned picture with the others. `trained/MODEL_CARD.md` describes its two uses."""

import functools
from collections.abc import Sequence

import cv2
import numpy as np

from viewfill.align.view import WindowedView
from viewfill.gather.logistic import TRAINED
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.filters import spread_counts
from viewfill.imaging.networks import session

PLANES = 22
ALIKE = 16  # levels
_STRIDE = 32
_DIM = 90  # the mean level below which pictures are brightened, so that night looks like day
_UNLIKE = 20  # levels


def reference_planes(
    reference: WindowedView, photo: WindowedView, hole: Mask, others: Sequence[WindowedView], doubt: Array | None
) -> Array:
    """The input for finding obstructions. `photo` shows the thing in its hole; `others` are independent references."""
    reference, photo, *others = _brightened([reference, photo, *others])
    nearest, _, furthest = _by_likeness(reference, others)
    look = _look(reference.rgb, photo.rgb, hole & photo.valid, photo.valid & ~hole)
    return _planes(reference, [photo, nearest, furthest], hole, look, doubt)


def photo_planes(photo: WindowedView, references: Sequence[WindowedView]) -> Array:
    """The input for finding passers-by."""
    photo, *references = _brightened([photo, *references])
    ranked = _by_likeness(photo, references)
    unlike = difference(photo.rgb, ranked[0].rgb) > _UNLIKE
    return _planes(photo, ranked, unlike, _look(photo.rgb, photo.rgb, unlike, photo.valid & ~unlike), None)


def infer(network: str, planes: Array) -> Array:
    """The named network's maps, each of the planes' size."""
    height, width = planes.shape[1:]
    padded = np.pad(planes[None], ((0, 0), (0, 0), (0, -height % _STRIDE), (0, -width % _STRIDE)), "symmetric")
    return session(TRAINED / f"{network}.onnx").run(None, {"planes": padded})[0][0, :, :height, :width]


def excess(rgb: Array, other: Array, slack: int = 1) -> Array:
    """By how many levels each pixel lies outside the colours that `other` has within `slack` pixels of it."""
    window = np.ones((2 * slack + 1,) * 2, np.uint8)
    beyond = cv2.max(cv2.subtract(rgb, cv2.dilate(other, window)), cv2.subtract(cv2.erode(other, window), rgb))
    return functools.reduce(cv2.max, cv2.split(beyond))


def difference(first: Array, second: Array) -> Array:
    """How far two pictures differ, in levels, forgiving a misalignment of a pixel."""
    return cv2.max(excess(first, second), excess(second, first))


def colour_bins(rgb: Array) -> Array:
    return cv2.transform((rgb >> 4).astype(np.uint16), np.array([[256, 16, 1]], np.float32))


def palette(bins: Array) -> Array:
    """The share of these pixels that has each colour, spread a little to the colours beside it."""
    counts = spread_counts(np.bincount(bins, minlength=16**3).astype(np.float32).reshape(16, 16, 16), 0.3).ravel()
    return counts / max(counts.sum(), 1)


def _brightened(images: Sequence[WindowedView]) -> list[WindowedView]:
    gain = _DIM / (np.mean(cv2.mean(images[0].rgb, images[0].valid.view(np.uint8))[:3]) + 10)
    if gain <= 1:
        return list(images)
    return [WindowedView(cv2.convertScaleAbs(image.rgb, alpha=gain), image.valid) for image in images]


def _by_likeness(subject: WindowedView, others: Sequence[WindowedView]) -> list[WindowedView]:
    """At each pixel, the one of `others` most like `subject`, the middle one, and the least like it."""
    gaps = [
        np.where(other.valid, cv2.blur(excess(subject.rgb, other.rgb), (7, 7)).astype(np.int16) * 64 + i, 32767)
        for i, other in enumerate(others)
    ]
    none = np.zeros(subject.valid.shape, np.int8)
    ranks = [sum(((rival < gap).view(np.int8) for rival in gaps), none) for gap in gaps]
    count = sum((other.valid.view(np.int8) for other in others), none)
    found = []
    for wanted, fewest in (0, 1), (count // 2, 3), (count - 1, 2):
        rgb, valid = subject.rgb.copy(), count >= fewest
        for other, rank in zip(others, ranks, strict=True):
            cv2.copyTo(other.rgb, ((rank == wanted) & valid).view(np.uint8), rgb)
        found.append(WindowedView(rgb, valid))
    return found


def _look(rgb: Array, example: Array, thing: Mask, scene: Mask) -> Array:
    """How much likelier each pixel's colour is in `thing` of the example than in `scene`, as a level."""
    bins = colour_bins(example)
    odds = np.log((palette(bins[thing]) + 1e-4) / (palette(bins[::2, ::2][scene[::2, ::2]]) + 1e-4))
    return (128 + 20 * odds).clip(0, 255).astype(np.uint8).take(colour_bins(rgb))


def _planes(
    subject: WindowedView, others: Sequence[WindowedView], hole: Mask, look: Array, doubt: Array | None
) -> Array:
    planes = [*cv2.split(subject.rgb), _levels(subject.valid), _levels(hole), look]
    planes.append(np.zeros_like(look) if doubt is None else cv2.convertScaleAbs(np.log1p(doubt), alpha=64))
    for other in others:
        rgb = cv2.copyTo(other.rgb, other.valid.view(np.uint8), subject.rgb.copy())
        change = cv2.addWeighted(rgb, 0.5, subject.rgb, -0.5, 128)
        planes += [*cv2.split(change), _levels(other.valid), excess(subject.rgb, rgb)]
    return np.stack(planes)


def _levels(mask: Mask) -> Array:
    return mask.view(np.uint8) * np.uint8(255)
