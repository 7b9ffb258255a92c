"""Priority-BP's iterations: a forward pass in order of priority, then a backward pass."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from .network import Network
from .problem import Array, Problem, Solution
from .pruning import Pruning

_RAMP = 0.2  # a cautious wave holds at most this share of the nodes visited before it


def solve(
    problem: Problem,
    *,
    iterations: int = 4,
    schedule: bool = True,
    prune: bool = True,
    confusion_margin: float | None = None,
    prune_margin: float | None = None,
    min_labels: int = 3,
    max_labels: int = 16,
    batch: int | None = None,
    progress: Callable[[float], None] | None = None,
) -> Solution:
    """Minimise the problem's energy. With `schedule` and `prune` both off, this is plain min-sum BP.

    Args:
        problem: The MRF.
        iterations: How many pairs of forward and backward passes to run.
        schedule: Visit the most confident nodes first. Otherwise visit them by number.
        prune: Drop a node's unlikely labels when it is visited.
        confusion_margin: A label whose belief is within this of the node's best is in its confusion set (the paper's
            -b_conf). By default, half of the mean difference between a node's best and its average unary cost.
        prune_margin: A label further than this from the best is pruned (-b_prune). By default, twice the above.
        min_labels: How many labels a node keeps whatever their beliefs.
        max_labels: How many labels a node keeps at most.
        batch: How many of the most confident nodes may be visited in one step, if they are not neighbours. 1 is the
            paper's order exactly; more spreads NumPy's overhead. By default, the square root of the number of nodes.
        progress: Called with the fraction done. It may raise to cancel.
    """
    if iterations < 1 or not 1 <= min_labels <= max_labels or (batch is not None and batch < 1):
        raise ValueError("iterations, batch and min_labels must be 1 or more, and max_labels at least min_labels")
    if confusion_margin is None:
        confusion_margin = _typical_margin(problem.unary)
    if prune_margin is None:
        prune_margin = 2 * confusion_margin
    if not (confusion_margin >= 0 and prune_margin >= 0):
        raise ValueError("confusion_margin and prune_margin must not be negative")
    node_count = len(problem.unary)
    network = Network(problem, Pruning(prune_margin, min_labels, max_labels) if prune else None)
    margin, batch = (confusion_margin, batch or math.isqrt(node_count)) if schedule else (None, node_count)

    labellings, orders = [], []
    for iteration in range(iterations):
        waves, visited = [], 0
        for nodes, incoming in _forward_pass(network, margin, batch):
            waves.append((nodes, incoming))
            visited += len(nodes)
            if progress:
                progress((iteration + visited / node_count) / iterations)
        labellings.append(network.sweep_back(waves))
        orders.append(np.concatenate([nodes for nodes, _ in waves]))
    energies = tuple(problem.energy(labels) for labels in labellings)
    return Solution(labellings[int(np.argmin(energies))], energies, orders[0])


def _forward_pass(network: Network, margin: float | None, batch: int) -> Iterator[tuple[Array, Array]]:
    """Visit every node, in waves. Yields each wave's nodes and the arcs that reach them from earlier waves.

    Priority is one over the size of the confusion set within `margin`; with no margin, it is the node's number.
    """
    tail, head = network.tail, network.head
    waiting = np.arange(len(network.labels))
    # Ties are broken by a scattered sequence: in order of number, a row of equals would go one node to a wave.
    tie_break = waiting * 0.6180339887498949 % 1
    turn = waiting.astype(float) if margin is None else network.confusion(waiting, margin) + tie_break
    visited, cautious = np.zeros(len(waiting), bool), margin is not None and network.wide
    while len(waiting):
        # The first pruning is the drastic one, and at its start few nodes have heard enough to bear it.
        count = min(batch, 2 + int(_RAMP * (len(visited) - len(waiting)))) if cautious else batch
        chosen = np.zeros_like(visited)
        chosen[waiting if len(waiting) <= count else waiting[np.argpartition(turn[waiting], count - 1)[:count]]] = True
        arcs = np.flatnonzero(chosen[head])
        chosen[head[arcs[chosen[tail[arcs]] & (turn[tail[arcs]] < turn[head[arcs]])]]] = False
        nodes = np.flatnonzero(chosen)
        incoming = arcs[chosen[head[arcs]] & visited[tail[arcs]]]
        outgoing = np.flatnonzero(chosen[tail] & ~visited[head])
        network.visit(nodes, incoming, outgoing)
        visited[nodes] = True
        waiting = waiting[~chosen[waiting]]
        if margin is not None:
            listeners = head[outgoing]
            turn[listeners] = network.confusion(listeners, margin) + tie_break[listeners]
        yield nodes[np.argsort(turn[nodes])], incoming


def _typical_margin(unary: Array) -> float:
    above_best = unary - unary.min(1, keepdims=True)
    return float(above_best.mean(1, where=np.isfinite(unary)).mean()) / 2
