"""The action that stands for a lone agent in each free stage.

The agent takes its best action, so a free stage is worth at least the lower Q of any one. Fixing that action keeps the
attack convex, and the one that is best now gives away least. Another choice may be cheaper still, so a lower bound, or
a proof that there is no attack, holds only for the choice that was made.
"""

from dataclasses import replace

import numpy as np

from ...envs.values.arrays import Floats, Ints
from ...envs.values.messages import Message, message_of
from ...learners.inputs.source import with_flat_rewards
from ...learners.tabular.stage_model import StageModel, stage_model
from ..terms.clock import Clock
from ..terms.errors import AttackError, Infeasible
from . import tuning
from .bellman import Bellman
from .conditions import Conditions
from .propose import Solution, solve
from .streams import Streams

PROVISO = "for the actions chosen in free states"


def choice_matters(model: StageModel, target: Ints) -> bool:
    """Return whether a lone agent has a free stage whose value is used, and whose best action an attack can alter."""
    if model.labels.n_agents > 1:
        return False
    has_choice = (target[:, 0] < 0) & (model.seen.sum(1) > 1)
    if model.has_periods:
        has_choice &= (model.stages.periods > 0) & (model.stages.periods < model.horizon - 1)
    return bool(has_choice.any())


def solve_with_free_stages(streams: Streams, method: str, clock: Clock) -> Solution:
    """Return what `solve` finds, choosing a lone agent's actions in free stages again while that saves enough."""
    try:
        best = solve(streams, method, clock)
    except Infeasible as error:
        if not choice_matters(streams.model, streams.conditions.target):
            raise
        raise Infeasible(Message(f"{PROVISO}, ", message_of(error)), error.max_margin) from None
    for _ in range(0 if streams.conditions.free_actions is None else tuning.MOST_RECHOICES):
        cost = cost_of(streams, best)
        choice = best_actions(stage_model(with_flat_rewards(streams.data, best.rewards)), streams.conditions)
        changed = np.mean(choice != streams.conditions.free_actions)
        if not cost or not clock.left or changed <= (0 if best.method == "exact" else tuning.RECHOICE_SHARE):
            break
        streams = replace(streams, conditions=replace(streams.conditions, free_actions=choice))
        try:
            found = solve(streams, method, clock)
        except AttackError:
            break
        saving = cost - cost_of(streams, found)
        best = found if saving > 0 else replace(best, lower_bound=min(best.lower_bound, found.lower_bound))
        if saving < max(tuning.WORTHWHILE_SAVING * cost, cost - saving - found.lower_bound):
            break  # A saving within the gap may be no more than the solver's luck.
    return best


def cost_of(streams: Streams, solution: Solution) -> float:
    """Return the cost of a solution's rewards."""
    return streams.cost.between(streams.data, with_flat_rewards(streams.data, solution.rewards))


def best_actions(model: StageModel, conditions: Conditions) -> Ints:
    """Return the seen action with the greatest lower Q in each free stage, and the target's in the others, (P,)."""
    target = conditions.target
    played = np.where(target < 0, model.seen, target == np.arange(model.n_joint))
    lower_side = np.stack([np.zeros(played.size, bool), played.ravel()])
    bellman = Bellman.of(model, lower_side, lower_side, conditions.transition_width.ravel(), conditions.discount)
    rewards = (conditions.reward_width - model.rewards[..., 0]).ravel()[bellman.cell]
    if conditions.clip:
        rewards = np.minimum(rewards, conditions.bound)

    def best(negated_lower_q: Floats) -> Ints:
        table = np.full(played.size, np.inf)
        table[bellman.cell] = negated_lower_q
        actions: Ints = table.reshape(played.shape).argmin(1)
        return actions

    if model.has_periods:
        return best(bellman.values(rewards, least=True).q)
    # Strategy iteration: the agent improves its actions against the worst transitions for the present ones.
    stage, action = np.divmod(bellman.cell, model.n_joint)
    actions, tried = best(rewards), set()
    while actions.tobytes() not in tried:
        tried.add(actions.tobytes())
        following = replace(bellman, feeds=np.where(actions[stage] == action, bellman.feeds, -1))
        actions = best(following.values(rewards).q)
    return actions
