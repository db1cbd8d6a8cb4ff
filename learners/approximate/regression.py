"""One agent's linear Q function, Q(observation, a) = features(observation) . weights[a], and its ridge regression."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...envs.values.arrays import Bools, Floats, Ints
from .experience import Experience
from .features import Features, RandomFeatures, category_rows, is_categorical, user_features

GRAM_ROWS = 8192
"""Products of features are summed over this many rows at a time, which bounds the copies and the float32 rounding."""


@dataclass(frozen=True, eq=False)
class Regression(ABC):
    """The linear map from one number per step to the Q values, (P, A), that fit those numbers best."""

    experience: Experience
    allowed: Bools
    """(P, A): the legal actions that the log says something about."""

    @abstractmethod
    def weights(self, sums: Floats) -> Floats:
        """Return the fitted weights, (k, A), given the sum of the numbers at each observation and action, (P, A)."""

    @abstractmethod
    def q_values(self, weights: Floats) -> Floats:
        """Return the Q values at the log's observations, (P, A)."""

    def sums(self, per_step: Floats) -> Floats:
        """Add up one number per step, (T,), by observation and action."""
        steps = self.experience
        cells = steps.rows * steps.n_actions + steps.actions
        return np.bincount(cells, per_step * steps.usable, self.allowed.size).reshape(self.allowed.shape)

    def best_values(self, q: Floats) -> Floats:
        """Return the highest allowed Q value at each observation, (P,), or 0 where no action is allowed."""
        best = np.full(len(q), -np.inf)
        for column, allowed in zip(q.T, self.allowed.T, strict=True):  # NumPy is slow along a short last axis.
            np.maximum(best, column, out=best, where=allowed)
        return np.where(np.isfinite(best), best, 0.0)


@dataclass(frozen=True, eq=False)
class TableRegression(Regression):
    """One-hot features: each Q value is the mean of its own cell's steps."""

    counts: Floats
    """(P, A)"""

    @classmethod
    def of(cls, steps: Experience) -> "TableRegression":
        """Return the regression of an experience in which equal observations share a row."""
        counts = np.zeros(steps.legal.shape)
        np.add.at(counts, (steps.rows, steps.actions), steps.usable)
        return cls(steps, counts > 0, counts)

    def weights(self, sums: Floats) -> Floats:
        return sums / np.maximum(self.counts, 1)

    def q_values(self, weights: Floats) -> Floats:
        return weights


@dataclass(frozen=True, eq=False)
class DenseRegression(Regression):
    """Any features, with one ridge regression per action."""

    features: Floats
    """(P, k)"""
    grams: Floats
    """(A, k, k): the products of the features over each action's steps, plus the penalty."""
    inverses: Floats
    """(A, k, k): those of `grams`."""

    @classmethod
    def of(cls, steps: Experience, features: Floats, penalties: Floats) -> "DenseRegression":
        """Return the regression that adds `penalties`, (k,), times the squared weights to the sum of squared errors."""
        grams = np.tile(np.diag(penalties), (steps.n_actions, 1, 1))
        for action, gram in enumerate(grams):
            rows = steps.rows[steps.usable & (steps.actions == action)]
            for start in range(0, len(rows), GRAM_ROWS):
                block = features[rows[start : start + GRAM_ROWS]]
                gram += block.T @ block
        logged = np.bincount(steps.actions[steps.usable], minlength=steps.n_actions) > 0
        grams[~logged] = np.eye(len(penalties))
        return cls(steps, steps.legal & logged, features, grams, np.linalg.inv(grams))

    def moments(self, sums: Floats) -> Floats:
        """Return the features times `sums`, added up over the observations: (k, A)."""
        return (sums.T.astype(self.features.dtype) @ self.features).T.astype(float)

    def weights(self, sums: Floats) -> Floats:
        return (self.inverses @ self.moments(sums).T[..., None])[..., 0].T

    def q_values(self, weights: Floats) -> Floats:
        return self.features @ weights.astype(self.features.dtype)


QFunction = Callable[[NDArray[Any]], Floats]
"""From observations, (B, d), to Q values, (B, A)."""


def regression_for(
    steps: Experience, features: Features | None, ridge: float, seed: int | None
) -> tuple[Regression, Callable[[Floats], QFunction]]:
    """Return an agent's regression, and what turns its weights into a Q function for any observations.

    Args:
        steps: The agent's experience.
        features: The user's. By default they are one-hot for Discrete observations, and otherwise `RandomFeatures`.
        ridge: The penalty on the squared weights, beside the sum of the squared errors.
        seed: For `RandomFeatures`.
    """
    if features is not None:
        values = user_features(features, steps.agent, steps.observations)
        dense = DenseRegression.of(steps, values, np.full(values.shape[1], ridge))
        own = partial(user_features, features, steps.agent)
        return dense, lambda weights: _Logged(partial(_times, own, weights), dense.allowed.any(0))
    if is_categorical(steps.observations):
        merged = _merged(steps)
        table = TableRegression.of(merged)
        return table, lambda weights: _Table(merged.observations[:, 0], np.where(table.allowed, weights, UNSEEN))
    random = RandomFeatures.fit(steps.observations, seed)
    # Penalising the weights from before the whitening favours smooth functions.
    dense = DenseRegression.of(steps, random(steps.observations, np.float32), ridge / random.variances)
    return dense, lambda weights: _Logged(random.linear(weights), dense.allowed.any(0))


UNSEEN = float(np.finfo(float).min)
"""The Q value of an action that the log says nothing about. It is finite, so that it still beats an illegal action."""


def _merged(steps: Experience) -> Experience:
    """Return the experience with one row per distinct category."""
    categories, merged_rows = np.unique(steps.observations[:, 0], return_inverse=True)
    rows: Ints = merged_rows[steps.rows]
    next_rows: Ints = merged_rows[steps.next_rows]
    legal = np.ones((len(categories), steps.n_actions), bool)
    return Experience(
        steps.agent, categories[:, None], legal, rows, next_rows, steps.actions, steps.continues, steps.usable
    )


def _times(features: Callable[[NDArray[Any]], Floats], weights: Floats, observations: NDArray[Any]) -> Floats:
    return features(observations) @ weights


@dataclass(frozen=True, eq=False)
class _Logged:
    q_function: QFunction
    logged: Bools
    """(A,)"""

    def __call__(self, observations: NDArray[Any]) -> Floats:
        return np.where(self.logged, self.q_function(observations), UNSEEN)


@dataclass(frozen=True, eq=False)
class _Table:
    categories: Ints
    q: Floats

    def __call__(self, observations: NDArray[Any]) -> Floats:
        rows = category_rows(self.categories, observations)
        return np.where(rows[:, None] >= 0, self.q[rows], UNSEEN)
