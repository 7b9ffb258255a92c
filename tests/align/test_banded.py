import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from viewfill.align.banded import solve_banded


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(1, 40), st.integers(1, 14), st.integers(0, 1000))
def test_it_agrees_with_a_dense_solver(count, band, seed):
    rng = np.random.default_rng(seed)
    lower = np.triu(np.tril(rng.normal(size=(count, count))), 1 - band)
    matrix, wanted = lower @ lower.T + np.eye(count), rng.normal(size=count)
    columns = np.stack([np.pad(np.diagonal(matrix, -k), (0, min(k, count))) for k in range(band)], 1)
    assert np.allclose(solve_banded(columns, wanted), np.linalg.solve(matrix, wanted))
