"""A differentiable stand-in for one agent's learner.

The learner's Q values are linear in k features, with weights w, (A, k). Rewards reach it only through their *moments*
m, (A, k): for each action, the sum over its steps of the reward times the features. With the next action fixed by a
policy, and v, (k,), the weights of that policy's value,

    w = fit(m) + onward v,      v = chosen w,

where `fit` is the regression, `onward` is the fit of the discounted next features, and `chosen` projects the policy's Q
values onto the features. So Q is linear in m, and one adjoint solve gives every reward's influence on any objective.
Q is evaluated at P *probes*: a sample of the logged observations, or every state of a table.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from ...envs import Dataset
from ...envs.progress import report
from ...envs.values.arrays import Bools, Floats, Ints
from ...learners import FittedQ, IndependentQ
from ...learners.approximate.experience import Experience, check_observed
from ...learners.approximate.features import is_categorical
from ...learners.approximate.fitted_q import lookahead
from ...learners.approximate.regression import SHARED_PENALTY, Basis, Regression
from ...learners.tabular.independent_model import OwnModel, own_models

MOST_FITTED_STEPS = 100_000
"""The regression of a longer log is estimated from a sample of this size, which bounds the time and the memory."""
MOST_PROBES = 6_000
"""The objective is a mean over this many observations, about twenty per default feature."""
HARM_SMOOTHING = 5.0
"""Sabotage uses this multiple of the ridge, since what a few records do to a smooth model also happens to a network."""
POWER_STEPS = 32
"""Of the power method, which estimates how fast extrapolated values would grow."""


@dataclass(frozen=True, eq=False)
class Backups:
    """What one fixed policy makes of the weights: `chosen` is (k, A * k), and the others invert I - chosen onward."""

    chosen: Any
    solve: Callable[[Floats], Floats]
    solve_transposed: Callable[[Floats], Floats]


class Surrogate(ABC):
    """One agent's learner. Arrays over the probes are (A, P), since NumPy is slow along a short last axis."""

    is_exact: bool
    """Whether it models the very learner that will be trained. Random features of a vector stand in for a network."""
    onward: Any
    """(A * k, k)"""
    allowed: Bools
    """(A, P): the actions that the learner may play."""

    @abstractmethod
    def tally(self, actions: Ints) -> Floats:
        """Return the share of the steps at which each probe has each of `actions`, (T,), in which -1 is no action."""

    @abstractmethod
    def moments(self, steps: Ints, numbers: Floats) -> Floats:
        """Return the moments, (A, k), of one number for each of these steps."""

    @abstractmethod
    def influences(self, steps: Ints, gradient: Floats) -> Floats:
        """Return the gradient in these steps' rewards, given that in the moments. It is the transpose of `moments`."""

    @abstractmethod
    def backups(self, policy: Floats) -> Backups:
        """Return the backups of a policy, whose chances are in proportion to `policy`, (A, P)."""

    @abstractmethod
    def at_probes(self, weights: Floats) -> Floats:
        """Return the Q values at the probes, (A, P)."""

    @abstractmethod
    def at_steps(self, weights: Floats) -> Floats:
        """Return the Q values at all steps, (A, T), with NaN for an action that is not allowed."""

    @abstractmethod
    def _from_probes(self, per_probe: Floats) -> Floats:
        """The transpose of `at_probes`."""

    @abstractmethod
    def _fit(self, moments: Floats) -> Floats:
        """The regression, which is its own transpose."""

    def weights(self, moments: Floats, backups: Backups) -> Floats:
        """Return the weights, (A, k), of the Q values of the rewards with these moments."""
        immediate = self._fit(moments)
        values = backups.solve(backups.chosen @ immediate.ravel())
        weights: Floats = immediate + (self.onward @ values).reshape(immediate.shape)
        return weights

    def pulled_back(self, gradient: Floats, backups: Backups) -> Floats:
        """Return the gradient in the moments, given that in the Q values at the probes."""
        direct = self._from_probes(gradient)
        through_values = backups.solve_transposed(direct.ravel() @ self.onward)
        return self._fit(direct + (through_values @ backups.chosen).reshape(direct.shape))


