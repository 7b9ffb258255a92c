"""A plane sweep: how badly each pixel of a reference matches the target at each parallax."""

import cv2
import numpy as np

from viewfill.align.view import WindowedView
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.filters import blur, erode, gradients, local_mean
from viewfill.runtime.kernels import INDEX, kernel
from viewfill.runtime.threads import each

FAIR, _WORST = 24, 83  # the costs of a fair match and of the worst
_AT_A_TIME = 16  # planes


def sweep(reference: WindowedView, target: WindowedView, epipole: Array, planes: Array) -> tuple[Array, Array]:
    """DxHxW costs for the reference's pixels, and the same as every second row and column of the target sees them.

    Landing where either picture shows nothing costs as much as a fair match.
    """
    width, height = reference.size
    pictures = _describe(reference), _describe(target), _blind(reference), _blind(target)
    # Each plane moves the reference by a zoom and a shift.
    moves = np.c_[np.ones_like(planes), np.outer(planes, epipole[:2])] / (1 + planes * epipole[2])[:, None]
    costs = np.empty((len(planes), height, width), np.uint8)
    target_costs = np.empty((len(planes), (height + 1) // 2, (width + 1) // 2), np.uint8)

    def try_planes(first: int) -> None:
        some = slice(first, first + _AT_A_TIME)
        # Blurred as one tall picture: the rows where planes meet are blind, so all planes cost the same there.
        cv2.blur(_compare(*pictures, moves[some]).reshape(-1, width), (3, 3), costs[some].reshape(-1, width))
        _carry(costs[some], moves[some], target_costs[some])

    each(try_planes, range(0, len(planes), _AT_A_TIME))
    return costs, target_costs


def _describe(image: WindowedView) -> Array:
    """Hx4W: four uint8 channels that compare well across exposures, two of gradient and two of colour contrast."""
    across, down = gradients(image.grey)
    gain = 20 / np.sqrt(blur(across**2 + down**2, 2) + 11)
    axes = np.array([[0.13, 0.22, 0.09], [0.48, 0, -0.48]])
    opponents = cv2.transform(image.rgb.astype(np.float32), axes)
    opponents -= local_mean(opponents, image.valid, 14)
    channels = np.clip(cv2.merge([across * gain, down * gain, opponents]) + 128.5, 0, 255)
    return channels.astype(np.uint8).reshape(len(channels), -1)


def _blind(image: WindowedView) -> Mask:
    """Where a picture has nothing to compare. That includes its outermost pixels, which stand for all beyond them."""
    blind = ~erode(image.valid, 1)
    blind[[0, -1]] = blind[:, [0, -1]] = True
    return blind


@kernel
def _compare(ours: Array, theirs: Array, our_blind: Mask, their_blind: Mask, moves: Array) -> Array:
    """The summed difference of the four channels, with `theirs` moved by each (zoom, x, y) and interpolated.

    Positions are in sixteenths of a pixel. A pixel's channels are then 16 bits each, and are multiplied as one word.
    """
    height, width = our_blind.shape
    costs = np.empty((len(moves), height, width), np.uint8)
    places, unseen = np.empty(width, np.uint64), np.empty(width, np.bool_)
    between_rows, moved = np.zeros(width + 1, np.uint64), np.empty(width, np.uint64)
    row_channels, moved_channels = between_rows.view(np.uint16), moved.view(np.uint16)
    one, four, half, whole = INDEX(1), INDEX(4), INDEX(8), INDEX(16)
    for plane in range(len(moves)):
        zoom, dx, dy = moves[plane, 0], moves[plane, 1], moves[plane, 2]
        for x in range(width):
            places[x] = min(max(zoom * x + dx, 0), width - 1) * 16 + 0.5
        for y in range(height):
            top, part = divmod(int(min(max(zoom * y + dy, 0), height - 1) * 16 + 0.5), 16)
            above, below, hidden = theirs[top], theirs[min(top + 1, height - 1)], their_blind[top + part // 8]
            for i in range(INDEX(4 * width)):
                row_channels[i] = np.uint16(above[i] * (16 - part)) + np.uint16(below[i] * part)
            for x in range(INDEX(width)):
                left, share = places[x] >> four, places[x] % whole
                moved[x] = between_rows[left] * (whole - share) + between_rows[left + one] * share
                unseen[x] = hidden[(places[x] + half) >> four]
            for i in range(INDEX(4 * width)):
                found, wanted = np.uint16(np.uint16(moved_channels[i] + 128) >> 8), np.uint16(ours[y, i])
                moved_channels[i] = max(found, wanted) - min(found, wanted)
            for x in range(INDEX(width)):
                pairs = np.uint32(moved[x] + (moved[x] >> INDEX(32)))
                total = min(np.uint16(pairs + (pairs >> 16)), np.uint16(_WORST))
                costs[plane, y, x] = FAIR if unseen[x] | our_blind[y, x] else total
    return costs


@kernel
def _carry(costs: Array, moves: Array, halved: Array) -> None:
    """Give each pixel of `halved` the cost of the pixel that lands on it, or the nearest to that."""
    _, height, width = costs.shape
    columns = np.empty(halved.shape[2], np.uint64)
    for plane in range(len(moves)):
        zoom, dx, dy = moves[plane, 0], moves[plane, 1], moves[plane, 2]
        for x in range(len(columns)):
            columns[x] = min(max((2 * x - dx) / zoom + 0.5, 0), width - 1)
        for y in range(halved.shape[1]):
            row = costs[plane, int(min(max((2 * y - dy) / zoom + 0.5, 0), height - 1))]
            for x in range(INDEX(len(columns))):
                halved[plane, y, x] = row[columns[x]]
