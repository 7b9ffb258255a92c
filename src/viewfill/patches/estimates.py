"""What a level expects in its hole before it is solved: the first guess, or the coarser level's result."""

from itertools import pairwise

import cv2
import numpy as np

from viewfill.imaging.arrays import Array, Mask
from viewfill.imaging.boxes import Box
from viewfill.patches.crop import masked, rim_of
from viewfill.patches.guess import first_guess
from viewfill.patches.mosaic import Mosaic
from viewfill.patches.pyramid import Level, halve_within
from viewfill.patches.recipe import Recipe

_CHECKED_LEVELS = 3  # the guess is enlarged for this many of the coarsest levels
_SURPRISING, _LEAST_VARIANCE = 5, 0.0007  # a squared difference of this many variances is halfway to an intruder
_LOYALTY, _SURE = 0.4, 0.01  # the share that a sure guess keeps in finer levels, and the variance that halves it
_DOUBT = 0.03  # the variance at which a guess counts half


def guesses(levels: list[Level], most_pixels: int) -> list[Array | None]:
    """`first_guess` for each level, or None for the finest few."""
    first = next((i for i, level in enumerate(levels) if np.count_nonzero(level.hole) <= most_pixels), -1)
    level = levels[first]
    guessed = first_guess(level.features, level.known, level.hole)
    found: list[Array | None] = [*_halvings(guessed, levels[first:])]
    while len(found) < min(len(levels), _CHECKED_LEVELS):
        found.insert(0, cv2.resize(found[0], None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST))
    return [None] * (len(levels) - len(found)) + found


def start(level: Level, guessed: Array | None, recipe: Recipe) -> Array:
    """Put the guess in the coarsest level's hole. Returns how much each pixel counts in the singleton potentials."""
    weights = _weights(level, 0, recipe)
    if guessed is not None:
        pixels = np.flatnonzero(level.hole)
        guessed = guessed.reshape(-1, 5)[pixels]
        level.features.reshape(-1, 4)[pixels] = guessed[:, :4]
        weights.ravel()[pixels] = recipe.guess / (1 + guessed[:, 4] / _DOUBT)
    return weights


def inherit(level: Level, coarser: Level, mosaic: Mosaic, guessed: Array | None, recipe: Recipe) -> Array:
    """Put the coarser level's patches in the hole, with this level's detail. Returns weights, as `start` does."""
    _lay(coarser, mosaic)
    # Enlarged pixels come first. They serve specks that the coarser level lost, and sources that it took for whole.
    box = level.lattice.box
    half = Box(box.left // 2, box.top // 2, (box.right + 1) // 2, (box.bottom + 1) // 2)
    enlarged = cv2.resize(coarser.features[half.slices], None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    _write(level, Box(*(2 * side for side in half)), enlarged, True)
    _lay(level, mosaic.doubled())
    weights = _weights(level, recipe.inherit, recipe)
    if guessed is not None:
        _correct(level, guessed, weights, recipe)
    return weights


def _correct(level: Level, guessed: Array, weights: Array, recipe: Recipe) -> None:
    """Lean the estimate towards a sure guess, and return to the guess where the estimate is far outside its spread.

    Coarse patches are large, and bring along things that smaller ones can leave out.
    """
    pixels = np.flatnonzero(level.hole & (guessed[..., 4] > 0))
    guessed, features = guessed.reshape(-1, 5)[pixels], level.features.reshape(-1, 4)
    difference = guessed[:, :4] - features[pixels]
    surprise = np.square(np.square(difference[:, :3]).sum(1) / (_SURPRISING * (guessed[:, 4] + _LEAST_VARIANCE)))
    share = np.maximum(surprise / (1 + surprise), _LOYALTY / (1 + guessed[:, 4] / _SURE))
    features[pixels] += share[:, None] * difference
    weights.ravel()[pixels] += share * recipe.guess


def _halvings(values: Array, levels: list[Level]) -> list[Array]:
    """Values in the first level's hole, and their means in the hole of each level after it."""
    halvings = [values]
    for finer, coarser in pairwise(levels):
        halvings.append(masked(halve_within(halvings[-1], finer.hole)[0], coarser.hole))
    return halvings


def _weights(level: Level, in_hole: float, recipe: Recipe) -> Array:
    roles = level.known.view(np.uint8) + rim_of(level.hole, level.known) + np.uint8(3) * level.hole
    return cv2.LUT(roles, np.resize(np.array([0, 1, recipe.rim, in_hole], np.float32), 256))


def _lay(level: Level, mosaic: Mosaic) -> None:
    _write(level, mosaic.lattice.box, *mosaic.average(level.features))


def _write(level: Level, box: Box, values: Array, where: Mask | bool) -> None:
    cv2.copyTo(values, (level.hole[box.slices] & where).view(np.uint8), level.features[box.slices])
