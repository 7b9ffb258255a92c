"""The messages of min-sum belief propagation, and the beliefs that they add up to.

Beliefs are held negated, as costs: the paper's relative belief is `costs.min() - costs`.
"""

from collections.abc import Iterator

import numpy as np

from .problem import Array, Problem
from .pruning import Pruning

_CHUNK = 1 << 18  # pairwise costs asked for at a time: few enough to stay in the processor's cache
_LONG_ROW = 200  # from this length, rows are added faster one by one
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
        self.tail, self.head = np.concatenate([p, q]), np.concatenate([q, p])
        self._along_edge = np.arange(2 * edge_count) < edge_count
        self._reverse = np.roll(np.arange(2 * edge_count), edge_count)

        self._wide_costs = problem.unary.copy() if slots < label_count else None
        self.labels = np.tile(np.arange(slots), (node_count, 1))
        self._costs = problem.unary[:, :slots].copy()
        self._messages = np.zeros((2 * edge_count, slots), dtype)
        self._tables = None
        if 2 * edge_count * slots**2 <= _REMEMBERED:
            self._tables = np.empty((2 * edge_count, slots, slots), dtype)
        if self._wide_costs is None:
            self._remember(np.arange(edge_count))

    @property
    def wide(self) -> bool:
        """Whether some nodes are still to be narrowed."""
        return self._wide_costs is not None

    def confusion(self, nodes: Array, margin: float) -> Array:
        """The size of each node's confusion set: the labels within `margin` of its best."""
        costs = (self._costs if self._wide_costs is None else self._wide_costs).take(nodes, 0)
        return (costs <= costs.min(1, keepdims=True) + margin).sum(1, np.int32)

    def visit(self, nodes: Array, incoming: Array, outgoing: Array) -> None:
        """Prune `nodes`, which have heard along the arcs `incoming`, and let them speak along `outgoing`."""
        if self.wide:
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
            for arcs in _chunks(self._reverse[incoming], self.labels.shape[1] ** 2):
                tables = self._table(arcs)
                chosen = tables[np.arange(len(arcs)), slot[self.tail[arcs]]]
                _add_rows(given_choices, self.head[arcs], chosen - self._messages.take(arcs, 0))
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
        _add_rows(self._costs, self.head[arcs], messages - self._messages.take(arcs, 0))
        self._messages[arcs] = messages

    def _send_wide(self, arcs: Array, wide_costs: Array) -> None:
        label_count = wide_costs.shape[1]
        every = np.broadcast_to(np.arange(label_count), (len(arcs), label_count))
        for along in (True, False):
            for chunk in _chunks(arcs[self._along_edge[arcs] == along], self.labels.shape[1] * label_count):
                tail, head = self.tail[chunk], self.head[chunk]
                if along:
                    tables = self.problem.pairwise(tail, head, self.labels[tail], every[: len(chunk)])
                else:
                    tables = self.problem.pairwise(head, tail, every[: len(chunk)], self.labels[tail]).swapaxes(1, 2)
                _add_rows(wide_costs, head, self._compose(chunk, tables))

    def _compose(self, arcs: Array, tables: Array) -> Array:
        """m_pq(x_q) = min over x_p of V_pq(x_p, x_q) + V_p(x_p) + what p heard from all but q."""
        heard = self._costs.take(self.tail[arcs], 0) - self._messages.take(self._reverse[arcs], 0)
        # x_p is put first, because NumPy is slow to reduce along a short inner axis.
        heard = np.ascontiguousarray(heard.T)
        heard -= heard.min(0)
        return np.add(tables.swapaxes(0, 1), heard[:, :, None], order="C", dtype=heard.dtype).min(0)

    def _table(self, arcs: Array) -> Array:
        """V_pq between the slots of each arc's tail (rows) and head (columns)."""
        if self._tables is not None:
            return self._tables.take(arcs, 0)
        tables = self._measure(self._forwards(arcs))
        return np.where(self._along_edge[arcs, None, None], tables, tables.swapaxes(1, 2))

    def _remember(self, arcs: Array) -> None:
        if self._tables is not None:
            for chunk in _chunks(self._forwards(arcs), self.labels.shape[1] ** 2):
                self._tables[chunk] = tables = self._measure(chunk)
                self._tables[self._reverse[chunk]] = tables.swapaxes(1, 2)

    def _forwards(self, arcs: Array) -> Array:
        """Each arc or its reverse: the one that runs the same way as its edge."""
        return np.where(self._along_edge[arcs], arcs, self._reverse[arcs])

    def _measure(self, forwards: Array) -> Array:
        p, q = self.tail[forwards], self.head[forwards]
        tables = self.problem.pairwise(p, q, self.labels.take(p, 0), self.labels.take(q, 0))
        if not np.isfinite(tables).all():
            raise ValueError("pairwise costs must be finite: use a large cost to forbid a pair")
        return tables.astype(self._costs.dtype, copy=False)


def _chunks(arcs: Array, costs_per_arc: int) -> Iterator[Array]:
    step = max(_CHUNK // costs_per_arc, 1)
    return (arcs[start : start + step] for start in range(0, len(arcs), step))


def _add_rows(target: Array, rows: Array, values: Array) -> None:
    """`np.add.at(target, rows, values)`, which is only fast in one dimension."""
    width = target.shape[1]
    if width < _LONG_ROW:
        np.add.at(target.reshape(-1), (rows[:, None] * width + np.arange(width)).ravel(), values.ravel())
    else:
        for row, value in zip(rows.tolist(), values, strict=True):
            target[row] += value
