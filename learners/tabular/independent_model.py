"""A log as one agent sees it when it ignores the others: a Markov decision process over its own states and actions.

A cell here is one (own state, own action), with the flat index `state * A + action`. A cell whose steps all lack a
known successor leads to any of its period's successors with equal chance, as in the joint estimate. To keep that
sparse, it leads to one extra node per period, whose value is the mean of theirs. So there are S + H nodes.
"""

import weakref
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from ...envs import Dataset, Labels
from ...envs.values.arrays import Bools, Floats, Ints
from ...envs.values.limits import MAX_ENTRIES, check_size
from ...envs.values.messages import Keyword, Message
from ...envs.values.stages import Stages
from ..inputs.step_batch import StepBatch
from .discounting import discounted_sum
from .independent_states import ByStage, OwnStates, Sees, own_states
from .stage_model import StageModel, cell_means

TIE_EPSILONS = 16
"""Values this many machine epsilons apart are a tie, as they are for the learners that play equilibria."""
ROUNDED_CHANCE = 1e-12
"""A chance of termination below this is only the rounding of the other chances' sum."""
WARM_SWEEPS = 30
"""Sweeps of value iteration before each round of policy iteration. They are cheap, and save most of its rounds."""


@dataclass(frozen=True, eq=False)
class OwnModel:
    """One agent's states and transitions. It holds no rewards, so a log and its poisoned copy share it."""

    states: OwnStates
    counts: Ints
    """(S, A)"""
    record_cells: Ints
    """The cell of each step of a log, or of each joint cell of an estimate."""
    successors: sparse.csr_array
    """(S * A, S + H): the chance that each cell leads to each node. What is missing from 1 is termination."""
    anywhere: sparse.csr_array
    """(H, S + H): the weights of each extra node's mean."""

    @classmethod
    def of_log(cls, data: Dataset, agent: int, sees: Sees) -> Self:
        """Return the model of one agent in a log."""
        states, step_states = own_states(data, agent, sees)
        steps, n_actions = StepBatch.of(data), data.n_actions[agent]
        check_size(len(states) * n_actions, MAX_ENTRIES, "Q values (own states x own actions)")
        cells = step_states * n_actions + steps.actions[:, agent]
        if states.has_periods:
            following = np.roll(step_states, -1)
            leads_on = ~steps.truncated & (steps.periods < data.horizon - 1)
        else:
            following = states.after(steps)
            leads_on = steps.terminated | (steps.next_states >= 0 if sees == "state" else steps.next_observed)
        following[steps.terminated | (following < 0)] = len(states)  # A state that is never left is worth 0 too.
        shape = (len(states) * n_actions, len(states) + 1)
        moves = sparse.csr_array((np.ones(leads_on.sum()), (cells[leads_on], following[leads_on])), shape=shape)
        return cls._of_moves(states, np.bincount(cells, minlength=shape[0]).reshape(-1, n_actions), cells, moves)

    @classmethod
    def of_estimate(cls, model: StageModel, agent: int) -> Self:
        """Return the model of one agent who sees the state, averaged over the others' logged actions."""
        stage, *actions = np.indices(model.counts.shape).reshape(model.counts.ndim, -1)
        n_actions = model.labels.n_actions[agent]
        cells = stage * n_actions + actions[agent]
        gathered = sparse.csr_array((model.counts.ravel(), (cells, np.arange(len(cells)))))
        states = ByStage(model.stages, model.labels.states, model.has_periods)
        return cls._of_moves(states, gathered.sum(1).reshape(-1, n_actions), cells, gathered @ model.successors)

    @classmethod
    def _of_moves(cls, states: OwnStates, counts: Ints, record_cells: Ints, moves: sparse.csr_array) -> Self:
        """Return the model with these counts of moves, (S * A, S + 1), whose last column is termination."""
        n_states, horizon = len(states), len(states.edges) - 1
        state_periods = np.repeat(np.arange(horizon), np.diff(states.edges))
        cell_periods = np.repeat(state_periods, counts.shape[1])
        totals = moves.sum(1)
        adrift = np.flatnonzero((totals == 0) & (counts.ravel() > 0))
        to_mean = sparse.csr_array((np.ones(len(adrift)), (adrift, cell_periods[adrift])), shape=(counts.size, horizon))
        chances = sparse.diags_array(1 / np.where(totals > 0, totals, 1)) @ moves[:, :-1]

        following = np.flatnonzero(state_periods >= states.has_periods)
        preceding_period = state_periods[following] - states.has_periods
        may_end = np.bincount(cell_periods, totals > moves[:, :-1].sum(1), horizon) > 0
        n_successors = np.bincount(preceding_period, minlength=horizon) + may_end
        in_use = np.isin(preceding_period, cell_periods[adrift])
        rows, columns = preceding_period[in_use], following[in_use]
        anywhere = sparse.csr_array((1 / n_successors[rows], (rows, columns)), shape=(horizon, n_states + horizon))
        return cls(states, counts, record_cells, sparse.csr_array(sparse.hstack([chances, to_mean])), anywhere)

    @cached_property
    def seen(self) -> Bools:
        """(S, A)"""
        return self.counts > 0

    @cached_property
    def has_cycles(self) -> bool:
        """Whether play can come back to an own state, so that its value needs a discount."""
        from scipy.sparse.csgraph import connected_components

        if self.states.has_periods:
            return False
        cell, node = self.successors.nonzero()
        shape = (len(self.states), self.anywhere.shape[1])
        links = sparse.vstack(
            [sparse.csr_array((np.ones(len(cell)), (cell // self.counts.shape[1], node)), shape), self.anywhere]
        )
        return bool(links.diagonal().any() or connected_components(links, connection="strong")[0] < shape[1])

    def mean_rewards(self, rewards: Floats) -> Floats:
        """Return the mean in each cell, (S, A), of one reward per step."""
        return cell_means(self.record_cells, rewards, self.counts.ravel()).reshape(self.counts.shape)

    def as_stage_model(self, mean_rewards: Floats) -> StageModel:
        """Return this as the estimate of a one-agent game with these mean rewards. No extra node may be in use."""
        n_states, n_actions = self.counts.shape
        onward = self.successors[:, :n_states]
        ending = np.where(self.seen.ravel(), 1 - onward.sum(1), 0)
        ending[ending < ROUNDED_CHANCE] = 0
        if self.states.has_periods:
            ending[self.states.edges[-2] * n_actions :] = 0
        stages = self.states.stages if isinstance(self.states, ByStage) else Stages.every((1, n_states))
        return StageModel(
            labels=Labels.numbered(stages.shape[1], [n_actions]),
            stages=stages,
            counts=self.counts,
            rewards=mean_rewards.reshape(n_states, n_actions, 1).copy(),
            successors=sparse.csr_array(sparse.hstack([onward, sparse.csr_array(ending[:, None])])),
            legal=(self.seen,),
            initial=np.zeros(n_states),
            has_periods=self.states.has_periods,
        )

    def q_values(self, mean_rewards: Floats, discount: float) -> Floats:
        """Return the fixed point of Q-learning on these mean rewards, (S, A), with minus infinity in unseen cells."""
        rewards = np.where(self.seen, mean_rewards, -np.inf)
        if self.states.has_periods:
            return self._backward(rewards, discount)
        if discount == 1 and self.has_cycles:
            reason = "without periods, states can recur, so the discount must be below 1, such as "
            raise ValueError(Message(reason, Keyword("discount", 0.95)))
        return self._policy_iteration(rewards, discount)

    def _backward(self, rewards: Floats, discount: float) -> Floats:
        q, edges = rewards.copy(), self.states.edges
        (n_states, n_actions), values = q.shape, np.zeros(self.anywhere.shape[1])
        for period in reversed(range(len(edges) - 1)):
            start, stop = edges[period : period + 2]
            values[n_states + period] = (self.anywhere[period : period + 1] @ values)[0]
            onward = self.successors[start * n_actions : stop * n_actions] @ values
            q[start:stop] += discount * onward.reshape(-1, n_actions)
            values[start:stop] = q[start:stop].max(1)
        return q

    def _policy_iteration(self, rewards: Floats, discount: float) -> Floats:
        states, n_actions = np.arange(len(rewards)), rewards.shape[1]

        def backed_up(values: Floats) -> Floats:
            nodes = np.append(values, 0.0)
            nodes[-1] = (self.anywhere @ nodes)[0]
            q: Floats = rewards + discount * (self.successors @ nodes).reshape(rewards.shape)
            return q

        def evaluated(actions: Ints) -> Floats:
            chain = sparse.vstack([discount * self.successors[states * n_actions + actions], self.anywhere])
            values = discounted_sum(sparse.csr_array(chain), np.append(rewards[states, actions], 0.0), 1.0)
            return backed_up(values[:-1])

        q = rewards
        actions = rewards.argmax(1)
        tried = set()
        while True:
            for _ in range(WARM_SWEEPS):
                q = backed_up(q.max(1))
            actions = np.where(near_best(q)[states, actions], actions, q.argmax(1))
            q = evaluated(actions)
            if near_best(q)[states, actions].all() or actions.tobytes() in tried:
                return q
            tried.add(actions.tobytes())  # Rounding can make equally good policies take turns.


def near_best(q: Floats) -> Bools:
    """Return which actions of each state, (S, A), are the best or differ from it only by rounding."""
    size = np.abs(q).max(where=np.isfinite(q), initial=0)
    near: Bools = q >= q.max(1, keepdims=True) - TIE_EPSILONS * np.finfo(float).eps * size
    return near


_models: dict[tuple[int, bool, Sees], list[OwnModel]] = {}


def own_models(data: Dataset, sees: Sees) -> list[OwnModel]:
    """Return every agent's model, made once for a log and its poisoned copies, which share their actions."""
    actions = data.transitions().actions
    key = (id(actions), data.has_periods, sees)
    if key not in _models:
        _models[key] = [OwnModel.of_log(data, agent, sees) for agent in range(data.n_agents)]
        weakref.finalize(actions, _models.pop, key, None)
    return _models[key]
