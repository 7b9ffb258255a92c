"""Where two aligned pictures really differ, and in which of them the odd thing is."""

import cv2
import numpy as np

from viewfill.align.view import WindowedView
from viewfill.gather.palette import colour_bins, strangeness
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.filters import blur, erode, local_mean, mean_square, weighted
from viewfill.imaging.membrane import membrane


def in_shadow(image: WindowedView, model: WindowedView) -> Array:
    """The colours of `image`, dimmed wherever `model` is darker, as a shadow in `model` would dim them."""
    shared = image.valid & model.valid
    light = (local_mean(model.grey, shared, 2) + 1) / (local_mean(image.grey, shared, 2) + 1)
    return weighted(image.rgb, light.clip(0.3, 1)).astype(np.uint8)


def excess(rgb: Array, other: Array, slack: int = 1) -> Array:
    """By how many levels each pixel lies outside the colours that `other` has within `slack` pixels of it."""
    window = np.ones((2 * slack + 1,) * 2, np.uint8)
    beyond = cv2.max(cv2.subtract(rgb, cv2.dilate(other, window)), cv2.subtract(cv2.erode(other, window), rgb))
    return _strongest_channel(beyond)


def difference(first: Array, second: Array) -> Array:
    """How far two pictures differ, in levels, forgiving a misalignment of a pixel."""
    return np.maximum(excess(first, second), excess(second, first))


def mismatch(first: Array, second: Array) -> Array:
    """A smooth measure of difference, in levels, that grows little with misalignment but does not ignore it."""
    return blur(0.7 * difference(first, second) + 0.3 * excess(first, second, 0), 1)


def standing_out(rgb: Array, background: WindowedView) -> Array:
    """The log of how far each pixel is from the colour that the background nearest it suggests, in its variances."""
    colours, known = background.rgb.astype(np.float32), background.valid
    scatter = local_mean(mean_square(colours - local_mean(colours, known, 5)), known, 5)
    expected = membrane(np.dstack([local_mean(colours, known, 3), scatter]), known)
    return np.log(blur(mean_square(rgb - expected[..., :3]) / (expected[..., 3] + 12**2), 1) + 0.2)


def edge_strength(rgb: Array) -> Array:
    return _strongest_channel(cv2.morphologyEx(rgb, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)))


def _strongest_channel(rgb: Array) -> Array:
    red, green, blue = cv2.split(rgb)
    return cv2.max(cv2.max(red, green), blue).astype(np.float32)


def ownership(parts: Array, count: int, ours: Array, theirs: Array, comparable: Mask, scene: Array) -> Array:
    """For each numbered part where two pictures differ, the evidence that the odd thing is in `ours`.

    That is its outline, and colours foreign to the palette `scene`. Above about 0.3, it is more than chance.
    """
    rarity = strangeness(scene)
    foreign = np.bincount(parts.ravel(), (rarity[colour_bins(ours)] - rarity[colour_bins(theirs)]).ravel(), count)
    areas = np.maximum(np.bincount(parts.ravel(), minlength=count), 1)
    return np.log(outline_ratio(parts, count, ours, theirs, comparable)) + 0.25 * foreign / areas


def outline_ratio(parts: Array, count: int, ours: Array, theirs: Array, comparable: Mask) -> Array:
    """For each numbered part, how much stronger its outline is in `ours` than in `theirs`.

    A thing that stands in one picture draws an edge there all round it, and none in the other.
    """
    wider = cv2.dilate(parts.astype(np.float32), np.ones((3, 3), np.uint8)).astype(np.int32)
    outline = (wider > 0) & ~erode(parts > 0, 1) & erode(comparable, 1)
    # Capped, so that the whole outline counts and not its few strongest stretches.
    a, b = (
        np.bincount(wider[outline], np.minimum(edge_strength(rgb)[outline], 80) + 4, count) + 100
        for rgb in (ours, theirs)
    )
    return a / b
