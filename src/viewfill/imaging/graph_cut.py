"""Turn evidence at pixels into whole things, by a minimum cut that follows the picture's edges."""

from collections.abc import Iterator

import cv2
import numpy as np

from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box
from viewfill.imaging.maxflow import best_subset
from viewfill.imaging.superpixels import Superpixels

_SMALLEST = 1.5e-4  # of the picture
_UNIT = 20  # capacities are whole numbers


def cut_out(superpixels: Superpixels, evidence: Array, cohesion: float) -> Mask:
    """The region with the greatest sum of `evidence`, less `cohesion` for each pixel of its outline off an edge."""
    pull = np.bincount(superpixels.labels.ravel(), evidence.ravel(), len(superpixels))
    bond = np.bincount(superpixels.border, cohesion * (0.1 + np.exp(-superpixels.step / 15)), len(superpixels.first))
    chosen = best_subset(np.rint(_UNIT * pull), superpixels.first, superpixels.second, np.rint(_UNIT * bond))
    return _with_small_gaps(chosen[superpixels.labels])


def attached(region: Mask, seeds: Mask) -> Mask:
    """The connected parts of `region` that hold some of `seeds`."""
    count, parts = cv2.connectedComponents(region.view(np.uint8))
    return (np.bincount(parts[seeds & region], minlength=count) > 0)[parts]


def parts_of(mask: Mask) -> Iterator[tuple[Box, Mask]]:
    """Each connected part that is not a speck, with a box round it and its surroundings."""
    _, labels, parts, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    for label, (x, y, width, height, area) in enumerate(parts.tolist()):
        if label and area >= _SMALLEST * mask.size:
            box = Box(x, y, x + width, y + height).grown(max(width, height) + 12) & Box.of_size(mask.shape[::-1])
            yield box, labels[box.slices] == label


def _with_small_gaps(region: Mask) -> Mask:
    """`region` with the gaps that it encloses, unless they are large."""
    _, gaps, sizes, _ = cv2.connectedComponentsWithStats(
        np.pad(~region, 1, constant_values=True).view(np.uint8), connectivity=4
    )
    enclosed = sizes[:, cv2.CC_STAT_AREA] < region.sum() / 2
    enclosed[gaps[0, 0]] = False
    return region | enclosed[gaps[1:-1, 1:-1]]
