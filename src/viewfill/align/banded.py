"""Solve a banded system. LAPACK's routine is no quicker at our sizes, and importing SciPy takes longer than a fill."""

import numpy as np

from viewfill.imaging.arrays import Array
from viewfill.runtime.kernels import INDEX, kernel


@kernel
def solve_banded(columns: Array, wanted: Array) -> Array:
    """x with A·x = `wanted`, by Cholesky's method. A is positive definite, and `columns[j, k]` is A[j + k, j]."""
    count, band = columns.shape
    # Padded with zeros, so that four earlier columns can always be taken at once.
    factor, column = np.zeros((count + 3, band + 3)), np.empty(band)
    x = np.zeros(count + band)
    for j in range(count):
        for i in range(band):
            column[i] = columns[j, i]
        for k in range(1, min(band, j + 1), 4):
            row, at = INDEX(j + 3 - k), INDEX(k)
            one, two, three = INDEX(1), INDEX(2), INDEX(3)
            a, b = factor[row, at], factor[row - one, at + one]
            c, d = factor[row - two, at + two], factor[row - three, at + three]
            for i in range(INDEX(band - k)):
                column[i] -= (a * factor[row, at + i] + b * factor[row - one, at + one + i]) + (
                    c * factor[row - two, at + two + i] + d * factor[row - three, at + three + i]
                )
        scale = 1 / np.sqrt(max(column[0], 1e-30))
        forward = (wanted[j] + x[j]) * scale
        for i in range(INDEX(band)):
            factor[INDEX(j + 3), i] = column[i] * scale
            x[INDEX(j) + i] -= column[i] * scale * forward
        x[j] = forward
    for j in range(count - 1, -1, -1):
        rest = x[j]
        for i in range(INDEX(1), INDEX(min(band, count - j))):
            rest -= factor[INDEX(j + 3), i] * x[INDEX(j) + i]
        x[j] = rest / factor[j + 3, 0]
    return x[:count]
