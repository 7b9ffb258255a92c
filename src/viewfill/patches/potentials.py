"""One level's completion as an `mrf.Problem`: over all source patches, or over a few candidates for each node."""

import numpy as np

from viewfill import mrf
from viewfill.imaging.arrays import Array
from viewfill.patches.pyramid import Level, patches_at
from viewfill.patches.recipe import Recipe
from viewfill.patches.search import overlap_costs

_COMPONENTS = 22  # principal components kept of an overlap
_ALIKE = 0.1  # patches closer than this share of the confusion margin count as one


def over_all_sources(level: Level, weights: Array, sources: Array, added: Array, recipe: Recipe) -> mrf.Problem:
    """Label k is the patch at `sources[k]`, for every node. `added` (NxL) holds further singleton terms."""
    lattice = level.lattice
    patches = patches_at(level.features, sources, lattice.size)
    # Costs are differences of large products, which float32 holds best near zero.
    centre = patches[:, 0, 0].mean(0)
    patches -= centre
    wanted = patches_at(level.features, lattice.corners, lattice.size) - centre
    unary = _singleton_costs(patches, wanted, patches_at(weights, lattice.corners, lattice.size), recipe.relight)
    unary += added
    overlaps = _Overlaps(level, patches, sources, recipe)
    return mrf.Problem(unary, lattice.edges(), overlaps.pairwise, overlaps.alike)


def over_candidates(level: Level, candidates: Array, costs: Array, recipe: Recipe) -> mrf.Problem:
    """Label k of node p is the patch at `candidates[p, k]`, and its singleton cost is `costs[p, k]`."""
    corners, size = level.lattice.corners, level.lattice.size
    sources, per_node = candidates.reshape(-1, 2), candidates.shape[1]

    def pairwise(p: Array, q: Array, labels_p: Array, labels_q: Array) -> Array:
        first, second = (
            sources.take(n[:, None] * per_node + labels, 0) for n, labels in ((p, labels_p), (q, labels_q))
        )
        steps = corners.take(q, 0) - corners.take(p, 0)
        terms = float(recipe.relight), float(recipe.overlap), float(recipe.coherence)
        return overlap_costs(level.runs, first, second, steps, size, *terms)

    return mrf.Problem(costs, level.lattice.edges(), pairwise)


class _Overlaps:
    """`matching.overlap_costs` between any two source patches, as products of short vectors.

    Arrays are indexed by axis (across, down), side (the half towards the next node, or the previous), and label.
    """

    def __init__(self, level: Level, patches: Array, sources: Array, recipe: Recipe) -> None:
        gap = level.lattice.gap
        self._columns_of_nodes, self._count = level.lattice.corners[:, 0], len(sources)
        across, down = (patches[:, :, gap:], patches[:, :, :gap]), (patches[:, gap:], patches[:, :gap])
        halves = np.stack([_embed(np.stack(pair), recipe) for pair in (across, down)])
        self._whole, self._near = np.concatenate(halves[0], 1), _ALIKE * recipe.margin

        # |a - b|^2 + w0 is the product of (-2a, |a|^2 + w0, 1) and (b, 1, |b|^2).
        squares = np.einsum("...i,...i->...", halves, halves)[..., None]
        ones = np.ones_like(squares)
        self._left = np.concatenate([-2 * halves, squares + np.float32(recipe.coherence), ones], 3)
        self._right = np.concatenate([halves, ones, squares], 3)
        self._all_right = np.ascontiguousarray(self._right.swapaxes(2, 3))

        label_at = np.full(np.add(level.hole.shape, 2 * gap), -1)
        x, y = sources.T + gap
        label_at[y, x] = np.arange(len(sources))
        sides = np.array([[gap], [-gap]])
        self._continuation = np.stack([label_at[y, x + sides], label_at[y + sides, x]])

    def pairwise(self, p: Array, q: Array, labels_p: Array, labels_q: Array) -> Array:
        axes = (self._columns_of_nodes[p] == self._columns_of_nodes[q]).astype(np.intp)[:, None]
        if labels_q.shape[1] == self._count:
            return self._against_all(axes, 0, labels_p)
        if labels_p.shape[1] == self._count:
            return self._against_all(axes, 1, labels_q).swapaxes(1, 2)
        costs = self._left[axes, 0, labels_p] @ self._right[axes, 1, labels_q].swapaxes(1, 2)
        costs[self._continuation[axes, 0, labels_p][:, :, None] == labels_q[:, None]] = 0
        return costs

    def alike(self, nodes: Array, labels: Array) -> Array:
        vectors = self._whole.take(labels, 0)
        products = vectors @ vectors.swapaxes(1, 2)
        squares = np.einsum("nii->ni", products)
        return squares[:, :, None] + squares[:, None] - 2 * products < self._near

    def _against_all(self, axes: Array, side: int, labels: Array) -> Array:
        costs = np.empty((*labels.shape, self._count), np.float32)
        for cost, axis, few in zip(costs, axes[:, 0], self._left[axes, side, labels], strict=True):
            np.matmul(few, self._all_right[axis, 1 - side], out=cost)
        coherent = self._continuation[axes, side, labels]
        edges, slots = np.nonzero(coherent >= 0)
        costs[edges, slots, coherent[edges, slots]] = 0
        return costs


def _singleton_costs(patches: Array, wanted: Array, weights: Array, relight: float) -> Array:
    """NxL: `matching.search`'s measure for every node and every patch, as matrix products."""
    count, area = len(weights), weights[0].size
    weights = weights.reshape(count, area) / np.float32(area)
    patches, wanted = patches.reshape(-1, area, 4), wanted.reshape(count, area, 4)
    weighted = wanted * weights[..., None]
    costs = (-2 * weighted.reshape(count, -1)) @ patches.reshape(len(patches), -1).T
    costs += weights @ np.einsum("lic,lic->il", patches, patches)
    costs += np.einsum("nic,nic->n", weighted, wanted)[:, None]
    scale = np.sqrt(np.float32(relight) / (weights.sum(1, keepdims=True) + np.float32(1e-9)))
    for channel in range(3 if relight else 0):
        shift = (scale * weights) @ np.ascontiguousarray(patches[..., channel]).T
        shift -= scale * weighted[..., channel].sum(1, keepdims=True)
        costs -= np.square(shift, out=shift)
    return costs


def _embed(halves: Array, recipe: Recipe) -> Array:
    """2xLxD: the two halves of every patch as short vectors, whose squared distance is their overlap cost."""
    area = halves[0, 0, ..., 0].size
    vectors = halves.reshape(-1, 4 * area)
    # Each column picks out one colour's mean, of which `relight` forgives a share.
    means = np.tile(np.eye(4, 3, dtype=np.float32), (area, 1))
    vectors = vectors - (vectors @ means) @ means.T * np.float32((1 - np.sqrt(1 - recipe.relight)) / area)
    # Subspace iteration: a few products find the leading components far sooner than a full decomposition.
    sample = vectors[:: len(vectors) // 500 + 1]
    basis = sample[np.linspace(0, len(sample) - 1, _COMPONENTS).astype(int)].T
    for _ in range(2):
        basis = np.linalg.qr(sample.T @ (sample @ basis))[0]
    return (vectors @ (basis * np.float32(np.sqrt(recipe.overlap / area)))).reshape(*halves.shape[:2], -1)
