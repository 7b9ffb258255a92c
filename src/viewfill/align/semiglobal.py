"""Semi-global matching: choose a plane for each pixel so that neighbours mostly agree."""

import cv2
import numpy as np

from viewfill.imaging.arrays import Array
from viewfill.runtime.kernels import INDEX, kernel
from viewfill.runtime.threads import together

_RUN = 2048
_NEVER = np.int16(9999)


def choose_planes(costs: Array, step: int, jump: int) -> tuple[Array, Array]:
    """Each pixel's plane in DxHxW `costs`, along four paths, and its lead over the planes more than two away.

    `step` and `jump` are the penalties for a neighbour one plane away and further. Sums are held in bytes, so `jump`
    plus a cost, `step` or itself must be under 256.
    """
    columns, rows = together(
        lambda: _penalties(costs, step, jump), lambda: _transposed(_penalties(_transposed(costs), step, jump))
    )
    best, lead = _cheapest(*(volume.reshape(len(costs), -1) for volume in (costs, columns, rows)))
    return best.reshape(costs.shape[1:]), lead.reshape(costs.shape[1:])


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
    """For DxN volumes. Long runs of pixels are taken at a time, so that memory is read in order."""
    count, pixels = costs.shape
    best, lead = np.empty(pixels, np.int16), np.empty(pixels, np.int16)
    totals = np.empty((count, _RUN), np.int16)
    lowest, chosen, rival = np.empty(_RUN, np.int16), np.empty(_RUN, np.int16), np.empty(_RUN, np.int16)
    for first in range(0, pixels, _RUN):
        start, length = INDEX(first), INDEX(min(_RUN, pixels - first))
        lowest[:] = chosen[:] = rival[:] = _NEVER
        for d in range(count):
            for x in range(length):
                totals[d, x] = np.int16(4 * costs[d, start + x] + columns[d, start + x] + rows[d, start + x])
            for x in range(length):
                lowest[x] = min(lowest[x], totals[d, x])
        for d in range(count):
            plane = np.int16(d)
            for x in range(length):
                chosen[x] = min(chosen[x], plane if totals[d, x] == lowest[x] else _NEVER)
        for d in range(count):
            plane = np.int16(d - 2)
            for x in range(length):
                total = totals[d, x]
                rival[x] = min(rival[x], total if np.uint16(chosen[x] - plane) > np.uint16(4) else _NEVER)
        for x in range(length):
            best[start + x], lead[start + x] = chosen[x], rival[x] - lowest[x]
    return best, lead
