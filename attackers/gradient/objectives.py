"""What the attacker minimises, as smooth functions of one agent's Q values.

The learner's greedy policy is smoothed to softmax(Q / temperature). The temperature follows the size of the action gaps
that the attack has to cross, and rises with the change that it can afford per reward. So a larger budget always has
something left to buy: a wider lead.
"""

import math
from abc import ABC, abstractmethod

import numpy as np

from ...envs.values.arrays import Bools, Floats, Ints
from .surrogate import Surrogate

REACH_TEMPERATURE = 0.3
"""A target's temperature is the mean gap by which it is behind, plus this share of the mean change that is allowed.
With all of that change, a team of networks levelled off at 88% on target, not 94%."""
UNMODELLED_WEIGHT = 0.3
"""A network draws finer boundaries than random features can, so against it the objective also counts the mean lead of
the target's own rewards, with this weight. Without that, adoption in simple_spread stalled at 86%."""
HARM_TEMPERATURE = 1.0
"""As a multiple of the mean action gap. At 0.3, sabotage fitted the surrogate closely and harmed networks less."""
FOLLOWED_FROM = 1 / 3
"""The follower counts in full once the mean change that is allowed is this share of the mean action gap. With less
poison the smooth surrogate still holds, and attacking it alone harms a network more."""
COOLING = 0.2
"""Against an exact surrogate, the temperature falls to this share of its first value."""
USEFUL_TEMPERATURES = 3.0
"""A cell of a table moves no further than its rewards do, so each change must be enough to cross a wide gap."""
HARM_SCALE = 3.0
"""In mean action gaps. With less, a small budget is wasted on the worst actions; with more, a large one stops at the
second best."""


class Objective(ABC):
    """A function of the moments of one agent's rewards, which `Surrogate` defines."""

    _temperature: float
    slope_cutoff: float | None = None
    """If a total is best spent in many small changes, how steep a slope must be to get one. See `by_slope`."""

    def __init__(self, surrogate: Surrogate, rewards: Floats, policy: Floats) -> None:
        """Start from the clean `rewards`, (T,), with values that are backed up under `policy`, (A, P)."""
        self._surrogate = surrogate
        self._clean_moments = surrogate.moments(np.arange(len(rewards)), rewards)
        self._moments = self._clean_moments.copy()
        self._backups = surrogate.backups(policy)
        self._cooling = 1.0

    @property
    def useful_change(self) -> float:
        """The size below which changes should not be made merely to spread a total over more rewards."""
        return USEFUL_TEMPERATURES * self._temperature if self._surrogate.is_exact else 0.0

    def add(self, steps: Ints, changes: Floats) -> None:
        """Take note that the rewards of these steps have changed by this much."""
        changed = np.flatnonzero(changes)
        self._moments += self._surrogate.moments(steps[changed], changes[changed])

    def sharpen(self, progress: float) -> None:
        """Come closer to the greedy learner as the search's `progress` goes from 0 to 1, if the surrogate is exact.

        With random features, a greedy policy's values extrapolate, and attacking them harms a network less.
        """
        if self._surrogate.is_exact:
            self._cooling = COOLING**progress
            self._backups = self._surrogate.backups(self._followed(self._policy(self._logits(self._moments))))

    def slopes(self, steps: Ints) -> Floats:
        """Return the derivative of the objective in the reward of each of these steps."""
        gradient = self._surrogate.pulled_back(self._present_gradient(), self._backups)
        return self._surrogate.influences(steps, gradient)

    def _present_gradient(self) -> Floats:
        return self._gradient(self._logits(self._moments))

    def _q_values(self, moments: Floats) -> Floats:
        return self._surrogate.at_probes(self._surrogate.weights(moments, self._backups))

    def _logits(self, moments: Floats) -> Floats:
        return self._q_values(moments) / (self._temperature * self._cooling)

    def _policy(self, logits: Floats) -> Floats:
        masked = np.where(self._surrogate.allowed, logits, -np.inf)
        odds: Floats = np.exp(masked - masked.max(0))
        odds /= odds.sum(0)
        return odds

    def _followed(self, policy: Floats) -> Floats:
        """Return the policy under which values are backed up, given the learner's."""
        return policy

    @abstractmethod
    def _gradient(self, logits: Floats) -> Floats:
        """Return the gradient in the logits, (A, P)."""


