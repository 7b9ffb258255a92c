"""Make copied pixels as blurred or as sharp as the photo is near them.

Defocus is the variance, in squared pixels, of the Gaussian blur that the layer lacks. It is negative where the layer
is the softer. It is found from how much detail each picture has, which misalignment does not change.
"""

from collections.abc import Callable

import cv2
import numpy as np

from viewfill.blend.probes import Probes
from viewfill.imaging.arrays import Array
from viewfill.imaging.filters import blur, grey_of, quantile, weighted

_TRIALS = (-1, 0, 0.5, 1, 2.5, 6.25)
_SMOOTHING = 0.55  # before detail is measured
_ZOOM = 3  # between one look and the next
_TOO_BLURRED = 2  # a defocus that is better measured further out
_FAINT = (1.5 / 255) ** 2  # the energy of detail that says little
_FROM_AFAR = 0.015  # the say of every probe everywhere, so that a lone one cannot leave a sharp patch
_ALIKE = 0.4  # a part of the rim must differ from the rest by so much to be treated apart


def fit_defocus(probes: Probes, zoomed_out: Callable[[int], Probes]) -> Array:
    """A coarse map of the defocus over the window."""
    defocus, weights = _matching_defocus(probes)
    if weights.sum() < 0.05:
        return np.zeros((1, 1), np.float32)
    for zoom in _ZOOM, _ZOOM**2:
        too_blurred = defocus > _TOO_BLURRED * (zoom / _ZOOM) ** 2
        if weights[too_blurred].sum() <= 0.25 * weights.sum():
            break
        wider, wider_weights = _matching_defocus(zoomed_out(zoom))
        defocus = np.where(too_blurred & (wider_weights > 0), np.maximum(wider * zoom**2, defocus / 2), defocus)
    local = probes.field(np.arcsinh(defocus), weights, _FROM_AFAR)
    apart = local - np.median(local)
    return np.sinh(blur(local - apart * (np.abs(apart) < _ALIKE), 0.6))


def reach(defocus: Array) -> int:
    """How far `refocus` looks, in pixels."""
    return int(4 * np.sqrt(max(defocus.max(), 1)))


def refocus(pixels: Array, defocus: Array) -> Array:
    """Float pixels with the defocus given for each, by mixing the blurs on either side of it."""
    softer = blur(pixels, 1)
    result, variance, most = pixels + weighted(softer - pixels, np.minimum(defocus, 1)), 1.0, defocus.max()
    while variance < most:
        softer = blur(softer, (1.5 * variance) ** 0.5)
        result += weighted(softer - result, np.clip((defocus - variance) / np.float32(1.5 * variance), 0, 1))
        variance *= 2.5
    return result


def _matching_defocus(probes: Probes) -> tuple[Array, Array]:
    """For each probe, the defocus that leaves the layer as much detail as the photo; and how well the probe tells."""
    usable, counts = probes.usable, probes.usable.sum(1)
    if not usable.any():
        return np.zeros(len(counts)), np.zeros(len(counts))

    def energy(detail: Array) -> tuple[Array, float]:
        """In each probe, and in the plainest blocks of all."""
        blocks = probes.blocks(detail**2) + _FAINT / 100
        return (blocks * usable).sum(1) / np.maximum(counts, 1), quantile(blocks[usable], 0.3)

    our_detail, their_detail = (cv2.Laplacian(blur(grey_of(p), _SMOOTHING), -1) for p in (probes.ours, probes.theirs))
    theirs, their_floor = energy(their_detail)
    trials = (energy(refocus(our_detail, np.full_like(our_detail, trial))) for trial in _TRIALS)
    ours, floors = map(np.array, zip(*trials, strict=True))
    # What one has more of in its plainest blocks is grain, which is no reason to sharpen or to blur.
    grain = np.clip((their_floor - floors)[:, None], -0.5 * ours, 0.6 * theirs)
    lack = np.log((theirs + 1e-12) / (ours + grain + 1e-12)).T
    defocus = np.sinh([np.interp(0, np.maximum.accumulate(row), np.arcsinh(_TRIALS)) for row in lack])
    as_it_is = ours[_TRIALS.index(0)]
    return defocus, (as_it_is / (as_it_is + their_floor + _FAINT)) ** 3 * counts / (counts + 3)
