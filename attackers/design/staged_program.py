"""A linear program whose stages are linked only by their values, and an interior-point method that exploits that.

    minimise  costs @ x    subject to    local @ x + linking @ v = targets,    0 <= x <= limits,    v free.

The rows come in blocks of equal height, one per stage and then a last one, and each x appears in one block. A stage's
rows read only its own value and those of the next period, and the last block reads only those of period 0. So a
`NewtonSystem` takes time in step with the periods.

The method is Mehrotra's predictor-corrector, as in chapter 14 of Nocedal and Wright (2006).
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ...envs.values.arrays import Floats, Ints
from .newton_system import DAMPING, Linking, NewtonSystem

MAX_ITERATIONS = 50
"""Programs that can be solved take 10 to 25."""
ACCURACY = 1e-10
"""Of the constraints and of the duality gap per variable, for a program whose numbers are of size 1."""
STEP_SHARE = 0.995
"""How much of the way to the boundary a step goes."""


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
        self.linking = Linking(program.linking, program.block_height, program.n_states)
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
        system = NewtonSystem(self.linking, self.local, weights)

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
