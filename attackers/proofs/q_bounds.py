"""The range of each Q value over all plausible games, (16)-(19) of Wu et al.

A stage with a target is worth its target cell. A free stage is worth at most its best seen cell, and at least its
worst. But a lone agent takes its best action, so its free stages are worth at least the best of the lower bounds.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ...envs.values.arrays import Bools, Floats, Ints
from ...learners.tabular.discounting import discounted_sum
from ...learners.tabular.stage_model import StageModel


def q_bounds(
    model: StageModel, played: Bools, reward_width: Floats, transition_width: Floats, discount: float, cut: float
) -> tuple[Floats, Floats]:
    """Return the lower and upper Q bounds, each (P, *A, n). They mean nothing in unseen cells.

    Args:
        model: The estimate of the data.
        played: (P, *A): the cells that a stage's value may come from.
        reward_width: (P, *A).
        transition_width: (P, *A), in the L1 norm.
        discount: The learners' discount.
        cut: The size at which learners cut their reward intervals.
    """
    bounds = []
    for sign in (-1, 1):  # The least Q is minus the greatest Q of the negated rewards.
        agent_resists = sign < 0 and model.labels.n_agents == 1
        bound = np.empty(model.rewards.shape)
        for agent in range(model.labels.n_agents):
            rewards = np.minimum(sign * model.rewards[..., agent] + reward_width, cut)
            bound[..., agent] = sign * greatest_q(model, rewards, transition_width, played, discount, agent_resists)
        bounds.append(bound)
    return bounds[0], bounds[1]


def greatest_q(
    model: StageModel, rewards: Floats, radius: Floats, played: Bools, discount: float, agent_resists: bool = False
) -> Floats:
    """Return the greatest Q of each cell over the transition balls, (19). All the arrays are (P, *A).

    A stage is worth the greatest of its `played` cells, or the least if the `agent_resists`.
    """
    by_stage = (len(model.stages), model.n_joint)
    backup = _Backup(model, rewards.reshape(by_stage), radius.reshape(by_stage), played.reshape(by_stage), discount)
    if model.has_periods:
        q = backup.backward(agent_resists)
    else:
        q = backup.resisted_fixed_point() if agent_resists else backup.fixed_point()
    return q.reshape(rewards.shape)


@dataclass(frozen=True)
class _Backup:
    """The optimistic Bellman operator. The arrays are (P, J)."""

    model: StageModel
    rewards: Floats
    radius: Floats
    played: Bools
    discount: float

    def backward(self, agent_resists: bool) -> Floats:
        q = np.array(self.rewards)
        values: Floats = np.zeros(0)
        for period in reversed(range(self.model.horizon)):
            stages = self.model.stages.of_period(period)
            if period < self.model.horizon - 1:
                kept, moved, best = self._best_transitions(period, values)
                q[stages] += self._onward(values, kept, moved, best)
            if agent_resists:
                values = q[stages].min(1, where=self.played[stages], initial=np.inf)
            else:
                values = q[stages].max(1, where=self.played[stages], initial=-np.inf)
        return q

    def fixed_point(self) -> Floats:
        """Policy iteration, over the choice of cell in free stages and of transitions within the balls."""
        stages = np.arange(len(self.rewards))
        values: Floats = np.zeros(len(stages))
        total = -math.inf
        while True:
            kept, moved, best = self._best_transitions(0, values)
            q = self.rewards + self._onward(values, kept, moved, best)
            cells = np.where(self.played, q, -np.inf).argmax(1) + stages * q.shape[1]
            to_best = sparse.csr_array((moved[cells], (stages, np.full_like(stages, best))), shape=(len(q), len(q) + 1))
            chain = sparse.csr_array((kept[cells] + to_best)[:, :-1])
            better = discounted_sum(chain, self.rewards.ravel()[cells], self.discount)
            if better.sum() <= total:
                return q
            values, total = better, better.sum()

    def resisted_fixed_point(self) -> Floats:
        """Strategy iteration: the agent improves its choice of cells against the best reply of the transitions."""
        choices, tried = self.played.argmax(1), set()
        while choices.tobytes() not in tried:
            tried.add(choices.tobytes())
            q = replace(self, played=choices[:, None] == np.arange(self.played.shape[1])).fixed_point()
            choices = np.where(self.played, q, np.inf).argmin(1)
        return q

    def _best_transitions(self, period: int, values: Floats) -> tuple[sparse.csr_array, Floats, int]:
        """Return what each cell's best transition keeps of the estimate, the mass that it moves, and where to."""
        with_end = np.append(values, 0.0)
        radius = self.radius[self.model.stages.of_period(period)].ravel()
        kept, moved = _worst_mass_removed(self.model.period_successors(period), radius, with_end)
        return kept, moved, int((with_end if self.model.may_end[period] else values).argmax())

    def _onward(self, values: Floats, kept: sparse.csr_array, moved: Floats, best: int) -> Floats:
        with_end = np.append(values, 0.0)
        expected: Floats = kept @ with_end + moved * with_end[best]
        return self.discount * expected.reshape(-1, self.rewards.shape[1])


def _worst_mass_removed(chances: sparse.csr_array, radius: Floats, values: Floats) -> tuple[sparse.csr_array, Floats]:
    """Return each row of `chances` less the mass that its L1 ball would move to the best of `values`, and that mass.

    Moving mass m costs 2m of distance, and the worst successors give first (Jaksch, Ortner and Auer, 2010, Figure 2).
    A row with no data may be any distribution.
    """
    sizes = np.diff(chances.indptr)
    moved = np.where(sizes > 0, np.minimum(radius / 2, 1), 1)
    rows: Ints = np.flatnonzero((sizes > 0) & (moved > 0))
    if not rows.size:
        return chances, moved
    order = np.argsort(values)
    rank = np.argsort(order)
    kept = sparse.csr_array((chances.data.copy(), rank[chances.indices], chances.indptr), shape=chances.shape)
    kept.sort_indices()
    owed, depth = moved.copy(), 0
    while rows.size:
        entries = chances.indptr[rows] + depth
        given = np.minimum(kept.data[entries], owed[rows])
        kept.data[entries] -= given
        owed[rows] -= given
        depth += 1
        rows = rows[(owed[rows] > 0) & (sizes[rows] > depth)]
    return sparse.csr_array((kept.data, order[kept.indices], chances.indptr), shape=chances.shape), moved
