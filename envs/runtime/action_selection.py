"""How the agents choose their actions, one step at a time, under each kind of policy."""

from bisect import bisect
from collections.abc import Callable
from math import floor
from numbers import Integral
from operator import getitem, mul
from typing import Any

import numpy as np

from ..data.policy import Policy
from ..values.labels import Axis, Label, as_label
from .env import CACHE
from .sampling import Lotteries, Uniforms
from .seats import Masks, Seats
from .state_reader import StateReader

Joint = tuple[int, ...]
Rules = Callable[[int, Any], Any] | tuple[Any, ...] | list[Any] | dict[Any, Any] | str | int
Behaviour = Policy | Rules | None
"""A `Policy`, a function from (period, state) to a joint action, one joint action, or None for uniform play."""


def policy_uniforms(seed: int | None, n_agents: int) -> Uniforms:
    """Return the stream behind the agents' choices: one number an agent a step, independent of the env's."""
    return Uniforms(seed, n_agents, stream=1)


class Sampler:
    """Draws action indices from a `Policy`, and uniformly without one or where it says nothing."""

    def __init__(
        self, policy: Policy | None, seats: Seats, states: Axis | None, horizon: int | None, uniforms: Uniforms
    ) -> None:
        self._sizes, self._all_legal = seats.sizes, seats.all_legal
        self.uniforms = uniforms
        self._rows: dict[tuple[int, Label, Masks], tuple[Any, ...]] = {}
        self.policy = policy
        self.recognised = policy is None
        """Whether the policy has known any state so far."""
        if policy is not None:
            states = states or (policy.labels.states if policy.labels else None)
            if not states:
                raise ValueError("the env does not declare its states, so a Policy for it needs labels")
            labels = seats.labels(states)
            self.policy = policy.over(labels, horizon or policy.horizon)
            self._states, self._stationary = labels.states, policy.horizon == 1
            self._lotteries = [Lotteries(own) for own in self.policy.probabilities]

    def choose(self, period: int, state: Label, masks: Masks) -> Joint:
        drawn = (self.uniforms.ready or self.uniforms.refill()).pop()
        if self.policy is not None:
            key = (0 if self._stationary else period, state, masks)
        elif masks is self._all_legal:
            return tuple(map(floor, map(mul, drawn, self._sizes)))
        else:
            key = (0, None, masks)
        outcomes, edges = self._rows.get(key) or self._load(*key)
        return tuple(map(getitem, outcomes, map(bisect, edges, drawn)))

    def _load(self, period: int, state: Label, masks: Masks) -> tuple[Any, ...]:
        policy, rows = self.policy, []
        known = -1 if policy is None or period >= policy.horizon else self._states.find(state)
        self.recognised |= known >= 0
        for i, mask in enumerate(masks):
            if known >= 0 and mask is None:
                rows.append(self._lotteries[i].row(period * len(self._states) + known))
                continue
            legal = np.ones(self._sizes[i]) if mask is None else np.frombuffer(mask, bool).astype(float)
            weights = legal * policy.probabilities[i][period, known] if policy and known >= 0 else legal
            weights = weights if weights.any() else legal
            rows.append(Lotteries(weights / weights.sum()).row(0))
        if len(self._rows) * sum(self._sizes) >= CACHE:
            self._rows.clear()
        self._rows[period, state, masks] = outcomes_and_edges = tuple(zip(*rows, strict=True))
        return outcomes_and_edges


class Rule:
    """Asks a function for a joint action by label, or plays a fixed one."""

    recognised = True

    def __init__(self, rule: Rules, seats: Seats, ignored: int | None) -> None:
        self._ignored = ignored
        self._rule, self._labels, self._all_legal = rule, seats.labels([0]), seats.all_legal
        self._indices: dict[Any, Joint] = {}

    def choose(self, period: int, state: Label, masks: Masks) -> Joint:
        played = self._rule(period, state) if callable(self._rule) else self._rule
        try:
            joint = self._indices[played]
        except KeyError:
            joint = self._indices[played] = self._locate(played)
        except TypeError:
            joint = self._locate(played)
        if masks is not self._all_legal:
            for i, (axis, mask, action) in enumerate(zip(self._labels.actions, masks, joint, strict=True)):
                if mask and not mask[action] and i != self._ignored:
                    raise ValueError(f"{axis[action]!r} is not a legal {axis.name} in period {period}, state {state}")
        return joint

    def _locate(self, played: Any) -> Joint:
        labels = self._labels
        joint = as_label([played.get(agent) for agent in labels.agents] if isinstance(played, dict) else played)
        if not isinstance(joint, tuple) or labels.n_agents == 1 < len(joint):
            joint = (joint,)
        filled = (labels.actions[i][0] if i == self._ignored else action for i, action in enumerate(joint))
        return labels.joint_index(tuple(filled))


def chooser(
    policy: Behaviour,
    seats: Seats,
    reader: StateReader,
    uniforms: Uniforms,
    max_steps: int | None,
    ignored: int | None = None,
) -> Sampler | Rule:
    """Return what chooses action indices for `policy`. Someone else plays the seat `ignored`."""
    if policy is None or isinstance(policy, Policy):
        horizon = reader.horizon and min(reader.horizon, max_steps or reader.horizon)
        return Sampler(policy, seats, reader.states, horizon, uniforms)
    lone_action = len(seats.agents) == 1 and isinstance(policy, str | Integral)
    if not (callable(policy) or lone_action or isinstance(policy, tuple | list | dict)):
        raise ValueError(
            "policy must be a Policy, a function of (period, state), a joint action or None, "
            f"got {type(policy).__name__}"
        )
    return Rule(policy, seats, ignored)
