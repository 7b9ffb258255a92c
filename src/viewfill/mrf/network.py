"""The messages of min-sum belief propagation, and the beliefs that they add up to.

Beliefs are held negated, as costs: the paper's relative belief is `costs.min() - costs`.
"""

from collections.abc import Iterator

import numpy as np

from .problem import Array, Problem
from .pruning import Pruning

_CHUNK = 1 << 18  # pairwise costs asked for at a time: few enough to stay in the processor's cache
_REMEMBERED = 1 << 25  # pairwise costs kept between iterations, at most


class Network:
    """Each edge is two arcs, one each way. An arc carries a message from its tail to its head.

    A node starts wide, with every label, and is narrowed to a few slots on its first visit. Messages to a wide node
    are added to its beliefs and not stored, so memory grows with nodes x labels and not with edges x labels.
    """

    def __init__(self, problem: Problem, pruning: Pruning | None) -> None:
        self.problem, self.pruning = problem, pruning
        node_count, label_count = problem.unary.shape
        edge_count, dtype = len(problem.edges), problem.unary.dtype
        slots = min(pruning.most, label_count) if pruning else label_count

        p, q = problem.edges.T
        by_head = np.argsort(np.concatenate([q, p]), kind="stable")
        self.tail, self.head = np.concatenate([p, q])[by_head], np.concatenate([q, p])[by_head]
        self._along_edge = by_head < edge_count
        position = np.empty_like(by_head)
        position[by_head] = np.arange(len(by_head))
        self._reverse = np.roll(position, edge_count)[by_head]

        self._wide_costs = problem.unary.copy() if slots < label_count else None
        self.labels = np.tile(np.arange(slots), (node_count, 1))
        self._costs = problem.unary[:, :slots].copy()
        self._messages = np.zeros((2 * edge_count, slots), dtype)
        self._tables = None
        if 2 * edge_count * slots**2 <= _REMEMBERED:
            self._tables = np.empty((2 * edge_count, slots, slots), dtype)
        if self._wide_costs is None:
            self._remember(np.flatnonzero(self._along_edge))

    def confusion(self, nodes: Array, margin: float) -> Array:
        """The size of each node's confusion set: the labels within `margin` of its best."""
        costs = (self._costs if self._wide_costs is None else self._wide_costs)[nodes]
        return np.count_nonzero(costs <= costs.min(1, keepdims=True) + margin, axis=1)

    def visit(self, nodes: Array, incoming: Array, outgoing: Array) -> None:
        """Prune `nodes`, which have heard along the arcs `incoming`, and let them speak along `outgoing`."""
        if self._wide_costs is not None:
            self._narrow(nodes, incoming)
        if self.pruning:
            costs = self._costs[nodes]
            self._costs[nodes] = np.where(self.pruning.survivors(costs), costs, np.inf)
        if self._wide_costs is None:
            self._send(outgoing)
        else:
            self._send_wide(outgoing, self._wide_costs)

    def sweep_back(self, waves: list[tuple[Array, Array]]) -> Array:
        """Send the other half of the messages, by undoing the visits' order. Returns a label for each node.

        A node chooses given the choices made before it, so that equally good labellings are not mixed.
        """
        self._wide_costs = None
        slot = np.zeros(len(self.labels), np.intp)
        given_choices = self._costs.copy()
        for nodes, incoming in reversed(waves):
            slot[nodes] = given_choices[nodes].argmin(1)
            for arcs in _chunks(np.sort(self._reverse[incoming]), self.labels.shape[1] ** 2):
                tables = self._table(arcs)
                chosen = tables[np.arange(len(arcs)), slot[self.tail[arcs]]]
                _add_rows(given_choices, self.head[arcs], chosen - self._messages[arcs])
                self._deliver(arcs, tables)
        return self.labels[np.arange(len(slot)), slot]

    def _narrow(self, nodes: Array, incoming: Array) -> None:
        assert self.pruning and self._wide_costs is not None
        self.labels[nodes] = self.pruning.shortlist(self.problem, nodes, self._wide_costs[nodes])
        self._costs[nodes] = self.problem.unary[nodes[:, None], self.labels[nodes]]
        self._remember(incoming)
        self._send(incoming)

    def _send(self, arcs: Array) -> None:
        for chunk in _chunks(arcs, self.labels.shape[1] ** 2):
            self._deliver(chunk, self._table(chunk))

    def _deliver(self, arcs: Array, tables: Array) -> None:
        messages = self._compose(arcs, tables)
        _add_rows(self._costs, self.head[arcs], messages - self._messages[arcs])
        self._messages[arcs] = messages

    def _send_wide(self, arcs: Array, wide_costs: Array) -> None:
        everything = np.arange(wide_costs.shape[1])
        for chunk in _chunks(arcs, self.labels.shape[1] * len(everything)):
            for part, tables in self._ask(chunk, np.broadcast_to(everything, (len(chunk), len(everything)))):
                _add_rows(wide_costs, self.head[chunk[part]], self._compose(chunk[part], tables))

    def _compose(self, arcs: Array, tables: Array) -> Array:
        """m_pq(x_q) = min over x_p of V_pq(x_p, x_q) + V_p(x_p) + what p heard from all but q."""
        heard = self._costs[self.tail[arcs]] - self._messages[self._reverse[arcs]]
        heard -= heard.min(1, keepdims=True)
        messages = (tables + heard[:, :, None]).min(1)
        messages -= messages.min(1, keepdims=True)
        return messages

    def _table(self, arcs: Array) -> Array:
        """V_pq between the slots of each arc's tail (rows) and head (columns)."""
        return self._measure(arcs) if self._tables is None else self._tables[arcs]

    def _remember(self, arcs: Array) -> None:
        if self._tables is not None:
            for chunk in _chunks(arcs, self.labels.shape[1] ** 2):
                self._tables[chunk] = tables = self._measure(chunk)
                self._tables[self._reverse[chunk]] = tables.swapaxes(1, 2)

    def _measure(self, arcs: Array) -> Array:
        slots = self.labels.shape[1]
        tables = np.empty((len(arcs), slots, slots), self._costs.dtype)
        for part, costs in self._ask(arcs, self.labels[self.head[arcs]]):
            tables[part] = costs
        if not np.isfinite(tables).all():
            raise ValueError("pairwise costs must be finite: use a large cost to forbid a pair")
        return tables

    def _ask(self, arcs: Array, head_labels: Array) -> Iterator[tuple[Array, Array]]:
        """The problem's costs for the arcs that run along their edges, then for those that run against them."""
        along = self._along_edge[arcs]
        if along.any():
            tail, head = self.tail[arcs[along]], self.head[arcs[along]]
            yield along, self.problem.pairwise(tail, head, self.labels[tail], head_labels[along])
        if not along.all():
            tail, head = self.tail[arcs[~along]], self.head[arcs[~along]]
            yield ~along, self.problem.pairwise(head, tail, head_labels[~along], self.labels[tail]).swapaxes(1, 2)


def _chunks(arcs: Array, costs_per_arc: int) -> Iterator[Array]:
    step = max(_CHUNK // costs_per_arc, 1)
    return (arcs[start : start + step] for start in range(0, len(arcs), step))


def _add_rows(target: Array, rows: Array, values: Array) -> None:
    """`np.add.at` for sorted `rows`, several times as fast."""
    while (repeated := rows[1:] == rows[:-1]).any():
        first = np.concatenate([[True], ~repeated])
        target[rows[first]] += values[first]
        rows, values = rows[~first], values[~first]
    target[rows] += values
