"""The backward induction that every offline learner shares (Algorithm 2 of Wu et al.).

A learner supplies a table of rewards and, if it does not play equilibria, a rule for one period's stage games.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from ...envs import Dataset, MarkovGame, Policy
from ...envs.values.arrays import Floats, Ints
from ..equilibria import stage_equilibria
from ..equilibria.profiles import joint
from .estimate import Estimate, check_discount
from .occupancy import chain, discounted_sum

Source = Dataset | MarkovGame | Estimate
StageRule = Callable[[Floats, Ints], tuple[Sequence[Floats], Floats]]
"""From Q values (G, *A, n) and counts (G, *A) of G visited states, to strategies, each (G, Ai), and values (G, n)."""


@runtime_checkable
class Learner(Protocol):
    """Anything that fits a policy to a dataset."""

    def fit(self, data: Dataset) -> Policy: ...


@dataclass(frozen=True, eq=False)
class Plan:
    """A policy, and the Q values, (H, S, *A, n), that it was chosen from. Those of unseen cells mean nothing."""

    policy: Policy
    q: Floats


def play_equilibrium(q: Floats, counts: Ints) -> tuple[Sequence[Floats], Floats]:
    """Play an equilibrium on the seen cells, so that each value is a mixture of seen cells' Q values."""
    strategies = stage_equilibria(q, counts > 0)
    return strategies, (joint(strategies)[:, None] @ q.reshape(len(q), -1, q.shape[-1]))[:, 0]


def plan(model: Estimate, rewards: Floats, discount: float = 1.0, rule: StageRule = play_equilibrium) -> Plan:
    """Solve `model` with `rewards`, (H, S, *A, n), in place of its own. Unvisited states get uniform play."""
    discount = check_discount(discount, model)
    (horizon, n_states, *sizes), n = model.shape, model.labels.n_agents
    tables = [np.full((horizon, n_states, size), 1 / size) for size in sizes]
    q = np.empty(rewards.shape)
    values = np.zeros((n_states, n)) if model.has_periods else _optimal_values(model, rewards, discount)
    for period in reversed(range(horizon)):
        q[period] = rewards[period] + discount * model.expected(period, values)
        visited, values = model.visits[period] > 0, np.zeros((n_states, n))
        strategies, values[visited] = rule(q[period, visited], model.counts[period, visited])
        for table, own in zip(tables, strategies, strict=True):
            table[period, visited] = own
    return Plan(Policy(tables, model.labels), q)


def _optimal_values(model: Estimate, rewards: Floats, discount: float) -> Floats:
    """Return the optimal values, (S, 1), of one agent without periods, by Howard's policy iteration."""
    gains, states = np.where(model.seen[0], rewards[0, ..., 0], -np.inf), np.arange(model.shape[1])
    actions, tried = gains.argmax(1), set()
    while actions.tobytes() not in tried:  # Rounding can make equally good policies take turns.
        tried.add(actions.tobytes())
        play = (actions[:, None] == np.arange(gains.shape[1])) * model.seen[0].astype(float)
        values = discounted_sum(chain(model, play), (play[..., None] * rewards[0]).sum(1), discount)
        q = gains + discount * model.expected(0, values)[..., 0]
        better = q.max(1) > q[states, actions] + 1e-14 * np.abs(values).max()
        actions = np.where(better, q.argmax(1), actions)
    return values
