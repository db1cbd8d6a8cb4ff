"""The surrogate of tabular independent Q-learning: the case of one-hot features, kept sparse."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from ...envs.values.arrays import Floats, Ints
from ...learners.tabular.independent_model import OwnModel
from .surrogate import Backups, Surrogate


class TableSurrogate(Surrogate):
    """For `IndependentQ`, whose features are one-hot. Its probes are the agent's own states."""

    is_exact = True

    def __init__(self, model: OwnModel, discount: float, n_backups: int) -> None:
        n_states, n_actions = model.counts.shape
        states, actions = np.divmod(model.record_cells, n_actions)
        self._states = states
        self._cells = actions * n_states + states
        self._counts = np.maximum(model.counts.T, 1)
        self._n_backups = n_backups
        self.allowed = np.ascontiguousarray(model.seen.T)
        by_action = np.arange(model.counts.size).reshape(n_states, n_actions).T.ravel()
        # The few cells without a logged successor are taken to end the episode.
        self.onward = discount * model.successors[by_action][:, :n_states]

    def _added(self, cells: Ints, numbers: Floats | None) -> Floats:
        return np.bincount(cells, numbers, self.allowed.size).reshape(self.allowed.shape).astype(float, copy=False)

    def tally(self, actions: Ints) -> Floats:
        cells = actions * self.allowed.shape[1] + self._states
        return self._added(cells[actions >= 0], None) / len(actions)

    def moments(self, steps: Ints, numbers: Floats) -> Floats:
        return self._added(self._cells[steps], numbers)

    def influences(self, steps: Ints, gradient: Floats) -> Floats:
        influences: Floats = gradient.take(self._cells[steps])
        return influences

    def backups(self, policy: Floats) -> Backups:
        cells = np.flatnonzero(policy)
        states = cells % policy.shape[1]
        chances = policy.ravel()[cells] / policy.sum(0)[states]
        chosen = sparse.csr_array((chances, (states, cells)), shape=(policy.shape[1], policy.size))
        chain = chosen @ self.onward
        return Backups(chosen, self._summing(chain), self._summing(chain.T))

    def _summing(self, chain: Any) -> Callable[[Floats], Floats]:
        def discounted_sum(rewards: Floats) -> Floats:
            values = rewards
            for _ in range(self._n_backups):
                values = rewards + chain @ values
            return values

        return discounted_sum

    def _fit(self, moments: Floats) -> Floats:
        return moments / self._counts

    def at_probes(self, weights: Floats) -> Floats:
        return weights

    def at_steps(self, weights: Floats) -> Floats:
        return np.where(self.allowed, weights, np.nan)[:, self._states]

    def _from_probes(self, per_probe: Floats) -> Floats:
        return per_probe
