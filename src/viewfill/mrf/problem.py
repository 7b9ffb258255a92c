"""What the solver takes and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


@dataclass(frozen=True)
class Problem:
    """Give each node p a label x_p, so that the sum of V_p(x_p) and V_pq(x_p, x_q) is least.

    Attributes:
        unary: N x L costs V_p. Infinity forbids a label, which also lets nodes have different numbers of them.
        edges: E x 2 node numbers (p, q), each pair once.
        pairwise: `pairwise(p, q, labels_p, labels_q)` gives the finite costs V_pq of m edges at once. `p` and `q`
            have shape (m,), the labels (m, a) and (m, b), the result (m, a, b). Each (p, q) is a row of `edges`, the
            same way round. A row of L labels is always 0 to L - 1 in order.
        alike: optional. `alike(nodes, labels)`, with shapes (m,) and (m, a), gives (m, a, a) bools: which of a
            node's labels are so nearly identical that pruning need keep only one.
    """

    unary: Array
    edges: Array
    pairwise: Callable[[Array, Array, Array, Array], Array]
    alike: Callable[[Array, Array], Array] | None = None

    def __post_init__(self) -> None:
        unary = np.asarray(self.unary)
        edges = np.asarray(self.edges) if len(self.edges) else np.empty((0, 2), np.intp)
        if unary.ndim != 2 or 0 in unary.shape:
            raise ValueError(f"unary must have a row for each node and a column for each label, not {unary.shape}")
        if not np.isfinite(unary.min(1)).all():
            raise ValueError("unary must give each node a label of finite cost, and hold no NaN or -inf")
        if edges.ndim != 2 or edges.shape[1] != 2 or edges.dtype.kind not in "iu":
            raise ValueError(f"edges must be E x 2 integers, not {edges.shape} {edges.dtype}")
        if ((edges < 0) | (edges >= len(unary))).any() or (edges[:, 0] == edges[:, 1]).any():
            raise ValueError(f"each edge must join two different nodes from 0 to {len(unary) - 1}")
        object.__setattr__(self, "unary", unary.astype(np.result_type(unary, np.float32), copy=False))
        object.__setattr__(self, "edges", edges.astype(np.intp, copy=False))

    def energy(self, labels: Array) -> float:
        """The cost of giving node p the label `labels[p]`."""
        labels = np.asarray(labels)
        total = self.unary[np.arange(len(labels)), labels].sum(dtype=np.float64)
        if len(self.edges):
            p, q = self.edges.T
            total += self.pairwise(p, q, labels[p, None], labels[q, None]).sum(dtype=np.float64)
        return float(total)


@dataclass(frozen=True)
class Solution:
    """The best labelling that any iteration reached."""

    labels: Array  # one for each node
    energies: tuple[float, ...]  # after each iteration
    order: Array  # the nodes as the first forward pass visited them

    @property
    def energy(self) -> float:
        """The energy of `labels`."""
        return min(self.energies)
