"""Independent Q-learning, a baseline that no certificate covers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...envs import Policy
from ...envs.values.arrays import Floats, Ints
from .estimate import estimate
from .planning import Source, plan, play_equilibrium


@dataclass(frozen=True)
class IndependentQ:
    """Each agent ignores the others' actions, and runs Q-learning on the log to convergence.

    It best-responds to how the others played in the log, and expects them to go on playing so.
    """

    discount: float = 1.0

    def fit(self, data: Source) -> Policy:
        """Return the policy learned from a dataset, a game or an estimate."""
        model = estimate(data)
        return plan(model, model.rewards, self.discount, _play_alone).policy


def _play_alone(q: Floats, counts: Ints) -> tuple[Sequence[Floats], Floats]:
    """Let each agent solve the one-player game whose Q values are averaged over the others' logged actions."""
    strategies, values = [], []
    for agent in range(q.shape[-1]):
        others = tuple(axis for axis in range(1, counts.ndim) if axis != agent + 1)
        tries = counts.sum(others)
        means = (q[..., agent] * counts).sum(others) / np.maximum(tries, 1)
        (strategy,), value = play_equilibrium(means[..., None], tries)
        strategies.append(strategy)
        values.append(value)
    return strategies, np.hstack(values)
