"""Descent on the H * S target means: the method of multipliers, with L-BFGS-B inside.

The cost is a convex, piecewise-linear function of those means. The multipliers that smooth it are a dual solution, so
they also give a lower bound.
"""

import numpy as np
from scipy import optimize

from ...envs.arrays import Floats
from .kernel import Layout, Multipliers, cost_and_weights
from .problem import Problem

SHORT_ROUNDS, SHORT, LONG = 9, 6, 25
"""L-BFGS-B steps between updates of the multipliers. Short rounds lower the cost, and long ones raise the bound."""
SHIFT = 4.0
"""How much longer to step along a shift of a whole period, which changes no comparison and so is nearly flat."""


class Descent:
    """The targets' `moves` and the multipliers, which each `step` improves."""

    def __init__(self, problem: Problem, start: Floats) -> None:
        self.problem, self.moves, self.layout = problem, start, _layout(problem)
        layout, n_arms, n_targets = self.layout, len(problem.cell), len(start)
        sizes = len(layout.entry_node), len(layout.pool_node), len(layout.source_arm), n_arms, n_arms
        self.centres, self.found = (Multipliers(*(np.zeros(size) for size in sizes)) for _ in range(2))
        self.own_centres, self.own_found = np.zeros((2, 2, n_targets))
        self.arms = np.flatnonzero(problem.is_target[problem.cell])
        self.target_of = np.searchsorted(problem.targets, problem.cell[self.arms])
        self.period = problem.targets // (len(problem.price) // problem.horizon)
        self.own, self.weights, self.lengths = problem.base.copy(), np.zeros(n_arms), np.full(n_targets, 0.03)
        self.lowest, self.highest = -problem.room_down[problem.targets], problem.room_up[problem.targets]
        # Every arm of a period leans on its greatest node value, so that is smoothed in proportion to their number.
        self.widths = np.array([0.2, 0.06 * problem.reachable.sum(1).max(), 0.1])
        self.rounds = 0

    def _smoothed(self, moves: Floats) -> tuple[float, Floats]:
        """Return the smoothed cost and its gradient."""
        problem, sign, price = self.problem, self.problem.sign[self.arms], self.problem.price[self.problem.targets]
        self.own[self.arms] = problem.base[self.arms] + sign * moves[self.target_of]
        cost = cost_and_weights(self.layout, self.own, self.widths, self.centres, self.found, self.weights)
        softness = self.widths[2] / price
        for_price, for_bound = moves + self.own_centres * softness
        paid = np.clip(for_price / softness, -price, price)
        fined = (for_bound - np.clip(for_bound, self.lowest, self.highest)) / softness
        self.own_found[:] = paid, fined
        cost += (paid * for_price + (fined**2 - paid**2) * softness / 2).sum()
        return cost, paid + fined + np.bincount(self.target_of, sign * self.weights[self.arms], len(moves))

    def _stretched(self, x: Floats) -> Floats:
        stretched: Floats = x + SHIFT * np.bincount(self.period, x)[self.period] / np.bincount(self.period)[self.period]
        return stretched

    def step(self) -> float:
        """Take one round of steps, and return a lower bound on the objective."""

        def preconditioned(x: Floats) -> tuple[float, Floats]:
            cost, gradient = self._smoothed(self.moves + self._stretched(x * self.lengths))
            return cost, self._stretched(gradient) * self.lengths

        self.rounds += 1
        steps, narrowing = (SHORT, 0.9) if self.rounds <= SHORT_ROUNDS else (LONG, 0.97)
        limits = {"maxiter": steps, "maxfun": 2 * steps, "maxcor": steps, "ftol": 0.0, "gtol": 0.0}
        x = optimize.minimize(preconditioned, np.zeros(len(self.moves)), jac=True, method="L-BFGS-B", options=limits).x  # type: ignore[call-overload]
        self.moves = self.moves + self._stretched(x * self.lengths)
        bound = _dual_bound(self.problem, self.weights, self.found)
        self.centres, self.found = self.found, self.centres
        self.own_centres, self.own_found = self.own_found, self.own_centres
        self.widths *= narrowing
        load = np.bincount(self.target_of, self.weights[self.arms], len(x)) + self.problem.price[self.problem.targets]
        self.lengths = np.sqrt(load.mean() / load) * max(np.sqrt(((x * self.lengths) ** 2).sum()) / 3, 1e-6)
        return bound


def _layout(problem: Problem) -> Layout:
    matrix, (pool, member) = problem.successors, np.nonzero(problem.reachable)
    feeding = np.flatnonzero(problem.node >= 0)
    feeding = feeding[np.argsort(problem.node[feeding], kind="stable")]
    room = np.where(problem.sign > 0, problem.room_down[problem.cell], problem.room_up[problem.cell])
    return Layout(
        arm_edges=problem.arm_edges,
        group_edges=problem.group_edges,
        layer=problem.layer,
        leak=problem.leak,
        entry_edges=matrix.indptr.astype(np.uint32),
        entry_node=matrix.indices.astype(np.uint32),
        entry_mass=matrix.data,
        pool_edges=np.searchsorted(pool, np.arange(len(problem.reachable) + 1)).astype(np.uint32),
        pool_node=(pool * problem.reachable.shape[1] + member).astype(np.uint32),
        source_edges=np.searchsorted(problem.node[feeding], np.arange(problem.reachable.size + 1)).astype(np.uint32),
        source_arm=feeding.astype(np.uint32),
        leaders=problem.leaders,
        rivals=problem.rivals,
        price=problem.price[problem.cell],
        room=np.where(problem.is_target[problem.cell], 0, room),
        margin=problem.margin,
        discount=problem.discount,
    )


def _dual_bound(problem: Problem, weights: Floats, found: Multipliers) -> float:
    """Return the Lagrangian bound at these multipliers, scaled by the factor in (0, 1] that makes it greatest.

    With the multipliers fixed the problem falls apart by cell: one that is pulled harder than its price moves as far as
    it can, and the others stay.
    """
    flow = (found.prices + found.bounds)[problem.pairs[1]].sum()
    gain = float((weights * problem.base).sum() + flow * problem.margin)
    pull = np.bincount(problem.cell, problem.sign * weights, len(problem.price))
    room = np.where(pull > 0, problem.room_down, problem.room_up)
    over = np.flatnonzero((np.abs(pull) > problem.price) & (room > 0))
    over = over[np.argsort(problem.price[over] / np.abs(pull[over]))]
    pull, price, room = np.abs(pull[over]), problem.price[over], np.minimum(room[over], 1e100)
    factor = np.append(price / pull, 1.0)
    loss = np.append(0, (np.diff(factor) * (room * pull).cumsum()).cumsum())
    return float((factor * gain - loss).max())
