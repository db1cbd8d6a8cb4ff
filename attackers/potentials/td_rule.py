"""The rule for any learner, as a wrapper applies it to steps that were never logged."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ...envs.values.arrays import Bools, Floats, Ints, locked
from ...envs.values.ties import tie_signs
from ...learners.inputs.step_batch import StepBatch
from ..solvers.hinges import NOISE
from ..terms.potentials import Potentials
from .demands import Demands

MOST_REMEMBERED = 10_000
"""The intervals of this many pairs of a played and a wanted joint action are kept, which is a few megabytes."""

_ONE_COVERED = locked(np.array([True]))

Interval = tuple[float, float]


@dataclass(frozen=True, eq=False)
class TDRule:
    """The rule, for any step. It does not cover those that it cuts at the bound, or that a target table omits."""

    demands: Demands
    potentials: Potentials
    bound: float
    _remembered: dict[bytes, list[Interval]] = field(default_factory=dict, init=False, repr=False)

    @property
    def reads_states(self) -> bool:
        return self.potentials.reads_states or self.demands.target.reads_states

    @property
    def reads_observations(self) -> bool:
        return self.potentials.reads_observations or self.demands.target.reads_observations

    def __call__(self, steps: StepBatch) -> tuple[Floats, Bools]:
        demands = self.demands
        wanted = demands.wanted(steps)
        if len(wanted) == 1:
            moved = self._one_step(steps, wanted)
            rewards = np.array([moved])
            may_pass_bound = max(map(abs, moved)) > self.bound
        else:
            neutral = demands.neutral_rewards(steps, self.potentials)
            rewards = demands.rewards(steps, neutral, *demands.intervals(steps.actions, wanted))
            may_pass_bound = self.bound < math.inf
        covered = self._covered(wanted)
        if not may_pass_bound:
            return rewards, covered
        cut = np.where(rewards == steps.rewards, rewards, rewards.clip(-self.bound, self.bound))
        return cut, covered & (np.abs(cut - rewards) <= NOISE * demands.margin).all(1)

    def _covered(self, wanted: Ints) -> Bools:
        if self._has_omissions:
            return np.asarray((wanted >= 0).any(1))
        return _ONE_COVERED if len(wanted) == 1 else np.ones(len(wanted), bool)

    @cached_property
    def _has_omissions(self) -> bool:
        target = self.demands.target
        return target.function is None and not target.is_constant

    @cached_property
    def _signs(self) -> list[float]:
        """Each agent's reward as a multiple of the first's, or nothing if the rewards are not tied."""
        tie = self.demands.tie
        return tie_signs(tie, len(self.demands.attacked)).tolist() if tie else []

    def _one_step(self, steps: StepBatch, wanted: Ints) -> list[float]:
        """Return what `Demands.rewards` gives for one step. Python's numbers take a fifth of the time of arrays."""
        demands = self.demands
        before, after = self.potentials.values(steps)
        onward = demands.onward(steps).item()
        neutral = [now - onward * later for now, later in zip(before.tolist()[0], after.tolist()[0], strict=True)]
        if demands.tie:
            neutral = [sum(neutral)]
        rewards: list[float] = steps.rewards.tolist()[0]
        for stream, (lowest, highest) in enumerate(self._intervals(steps.actions, wanted)):
            clean = rewards[stream]
            # The potential comes first, so that its NaN is passed on for the wrapper to refuse.
            moved = min(neutral[stream] + highest, max(neutral[stream] + lowest, clean))
            if not abs(moved - clean) <= NOISE * demands.margin:
                rewards[stream] = moved
        for agent, sign in enumerate(self._signs):
            if rewards[agent] != sign * rewards[0]:
                rewards[agent] = sign * rewards[0]
        return rewards

    def _intervals(self, actions: Ints, wanted: Ints) -> list[Interval]:
        """Return the interval of each stream's TD error at one step."""
        key = actions.tobytes() + wanted.tobytes()
        intervals = self._remembered.get(key)
        if intervals is None:
            lowest, highest = self.demands.intervals(actions, wanted)
            intervals = list(zip(lowest[0].tolist(), highest[0].tolist(), strict=True))
            if len(self._remembered) < MOST_REMEMBERED:
                self._remembered[key] = intervals
        return intervals
