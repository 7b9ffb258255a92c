"""The minimum cut of a graph, by pushing flow downhill. Importing SciPy's would take longer than a fill."""

import numpy as np

from viewfill.imaging.arrays import Array, Mask
from viewfill.runtime.kernels import kernel


def best_subset(gain: Array, first: Array, second: Array, bond: Array) -> Mask:
    """The fewest nodes with the greatest sum of `gain`, less the `bond` of each edge that they part. All are whole."""
    tails, heads = np.concatenate([first, second]), np.concatenate([second, first])
    arcs = np.argsort(tails, kind="stable")
    starts = np.searchsorted(tails[arcs], np.arange(len(gain) + 1))
    return _cut(-gain.astype(np.int64), starts, arcs, heads.astype(np.int64), np.tile(bond, 2).astype(np.int64))


@kernel
def _cut(surplus: Array, starts: Array, arcs: Array, heads: Array, room: Array) -> Mask:
    """Move each node's surplus towards the nearest node that lacks some, until none can. Arc k + E undoes arc k.

    Returns the nodes that can still reach a lack.
    """
    count, edges = len(surplus), len(arcs) // 2
    distance, queue = np.empty(count, np.int64), np.empty(count, np.int64)
    moved = True
    while moved:
        reached, moved = 0, False
        for node in range(count):
            distance[node] = 0 if surplus[node] < 0 else count
            if surplus[node] < 0:
                queue[reached], reached = node, reached + 1
        turn = 0
        while turn < reached:
            node, turn = queue[turn], turn + 1
            for arc in arcs[starts[node] : starts[node + 1]]:
                if distance[heads[arc]] == count and room[arc + edges if arc < edges else arc - edges]:
                    distance[heads[arc]], queue[reached], reached = distance[node] + 1, heads[arc], reached + 1
        for turn in range(reached - 1, -1, -1):
            node = queue[turn]
            for arc in arcs[starts[node] : starts[node + 1]]:
                flow = min(surplus[node], room[arc])
                if flow > 0 and distance[heads[arc]] < distance[node]:
                    surplus[node] -= flow
                    surplus[heads[arc]] += flow
                    room[arc] -= flow
                    room[arc + edges if arc < edges else arc - edges] += flow
                    moved = True
    return distance < count
