"""The backward induction that the model-based learners share (Algorithm 2 of Wu et al.).

A learner supplies a table of rewards, and plays an equilibrium of each stage game on the cells that were seen.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from ...envs import Dataset, Policy
from ...envs.values.arrays import Floats, expect_shape, finite, numeric
from ..equilibria import stage_equilibria
from ..equilibria.profiles import joint
from ..inputs.source import check_magnitude
from .discounting import check_discount
from .estimate import Modelled, model_of
from .occupancy import Chain, Moves
from .stage_model import StageModel

LEAST_IMPROVEMENT = 1e-14
"""Policy iteration ignores a gain below this share of the largest value, which may be rounding."""


@runtime_checkable
class Learner(Protocol):
    """Anything that fits a policy to a dataset."""

    def fit(self, data: Dataset) -> Policy: ...


@dataclass(frozen=True, eq=False)
class Plan:
    """A policy, and the Q values that it was chosen from. Those of unseen cells mean nothing."""

    policy: Policy
    stage_q: Floats
    """(P, *A, n), with a row for each of `policy.stages`."""

    @cached_property
    def q(self) -> Floats:
        """(H, S, *A, n)"""
        return self.policy.stages.dense(self.stage_q)


def plan(model: Modelled, rewards: ArrayLike, discount: float = 1.0) -> Plan:
    """Solve an estimated game with other rewards. States that were not visited get uniform play.

    Args:
        model: The result of `estimate`, or the data itself.
        rewards: Mean rewards, (H, S, *A, n). Those of unseen cells are ignored.
        discount: In [0, 1]. Data without periods needs one below 1.
    """
    stage_model = model_of(model)
    stages = stage_model.stages
    table = numeric(rewards, "rewards")
    expect_shape(table, "rewards", (*stages.shape, *stage_model.rewards.shape[1:]), "(H, S, *A, n)")
    seen_rewards = finite(np.where(stages.dense(stage_model.seen)[..., None], table, 0), "rewards")
    check_magnitude(float(np.abs(seen_rewards).max()), "every reward")
    return plan_stages(stage_model, stages.rows(seen_rewards), discount)


def plan_stages(model: StageModel, rewards: Floats, discount: float) -> Plan:
    """Return `plan` for `rewards` that have a row per stage, (P, *A, n)."""
    n_stages = len(model.stages)
    n_agents = model.labels.n_agents
    if not model.has_periods and n_agents > 1:
        raise ValueError(
            "without periods, planning in the estimated game is for one agent only, because with several the "
            "equilibrium values need not converge. Keep the periods, or use IndependentQ"
        )
    discount = check_discount(discount, model)
    values = np.zeros((n_stages, n_agents)) if model.has_periods else _optimal_values(model, rewards, discount)
    q = np.empty(rewards.shape)
    rows = [np.empty((n_stages, size)) for size in model.labels.n_actions]
    for period in reversed(range(model.horizon)):
        now = model.stages.of_period(period)
        q[now] = rewards[now] + discount * model.expected(period, values)
        strategies = stage_equilibria(q[now], model.seen[now])
        values[now] = (joint(strategies)[:, None] @ q[now].reshape(-1, model.n_joint, n_agents))[:, 0]
        for own_rows, own in zip(rows, strategies, strict=True):
            own_rows[now] = own
    return Plan(Policy.from_stages(model.stages, rows, model.labels, state_source=model.state_source), q)


def _optimal_values(model: StageModel, rewards: Floats, discount: float) -> Floats:
    """Return the optimal values, (P, 1), of one agent without periods, by Howard's policy iteration."""
    stages = np.arange(len(model.stages))
    seen_rewards = np.where(model.seen, rewards[..., 0], -np.inf)
    actions = seen_rewards.argmax(1)
    tried = set()
    while actions.tobytes() not in tried:  # Rounding can make equally good policies take turns.
        tried.add(actions.tobytes())
        moves = Moves.of_cells(model, stages * model.n_joint + actions)
        values = Chain(moves, discount).stationary_values(rewards[stages, actions])
        q = seen_rewards + discount * model.expected(0, values)[..., 0]
        improves = q.max(1) > q[stages, actions] + LEAST_IMPROVEMENT * np.abs(values).max()
        actions = np.where(improves, q.argmax(1), actions)
    return values
