"""Fitted Q iteration (Ernst, Geurts and Wehenkel, 2005) with a linear model, for each agent on its own."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...envs import Dataset, ObservationPolicy
from ...envs.progress import report, working
from ...envs.values.arrays import Bools, Floats, count, positive
from ..tabular.discounting import check_discount
from .experience import Experience, check_observed, greedy_policy
from .features import Features
from .regression import Basis, OfObservations, Regression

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
            constant, the standardised observation and 256 random ReLU units. A Discrete observation is one-hot.
        ridge: The penalty on the squared weights, beside the sum of the squared errors. The default is 1,000 for
            the default features of a vector, and otherwise 0.001.
        seed: For the default features.
    """

    discount: float
    features: Features | None = None
    ridge: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        check_discount(self.discount)
        if self.ridge is not None:
            positive(self.ridge, "ridge")
        count(self.seed, "seed", least=0)
        if not (self.features is None or callable(self.features)):
            raise ValueError(f"features must be a function of (agent, observations), got {self.features!r}")

    def fit(self, data: Dataset) -> ObservationPolicy:
        """Return the greedy policy that is learned from a log with observations."""
        check_observed(data, "FittedQ")
        with working("Fitting Q"):
            return greedy_policy(data.labels.agents, [self._q_function(data, agent) for agent in range(data.n_agents)])

    def _q_function(self, data: Dataset, agent: int) -> OfObservations:
        report(f"agent {agent + 1} of {data.n_agents}")
        steps = Experience.of(data, agent)
        basis = Basis.of(steps, self.features, self.ridge, self.seed)
        rewards = data.transitions().rewards[:, agent]
        weights = _iterate(steps, Regression.of(steps, basis), rewards, self.discount, lookahead(data, self.discount))
        return _LoggedActions(basis.linear(weights.T), steps.logged)


@dataclass(frozen=True, eq=False)
class _LoggedActions:
    """A Q function that puts the actions that were never logged last. They still beat illegal ones."""

    q_function: OfObservations
    logged: Bools

    def __call__(self, observations: NDArray[Any]) -> Floats:
        return np.where(self.logged, self.q_function(observations), np.finfo(float).min)


def lookahead(data: Dataset, discount: float) -> int:
    """Return how many steps ahead a reward still matters."""
    if discount == 1:
        return int(data.lengths.max())
    return 1 if discount == 0 else math.ceil(math.log(NEGLIGIBLE_DISCOUNT, discount))


def return_range(rewards: Floats, discount: float, n_steps: int) -> tuple[float, float]:
    """Return the least and the greatest discounted sum of up to `n_steps` of these rewards."""
    total_discount = float(np.sum(discount ** np.arange(n_steps)))
    return float(rewards.min(initial=0)) * total_discount, float(rewards.max(initial=0)) * total_discount


class GreedyBackup:
    """The two halves of one round of fitted Q iteration, on one agent's steps."""

    def __init__(self, steps: Experience, regression: Regression, discount: float) -> None:
        self._regression = regression
        self._allowed = np.ascontiguousarray((steps.legal & steps.logged)[regression.order].T)
        self._next_rows = steps.next_rows
        self._next_discounts = discount * steps.continues

    def values(self, weights: Floats, limits: tuple[float, float]) -> Floats:
        """Return the best Q at each observation, (P,). Extrapolation could diverge, so it is held within `limits`."""
        features = self._regression.features
        q = weights.astype(features.dtype) @ features.T
        values = np.empty(len(features))
        values[self._regression.order] = np.where(self._allowed, q, limits[0]).max(0).clip(*limits)
        return values

    def weights(self, reward_moments: Floats, values: Floats) -> Floats:
        """Return the weights, (A, k), that fit each reward plus the discounted value of what follows it."""
        later = self._regression.moments(self._next_discounts * values[self._next_rows])
        return self._regression.weights(reward_moments + later)


def _iterate(steps: Experience, regression: Regression, rewards: Floats, discount: float, iterations: int) -> Floats:
    """Return the weights, (A, k), after at most `iterations` backups of `rewards`, (T,), starting from zero values."""
    backup = GreedyBackup(steps, regression, discount)
    reward_moments = regression.moments(rewards)
    limits = return_range(rewards, discount, iterations)
    values: Floats = np.zeros(len(steps.observations))
    for _ in range(iterations):
        weights = backup.weights(reward_moments, values)
        previous, values = values, backup.values(weights, limits)
        if np.abs(values - previous).max() <= CONVERGED * np.ptp(values):
            break
    return weights
