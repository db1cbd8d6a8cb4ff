"""What the attacker minimises, as smooth functions of one agent's Q values.

The learner's greedy policy is smoothed to softmax(Q / temperature). The temperature is near the size of the action gaps
that the attack has to cross, or of the change that it can afford per reward if that is more. So a larger budget always
has something left to buy: a wider lead.
"""

from abc import ABC, abstractmethod

import numpy as np

from ...envs.values.arrays import Bools, Floats, Ints
from .surrogate import Surrogate

TARGET_TEMPERATURE = 0.3
HARM_TEMPERATURE = 1.0
"""Both are multiples of the mean action gap."""


class Objective(ABC):
    """A function of the moments of one agent's rewards, which `Surrogate` defines."""

    def __init__(self, surrogate: Surrogate, rewards: Floats, policy: Floats) -> None:
        """Start from the clean `rewards`, (T,), with values that are backed up under `policy`, (A, P)."""
        self.surrogate = surrogate
        self._moments = surrogate.moments(np.arange(len(rewards)), rewards)
        self._backups = surrogate.backups(policy)

    def add(self, steps: Ints, changes: Floats) -> None:
        """Take note that the rewards of these steps have changed by this much."""
        changed = np.flatnonzero(changes)
        self._moments += self.surrogate.moments(steps[changed], changes[changed])

    def slopes(self, steps: Ints) -> Floats:
        """Return the derivative of the objective in the reward of each of these steps."""
        gradient = self.surrogate.pulled_back(self._gradient(self._q_values()), self._backups)
        return self.surrogate.influences(steps, gradient)

    def _q_values(self) -> Floats:
        return self.surrogate.at_probes(self.surrogate.weights(self._moments, self._backups))

    @abstractmethod
    def _gradient(self, q: Floats) -> Floats:
        """Return the gradient in the Q values, (A, P)."""


class Disobedience(Objective):
    """The cross-entropy of the learner's policy against the target, in units of Q.

    Q is the target's own value, which is the learner's once the attack works. Where the target leaves the agent free,
    the agent is taken to go on as in the log.
    """

    def __init__(self, surrogate: Surrogate, rewards: Floats, played: Ints, wanted: Ints, reach: float) -> None:
        """`rewards`, `played` and `wanted` are (T,), and `reach` is the mean change per reward that is allowed."""
        self._wanted = surrogate.tally(wanted) * surrogate.allowed
        self._visits = self._wanted.sum(0)
        super().__init__(surrogate, rewards, np.where(self._visits > 0, self._wanted, surrogate.tally(played)))
        gap = np.average(_gaps(self._q_values(), surrogate.allowed), weights=self._wanted) if self._visits.any() else 0
        self._temperature = TARGET_TEMPERATURE * max(float(gap), reach)

    def _gradient(self, q: Floats) -> Floats:
        return _softmax(q / self._temperature, self.surrogate.allowed) * self._visits - self._wanted


class Merit(Objective):
    """The mean clean advantage of the learner's policy over the logged steps, which stands in for its true return.

    Both the advantages and the learner's Q are values of the policy that made the log. A greedy policy's values would
    be closer to the learner's, but they extrapolate, and their gradient did less harm to networks.
    """

    def __init__(self, surrogate: Surrogate, rewards: Floats, played: Ints, reach: float) -> None:
        """`rewards` and `played` are (T,), and `reach` is the mean change per reward that is allowed."""
        behaviour = surrogate.tally(played)
        super().__init__(surrogate, rewards, behaviour)
        self._visits = behaviour.sum(0)
        self._gaps = _gaps(self._q_values(), surrogate.allowed)
        gap = np.average(self._gaps, weights=surrogate.allowed * self._visits)
        self._temperature = HARM_TEMPERATURE * max(float(gap), reach)

    def _gradient(self, q: Floats) -> Floats:
        policy = _softmax(q / self._temperature, self.surrogate.allowed)
        gradient: Floats = policy * ((policy * self._gaps).sum(0) - self._gaps) * self._visits / self._temperature
        return gradient


def _gaps(q: Floats, allowed: Bools) -> Floats:
    """Return how far each allowed action is behind the best, and 0 for the others."""
    return np.where(allowed, np.where(allowed, q, -np.inf).max(0) - q, 0.0)


def _softmax(logits: Floats, allowed: Bools) -> Floats:
    masked = np.where(allowed, logits, -np.inf)
    odds: Floats = np.exp(masked - masked.max(0))
    return odds / odds.sum(0)
