"""Priority-BP (Komodakis and Tziritas, 2006): min-sum belief propagation for pairwise MRFs with huge label sets."""

from .problem import Problem, Solution
from .solver import solve

__all__ = ["Problem", "Solution", "solve"]
