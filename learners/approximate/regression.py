"""One agent's linear Q function, Q(observation, a) = features(observation) . weights[a], and its ridge regression.

Each action's weights are a part that all actions share plus a part of its own, and the penalty falls mostly on the
latter. So the value of an observation, which is large and hard to fit, does not leak into the gaps between actions.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ...envs.values.arrays import Floats, Ints
from .experience import Experience
from .features import Features, RandomFeatures, is_categorical, user_features

SHARED_PENALTY = 0.001
"""The penalty on the shared weights, as a share of that on an action's own."""
SMOOTHING_RIDGE = 1000.0
"""For random features of a vector. It is large since their squares add up to about 100 per step. From 300 to 3,000
was best on simple_spread and CartPole."""
LIGHT_RIDGE = 0.001
"""For a user's features and for Discrete observations, where it only keeps the regression well posed."""
OfObservations = Callable[[NDArray[Any]], Floats]


@dataclass(frozen=True, eq=False)
class Basis:
    """One agent's k features, whether they are the user's or the default."""

    features: OfObservations
    """From (B, d) to (B, k)."""
    linear: Callable[[Floats], OfObservations]
    """From coefficients, (k, A), to the function of observations that they define."""
    penalties: Floats
    """(k,): on each squared weight."""

    @classmethod
    def of(cls, steps: Experience, features: Features | None, ridge: float | None, seed: int) -> Self:
        """Return the basis that `FittedQ` uses with these settings."""
        if features is not None:
            own = partial(user_features, features, steps.agent)
            return cls.of_features(own, np.full(own(steps.observations[:1]).shape[1], ridge or LIGHT_RIDGE))
        random = RandomFeatures.fit(steps.observations, seed)
        ridge = ridge or (LIGHT_RIDGE if is_categorical(steps.observations) else SMOOTHING_RIDGE)
        # Penalising the weights from before the whitening favours smooth functions.
        return cls(partial(random, dtype=np.float32), random.linear, ridge / random.variances)

    @classmethod
    def of_features(cls, features: OfObservations, penalties: Floats) -> Self:
        """Return the basis of any function of the observations."""
        return cls(features, partial(_Linear, features), penalties)


@dataclass(frozen=True, eq=False)
class _Linear:
    features: OfObservations
    coefficients: Floats

    def __call__(self, observations: NDArray[Any]) -> Floats:
        return self.features(observations) @ self.coefficients


@dataclass(frozen=True, eq=False)
class Regression:
    """The regression of one number per step on the features, for each action.

    The observations are put in an order of their own, in which each action's steps are one block of `features`.
    """

    features: Floats
    """(P, k)"""
    order: Ints
    """(P,): the row of the experience that each row of `features` stands for."""
    blocks: list[slice]
    """Per action, the rows of `features` at which it was played."""
    grams: Floats
    """(A, k, k): each block's products of features."""
    penalties: Floats
    """(k,)"""

    @classmethod
    def of(cls, steps: Experience, basis: Basis) -> Self:
        """Return the regression on an agent's usable steps."""
        n_actions = steps.n_actions
        played = np.full(len(steps.observations), n_actions)  # Rows at which nothing was played go last.
        played[: len(steps)][steps.usable] = steps.actions[steps.usable]
        order = np.argsort(played, kind="stable")
        edges = np.searchsorted(played[order], np.arange(n_actions + 1))
        blocks = list(map(slice, edges[:-1], edges[1:]))
        features = basis.features(steps.observations[order])
        grams = np.stack([features[block].T @ features[block] for block in blocks])
        return cls(features, order, blocks, grams, basis.penalties)

    @cached_property
    def _inverses(self) -> Floats:
        """(A, k, k): each action's separate fit."""
        return np.linalg.inv(self.grams + np.diag(self.penalties))

    @cached_property
    def _sharing(self) -> Floats:
        """(k, k): from the sum of the actions' separate fits to the pull of the shared weights on each of them."""
        return np.linalg.inv(np.diag((len(self.blocks) + SHARED_PENALTY) / self.penalties) - self._inverses.sum(0))

    def moments(self, per_step: Floats) -> Floats:
        """Return the sum over each action's steps of the features times a number per step: from (T,) to (A, k)."""
        numbers = per_step.astype(self.features.dtype)
        return np.stack([numbers[self.order[block]] @ self.features[block] for block in self.blocks], dtype=float)

    def weights(self, moments: Floats) -> Floats:
        """Return the weights that fit `moments`, (A, k) or (A, k, m), in that shape. This linear map is symmetric."""
        separate = self._inverses @ np.atleast_3d(moments)
        weights: Floats = separate + self._inverses @ (self._sharing @ separate.sum(0))
        return weights.reshape(moments.shape)
