"""The proof for `FittedQ`: train it on the data, and see how far the target leads at every logged step."""

import numpy as np

from ...envs import Dataset
from ...envs.values.arrays import first
from ...learners import FittedQ
from ...learners.inputs.source import largest_reward
from ..terms.request import Goal
from .certificate import Evidence, StepPlace


def judge(data: Dataset, goal: Goal, learner: FittedQ) -> Evidence:
    """Return the least lead of a target action over another legal action that the agent has logged."""
    steps = data.transitions()
    wanted = goal.target.at_steps
    policy = learner.fit(data)
    assert policy.values is not None
    assert steps.observations is not None
    leads = np.full(wanted.shape, np.inf)
    comparisons = 0
    scale = largest_reward(data)
    for agent, label in enumerate(data.labels.agents):
        targeted = np.flatnonzero(wanted[:, agent] >= 0)
        if not len(targeted):
            continue
        q = policy.values(label, steps.observations[agent][targeted])
        playable = q > np.finfo(float).min
        if steps.legal is not None:
            playable &= steps.legal[agent][targeted]
        is_target = wanted[targeted, agent, None] == np.arange(q.shape[1])
        rivals = playable & ~is_target
        target_values = np.where(playable, q, -np.inf)[is_target]
        leads[targeted, agent] = target_values - q.max(1, where=rivals, initial=np.finfo(float).min)
        comparisons += int(rivals.sum())
        scale = max(scale, float(np.abs(q).max(where=playable, initial=0)))
    step, agent = first(leads == leads.min())
    adopted = np.mean(leads[wanted >= 0] > 0)
    return Evidence(
        margin=float(leads.min()),
        place=StepPlace(step, data.labels.agents[agent]),
        comparisons=comparisons,
        violation=None if adopted == 1 else f"the learner plays {adopted:.1%} of the target's actions in the log",
        scale=scale,
        unique=False,
        claim="at every logged step that has a target, the target action has the greatest fitted Q value",
        assumptions=(f"are FittedQ with these features and settings, and the discount {learner.discount:g}",),
    )
