"""Find a thing again in a reference, by its pattern."""

import cv2
import numpy as np

from viewfill.align.depth_map import DepthMap
from viewfill.align.hole_groups import Window
from viewfill.align.photometry import local_contrast
from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box, scaled, size_of
from viewfill.imaging.filters import blur, erode, resize
from viewfill.imaging.projection import displace, parallax_between
from viewfill.recognition import Thing

_SEARCH_AREA = 500  # pixels that the thing covers in the coarse search
_ZOOMS = (0.65, 0.8, 1.0, 1.25, 1.55)


def stands_still(window: Window, thing: Thing, depth_map: DepthMap) -> bool:
    """Whether the reference shows the same thing just where parallax alone could put it."""
    pair = depth_map.pair
    window_from_target = np.linalg.solve(window.photo_from_window, pair.target.view_from_window)
    whole, flags = thing.seen_in(Box.of_size(window.size)).view(np.uint8), cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    mask = cv2.warpAffine(whole, window_from_target[:2], pair.target.image.size, flags=flags).view(bool)
    reference_from_target = locate(pair.target.image.rgb, mask, pair.reference.image.rgb)
    if reference_from_target is None:
        return False
    here = np.argwhere(mask).mean(0)[::-1]
    there = reference_from_target @ (*here, 1)
    return bool(np.hypot(*(displace(pair.epipole, there, parallax_between(pair.epipole, there, here)) - here)) < 1.5)


def locate(photo: Array, thing: Mask, reference: Array) -> Array | None:
    """The affine map (2x3) from `photo` to `reference` under which the pattern of `thing` recurs, if it does."""
    inner = erode(thing, 1)
    if inner.sum() < 60:
        return None
    shrink = min(np.sqrt(_SEARCH_AREA / inner.sum()), 0.5)
    size = scaled(size_of(reference), shrink)
    box = Box.around(inner)
    target = _pattern(resize(reference, size), np.ones(size[::-1], bool), 2)
    margin = round(max(box.size) * shrink / 2)  # the thing may be partly out of the frame
    target = cv2.copyMakeBorder(target, *[margin] * 4, cv2.BORDER_CONSTANT)
    reference_from_target = Box.of_size(size_of(reference)).frame_from_resized(size) @ _shift(-margin, -margin)
    best, guess = 0.25, None
    for zoom in _ZOOMS:
        small = scaled(box.size, shrink * zoom)
        covered = resize(inner[box.slices], small)
        if small[0] > target.shape[1] or small[1] > target.shape[0] or not covered.any():
            continue
        template = _pattern(resize(photo[box.slices], small), covered, 2)
        _, peak, _, corner = cv2.minMaxLoc(cv2.matchTemplate(target, template, cv2.TM_CCORR))
        if (likeness := peak / covered.sum() * zoom**0.5) > best:
            best, guess = likeness, reference_from_target @ _shift(*corner) @ box.resized_from_frame(small)
    return None if guess is None else _refined(photo, inner, reference, guess, shrink)


def _refined(photo: Array, thing: Mask, reference: Array, guess: Array, shrink: float) -> Array | None:
    """Gauss-Newton on the affine map, coarse to fine. Chance likenesses do not survive the fine scale."""
    box = Box.around(thing).grown(2) & Box.of_size(size_of(photo))
    inside = thing[box.slices]
    rows, columns = np.nonzero(inside)
    every = max(len(rows) // 1500, 1)
    rows, columns = rows[::every], columns[::every]
    places = np.c_[columns, rows, np.ones(len(rows))]
    matrix = (guess @ _shift(box.left, box.top))[:2]
    correlation = 0.0
    for sigma in (0.7 / shrink, max(0.3 / shrink, 0.7)):
        wanted = _band(photo[box.slices], inside, sigma)[rows, columns]
        wanted /= np.linalg.norm(wanted) + 1e-6
        for _ in range(5):
            moved = cv2.warpAffine(
                reference,
                matrix,
                box.size,
                flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
                borderMode=cv2.BORDER_REPLICATE,
            )
            band = _band(moved, inside, sigma)
            band /= np.linalg.norm(band[rows, columns]) + 1e-6
            found = band[rows, columns]
            correlation = float(found @ wanted)
            slopes = np.hstack(
                [cv2.Sobel(band, -1, *axis, scale=1 / 8)[rows, columns, None] * places for axis in ((1, 0), (0, 1))]
            )
            normal = slopes.T @ slopes
            step = np.linalg.solve(normal + np.diag(1e-3 * normal.diagonal() + 1e-9), slopes.T @ (wanted - found))
            matrix = matrix @ (np.eye(3) + np.vstack([1.3 * step.reshape(2, 3), np.zeros(3)]))
        if correlation < 0.6:
            return None
    stretches = np.linalg.svd(matrix[:, :2], compute_uv=False)
    return matrix @ _shift(-box.left, -box.top) if 0.4 < stretches[1] <= stretches[0] < 2.5 else None


def _shift(x: float, y: float) -> Array:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], float)


def _pattern(rgb: Array, valid: Mask, sigma: float) -> Array:
    return local_contrast(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32), valid, sigma, 3)


def _band(rgb: Array, valid: Mask, sigma: float) -> Array:
    return blur(_pattern(rgb, valid, 2 * sigma), 0.7 * sigma)
