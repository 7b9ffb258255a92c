"""Semi-global matching: choose a plane for each pixel so that neighbours mostly agree."""

import cv2
import numpy as np

from viewfill.imaging.arrays import Array
from viewfill.runtime.kernels import INDEX, kernel
from viewfill.runtime.threads import together


def choose_planes(costs: Array, step: int, jump: int) -> tuple[Array, Array]:
    """Each pixel's plane in DxHxW `costs`, along four paths, and its lead over the planes more than two away.

    `step` and `jump` are the penalties for a neighbour one plane away and further. Sums are held in bytes, so `jump`
    plus a cost, `step` or itself must be under 256.
    """
    columns, rows = together(
        lambda: _penalties(costs, step, jump), lambda: _transposed(_penalties(_transposed(costs), step, jump))
    )
    return _cheapest(costs, columns, rows)


def _transposed(volume: Array) -> Array:
    count, height, width = volume.shape
    turned = np.empty((count, width, height), np.uint8)
    for plane, target in zip(volume, turned, strict=True):
        cv2.transpose(plane, target)
    return turned


@kernel
def _penalties(costs: Array, step_penalty: int, jump_penalty: int) -> Array:
    """What the cheapest paths from the top and from the bottom add to each cost. All columns advance together."""
    count, height, width = costs.shape
    added = np.zeros(costs.shape, np.uint8)
    step, jump = np.uint8(step_penalty), np.uint8(jump_penalty)
    fresh, lowest = np.empty((count, width), np.uint8), np.empty(width, np.uint8)
    for upward in range(2):
        paths = np.zeros((count + 2, width), np.uint8)
        paths[0] = paths[-1] = jump  # guards
        for row in range(height):
            y = height - 1 - row if upward else row
            lowest[:] = 255
            for d in range(count):
                for x in range(INDEX(width)):
                    way = min(paths[d + 1, x], np.uint8(min(paths[d, x], paths[d + 2, x]) + step))
                    added[d, y, x] += way
                    fresh[d, x] = way + costs[d, y, x]
                    lowest[x] = min(lowest[x], fresh[d, x])
            for d in range(count):
                for x in range(INDEX(width)):
                    paths[d + 1, x] = min(np.uint8(fresh[d, x] - lowest[x]), jump)
    return added


@kernel
def _cheapest(costs: Array, columns: Array, rows: Array) -> tuple[Array, Array]:
    count, height, width = costs.shape
    best, lead = np.zeros((height, width), np.int16), np.empty((height, width), np.int16)
    totals, lowest, rival = np.empty((count, width), np.int16), np.empty(width, np.int16), np.empty(width, np.int16)
    for y in range(height):
        lowest[:] = rival[:] = 9999
        for d in range(count):
            for x in range(INDEX(width)):
                total = totals[d, x] = np.int16(4 * costs[d, y, x] + columns[d, y, x] + rows[d, y, x])
                best[y, x] = np.int16(d) if total < lowest[x] else best[y, x]
                lowest[x] = min(lowest[x], total)
        for d in range(count):
            for x in range(INDEX(width)):
                far = np.uint16(best[y, x] - d + 2) > 4
                rival[x] = min(rival[x], totals[d, x] if far else np.int16(9999))
        for x in range(width):
            lead[y, x] = rival[x] - lowest[x]
    return best, lead
