"""Dynamic label pruning: which labels a node keeps when it is visited."""

from dataclasses import dataclass

import numpy as np

from .problem import Array, Problem

_SHORTLIST = 4  # labels examined for each one kept, when near-identical ones are filtered out


@dataclass(frozen=True)
class Pruning:
    """Keep labels whose cost is within `margin` of the node's best, but no fewer than `fewest`, nor over `most`."""

    margin: float
    fewest: int
    most: int

    def survivors(self, costs: Array) -> Array:
        """Which entries of each row of negated beliefs stay active."""
        ranked = np.sort(costs, 1)
        limit = np.maximum(ranked[:, 0] + self.margin, ranked[:, min(self.fewest, costs.shape[1]) - 1])
        return costs <= limit[:, None]

    def shortlist(self, problem: Problem, nodes: Array, costs: Array) -> Array:
        """The best `most` labels of each node, out of all. One that is like a better one comes after all others."""
        length = self.most if problem.alike is None else min(_SHORTLIST * self.most, costs.shape[1] - 1)
        labels = np.argpartition(costs, length - 1, 1)[:, :length]
        if problem.alike is None:
            return labels
        rows = np.arange(len(nodes))
        labels = labels[rows[:, None], np.argsort(costs[rows[:, None], labels], 1)]
        alike = problem.alike(nodes, labels)
        place = np.tile(np.arange(length), (len(nodes), 1))
        kept = np.empty((len(nodes), self.most), np.intp)
        for slot in range(self.most):
            best = place.argmin(1)
            kept[:, slot] = labels[rows, best]
            place[alike[rows, best] & (place < length)] += length
            place[rows, best] = 2 * length
        return kept
