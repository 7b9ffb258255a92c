"""The two fast forms of the energy, matrix products and compiled loops, against its definition."""

import numpy as np
import pytest

from viewfill.patches import potentials, search
from viewfill.patches.pyramid import Lattice, Level
from viewfill.patches.recipe import PHOTO

GAP, SIZE = 2, 4


@pytest.fixture
def level():
    hole, sources = np.zeros((20, 24), bool), np.zeros((20, 24), bool)
    hole[8:12, 14:18], sources[:17, :8] = True, True
    features = np.random.default_rng(0).random((20, 24, 4), np.float32)
    return Level(1, features, ~hole, ~hole, hole, Lattice.over(hole, GAP, 24, 20), sources)


@pytest.fixture
def weights():
    return np.random.default_rng(1).random((20, 24), np.float32)


def patch(array, corner):
    return array[corner[1] : corner[1] + SIZE, corner[0] : corner[0] + SIZE]


def mismatch(difference, weight):
    shift = np.average(difference[..., :3], (0, 1), weight)
    return np.mean(weight * (np.square(difference).sum(2) - PHOTO.relight * np.square(shift).sum()))


def energy(level, weights, sources):
    features, corners, total = level.features, level.lattice.corners, 0
    for corner, source in zip(corners, sources, strict=True):
        total += mismatch(patch(features, source) - patch(features, corner), patch(weights, corner))
    for p, q in level.lattice.edges():
        dx, dy = corners[q] - corners[p]
        difference = patch(features, sources[p])[dy:, dx:] - patch(features, sources[q])[: SIZE - dy, : SIZE - dx]
        total += PHOTO.overlap * mismatch(difference, np.ones(difference.shape[:2]))
        total += PHOTO.coherence * any(sources[q] - sources[p] != (dx, dy))
    return total


def test_energy_over_all_sources(level, weights, monkeypatch):
    monkeypatch.setattr(potentials, "_COMPONENTS", 32)  # all of them
    sources, corners = np.argwhere(level.sources)[:, ::-1], level.lattice.corners
    problem = potentials.over_all_sources(level, weights, sources, np.float32(0), PHOTO)
    scattered = np.random.default_rng(2).integers(len(sources), size=len(corners))
    coherent = (corners - corners.min(0)) @ (1, 8)
    for labels in scattered, coherent:
        assert problem.energy(labels) == pytest.approx(energy(level, weights, sources[labels]), 1e-4)

    p, q = problem.edges.T
    every = np.tile(np.arange(len(sources)), (len(p), 1))
    few, rest = every[:, :3], every[:, :-1]
    assert np.allclose(problem.pairwise(p, q, few, every)[:, :, :-1], problem.pairwise(p, q, few, rest), atol=1e-5)
    assert np.allclose(problem.pairwise(p, q, every, few)[:, :-1], problem.pairwise(p, q, rest, few), atol=1e-5)


def test_energy_over_candidates(level, weights):
    sources, costs = search.shortlist(level, weights, None, None, 0.0, PHOTO, np.random.default_rng(2))
    assert level.sources[sources[..., 1], sources[..., 0]].all()
    problem = potentials.over_candidates(level, sources, costs, PHOTO)
    for labels in np.zeros(len(costs), int), np.isfinite(costs).sum(1) - 1:
        chosen = sources[np.arange(len(costs)), labels]
        assert problem.energy(labels) == pytest.approx(energy(level, weights, chosen), 1e-4)
