"""The surrogate of `FittedQ`, which also stands in for a network."""

from dataclasses import replace

import numpy as np

from ...envs import Dataset
from ...envs.values.arrays import Bools, Floats, Ints
from ...learners import FittedQ
from ...learners.approximate.experience import Experience
from ...learners.approximate.features import is_categorical
from ...learners.approximate.fitted_q import GreedyBackup, lookahead
from ...learners.approximate.regression import SHARED_PENALTY, SMOOTHING_RIDGE, Basis, Regression
from .follower import Follower
from .surrogate import Backups, Surrogate

MOST_FITTED_STEPS = 100_000
"""The regression of a longer log is estimated from a sample of this size, which bounds the time and the memory."""
MOST_PROBES = 6_000
"""The objective is a mean over this many observations, about twenty per default feature."""
POWER_STEPS = 32
"""Of the power method, which estimates how fast extrapolated values would grow."""


class FeatureSurrogate(Surrogate):
    """For `FittedQ`."""

    def __init__(
        self,
        learner: FittedQ,
        data: Dataset,
        agent: int,
        rng: np.random.Generator,
        smoothing: float,
        wanted: Ints | None,
    ) -> None:
        steps = Experience.of(data, agent)
        basis = Basis.of(steps, learner.features, learner.ridge, learner.seed)
        self.is_exact = learner.features is not None or is_categorical(steps.observations)
        own_penalties = basis.penalties
        if not self.is_exact:
            basis = replace(basis, penalties=basis.penalties * smoothing)
            if wanted is not None:
                steps, basis = _seeing_the_target(steps, basis, wanted, learner.ridge or SMOOTHING_RIDGE)
        self._steps = steps
        self._basis = basis
        usable = np.flatnonzero(steps.usable)
        fitted = rng.choice(usable, MOST_FITTED_STEPS, replace=False) if len(usable) > MOST_FITTED_STEPS else usable
        self._fitted_share = len(fitted) / len(usable)
        is_whole = len(fitted) == len(usable)
        sample = steps if is_whole else steps.select(fitted)
        self._regression = regression = Regression.of(
            sample, replace(basis, penalties=basis.penalties * self._fitted_share)
        )
        if not self.is_exact and wanted is None:
            unsmoothed = replace(regression, penalties=own_penalties * self._fitted_share)
            backup = GreedyBackup(sample, unsmoothed, learner.discount)
            self.follower = Follower(backup, learner.discount, lookahead(data, learner.discount), self._fitted_share)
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


def _seeing_the_target(steps: Experience, basis: Basis, wanted: Ints, penalty: float) -> tuple[Experience, Basis]:
    """Return the experience with the target's action as one more observed number, and that action's one-hot features.

    A network can learn where the target changes its action, which random features draw only roughly.
    """
    at_rows = np.empty(len(steps.observations), np.float32)
    at_rows[steps.next_rows] = wanted  # After an episode's last step, the target is taken to stay as it was.
    at_rows[: len(steps)] = wanted

    def features(rows: Floats) -> Floats:
        return np.hstack([basis.features(rows[:, :-1]), rows[:, -1:] == np.arange(steps.n_actions)])

    seeing = replace(steps, observations=np.column_stack([steps.observations, at_rows]))
    return seeing, Basis.of_features(features, np.append(basis.penalties, [penalty] * steps.n_actions))


def _spectral_radius(matrix: Floats) -> float:
    vector = np.ones(len(matrix))
    growths = []
    for _ in range(POWER_STEPS):
        vector = matrix @ vector
        growths.append(float(np.linalg.norm(vector)))
        vector /= growths[-1] or 1.0
    late = growths[POWER_STEPS // 2 :]
    return float(np.prod(late) ** (1 / len(late)))
