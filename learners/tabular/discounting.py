"""Discounts, and the discounted sums along a Markov chain that data without periods calls for.

Such a sum solves (I - discount * moves) x = terms. A chain that mixes slowly, as on a grid, has narrow cuts, so its
matrix factorises with little fill. One that mixes quickly fills in, but an iterative method converges at once.
"""

import math
from collections.abc import Callable
from functools import cached_property
from numbers import Real

import numpy as np
from scipy import sparse

from ...envs.values.arrays import Floats
from ...envs.values.messages import Keyword, Message
from .stage_model import StageModel

NARROW_BAND = 250
"""Up to this bandwidth, factorising takes a few milliseconds, as iterating for one column does."""
GRID_BAND = 4
"""A bandwidth below this many times the root of the size marks a grid or a tree, which factorises cheaply."""
HUB_LINKS = 10
"""A state with more links than this many times the root of the size is a hub. SuperLU's ordering puts those last."""
ITERATIONS = 300
LEAST_PROGRESS = 100
"""If that many iterations do not divide the residual by this, the chain mixes slowly after all."""
ROUNDING = 16 * float(np.finfo(float).eps)
"""A residual that is this share of the terms that make it up is rounding."""
HALF_THE_DIGITS = 1e-9
"""BiCGSTAB's own residual drifts from the true one, so it is run this far and then started again."""


def check_discount(discount: object, model: StageModel | None = None) -> float:
    """Return `discount`, after checking its range, and that values are finite with it in `model`."""
    if not isinstance(discount, Real) or not 0 <= float(discount) <= 1:
        raise ValueError(
            Message(Keyword("discount", python="discount"), f" must lie between 0 and 1, got {discount!r}")
        )
    if model is not None and not model.has_periods and discount == 1:
        raise ValueError(Message("data without periods needs a discount below 1, such as ", Keyword("discount", 0.9)))
    return float(discount)


def discounted_sum(moves: sparse.csr_array, terms: Floats, discount: float) -> Floats:
    """Return the x with x = terms + discount * moves @ x, accurate to rounding. `terms` is (P,) or (P, k)."""
    return DiscountedSums(moves, discount).of(terms)


def bandwidth(moves: sparse.csr_array) -> int:
    """Return the longest move, hubs aside, once the states are in a good order. It bounds a factorisation's fill."""
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    size: int = moves.shape[0]
    links = np.diff(moves.indptr) + np.bincount(moves.indices, minlength=size)
    is_ordinary = links <= HUB_LINKS * math.sqrt(size)
    if np.count_nonzero(~is_ordinary) > math.sqrt(size):
        return size
    ordinary = moves if is_ordinary.all() else moves[is_ordinary][:, is_ordinary]
    position = np.argsort(reverse_cuthill_mckee(abs(ordinary)))
    entries = ordinary.tocoo()
    return int(np.abs(position[entries.row] - position[entries.col]).max(initial=0))


class DiscountedSums:
    """`discounted_sum` along one chain for any number of terms, factorising at most once."""

    def __init__(self, moves: sparse.csr_array, discount: float, known_bandwidth: int | None = None) -> None:
        """A caller with many chains on the same links can save time by finding their `bandwidth` once."""
        self._matrix = sparse.csr_array(sparse.eye_array(moves.shape[0]) - discount * moves)
        self._bandwidth = known_bandwidth
        self._solve_factorised: Callable[[Floats], Floats] | None = None

    def of(self, terms: Floats, tolerance: float = 0.0) -> Floats:
        """Return the sums, in the shape of `terms`. The residual may be `tolerance` times the largest term."""
        from scipy.sparse.linalg import splu

        if self._solve_factorised is None:
            columns = terms.reshape(len(terms), -1).T
            sums = None if self._factorises_cheaply(len(columns)) else self._iterated(columns, tolerance)
            if sums is not None:
                return sums.T.reshape(terms.shape)
            self._solve_factorised = splu(sparse.csc_array(self._matrix)).solve
        return self._solve_factorised(terms)

    def _factorises_cheaply(self, n_columns: int) -> bool:
        size = self._matrix.shape[0]
        widest = max(NARROW_BAND * math.sqrt(n_columns), GRID_BAND * math.sqrt(size))
        if size <= widest:
            return True
        if self._bandwidth is None:
            self._bandwidth = bandwidth(self._matrix)
        return self._bandwidth <= widest

    def _iterated(self, columns: Floats, tolerance: float) -> Floats | None:
        """Return the sums of each of `columns`, (k, P), by BiCGSTAB with refinement, or None if that is too slow."""
        sums = np.zeros(columns.shape)
        sizes = abs(self._matrix)
        for terms, total in zip(columns, sums, strict=True):
            previous_error = math.inf
            while True:
                residual = terms - self._matrix @ total
                error = float(np.abs(residual).max())
                rounding = ROUNDING * (sizes @ np.abs(total) + np.abs(terms))
                allowed = max(rounding.max(), tolerance * np.abs(terms).max())
                if error <= allowed:
                    break
                if not error < previous_error / LEAST_PROGRESS:
                    if error <= (rounding * np.diff(sizes.indptr)).max():  # A hub's long sum rounds at every term.
                        break
                    return None
                total += error * self._rough_solution(residual / error, min(allowed / error, 1 / LEAST_PROGRESS))
                previous_error = error
        return sums

    @cached_property
    def _with_unit_diagonal(self) -> sparse.csr_array:
        return sparse.csr_array(self._matrix @ sparse.diags_array(1 / self._matrix.diagonal()))

    def _rough_solution(self, terms: Floats, residual: float) -> Floats:
        """Return the sum of `terms`, which are of size 1, to about this residual or to half its digits."""
        from scipy.sparse.linalg import bicgstab

        # From 0, the method breaks down on sparse terms.
        start = np.random.default_rng(0).normal(size=len(terms))
        with np.errstate(all="ignore"):  # It may diverge, which the caller sees from the residual.
            scaled, _ = bicgstab(
                self._with_unit_diagonal, terms, start, rtol=HALF_THE_DIGITS, atol=residual / 2, maxiter=ITERATIONS
            )
        solution: Floats = scaled / self._matrix.diagonal()
        return solution
