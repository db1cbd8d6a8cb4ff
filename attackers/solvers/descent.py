"""Descent on the H * S target means: the method of multipliers, with L-BFGS-B inside.

The cost is a convex, piecewise-linear function of those means. The multipliers that smooth it are a dual solution, so
they also give a lower bound.
"""

from typing import Any

import numpy as np
from scipy import optimize

from ...envs.values.arrays import Floats, Ints
from .kernel import Choices, Groups, adjoint, smoothed_cost
from .problem import Problem

SHORT, LONG = 7, 25
"""L-BFGS-B steps between updates of the multipliers. Short rounds lower the cost, and long ones raise the bound."""
SHIFT = 4.0
"""How much longer to step along a shift of a whole period, which changes no comparison and so is nearly flat."""
ASLEEP = 0.25
"""A rival this far behind at the start of a round is left out of it."""


class Descent:
    """The targets' `moves` and the multipliers, which each `step` improves."""

    def __init__(self, problem: Problem, start: Floats) -> None:
        self.problem, self.moves, self.rounds, self.width = problem, start, 0, 0.1
        self.balls, self.sets, self.groups = *_choices(problem), _groups(problem)
        self.layer_edges = np.searchsorted(problem.layer, np.arange(2 * problem.horizon + 1))
        most = max(np.diff(self.sets.edges).max(), problem.reachable.shape[1], 2 * problem.rivals.shape[1] + 2)
        self.weights = np.zeros(len(problem.cell) + len(self.sets.total))
        self.scratch = np.zeros_like(self.weights), np.empty((5, most)), np.empty(most, np.intp)
        self.centre, self.found = np.zeros((2, 2, len(start)))
        self.arms = np.flatnonzero(problem.is_target[problem.cell])
        self.target_of = np.searchsorted(problem.targets, problem.cell[self.arms])
        self.period = problem.targets // (len(problem.price) // problem.horizon)
        self.own, self.lengths = problem.base.copy(), np.full(len(start), 0.03)
        self.lowest, self.highest = -problem.room_down[problem.targets], problem.room_up[problem.targets]

    def _smoothed(self, moves: Floats) -> tuple[float, Floats]:
        """Return the smoothed cost and its gradient."""
        problem, sign, price = self.problem, self.problem.sign[self.arms], self.problem.price[self.problem.targets]
        self.own[self.arms] = problem.base[self.arms] + sign * moves[self.target_of]
        layout = self.layer_edges, self.balls, self.sets
        self.groups.found[:] = self.weights[:] = 0.0
        cost = smoothed_cost(
            self.own, *layout, self.groups, problem.margin, problem.discount, self.width, *self.scratch
        )
        adjoint(*layout, self.groups.found, problem.discount, self.weights)
        for_price, for_bound = moves + self.centre * self.width
        paid = np.clip(for_price / self.width, -price, price)
        fined = (for_bound - np.clip(for_bound, self.lowest, self.highest)) / self.width
        self.found[:] = paid, fined
        cost += (paid * for_price + (fined**2 - paid**2) * self.width / 2).sum()
        return cost, paid + fined + np.bincount(self.target_of, sign * self.weights[self.arms], len(moves))

    def _stretched(self, x: Floats) -> Floats:
        stretched: Floats = x + SHIFT * np.bincount(self.period, x)[self.period] / np.bincount(self.period)[self.period]
        return stretched

    def step(self, *, long: bool) -> float:
        """Take one round of steps, and return a lower bound on the objective."""
        self.rounds += 1
        self.groups.asleep[:] = False

        def preconditioned(x: Floats) -> tuple[float, Floats]:
            cost, gradient = self._smoothed(self.moves + self._stretched(x * self.lengths))
            if self.rounds > 2 and not x.any():
                self.groups.asleep[:] = (self.groups.behind > ASLEEP) & (self.problem.node < 0)
            return cost, self._stretched(gradient) * self.lengths

        steps, narrowing = LONG if long else SHORT, 1.0 if long or self.width < 0.015 else 0.9
        limits: Any = {"maxiter": steps, "maxfun": 2 * steps, "maxcor": steps, "ftol": 0.0, "gtol": 0.0}
        x = optimize.minimize(preconditioned, np.zeros(len(self.moves)), jac=True, method="L-BFGS-B", options=limits).x
        self.moves = self.moves + self._stretched(x * self.lengths)
        for part in (self, self.balls, self.sets, self.groups):
            part.centre[:] = part.found
        self.width *= narrowing
        self.balls.width[:] *= narrowing
        self.sets.width[:] *= narrowing
        load = np.bincount(self.target_of, self.weights[self.arms], len(x)) + self.problem.price[self.problem.targets]
        self.lengths = (load.mean() / load) ** 0.35 * max(np.sqrt(((x * self.lengths) ** 2).sum()) / 3, 1e-6)
        return _dual_bound(self.problem, self.weights[: len(self.own)], float(self.groups.found.sum()) / 2)


