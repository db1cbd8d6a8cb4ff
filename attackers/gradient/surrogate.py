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
from dataclasses import dataclass
from typing import Any

from ...envs.values.arrays import Bools, Floats, Ints
from .follower import Follower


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
    follower: Follower | None = None
    """The learner that it is a smoother version of, if any."""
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
