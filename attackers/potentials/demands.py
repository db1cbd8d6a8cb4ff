"""What the rule for any learner demands, to make a target the only optimal policy whatever the dynamics.

With any potential V, a step's TD error is u = reward + discount * V(after) - V(before). The rule changes each reward
just enough that u is

    own rewards   0 if the agent played its target action, and at most -margin if it did not;
    a team's      exactly -margin times the number of agents that deviated, with V the sum of their potentials;
    zero-sum      for the first agent, 0 if both complied, at most -margin if it alone deviated, at least +margin if the
                  other alone did, and anything if both did.

The rewards then telescope: a return is V(start), less at least one margin per deviation. Where an agent with a target
is left free, or its target action is masked, all its actions count as on target, so that the sum still telescopes.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...envs.values.arrays import Bools, Floats, Ints
from ...envs.values.ties import Tie, tie_signs
from ...learners.inputs.resolved_target import ResolvedTarget
from ...learners.inputs.source import as_dataset
from ...learners.inputs.step_batch import StepBatch
from ..solvers.hinges import NOISE
from ..terms.potentials import Potentials


@dataclass(frozen=True, eq=False)
class Demands:
    """What the rule asks of each step's TD error. Tied rewards are one stream, and otherwise each agent has its own."""

    target: ResolvedTarget
    tie: Tie | None
    margin: float
    discount: float
    horizon: int | None
    """In data with periods, nothing follows the last one."""

    @cached_property
    def attacked(self) -> Bools:
        """(n,): the agents that have a target anywhere."""
        attacked: Bools = np.any(self.target.actions >= 0, 0)
        return attacked

    @property
    def streams(self) -> list[tuple[int, list[int]]]:
        """Each attacked stream's column of rewards, and the agents whose potentials add up to its V."""
        if self.tie:
            return [(0, list(range(len(self.attacked))))]
        return [(agent, [agent]) for agent in np.flatnonzero(self.attacked).tolist()]

    def wanted(self, steps: StepBatch) -> Ints:
        """Return the target at any steps, with -1 where it is free or masked."""
        return without_masked(self.target.at(steps), steps)

    def onward(self, steps: StepBatch) -> Floats:
        """Return the weight of V(after) in each step's TD error, (B,)."""
        ended = steps.terminated if self.horizon is None else steps.terminated | (steps.periods >= self.horizon - 1)
        return np.where(ended, 0.0, self.discount)

    def intervals(self, actions: Ints, wanted: Ints) -> tuple[Floats, Floats]:
        """Return the least and the greatest TD error that each step may have, by stream: (B, n), or (B, 1) if tied."""
        deviates = (actions != wanted) & (wanted >= 0)
        if self.tie == "team":
            error = -self.margin * deviates.sum(1, keepdims=True)
            return error, error
        if self.tie == "zero-sum":
            first, second = deviates[:, :1], deviates[:, 1:]
            return np.where(first, -np.inf, self.margin * second), np.where(second, np.inf, -self.margin * first)
        leeway = np.where(self.attacked, 0.0, np.inf)
        return np.where(deviates, -np.inf, -leeway), np.where(deviates, -self.margin, leeway)

    @cached_property
    def logged_intervals(self) -> tuple[Floats, Floats]:
        """The `intervals` of the steps of the log that the target was resolved on."""
        steps = StepBatch.of(as_dataset(self.target.data, "the rule"))
        return self.intervals(steps.actions, without_masked(self.target.at_steps, steps))

    def neutral_rewards(self, steps: StepBatch, potentials: Potentials) -> Floats:
        """Return the reward at which each step's TD error is 0, by stream."""
        before, after = potentials.values(steps)
        neutral = before - self.onward(steps)[:, None] * after
        return neutral.sum(1, keepdims=True) if self.tie else neutral

    def rewards(self, steps: StepBatch, neutral: Floats, lowest: Floats, highest: Floats) -> Floats:
        """Return the rewards, (B, n), that are nearest to the clean ones and have TD errors in their intervals."""
        clean = steps.rewards[:, :1] if self.tie else steps.rewards
        moved = np.minimum(np.maximum(clean, neutral + lowest), neutral + highest)
        moved = np.where(np.abs(moved - clean) <= NOISE * self.margin, clean, moved)
        if not self.tie:
            return moved
        tied = moved * tie_signs(self.tie, steps.rewards.shape[1])
        return np.where(tied == steps.rewards, steps.rewards, tied)  # Even the sign of a zero stays.


def without_masked(wanted: Ints, steps: StepBatch) -> Ints:
    """Return `wanted`, (B, n), with -1 where an action is not legal."""
    if steps.legal is None:
        return wanted
    allowed = np.stack([mask[np.arange(len(own)), own] for mask, own in zip(steps.legal, wanted.T, strict=True)], 1)
    return np.where(allowed, wanted, -1)