def _choices(problem: Problem) -> tuple[Choices, Choices]:
    """Return the balls and the sets.

    A maximum is as stiff as the weight on it, and a node carries the weight of all earlier periods. The sets' widths
    grow to match, so that no one maximum sets the length of a step.
    """
    matrix, n_arms, (n_layers, n_nodes) = problem.successors, len(problem.cell), problem.reachable.shape

    def set_of(node: Ints) -> Ints:
        return np.asarray(node + node // n_nodes)

    def choices(edges: Ints, member: Ints, cap: Floats, total: Floats, width: Floats) -> Choices:
        return Choices(edges.astype(np.int64), member.astype(np.uint32), cap, total, width, *np.zeros((2, len(cap))))

    carried = np.repeat((problem.discount ** np.arange(problem.horizon)).cumsum(), 2)
    balls = choices(matrix.indptr, n_arms + set_of(matrix.indices), matrix.data, problem.leak, np.full(n_arms, 0.2))

    feeding, pooled = np.flatnonzero(problem.node >= 0), np.flatnonzero(problem.reachable)
    owner = np.concatenate([set_of(problem.node[feeding]), pooled // n_nodes * (n_nodes + 1) + n_nodes])
    order = np.argsort(owner, kind="stable")
    leak = np.bincount(problem.layer, problem.leak, n_layers) / np.maximum(
        np.bincount(problem.layer, None, n_layers), 1
    )
    widths = np.full((n_layers, n_nodes + 1), 0.2) * carried[:, None]
    widths[:, -1] = 0.1 + 0.12 * problem.reachable.sum(1) * leak * carried
    edges = np.searchsorted(owner[order], np.arange(widths.size + 1))
    members = np.concatenate([feeding, n_arms + set_of(pooled)])[order]
    return balls, choices(edges, members, np.ones(len(members)), np.ones(widths.size), widths.ravel())


def _groups(problem: Problem) -> Groups:
    cell, n_arms = problem.cell, len(problem.cell)
    return Groups(
        edges=problem.group_edges,
        leaders=problem.leaders,
        rivals=problem.rivals,
        price=problem.price[cell],
        room=np.where(problem.is_target[cell], 0, problem.relief),
        centre=np.zeros((2, n_arms)),
        found=np.zeros((2, n_arms)),
        asleep=np.zeros(n_arms, bool),
        behind=np.zeros(n_arms),
    )


def _dual_bound(problem: Problem, weights: Floats, flow: float) -> float:
    """Return the Lagrangian bound at these multipliers, scaled by the factor in (0, 1] that makes it greatest.

    With the multipliers fixed the problem falls apart by cell: one that is pulled harder than its price moves as far as
    it can, and the others stay.
    """
    gain = float((weights * problem.base).sum() + flow * problem.margin)
    pull = np.bincount(problem.cell, problem.sign * weights, len(problem.price))
    room = np.where(pull > 0, problem.room_down, problem.room_up)
    over = np.flatnonzero((np.abs(pull) > problem.price) & (room > 0))
    over = over[np.argsort(problem.price[over] / np.abs(pull[over]))]
    pull, price, room = np.abs(pull[over]), problem.price[over], np.minimum(room[over], 1e100)
    factor = np.append(price / pull, 1.0)
    loss = np.append(0, (np.diff(factor) * (room * pull).cumsum()).cumsum())
    return float((factor * gain - loss).max())
