"""A few likely source patches for each node, where there are too many to consider all.

The kernels take features as H x 4W, so that a patch's row is one run of floats.
"""

import numpy as np

from viewfill.imaging.arrays import Array
from viewfill.patches.mosaic import Mosaic
from viewfill.patches.pyramid import Lattice, Level
from viewfill.patches.recipe import Recipe
from viewfill.runtime.kernels import INDEX, kernel

_NUDGES = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])
_NOWHERE = -1 << 20  # a coordinate off any picture
_ORPHAN_TRIES = 4  # how many times as many sources a level tries when it inherits none

FORBIDDEN = 1e30  # kernels are compiled on the promise that they meet no infinity


def shortlist(
    level: Level,
    weights: Array,
    parent: Mosaic | None,
    offsets: Array | None,
    nearness: float,
    recipe: Recipe,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """NxKx2 sources and their NxK singleton costs. A node with fewer than K has infinite costs for the rest.

    `parent` is the coarser level's result, at this level's scale. Every node tries the `offsets` (Mx2).
    """
    lattice = level.lattice
    corners, count, size = lattice.corners, len(lattice.corners), lattice.size
    neighbours, best = lattice.neighbours(), np.full((count, 2), _NOWHERE)

    def compare(proposals: list[Array], donors: Array, jumps: Array, backwards: bool = False) -> tuple[Array, Array]:
        joined, donors, jumps = map(np.ascontiguousarray, (np.concatenate(proposals, 1), donors, jumps))
        terms = float(recipe.relight), nearness, float(recipe.climb)
        costs = search(
            level.runs, weights, level.sources, corners, size, joined, donors, jumps, *terms, best, backwards
        )
        return joined, costs

    def scatter(first: float, last: float, number: int) -> Array:
        radii = first * (last / first) ** (np.arange(number, dtype=np.float32) / (number - 1))
        return np.rint(rng.standard_normal((count, number, 2), np.float32) * radii[:, None]).astype(np.int64)

    inherited = [] if parent is None else [_inherited(lattice, parent)]
    nearby = corners[:, None] + scatter(size, 3 * size, recipe.tries * (1 if inherited else _ORPHAN_TRIES))
    if offsets is not None:
        inherited.append(corners[:, None] + offsets)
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


@kernel
def _mismatch(features: Array, x: int, y: int, wanted: Array, weight: Array, relight: float, sums: Array) -> float:
    """The weighted squared difference from `wanted`, less the share `relight` of what a shift in colour would cure."""
    size, run = wanted.shape
    start = INDEX(4 * x)
    total = np.float32(0)
    for i in range(INDEX(run)):
        sums[i] = 0
    for row in range(INDEX(size)):
        line = INDEX(y) + row
        for i in range(INDEX(run)):
            difference = features[line, start + i] - wanted[row, i]
            weighted = weight[row, i] * difference
            sums[i] += weighted
            total += weighted * difference
    red = green = blue = np.float32(0)
    for i in range(size):
        red += sums[INDEX(4 * i)]
        green += sums[INDEX(4 * i + 1)]
        blue += sums[INDEX(4 * i + 2)]
    return float(total) - relight * float(red * red + green * green + blue * blue)


@kernel
def search(
    features: Array,
    weights: Array,
    allowed: Array,
    corners: Array,
    size: int,
    proposals: Array,
    neighbours: Array,
    jumps: Array,
    relight: float,
    nearness: float,
    climb: float,
    best: Array,
    backwards: bool,
) -> Array:
    """The singleton cost of each node's `proposals` (NxKx2 sources): infinite if not `allowed`, or a repeat.

    Each node, in turn, also tries the offsets of its `neighbours` (NxM), then its `jumps` (NxJx2) from the best so
    far, as in PatchMatch. The winner goes into `best` (Nx2).
    """
    count, proposed, adjacent = len(corners), proposals.shape[1], neighbours.shape[1]
    costs = np.empty((count, proposed), np.float32)
    wanted, weight = np.empty((size, 4 * size), np.float32), np.empty((size, 4 * size), np.float32)
    sums = np.empty(4 * size, np.float32)
    tried = np.empty(proposed + adjacent + jumps.shape[1], np.int64)
    for turn in range(count):
        node = count - 1 - turn if backwards else turn
        left, top = corners[node, 0], corners[node, 1]
        mass = 1e-9
        for row in range(size):
            for column in range(size):
                value = weights[INDEX(top + row), INDEX(left + column)]
                mass += value
                for channel in range(4):
                    weight[row, INDEX(4 * column + channel)] = value
            for i in range(INDEX(4 * size)):
                wanted[row, i] = features[INDEX(top + row), INDEX(4 * left) + i]
        lowest = FORBIDDEN
        for attempt in range(len(tried)):
            if attempt < proposed:
                x, y = proposals[node, attempt, 0], proposals[node, attempt, 1]
                costs[node, attempt] = FORBIDDEN
            elif attempt < proposed + adjacent:
                other = neighbours[node, attempt - proposed]
                other = node if other < 0 else other
                x, y = best[other, 0] + left - corners[other, 0], best[other, 1] + top - corners[other, 1]
            else:
                jump = attempt - proposed - adjacent
                x, y = best[node, 0] + jumps[node, jump, 0], best[node, 1] + jumps[node, jump, 1]
            tried[attempt] = (y << 32) + x
            fresh = 0 <= y < allowed.shape[0] and 0 <= x < allowed.shape[1] and allowed[y, x]
            for earlier in range(attempt):
                fresh &= tried[earlier] != tried[attempt]
            if not fresh:
                continue
            cost = _mismatch(features, x, y, wanted, weight, relight / mass, sums) / size**2
            cost += nearness * np.sqrt((x - left) ** 2 + (climb * (y - top)) ** 2)
            if attempt < proposed:
                costs[node, attempt] = cost
            if cost < lowest:
                lowest, best[node, 0], best[node, 1] = cost, x, y
    return costs


@kernel
def overlap_costs(
    features: Array,
    first: Array,
    second: Array,
    steps: Array,
    size: int,
    relight: float,
    weight: float,
    coherence: float,
) -> Array:
    """MxAxB pairwise costs of the patches `first` (MxAx2) and `second` (MxBx2), which lie `steps` (Mx2) further on.

    Unless one continues the other, two patches cost `coherence` plus `weight` times their mean squared difference.
    """
    count, a, b = len(steps), first.shape[1], second.shape[1]
    costs = np.zeros((count, a, b), np.float32)
    length = 2 * size * size
    halves, means = np.empty((a + b, length), np.float32), np.empty((a + b, 4), np.float32)
    for edge in range(count):
        dx, dy = steps[edge, 0], steps[edge, 1]
        run = INDEX(4 * (size - dx))
        for k in range(a + b):
            if k < a:
                x, y = first[edge, k, 0] + dx, first[edge, k, 1] + dy
            else:
                x, y = second[edge, k - a, 0], second[edge, k - a, 1]
            for row in range(INDEX(size - dy)):
                for i in range(run):
                    halves[k, row * run + i] = features[INDEX(y) + row, INDEX(4 * x) + i]
            red = green = blue = np.float32(0)
            for i in range(length // 4):
                red += halves[k, INDEX(4 * i)]
                green += halves[k, INDEX(4 * i + 1)]
                blue += halves[k, INDEX(4 * i + 2)]
            means[k, 0], means[k, 1], means[k, 2] = red * 4 / length, green * 4 / length, blue * 4 / length
        for j in range(a):
            for k in range(a, a + b):
                if (
                    first[edge, j, 0] + dx == second[edge, k - a, 0]
                    and first[edge, j, 1] + dy == second[edge, k - a, 1]
                ):
                    continue
                total = shift = np.float32(0)
                for i in range(INDEX(length)):
                    difference = halves[j, i] - halves[k, i]
                    total += difference * difference
                for channel in range(3):
                    shift += (means[j, channel] - means[k, channel]) ** 2
                costs[edge, j, k - a] = coherence + weight * (total * 4 / length - relight * shift)
    return costs
