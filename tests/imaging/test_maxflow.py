from itertools import product

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from viewfill.imaging.maxflow import best_subset


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.integers(1, 9), st.integers(0, 10_000))
def test_it_finds_the_smallest_of_the_best_subsets(count, seed):
    rng = np.random.default_rng(seed)
    first, second = np.nonzero(np.triu(rng.random((count, count)) < 0.5, 1))
    gain, bond = rng.integers(-9, 10, count), rng.integers(0, 6, len(first))
    subsets = np.array(list(product([False, True], repeat=count)))
    worth = subsets @ gain - (subsets[:, first] != subsets[:, second]) @ bond
    assert (best_subset(gain, first, second, bond) == subsets[worth == worth.max()].all(0)).all()