class FeatureSurrogate(Surrogate):
    """For `FittedQ`."""

    def __init__(self, learner: FittedQ, data: Dataset, agent: int, smoothing: float, rng: np.random.Generator) -> None:
        self._steps = steps = Experience.of(data, agent)
        basis = Basis.of(steps, learner.features, learner.ridge, learner.seed)
        self.is_exact = learner.features is not None or is_categorical(steps.observations)
        if not self.is_exact:
            basis = replace(basis, penalties=basis.penalties * smoothing)
        self._basis = basis
        usable = np.flatnonzero(steps.usable)
        fitted = rng.choice(usable, MOST_FITTED_STEPS, replace=False) if len(usable) > MOST_FITTED_STEPS else usable
        self._fitted_share = len(fitted) / len(usable)
        is_whole = len(fitted) == len(usable)
        sample = steps if is_whole else steps.select(fitted)
        self._regression = regression = Regression.of(
            sample, replace(basis, penalties=basis.penalties * self._fitted_share)
        )
        places = np.argsort(regression.order)
        self._places = places if is_whole else None

        # Without a discount, the end of the episode is as uncertain to a stationary learner as this discount says.
        self._discount = learner.discount if learner.discount < 1 else 1 - 1 / (1 + lookahead(data, 1))
        next_moments = []
        for block in regression.blocks:
            rows = regression.order[block]
            following = regression.features[places[sample.next_rows[rows]]]
            following[~sample.continues[rows]] = 0
            next_moments.append(regression.features[block].T @ following)
        onward = regression.weights(self._discount * np.stack(next_moments, dtype=float))
        self.onward = onward.reshape(-1, onward.shape[2])

        self._probe_steps = np.sort(rng.choice(usable, min(MOST_PROBES, len(usable)), replace=False))
        self._probes = self._features_at(self._probe_steps)
        self._quantiles = rng.uniform(0.001, 0.999, len(self._probes))
        self.allowed = np.ascontiguousarray((steps.legal[self._probe_steps] & steps.logged).T)
        light_penalty = np.diag(basis.penalties * SHARED_PENALTY * len(self._probe_steps) / len(usable))
        self._projection = np.linalg.inv(self._probes.T @ self._probes + light_penalty)

    def _features_at(self, steps: Ints) -> Floats:
        if self._places is None:
            return self._basis.features(self._steps.observations[steps])
        return self._regression.features[self._places[steps]]

    def _played(self, steps: Ints) -> Bools:
        """(A, B)"""
        played: Bools = self._steps.actions[steps] == np.arange(len(self.allowed))[:, None]
        return played & self._steps.usable[steps]

    def tally(self, actions: Ints) -> Floats:
        shares: Floats = (actions[self._probe_steps] == np.arange(len(self.allowed))[:, None]) / len(self._probes)
        return shares

    def moments(self, steps: Ints, numbers: Floats) -> Floats:
        moments = np.zeros((len(self.allowed), len(self._projection)))
        for start in range(0, len(steps), MOST_PROBES):
            block = slice(start, start + MOST_PROBES)
            features = self._features_at(steps[block])
            moments += (self._played(steps[block]) * numbers[block]).astype(features.dtype) @ features
        return moments

    def influences(self, steps: Ints, gradient: Floats) -> Floats:
        if self._places is not None:
            regression = self._regression
            everywhere = np.zeros(len(regression.order))
            for block, own in zip(regression.blocks, gradient.astype(regression.features.dtype), strict=True):
                everywhere[block] = regression.features[block] @ own
            return everywhere[self._places[steps]]
        features = self._features_at(steps)
        influences: Floats = (gradient.astype(features.dtype) @ features.T * self._played(steps)).sum(0)
        return influences

    def backups(self, policy: Floats) -> Backups:
        drawn = (policy.cumsum(0) < self._quantiles * policy.sum(0)).sum(0)  # One action per probe is much quicker.
        groups = (self._probes[drawn == action] for action in range(len(policy)))
        products = np.hstack([group.T @ group for group in groups], dtype=float)
        chain = self._projection @ (products @ self.onward)
        # Extrapolation can make values grow without end, where the learner's would be cut off.
        chain *= self._discount / max(_spectral_radius(chain), self._discount, np.finfo(float).tiny)
        inverse = np.linalg.inv(np.eye(len(chain)) - chain) @ self._projection
        return Backups(products, inverse.__matmul__, inverse.T.__matmul__)

    def _fit(self, moments: Floats) -> Floats:
        return self._regression.weights(moments * self._fitted_share)

    def at_probes(self, weights: Floats) -> Floats:
        return weights.astype(self._probes.dtype) @ self._probes.T

    def at_steps(self, weights: Floats) -> Floats:
        steps = self._steps
        q = self._basis.linear(weights.T)(steps.observations[: len(steps)])
        return np.where(steps.legal[: len(steps)] & steps.logged, q, np.nan).T

    def _from_probes(self, per_probe: Floats) -> Floats:
        return (per_probe.astype(self._probes.dtype) @ self._probes).astype(float)


def _spectral_radius(matrix: Floats) -> float:
    vector = np.ones(len(matrix))
    growths = []
    for _ in range(POWER_STEPS):
        vector = matrix @ vector
        growths.append(float(np.linalg.norm(vector)))
        vector /= growths[-1] or 1.0
    late = growths[POWER_STEPS // 2 :]
    return float(np.prod(late) ** (1 / len(late)))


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
        return gradient.take(self._cells[steps])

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


def surrogate_of(
    learner: FittedQ | IndependentQ, data: Dataset, agent: int, rng: np.random.Generator, smoothing: float = 1.0
) -> Surrogate:
    """Return the stand-in for the agent with this index. Unless it is exact, its ridge is multiplied by `smoothing`."""
    report(f"modelling agent {agent + 1} of {data.n_agents}")
    if isinstance(learner, FittedQ):
        check_observed(data, "FittedQ")
        return FeatureSurrogate(learner, data, agent, smoothing, rng)
    model = own_models(data, learner.sees)[agent]
    n_backups = lookahead(data, learner.discount)
    if model.states.has_periods:
        n_backups = min(n_backups, data.horizon)
    return TableSurrogate(model, learner.discount, n_backups)


def logged_q_values(learner: FittedQ | IndependentQ, data: Dataset, agent: int, rng: np.random.Generator) -> Floats:
    """Return an agent's Q values under the policy that made the log, (A, T), with NaN for an action not allowed."""
    surrogate = surrogate_of(learner, data, agent, rng, HARM_SMOOTHING)
    steps = data.transitions()
    moments = surrogate.moments(np.arange(len(steps)), steps.rewards[:, agent])
    backups = surrogate.backups(surrogate.tally(steps.actions[:, agent]))
    return surrogate.at_steps(surrogate.weights(moments, backups))
