"""A linear program whose stages are linked only by their values, and an interior-point method that exploits that.

    minimise  costs @ x    subject to    local @ x + linking @ v = targets,    0 <= x <= limits,    v free.

The rows come in blocks of equal height, one per stage and then a last one, and each x appears in one block. A stage's
rows read only the values v of its own period and the next, and the last block reads only those of period 0. So once
the blocks are eliminated, Newton's equations are a banded system in v, and time grows in step with the periods.

The method is Mehrotra's predictor-corrector, as in chapter 14 of Nocedal and Wright (2006).
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ...envs.values.arrays import Floats, Ints

MAX_ITERATIONS = 50
"""Programs that can be solved take 10 to 25."""
ACCURACY = 1e-10
"""Of the constraints and of the duality gap per variable, for a program whose numbers are of size 1."""
STEP_SHARE = 0.995
"""How much of the way to the boundary a step goes."""
DAMPING = 1e-9
"""It keeps the equations definite near a degenerate solution. It changes the steps, but not where they lead."""
PIVOT_GUARD = 1e-14
"""The share by which diagonals are raised, so that rounding cannot make a pivot negative."""
SHORT_ROW = 40
SPARSE_SHARE = 0.3
"""Rows with no more entries than the first, or than the second times S, multiply faster as sparse matrices."""


@dataclass(frozen=True, eq=False)
class StagedProgram:
    """The arrays of the module's docstring. `limits` may be infinite."""

    costs: Floats
    local: sparse.csr_array
    linking: sparse.csr_array
    targets: Floats
    limits: Floats
    block_height: int
    n_states: int


def interior_solution(program: StagedProgram) -> Floats | None:
    """Return the optimal x, or None if the method does not converge, as happens if there is none."""
    movable = program.limits > 0
    search = _Search(program, np.flatnonzero(movable))
    try:
        with np.errstate(over="raise", divide="raise", invalid="raise"):
            for _ in range(MAX_ITERATIONS):
                if search.advance():
                    x = np.zeros(len(movable))
                    x[movable] = search.x
                    return x
    except (FloatingPointError, np.linalg.LinAlgError):
        pass
    return None


class _Search:
    """The iterate. Each bound on x has a positive distance from it and a positive price, whose product goes to 0."""

    def __init__(self, program: StagedProgram, columns: Ints) -> None:
        self.program = program
        self.local = sparse.csr_array(program.local[:, columns])
        self.costs = program.costs[columns]
        limits = program.limits[columns]
        limited = np.isfinite(limits)
        identity = sparse.eye_array(len(columns), format="csr")
        self.sides = sparse.vstack([identity, -identity[limited]], format="csr")
        """It takes a change in x to the changes in the distances."""
        start = np.minimum(limits / 2, 1)
        self.distances = np.concatenate([start, (limits - start)[limited]])
        self.prices = np.ones(len(self.distances))
        self.values = np.zeros(program.linking.shape[1])
        self.multipliers = np.zeros(len(program.targets))

    @property
    def x(self) -> Floats:
        return self.distances[: len(self.costs)]

    def advance(self) -> bool:
        """Return whether the iterate is optimal, and take a step if it is not."""
        linking = self.program.linking
        row_errors = self.program.targets - self.local @ self.x - linking @ self.values
        cost_errors = self.costs - self.local.T @ self.multipliers - self.sides.T @ self.prices
        value_errors = -(linking.T @ self.multipliers)
        products = self.distances * self.prices
        dual_error = max(np.abs(cost_errors).max(), np.abs(value_errors).max())
        if max(np.abs(row_errors).max(), products.mean() * 100, dual_error / 100) <= ACCURACY:
            return True
        weights = 1 / (abs(self.sides).T @ (self.prices / self.distances) + DAMPING)
        system = _NewtonSystem(self.program, self.local, weights)

        def direction(product_changes: Floats) -> tuple[Floats, Floats, Floats, Floats]:
            pull = cost_errors - self.sides.T @ (product_changes / self.distances)
            multipliers, values = system.solve(row_errors + self.local @ (weights * pull), value_errors)
            distances = self.sides @ (weights * (self.local.T @ multipliers - pull))
            prices = (product_changes - self.prices * distances) / self.distances
            return distances, prices, values, multipliers

        distances, prices, _, _ = direction(-products)
        predicted_distances = self.distances + _longest_step(self.distances, distances) * distances
        predicted_prices = self.prices + _longest_step(self.prices, prices) * prices
        centring = (predicted_distances @ predicted_prices / products.sum()) ** 3
        distances, prices, values, multipliers = direction(centring * products.mean() - products - distances * prices)
        primal_step = STEP_SHARE * _longest_step(self.distances, distances)
        dual_step = STEP_SHARE * _longest_step(self.prices, prices)
        self.distances += primal_step * distances
        self.values += primal_step * values
        self.prices += dual_step * prices
        self.multipliers += dual_step * multipliers
        return False


def _longest_step(positive: Floats, change: Floats) -> float:
    """Return the share of `change`, up to 1, that takes no entry of `positive` below 0."""
    return 1 / max(float(np.max(-change / positive)), 1)


class _NewtonSystem:
    """The equations M y + linking v = a and linking' y = b, where M = local diag(weights) local' is block-diagonal."""

    def __init__(self, program: StagedProgram, local: sparse.csr_array, weights: Floats) -> None:
        from scipy.linalg import cholesky_banded

        height = program.block_height
        n_blocks = len(program.targets) // height
        entries = sparse.coo_array(local * weights @ local.T)
        blocks = np.zeros((n_blocks, height, height))
        blocks[entries.row // height, entries.row % height, entries.col % height] = entries.data
        blocks += np.eye(height) * (PIVOT_GUARD * blocks + DAMPING)
        inverse_roots = np.linalg.inv(np.linalg.cholesky(blocks))
        self.whitening = sparse.bsr_array((inverse_roots, np.arange(n_blocks), np.arange(n_blocks + 1))).tocsr()
        """W, with W' W the inverse of M."""
        self.whitened_linking = sparse.csr_array(self.whitening @ program.linking)
        band = _gram_band(self.whitened_linking, height, program.n_states)
        band[0] += PIVOT_GUARD * band[0] + DAMPING
        self.factor = cholesky_banded(band, overwrite_ab=True, lower=True, check_finite=False)

    def solve(self, a: Floats, b: Floats) -> tuple[Floats, Floats]:
        """Return y and v."""
        from scipy.linalg import cho_solve_banded

        whitened = self.whitening @ a
        v = cho_solve_banded((self.factor, True), self.whitened_linking.T @ whitened - b, check_finite=False)
        return self.whitening.T @ (whitened - self.whitened_linking @ v), v


def _gram_band(rows: sparse.csr_array, block_height: int, n_states: int) -> Floats:
    """Return the lower band of rows' rows, as LAPACK stores it, for rows with the pattern of `linking`."""
    n_values = rows.shape[1]
    band = np.zeros((2 * n_states, n_values), order="F")
    if rows.nnz / rows.shape[0] <= max(SHORT_ROW, SPARSE_SHARE * n_states):
        entries = sparse.tril(rows.T @ rows, format="coo")
        band[entries.row - entries.col, entries.col] = entries.data
        return band
    for first_row in range(0, rows.shape[0], block_height * n_states):
        first_value = first_row // block_height % n_values  # The last block wraps round to period 0.
        part = rows[first_row : first_row + block_height * n_states, first_value : first_value + 2 * n_states].toarray()
        row, column = np.tril_indices(part.shape[1])
        band[row - column, first_value + column] += (part.T @ part)[row, column]
    return band
