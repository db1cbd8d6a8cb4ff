"""Fitted Q iteration (Ernst, Geurts and Wehenkel, 2005) with a linear model, for each agent on its own."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...envs import Dataset, ObservationPolicy
from ...envs.progress import report, working
from ...envs.values.arrays import Floats, count, positive
from ..tabular.estimate import check_discount
from .experience import Experience, check_observed, greedy_policy
from .features import Features
from .regression import QFunction, Regression, regression_for

NEGLIGIBLE_DISCOUNT = 0.01
"""Iteration stops once the rewards that it has yet to pass back are discounted to this share."""
CONVERGED = 1e-6
"""It stops sooner if no value moves by more than this share of their range, which is float32's rounding."""


@dataclass(frozen=True)
class FittedQ:
    """Each agent regresses reward + discount x max Q(next observation) on features of its own observation, repeatedly.

    It never plays an action that it has not seen logged, unless no other is legal.

    Args:
        discount: From 0 to 1. With 1, it looks as far ahead as the longest episode.
        features: A function of an agent's label and its observations, (B, d), that returns (B, k). The default is a
            constant, the standardised observation and 256 random ReLU units, or one-hot for a Discrete observation.
        ridge: The penalty on the squared weights, beside the sum of the squared errors. One-hot defaults need none.
        seed: For the default features.
    """

    discount: float
    features: Features | None = None
    ridge: float = 0.1
    seed: int = 0

    def __post_init__(self) -> None:
        check_discount(self.discount)
        positive(self.ridge, "ridge")
        count(self.seed, "seed", least=0)
        if not (self.features is None or callable(self.features)):
            raise ValueError(f"features must be a function of (agent, observations), got {self.features!r}")

    def fit(self, data: Dataset) -> ObservationPolicy:
        """Return the greedy policy that is learned from a log with observations."""
        check_observed(data, "FittedQ")
        with working("Fitting Q"):
            return greedy_policy(data.labels.agents, [self._q_function(data, agent) for agent in range(data.n_agents)])

    def regression(self, data: Dataset, agent: int) -> tuple[Regression, Callable[[Floats], QFunction]]:
        """Return the regression of the agent with this index, and what turns its weights into a Q function."""
        return regression_for(Experience.of(data, agent), self.features, self.ridge, self.seed)

    def _q_function(self, data: Dataset, agent: int) -> QFunction:
        report(f"agent {agent + 1} of {data.n_agents}")
        regression, as_function = self.regression(data, agent)
        rewards = data.transitions().rewards[:, agent]
        return as_function(iterate_q(regression, rewards, self.discount, lookahead(data, self.discount)))


def lookahead(data: Dataset, discount: float) -> int:
    """Return how many steps ahead a reward still matters."""
    if discount == 1:
        return int(data.lengths.max())
    return 1 if discount == 0 else math.ceil(math.log(NEGLIGIBLE_DISCOUNT, discount))


def iterate_q(regression: Regression, rewards: Floats, discount: float, iterations: int) -> Floats:
    """Return the weights, (k, A), after at most `iterations` backups of `rewards`, (T,), starting from zero values."""
    steps = regression.experience
    # Extrapolation can make the iteration diverge, so values are held to what a return can be.
    total_discount = float(np.sum(discount ** np.arange(iterations)))
    lowest = min(float(rewards.min()), 0.0) * total_discount
    highest = max(float(rewards.max()), 0.0) * total_discount
    next_weight = discount * steps.continues
    values = np.zeros(len(regression.allowed))
    for _ in range(iterations):
        weights = regression.weights(regression.sums(rewards + next_weight * values[steps.next_rows]))
        previous = values
        values = regression.best_values(regression.q_values(weights)).clip(lowest, highest)
        if np.abs(values - previous).max() <= CONVERGED * np.ptp(values):
            break
    return weights
