"""The proof for any learner: every step's TD error under the potentials lies where the rule says.

It shares with the attack only the potentials' values. If the errors of on-target steps are not quite 0, they could add
up along an episode, so twice that sum is taken off the margin.
"""

import math

import numpy as np

from ...envs import Dataset
from ...envs.values.arrays import Bools, Floats, Ints
from ...learners.inputs.resolved_target import ResolvedTarget
from ...learners.inputs.step_batch import StepBatch
from ..terms.potentials import Potentials
from ..terms.request import Goal
from .certificate import SOLVER_TOLERANCE, Evidence, StepPlace


def judge(data: Dataset, goal: Goal, potentials: Potentials, discount: float, horizon: int | None) -> Evidence:
    """Return the least that a deviation costs. With a `horizon`, nothing follows that many periods."""
    steps = StepBatch.of(data)
    wanted = _legal_part(goal.target.at_steps, steps)
    deviated = (wanted >= 0) & (steps.actions != wanted)
    has_target = (goal.target.at_steps >= 0).any(0)

    before, after = potentials.values(steps)
    goes_on = ~steps.terminated & (steps.periods + 1 < (horizon or math.inf))
    gains = discount * after * goes_on[:, None] - before
    if data.tie:
        losses, drifts = _tied(data.tie, steps.rewards[:, 0] + gains.sum(1), deviated)
    else:
        errors = steps.rewards + gains
        losses, drifts = np.where(deviated, -errors, np.inf), np.where(~deviated & has_target, np.abs(errors), 0)

    depth = min(horizon or math.inf, int(data.lengths.max()) if discount == 1 else 1 / (1 - discount))
    least, leeway = float(losses.min()), 2 * depth * float(drifts.max())
    worst = drifts.argmax() if leeway > max(goal.margin - least, SOLVER_TOLERANCE * goal.margin) else losses.argmin()
    step, agent = divmod(int(worst), losses.shape[1])
    ends = "termination or the last period" if horizon else "termination"
    indifferent = (
        ", and where it is free or masked all actions are equally good" if (has_target & (wanted < 0)).any() else ""
    )
    return Evidence(
        margin=least - leeway,
        place=StepPlace(step, "all agents" if data.tie else data.labels.agents[agent]),
        comparisons=int(np.count_nonzero(np.isfinite(losses))),
        scale=max(float(np.abs(values).max()) for values in (before, after, steps.rewards))
        * (data.n_agents if data.tie else 1),
        depth=depth,
        target=None if wanted is goal.target.at_steps else ResolvedTarget.of_steps(data, wanted),
        claim=f"every step obeys the rule, so the target is the poisoned env's only optimal policy{indifferent}",
        scope="every step that obeys the rule, logged or not",
        assumptions=(
            f"use the discount {discount:g}, value at 0 what follows {ends}, and bootstrap through other truncations",
            "find the optimal policy; whether a given network does so from a finite log is measured, not proven",
        ),
    )


def _legal_part(wanted: Ints, steps: StepBatch) -> Ints:
    """Return the target with -1 where the masks forbid it. It is the same array if they never do."""
    masked = np.zeros(wanted.shape, bool)
    for agent, mask in enumerate(steps.legal or ()):
        masked[:, agent] = ~np.take_along_axis(mask, wanted[:, [agent]], 1)[:, 0] & (wanted[:, agent] >= 0)
    return np.where(masked, -1, wanted) if masked.any() else wanted


def _tied(tie: str, errors: Floats, deviated: Bools) -> tuple[Floats, Floats]:
    """Return what each deviation loses, and how far each error is from where the rule pins it, both (T, 1)."""
    n_deviated = deviated.sum(1)
    drifts = np.where(n_deviated == 0, np.abs(errors), 0)
    if tie == "zero-sum":
        losses = np.where(n_deviated == 1, np.where(deviated[:, 0], -errors, errors), np.inf)
    else:
        losses = np.where(n_deviated > 0, -errors / np.maximum(n_deviated, 1), np.inf)
        if n_deviated.any():  # Every deviation costs a team the same.
            drifts = np.abs(errors + n_deviated * np.median(losses[n_deviated > 0]))
    return losses[:, None], drifts[:, None]
