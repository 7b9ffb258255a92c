"""Priority-BP against brute force, and the parts of its contract that callers rely on."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from viewfill import mrf


def tabled(unary, edges, tables, alike=None):
    """A problem with a table of costs for each edge. It refuses to be asked about an edge the wrong way round."""
    number = {tuple(edge): index for index, edge in enumerate(np.asarray(edges).tolist())}

    def pairwise(p, q, labels_p, labels_q):
        which = np.array([number[edge] for edge in zip(p.tolist(), q.tolist(), strict=True)])
        return tables[which[:, None, None], labels_p[:, :, None], labels_q[:, None]]

    return mrf.Problem(unary, edges, pairwise, alike)


def random_tree(rng, nodes, labels):
    names = rng.permutation(nodes)
    edges = [rng.permutation([names[child], names[rng.integers(child)]]) for child in range(1, nodes)]
    return tabled(rng.random((nodes, labels)), edges, rng.random((nodes - 1, labels, labels)))


def grid_edges(side):
    index = np.arange(side * side).reshape(side, side)
    return np.vstack([np.c_[index[:, :-1].flat, index[:, 1:].flat], np.c_[index[:-1].flat, index[1:].flat]])


def chain_edges(nodes):
    return np.c_[np.arange(nodes - 1), np.arange(1, nodes)]


def distance(p, q, labels_p, labels_q):
    return np.abs(labels_p[:, :, None] - labels_q[:, None]).astype(float)


@settings(deadline=None, derandomize=True, max_examples=60)
@given(st.integers(0, 2**32), st.integers(1, 5), st.integers(1, 4), st.booleans(), st.sampled_from([1, 3, None]))
def test_exact_on_trees(seed, nodes, labels, schedule, batch):
    problem = random_tree(np.random.default_rng(seed), nodes, labels)
    solution = mrf.solve(problem, iterations=nodes, schedule=schedule, prune=False, batch=batch)
    least = min(problem.energy(choice) for choice in itertools.product(range(labels), repeat=nodes))
    assert problem.energy(solution.labels) == pytest.approx(least) == solution.energy


@settings(deadline=None, derandomize=True, max_examples=40)
@given(st.integers(0, 2**32), st.booleans(), st.integers(1, 12), st.sampled_from([1, 5, None]))
def test_any_settings_give_a_labelling_and_its_energy(seed, schedule, most, batch):
    rng = np.random.default_rng(seed)
    unary = np.where(rng.random((16, 9)) < 0.5, np.inf, rng.random((16, 9)))
    unary[np.arange(16), rng.integers(9, size=16)] = 0.5
    problem = tabled(unary, grid_edges(4), rng.random((24, 9, 9)))
    before = unary.copy()
    solution = mrf.solve(problem, iterations=3, schedule=schedule, min_labels=1, max_labels=most, batch=batch)
    assert np.isfinite(solution.energy) and solution.energy == problem.energy(solution.labels)
    assert len(solution.energies) == 3 and sorted(solution.order) == list(range(16))
    assert np.array_equal(unary, before)


def test_equally_good_labellings_are_not_mixed():
    problem = tabled(np.zeros((6, 2)), chain_edges(6), np.tile(np.eye(2), (5, 1, 1)))
    assert mrf.solve(problem, schedule=False, prune=False).energy == 0


def test_confidence_spreads_from_the_one_node_that_has_any():
    unary = np.zeros((9, 500))
    unary[8] = np.abs(np.arange(500) - 321)
    problem = mrf.Problem(unary, chain_edges(9), distance)
    options = {"confusion_margin": 2, "max_labels": 4, "batch": 1}
    scheduled = mrf.solve(problem, **options)
    assert scheduled.order.tolist() == list(range(8, -1, -1))
    assert scheduled.labels.tolist() == [321] * 9
    # In order of number, the first nodes are pruned before they have heard anything.
    unscheduled = mrf.solve(problem, schedule=False, **options)
    assert unscheduled.order.tolist() == list(range(9)) and unscheduled.energy > 0


def test_only_pruned_nodes_send_messages():
    rng = np.random.default_rng(0)
    shapes = []

    def counted(p, q, labels_p, labels_q):
        shapes.append((labels_p.shape[1], labels_q.shape[1]))
        return distance(p, q, labels_p, labels_q)

    truth = 700 + np.add.outer(np.arange(8), np.arange(8)).ravel()
    unary = 5 * np.abs(np.arange(2000) - truth[:, None]) + rng.random((64, 2000))
    solution = mrf.solve(mrf.Problem(unary, grid_edges(8), counted), confusion_margin=10, max_labels=6)
    assert np.array_equal(solution.labels, truth)
    assert max(map(min, shapes)) == 6 and max(map(max, shapes)) == 2000


def test_near_identical_labels_do_not_crowd_out_the_right_one():
    # Labels come in families of five. Node 0 slightly prefers family 0, but node 1 needs family 1.
    family = np.arange(40) // 5
    unary = np.stack([0.1 * family, np.where(family == 1, 0, 5.0)])
    tables = 3.0 * (family[:, None] != family)[None]

    def alike(nodes, labels):
        return family[labels][:, :, None] == family[labels][:, None]

    options = {"schedule": False, "max_labels": 3, "prune_margin": 1}
    assert mrf.solve(tabled(unary, [(0, 1)], tables), **options).energy == pytest.approx(3)
    assert mrf.solve(tabled(unary, [(0, 1)], tables, alike), **options).energy == pytest.approx(0.1)


def test_tables_too_large_to_keep_give_the_same_answer(monkeypatch):
    rng = np.random.default_rng(1)
    problem = tabled(rng.random((25, 12)), grid_edges(5), rng.random((40, 12, 12)))
    kept = mrf.solve(problem, max_labels=5)
    monkeypatch.setattr("viewfill.mrf.network._REMEMBERED", 0)
    monkeypatch.setattr("viewfill.mrf.network._CHUNK", 70)
    assert mrf.solve(problem, max_labels=5).energies == pytest.approx(kept.energies)


def test_progress_rises_to_one():
    fractions = []
    mrf.solve(random_tree(np.random.default_rng(0), 9, 3), progress=fractions.append)
    assert fractions == sorted(fractions) and fractions[-1] == 1


@pytest.mark.parametrize(
    ("unary", "edges"),
    [([1, 2], []), ([[np.inf, np.inf]], []), ([[np.nan, 0]], []), ([[0], [0]], [(0, 2)]), ([[0], [0]], [(1, 1)])],
)
def test_malformed_problems_are_refused(unary, edges):
    with pytest.raises(ValueError, match=r"unary|edge"):
        mrf.Problem(unary, edges, distance)


@pytest.mark.parametrize("options", [{"iterations": 0}, {"batch": 0}, {"min_labels": 0}, {"prune_margin": -1}])
def test_senseless_options_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        mrf.solve(mrf.Problem([[0, 1]], [], distance), **options)


def test_infinite_pairwise_costs_are_refused():
    with pytest.raises(ValueError, match="finite"):
        mrf.solve(tabled(np.zeros((2, 2)), [(0, 1)], np.full((1, 2, 2), np.inf)))
