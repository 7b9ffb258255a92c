"""Cut a picture into small facets that follow its edges (SLIC superpixels)."""

import cv2
import numpy as np

from viewfill.arrays import Array
from viewfill.kernels import kernel
from viewfill.tune import T


def cut_facets(lab: Array, side: int) -> tuple[Array, tuple[int, int]]:
    """Each pixel's facet, and the (columns, rows) of the grid that numbers the facets row by row."""
    height, width = lab.shape[:2]
    columns, rows = max(round(width / side), 1), max(round(height / side), 1)
    features = np.empty((5, height, width), np.float32)
    features[:3] = np.moveaxis(lab, 2, 0) * (side / T("compact", 20))
    features[3], features[4] = np.arange(width), np.arange(height)[:, None]
    centres = np.stack([cv2.resize(plane, (columns, rows), interpolation=cv2.INTER_AREA).ravel() for plane in features], 1)
    return _cluster(features, centres, side, 3), (columns, rows)


@kernel
def _cluster(features: Array, centres: Array, reach: int, rounds: int) -> Array:
    _, height, width = features.shape
    labels = np.zeros((height, width), np.int32)
    nearest = np.empty((height, width), np.float32)
    for _ in range(rounds):
        nearest[:] = 1e30
        for label in range(len(centres)):
            c0, c1, c2, cx, cy = centres[label]
            left, right = max(int(cx) - reach, 0), min(int(cx) + reach + 1, width)
            for y in range(max(int(cy) - reach, 0), min(int(cy) + reach + 1, height)):
                for x in range(np.uint32(left), np.uint32(right)):
                    colour = (features[0, y, x] - c0) ** 2 + (features[1, y, x] - c1) ** 2
                    distance = colour + (features[2, y, x] - c2) ** 2 + (features[3, y, x] - cx) ** 2 + (features[4, y, x] - cy) ** 2
                    labels[y, x] = label if distance < nearest[y, x] else labels[y, x]
                    nearest[y, x] = min(distance, nearest[y, x])
        sums = np.zeros((len(centres), 6), np.float32)
        for y in range(height):
            for x in range(width):
                for channel in range(5):
                    sums[labels[y, x], channel] += features[channel, y, x]
                sums[labels[y, x], 5] += 1
        for label in range(len(centres)):
            if sums[label, 5]:
                for channel in range(5):
                    centres[label, channel] = sums[label, channel] / sums[label, 5]
    return labels
