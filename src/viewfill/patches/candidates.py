"""A few likely source patches for each node, where there are too many to consider all."""

import numpy as np

from viewfill.arrays import Array, Mask
from viewfill.patches.lattice import Lattice
from viewfill.patches.matching import FORBIDDEN, search
from viewfill.patches.recipe import Recipe

_NUDGES = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])


def inherited_sources(lattice: Lattice, parent: Lattice, parent_sources: Array) -> Array:
    """Nx4x2: for each node, the sources that continue the four patches of `parent` over its centre."""
    around = np.array([(0, 0), (-1, 0), (0, -1), (-1, -1)]) * parent.gap
    nodes = parent.node_at(lattice.corners[:, None] + lattice.gap + around)
    return _continued(lattice, nodes, parent_sources - parent.corners)


def shortlist(
    features: Array,
    weights: Array,
    lattice: Lattice,
    allowed: Mask,
    inherited: Array | None,
    nearness: float,
    recipe: Recipe,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """NxKx2 sources and their NxK singleton costs. A node with fewer than K has infinite costs for the rest."""
    corners, count, size = lattice.corners, len(lattice.corners), lattice.size
    runs, neighbours = features.reshape(len(features), -1), lattice.neighbours()
    best = np.full((count, 2), -1 << 20)

    def compare(proposals: Array, neighbours: Array, jumps: Array) -> Array:
        proposals, neighbours, jumps = (np.ascontiguousarray(a) for a in (proposals, neighbours, jumps))
        return search(
            runs, weights, allowed, corners, size, proposals, neighbours, jumps, recipe.relight, nearness, best
        )

    def scatter(radii: Array) -> Array:
        return np.rint(rng.standard_normal((count, len(radii), 2), np.float32) * radii[:, None]).astype(np.int64)

    anywhere = np.flatnonzero(allowed)
    anywhere = np.stack(np.divmod(anywhere[rng.integers(len(anywhere), size=(count, 1))], allowed.shape[1])[::-1], 2)
    nearby = corners[:, None] + scatter(size * np.geomspace(1, 3, recipe.tries * (6 if inherited is None else 1)))
    proposals = np.concatenate([nearby, anywhere] if inherited is None else [inherited, nearby, anywhere], 1)
    for _ in range(recipe.sweeps):
        jumps = np.concatenate([scatter(np.geomspace(2 * size, 1, recipe.tries)), np.tile(_NUDGES, (count, 1, 1))], 1)
        compare(proposals, neighbours[:, :4], jumps)
        proposals = best[:, None].copy()

    # Neighbours share their offsets, so that the solver can always choose a coherent labelling.
    proposals = np.concatenate([proposals, _continued(lattice, neighbours, best - corners)], 1)
    if inherited is not None:
        proposals = np.concatenate([proposals, inherited], 1)
    costs = compare(proposals, neighbours[:, :0], proposals[:, :0])
    ranks = np.argsort(costs, 1, kind="stable")[:, : recipe.candidates]
    costs = np.take_along_axis(costs, ranks, 1)
    missing = costs > FORBIDDEN / 2
    ranks = np.where(missing, ranks[:, :1], ranks)
    return proposals[np.arange(count)[:, None], ranks], np.where(missing, np.inf, costs)


def _continued(lattice: Lattice, donors: Array, offsets: Array) -> Array:
    """The sources that each node gets from the offsets of its `donors` (NxM); off the picture where a donor is -1."""
    return lattice.corners[:, None] + np.vstack([offsets, (-1 << 20, -1 << 20)])[donors]