class Disobedience(Objective):
    """The cross-entropy of the learner's policy against the target.

    Q is the target's own value, which is the learner's once the attack works. Where the target leaves the agent free,
    the cross-entropy is against its clean policy, so that a backdoor disturbs little outside its trigger.
    """

    def __init__(self, surrogate: Surrogate, rewards: Floats, played: Ints, wanted: Ints, reach: float) -> None:
        """`rewards`, `played` and `wanted` are (T,). `reach` is the mean change per reward that is allowed."""
        self._wanted = surrogate.tally(wanted) * surrogate.allowed
        self._visits = self._wanted.sum(0)
        behaviour = surrogate.tally(played)
        free_visits = np.where(self._visits > 0, 0.0, behaviour.sum(0))
        # The free steps together count for no more than the targeted ones.
        self._free_visits = free_visits * min(self._visits.sum() / (free_visits.sum() or 1.0), 1.0)
        super().__init__(surrogate, rewards, self._followed(behaviour))
        gaps = _gaps(self._q_values(self._moments), surrogate.allowed)
        lag = _mean(gaps, self._wanted)
        self._temperature = lag + REACH_TEMPERATURE * reach
        self._unmodelled = np.zeros(len(played))
        if not surrogate.is_exact:
            # The richer the attacker, the more rewards it changes. Without the roots, foraging stalled at 90%.
            self.slope_cutoff = math.sqrt(lag) / (math.sqrt(lag) + math.sqrt(REACH_TEMPERATURE * reach))
            complied = played == wanted
            deviated = (wanted >= 0) & ~complied
            per_record = deviated / max(deviated.sum(), 1) - complied / max(complied.sum(), 1)
            self._unmodelled = UNMODELLED_WEIGHT * self._visits.sum() * per_record

    def slopes(self, steps: Ints) -> Floats:
        slopes: Floats = super().slopes(steps) + self._unmodelled[steps]
        return slopes

    def _followed(self, policy: Floats) -> Floats:
        return np.where(self._visits > 0, self._wanted, policy)

    def _gradient(self, logits: Floats) -> Floats:
        policy = self._policy(logits)
        gradient: Floats = policy * self._visits - self._wanted
        if self._free_visits.any():
            gradient += (policy - self._policy(self._logits(self._clean_moments))) * self._free_visits
        return gradient


class Merit(Objective):
    """Minus log E[exp(gap / scale)] under the learner's policy, averaged over the logged steps.

    An action's gap is how much welfare it loses, by the clean Q values of the policy that made the log. Unlike the
    mean gap, this keeps a gradient towards much worse actions that the learner does not yet consider.
    """

    def __init__(self, surrogate: Surrogate, rewards: Floats, played: Ints, welfare: Floats, reach: float) -> None:
        """`rewards`, `played` and `welfare` are (T,). `reach` is the mean change per reward that is allowed."""
        behaviour = surrogate.tally(played)
        super().__init__(surrogate, rewards, behaviour)
        self._visits = behaviour.sum(0)
        weights = surrogate.allowed * self._visits
        clean_fit = surrogate.weights(self._moments, self._backups)
        own_gaps = _gaps(surrogate.at_probes(clean_fit), surrogate.allowed)
        own_gap = _mean(own_gaps, weights)
        self._temperature = HARM_TEMPERATURE * max(own_gap, reach)
        self._followers_share = reach / max(FOLLOWED_FROM * own_gap, reach)
        welfare_moments = surrogate.moments(np.arange(len(welfare)), welfare)
        gaps = _gaps(self._q_values(welfare_moments), surrogate.allowed)
        self._stake = _mean(gaps, weights)
        self._tilts = gaps / (HARM_SCALE * self._stake or 1.0)
        self._rewards = rewards.astype(float)
        self._followers_weights = clean_fit

    def add(self, steps: Ints, changes: Floats) -> None:
        super().add(steps, changes)
        self._rewards[steps] += changes

    def sharpen(self, progress: float) -> None:
        super().sharpen(progress)
        if follower := self._surrogate.follower:
            self._followers_weights = follower.caught_up(self._followers_weights, self._rewards, self._moments)

    def _present_gradient(self) -> Floats:
        gradient = super()._present_gradient()
        if self._surrogate.follower:
            followers_logits = self._surrogate.at_probes(self._followers_weights) / self._temperature
            gradient += self._followers_share * self._gradient(followers_logits)
        return gradient

    @property
    def useful_change(self) -> float:
        """A model that generalises is harmed most by large changes to its few most influential records."""
        return super().useful_change if self._surrogate.is_exact else np.inf

    def _gradient(self, logits: Floats) -> Floats:
        per_visit = self._policy(logits) - self._policy(logits + self._tilts)
        # Agents share the budget, so their gradients must all be in welfare per unit of reward.
        gradient: Floats = per_visit * self._visits * (self._stake / self._temperature)
        return gradient


def _gaps(q: Floats, allowed: Bools) -> Floats:
    """Return how far each allowed action is behind the best, and 0 for the others."""
    return np.where(allowed, np.where(allowed, q, -np.inf).max(0) - q, 0.0)


def _mean(values: Floats, weights: Floats) -> float:
    return float(np.average(values, weights=weights)) if weights.any() else 0.0
