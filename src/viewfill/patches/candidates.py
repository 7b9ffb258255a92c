"""A few likely source patches for each node, where there are too many to consider all."""

import numpy as np

from viewfill.imaging.arrays import Array
from viewfill.patches.lattice import Lattice
from viewfill.patches.matching import FORBIDDEN, search
from viewfill.patches.mosaic import Mosaic
from viewfill.patches.pyramid import Level
from viewfill.patches.recipe import Recipe

_NUDGES = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])
_NOWHERE = -1 << 20  # a coordinate off any picture
_ORPHAN_TRIES = 4  # how many times as many sources a level tries when it inherits none


def shortlist(
    level: Level, weights: Array, parent: Mosaic | None, nearness: float, recipe: Recipe, rng: np.random.Generator
) -> tuple[Array, Array]:
    """NxKx2 sources and their NxK singleton costs. A node with fewer than K has infinite costs for the rest.

    `parent` is the coarser level's result, at this level's scale.
    """
    lattice = level.lattice
    corners, count, size = lattice.corners, len(lattice.corners), lattice.size
    neighbours, best = lattice.neighbours(), np.full((count, 2), _NOWHERE)

    def compare(proposals: list[Array], donors: Array, jumps: Array, backwards: bool = False) -> tuple[Array, Array]:
        joined, donors, jumps = map(np.ascontiguousarray, (np.concatenate(proposals, 1), donors, jumps))
        terms = float(recipe.relight), nearness
        costs = search(
            level.runs, weights, level.sources, corners, size, joined, donors, jumps, *terms, best, backwards
        )
        return joined, costs

    def scatter(first: float, last: float, number: int) -> Array:
        radii = first * (last / first) ** (np.arange(number, dtype=np.float32) / (number - 1))
        return np.rint(rng.standard_normal((count, number, 2), np.float32) * radii[:, None]).astype(np.int64)

    inherited = [] if parent is None else [_inherited(lattice, parent)]
    nearby = corners[:, None] + scatter(size, 3 * size, recipe.tries * (1 if inherited else _ORPHAN_TRIES))
    # One source from anywhere is sure to be allowed, whatever the others are.
    anywhere = rng.choice(np.flatnonzero(level.sources), (count, 1))
    proposals = [*inherited, nearby, np.stack(np.divmod(anywhere, level.sources.shape[1])[::-1], 2)]
    for sweep in range(recipe.sweeps):
        jumps = np.concatenate([scatter(2 * size, 1, recipe.tries), np.tile(_NUDGES, (count, 1, 1))], 1)
        backwards = sweep % 2 == 1
        compare(proposals, neighbours[:, :2] if backwards else neighbours[:, 2:4], jumps, backwards)
        proposals = [best[:, None]]

    # Neighbours share their offsets, so that the solver can choose a coherent labelling.
    proposals += [_continued(lattice, neighbours, best - corners), *inherited]
    sources, costs = compare(proposals, neighbours[:, :0], nearby[:, :0])
    nodes, ranks = np.arange(count)[:, None], np.argsort(costs, 1)[:, : recipe.candidates]
    missing = costs[nodes, ranks] > FORBIDDEN / 2
    return sources[nodes, np.where(missing, ranks[:, :1], ranks)], np.where(missing, np.inf, costs[nodes, ranks])


def _inherited(lattice: Lattice, parent: Mosaic) -> Array:
    """Nx4x2: for each node, the sources that continue the four patches of `parent` over its centre."""
    around = np.array([(0, 0), (-1, 0), (0, -1), (-1, -1)]) * parent.lattice.gap
    return _continued(lattice, parent.lattice.node_at(lattice.corners[:, None] + lattice.gap + around), parent.offsets)


def _continued(lattice: Lattice, donors: Array, offsets: Array) -> Array:
    """The sources that each node gets from the offsets of its `donors` (NxM); off the picture where a donor is -1."""
    return lattice.corners[:, None] + np.vstack([offsets, (_NOWHERE, _NOWHERE)]).take(donors, 0)
