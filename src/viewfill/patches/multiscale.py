"""Choose a patch for every node, from coarse to fine."""

from collections.abc import Callable

import cv2
import numpy as np

from viewfill import mrf
from viewfill.arrays import Array, Mask
from viewfill.blend.membrane import membrane
from viewfill.patches import candidates, potentials
from viewfill.patches.lattice import Lattice
from viewfill.patches.mosaic import Mosaic
from viewfill.patches.pyramid import Level
from viewfill.patches.recipe import Recipe


def choose_patches(
    levels: list[Level],
    gaps: list[int],
    guide: Array | None,
    depth: float,
    recipe: Recipe,
    rng: np.random.Generator,
    progress: Callable[[float], None],
) -> tuple[Mosaic, Array]:
    """The finest level's mosaic, and (x, y, size) of the coarsest level's nodes in the order they were settled."""
    mosaic = None
    for index in reversed(range(len(levels))):
        progress(1 - (index + 1) / len(levels))
        level, lattice = levels[index], Lattice.over(levels[index].hole, gaps[index])
        features, allowed = level.features, level.sources(lattice.size)
        nearness = recipe.nearness * 2**index / (depth + 8)
        inherited = None
        if mosaic is None:
            _guess(level, lattice, guide)
        else:
            mosaic = mosaic.doubled()
            _inherit(level, lattice, levels[index + 1], mosaic)
            inherited = candidates.inherited_sources(lattice, mosaic.lattice, mosaic.sources)
        weights = level.known.astype(np.float32)
        weights[level.hole] = recipe.guess if mosaic is None else recipe.inherit

        if (
            mosaic is None
            and len(lattice.corners) * np.count_nonzero(allowed) <= recipe.pairs
            and (index or depth > recipe.thin)
        ):
            sources = np.ascontiguousarray(np.argwhere(allowed)[:, ::-1])
            problem = potentials.over_all_sources(features, weights, lattice, sources, nearness, recipe, rng)
            solution = mrf.solve(
                problem,
                iterations=recipe.iterations,
                confusion_margin=recipe.margin,
                prune_margin=4 * recipe.margin,
                max_labels=recipe.labels,
            )
            sources = sources[solution.labels]
        else:
            sources, costs = candidates.shortlist(features, weights, lattice, allowed, inherited, nearness, recipe, rng)
            problem = potentials.over_candidates(features, lattice, sources, costs, recipe)
            solution = mrf.solve(problem, iterations=1, confusion_margin=recipe.margin, prune=False, batch=len(costs))
            sources = sources[np.arange(len(sources)), solution.labels]
        if mosaic is None:
            centres = (lattice.corners[solution.order] + lattice.gap) << index
            settled = np.column_stack([centres, np.full(len(centres), lattice.size << index)])
        mosaic = Mosaic(lattice, sources, _colour_shifts(features, weights, lattice, sources, recipe))
        if index:
            _estimate(level, lattice.box(), mosaic.average(features), level.hole)
    assert mosaic
    return mosaic, settled


def _estimate(level: Level, box: tuple[slice, slice], values: Array, where: Mask) -> None:
    cv2.copyTo(values, where[box].view(np.uint8), level.features[box])


def _guess(level: Level, lattice: Lattice, guide: Array | None) -> None:
    box = lattice.box()
    guess = membrane(level.features[box], level.known[box])
    if guide is not None:
        guess[..., :3] = cv2.resize(guide, level.hole.shape[::-1], interpolation=cv2.INTER_AREA)[box]
    _estimate(level, box, guess, level.hole)


def _inherit(level: Level, lattice: Lattice, coarser: Level, mosaic: Mosaic) -> None:
    rows, columns = lattice.box()
    part = coarser.features[rows.start // 2 : (rows.stop + 1) // 2, columns.start // 2 : (columns.stop + 1) // 2]
    enlarged = cv2.resize(part, None, fx=2, fy=2)[rows.start % 2 :, columns.start % 2 :]
    _estimate(level, (rows, columns), enlarged[: rows.stop - rows.start, : columns.stop - columns.start], level.hole)
    box = mosaic.lattice.box()
    covered = cv2.dilate(coarser.hole.view(np.uint8), np.ones((3, 3), np.uint8))
    covered = cv2.resize(covered, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST).view(bool)
    _estimate(level, box, mosaic.average(level.features), level.hole & covered)


def _colour_shifts(features: Array, weights: Array, lattice: Lattice, sources: Array, recipe: Recipe) -> Array:
    size, count = lattice.size, len(sources)
    weight = potentials.patches_at(weights, lattice.corners, size).reshape(count, 1, -1)
    difference = potentials.patches_at(features, lattice.corners, size) - potentials.patches_at(features, sources, size)
    shifts = (weight @ difference.reshape(count, -1, 4))[:, 0] / (weight.sum(2) + np.float32(1e-9))
    shifts[:, 3] = 0
    return np.clip(shifts, -recipe.max_shift, recipe.max_shift)
