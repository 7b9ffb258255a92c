"""One level's completion as an `mrf.Problem`: over all source patches, or over a few candidates for each node."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from viewfill import mrf
from viewfill.arrays import Array, Mask
from viewfill.patches.lattice import Lattice
from viewfill.patches.matching import overlap_costs
from viewfill.patches.recipe import Recipe

_COMPONENTS = 22  # principal components kept of an overlap


def patches_at(array: Array, corners: Array, size: int) -> Array:
    """Copies of the square patches with these top left (x, y)."""
    windows = sliding_window_view(array, (size, size, *array.shape[2:]))
    return windows[corners[:, 1], corners[:, 0]].reshape(len(corners), size, size, *array.shape[2:])


def over_all_sources(
    features: Array,
    weights: Array,
    lattice: Lattice,
    sources: Array,
    nearness: float,
    recipe: Recipe,
    rng: np.random.Generator,
) -> mrf.Problem:
    """Label k is the patch at `sources[k]`, for every node. All costs are matrix products."""
    size, gap, corners = lattice.size, lattice.gap, lattice.corners
    patches = patches_at(features, sources, size)
    centre = patches[:, 0, 0].mean(0)
    patches -= centre
    unary = _singleton_costs(
        patches, patches_at(features, corners, size) - centre, patches_at(weights, corners, size), recipe.relight
    )
    x, y = (sources.T[:, None] - corners.T[:, :, None]).astype(np.float32)
    unary += np.float32(nearness) * np.sqrt(x * x + y * y)
    if recipe.variety:
        unary += np.float32(recipe.variety) * rng.random(unary.shape, np.float32)

    # halves[axis][0] is the half that meets the next node along the axis, halves[axis][1] the one that meets the last.
    halves = np.stack(
        [_embed(patches[:, :, gap:], patches[:, :, :gap], recipe), _embed(patches[:, gap:], patches[:, :gap], recipe)]
    )
    squares = np.square(halves).sum(3, keepdims=True)
    ones = np.ones_like(squares)
    rows = np.concatenate([-2 * halves, squares + np.float32(recipe.coherence), ones], 3)
    columns = np.concatenate([halves, ones, squares], 3)
    all_columns = np.ascontiguousarray(columns.swapaxes(2, 3))
    label_at = np.full((features.shape[0] + 2 * gap, features.shape[1] + 2 * gap), -1)
    xs, ys = sources.T + gap
    label_at[ys, xs] = np.arange(len(sources))
    continuation = np.array(
        [[label_at[ys, xs + gap], label_at[ys, xs - gap]], [label_at[ys + gap, xs], label_at[ys - gap, xs]]]
    )

    def against_all(axes: Array, side: int, labels: Array) -> Array:
        costs = np.empty((*labels.shape, len(sources)), np.float32)
        for cost, axis, few in zip(costs, axes, labels, strict=True):
            np.matmul(rows[axis, side, few], all_columns[axis, 1 - side], out=cost)
        coherent = continuation[axes[:, None], side, labels]
        costs[(*np.nonzero(coherent >= 0), coherent[coherent >= 0])] = 0
        return costs

    def pairwise(p: Array, q: Array, labels_p: Array, labels_q: Array) -> Array:
        axes = (corners[p, 0] == corners[q, 0]).astype(np.intp)
        if labels_q.shape[1] == len(sources):
            return against_all(axes, 0, labels_p)
        if labels_p.shape[1] == len(sources):
            return against_all(axes, 1, labels_q).swapaxes(1, 2)
        costs = rows[axes[:, None], 0, labels_p] @ columns[axes[:, None], 1, labels_q].swapaxes(1, 2)
        costs[continuation[axes[:, None], 0, labels_p][:, :, None] == labels_q[:, None]] = 0
        return costs

    whole = np.concatenate(halves[0], 1)

    def alike(nodes: Array, labels: Array) -> Array:
        vectors = whole[labels]
        products = vectors @ vectors.swapaxes(1, 2)
        lengths = np.einsum("nii->ni", products)
        return lengths[:, :, None] + lengths[:, None] - 2 * products < recipe.margin * recipe.alike

    return mrf.Problem(unary, lattice.edges(), pairwise, alike)


def over_candidates(features: Array, lattice: Lattice, candidates: Array, costs: Array, recipe: Recipe) -> mrf.Problem:
    """Label k of node p is the patch at `candidates[p, k]`, and its singleton cost is `costs[p, k]`."""
    runs = features.reshape(len(features), -1)
    offsets = (candidates - lattice.corners[:, None]) @ (1, 1 << 32)

    def pairwise(p: Array, q: Array, labels_p: Array, labels_q: Array) -> Array:
        at_p, at_q = (p[:, None], labels_p), (q[:, None], labels_q)
        steps = lattice.corners[q] - lattice.corners[p]
        mismatch = overlap_costs(runs, candidates[at_p], candidates[at_q], steps, lattice.size, recipe.relight)
        incoherent = offsets[at_p][:, :, None] != offsets[at_q][:, None]
        return np.float32(recipe.overlap) * mismatch + np.float32(recipe.fine_coherence) * incoherent

    return mrf.Problem(costs, lattice.edges(), pairwise)


def _singleton_costs(patches: Array, wanted: Array, weights: Array, relight: float) -> Array:
    """NxL: `matching.search`'s measure, for every node and every patch."""
    count, area = len(weights), weights[0].size
    weights = weights.reshape(count, area) / np.float32(area)
    patches, wanted = patches.reshape(-1, area, 4), wanted.reshape(count, area, 4)
    weighted = wanted * weights[..., None]
    costs = (-2 * weighted.reshape(count, -1)) @ patches.reshape(len(patches), -1).T
    costs += weights @ np.einsum("lic,lic->il", patches, patches)
    costs += np.einsum("nic,nic->n", weighted, wanted)[:, None]
    scale = np.sqrt(np.float32(relight) / (weights.sum(1, keepdims=True) + np.float32(1e-9)))
    for channel in range(3):
        shift = (scale * weights) @ np.ascontiguousarray(patches[..., channel]).T
        shift -= scale * weighted[..., channel].sum(1, keepdims=True)
        costs -= np.square(shift, out=shift)
    return costs


def _embed(first: Array, second: Array, recipe: Recipe) -> Array:
    """2xLxD: two halves of every patch as short vectors, whose squared distance is their overlap cost."""
    area = first[0, ..., 0].size
    vectors = np.stack([first, second]).reshape(-1, 4 * area)
    averaging = np.kron(np.full((area, area), 1 / area), np.diag([1, 1, 1, 0]))
    metric = (np.eye(4 * area) - (1 - np.sqrt(1 - recipe.relight)) * averaging).astype(np.float32)
    sample = vectors[:: len(vectors) // 500 + 1] @ metric
    # Subspace iteration: a few products find the leading components far sooner than a full decomposition.
    basis = sample[np.linspace(0, len(sample) - 1, _COMPONENTS).astype(int)].T
    for _ in range(2):
        basis = np.linalg.qr(sample.T @ (sample @ basis))[0]
    return (vectors @ (metric @ basis * np.float32(np.sqrt(recipe.overlap / area)))).reshape(2, len(first), -1)
