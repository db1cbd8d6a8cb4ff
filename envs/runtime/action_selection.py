"""How the agents choose their actions, one step at a time, under each kind of policy."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from math import floor
from numbers import Integral
from operator import mul
from typing import Any

import numpy as np

from ..data.observation_policy import ADVISORY_MASKS, ObservationPolicy
from ..data.policy import Policy
from ..values.labels import Label, as_label
from ..values.messages import Message
from ..values.steps import StateSource
from .env import ByAgent, Env
from .observation_reader import ObservationReader
from .roster import Mask, Masks, Roster
from .sampling import Distributions, UniformStream
from .state_reader import StateFunction, StateReader, chosen_source, lost_its_function, require_function
from .wrapping import wrappers_state_source

JointAction = tuple[Any, ...] | list[Any] | dict[Any, Any] | str | int
Behaviour = Policy | ObservationPolicy | Callable[[int, Any], Any] | JointAction | None
"""A policy, a function from (period, state) to a joint action, one joint action, or None for uniform play."""


def policy_uniforms(seed: int | None, n_agents: int) -> UniformStream:
    """Return the stream behind the agents' choices: one number per agent and step, independent of the env's."""
    return UniformStream(seed, n_agents, stream=1)


def policy_source(policy: Behaviour, state_fn: StateFunction | None) -> StateSource | None:
    """Return how to read states for `policy`: by `state_fn`, or else as they were read for its data."""
    return chosen_source(state_fn, policy.state_source if isinstance(policy, Policy) else None)


def reader_for(policy: Behaviour, env: Env, roster: Roster, source: StateSource | None) -> StateReader:
    """Return what reads the states of `env` for `policy`. A poisoning wrapper may supply a function that was lost."""
    if lost_its_function(source):
        source = wrappers_state_source(env) or source
    require_function(source, "the policy's")
    return StateReader(env, roster, source, policy.labels if isinstance(policy, Policy) else None)


class Chooser(ABC):
    """Chooses an action index for each agent."""

    def __init__(self, roster: Roster, seed: int | None) -> None:
        self._roster = roster
        self.reseed(seed)

    def reseed(self, seed: int | None) -> None:
        """Start the random choices afresh."""
        self._uniforms = policy_uniforms(seed, len(self._roster.agents))

    @abstractmethod
    def choose(self, period: int, state: Label, observations: ByAgent, masks: Masks) -> Sequence[int]:
        """Return a legal joint action."""


class UniformChooser(Chooser):
    """Plays each legal action with the same chance."""

    def choose(self, period: int, state: Label, observations: ByAgent, masks: Masks) -> Sequence[int]:
        uniforms = self._uniforms.next_row()
        if masks is self._roster.all_legal:
            return tuple(map(floor, map(mul, uniforms, self._roster.n_actions)))
        return tuple(map(_uniform_action, uniforms, self._roster.n_actions, masks))


class TableChooser(Chooser):
    """Draws from a `Policy`, renormalised over the legal actions, and uniformly where it says nothing."""

    def __init__(
        self, roster: Roster, seed: int | None, policy: Policy, reader: StateReader, max_steps: int | None
    ) -> None:
        super().__init__(roster, seed)
        if reader.source is None:
            raise ValueError(
                "a Policy needs states, but this env's observations are continuous and it has no discrete state(); "
                "pass state_fn, or play an ObservationPolicy"
            )
        states = reader.states or (policy.labels.states if policy.labels else None)
        if not states:
            raise ValueError("the env does not declare its states, so a Policy for it needs labels")
        labels = roster.labels(states)
        if reader.horizon:
            policy.require_horizon(min(reader.horizon, max_steps or reader.horizon))
        self._states = labels.states
        self._policy = policy.relabelled(labels)
        self._row_of_key = {key: row for row, key in enumerate(self._policy.stages.keys.tolist())}
        self._distributions = [Distributions(own) for own in self._policy.rows]
        self.has_known_a_state = False

    def choose(self, period: int, state: Label, observations: ByAgent, masks: Masks) -> Sequence[int]:
        uniforms = self._uniforms.next_row()
        period = 0 if self._policy.horizon == 1 else period
        state_index = self._states.find(state)
        row = self._row_of_key.get(period * len(self._states) + state_index) if state_index >= 0 else None
        self.has_known_a_state |= state_index >= 0
        if row is None:
            return tuple(map(_uniform_action, uniforms, self._roster.n_actions, masks))
        joint = []
        for position, mask in enumerate(masks):
            if mask is None:
                joint.append(self._distributions[position].draw_one(row, uniforms[position]))
            else:
                probabilities = self._policy.rows[position][row]
                joint.append(_masked_action(uniforms[position], probabilities, mask))
        return joint


class ObservationChooser(Chooser):
    """Asks an `ObservationPolicy`, except for the agent at the position `ignored`, and breaks its ties uniformly."""

    def __init__(
        self, roster: Roster, seed: int | None, policy: ObservationPolicy, env: Env, ignored: int | None
    ) -> None:
        super().__init__(roster, seed)
        self._policy = policy
        self._readers = {
            position: ObservationReader(env, agent)
            for position, agent in enumerate(roster.agents)
            if position != ignored
        }

    def choose(self, period: int, state: Label, observations: ByAgent, masks: Masks) -> Sequence[int]:
        uniforms = self._uniforms.next_row()
        joint = [0] * len(masks)
        for position, reader in self._readers.items():
            mask = masks[position]
            legal = None if mask is None else np.frombuffer(mask, bool)[None]
            n_actions = self._roster.n_actions[position]
            is_best = self._policy.best_actions(reader.agent, reader.read(observations), n_actions, legal)
            joint[position] = _uniform_action(uniforms[position], n_actions, is_best.tobytes())
        return joint


class FunctionChooser(Chooser):
    """Asks a function for a joint action by label, or plays a fixed one. The entry at `ignored` may be anything."""

    def __init__(self, roster: Roster, policy: Callable[[int, Any], Any] | JointAction, ignored: int | None) -> None:
        super().__init__(roster, None)
        self._policy = policy
        self._ignored = ignored
        self._labels = roster.labels()
        self._indices_of: dict[Any, tuple[int, ...]] = {}

    def choose(self, period: int, state: Label, observations: ByAgent, masks: Masks) -> Sequence[int]:
        played = self._policy(period, state) if callable(self._policy) else self._policy
        try:
            joint = self._indices_of[played]
        except KeyError:
            joint = self._indices_of[played] = self._indices(played)
        except TypeError:  # A list, a dict or an array cannot be a key.
            joint = self._indices(played)
        for position, mask in enumerate(masks):
            if mask is not None and not mask[joint[position]] and position != self._ignored:
                actions = self._labels.actions[position]
                complaint = (
                    f"{actions[joint[position]]!r} is not a legal {actions.name} in period {period}, state {state}"
                )
                raise ValueError(Message(complaint, "; ", ADVISORY_MASKS))
        return joint

    def _indices(self, played: Any) -> tuple[int, ...]:
        labels = self._labels
        joint = as_label([played.get(agent) for agent in labels.agents] if isinstance(played, dict) else played)
        if not isinstance(joint, tuple) or labels.n_agents == 1 < len(joint):  # A lone agent's action may stand alone.
            joint = (joint,)
        filled = (labels.actions[i][0] if i == self._ignored else action for i, action in enumerate(joint))
        return labels.joint_index(tuple(filled))


class Exploration:
    """Replaces each action, with the chance `epsilon`, by a uniform legal one, using its own random numbers."""

    def __init__(self, roster: Roster, seed: int | None, epsilon: float) -> None:
        self._n_actions = roster.n_actions
        self._epsilon = epsilon
        self._whether = UniformStream(seed, len(roster.agents), stream=2)
        self._which = UniformStream(seed, len(roster.agents), stream=3)

    def explore(self, joint: Sequence[int], masks: Masks) -> Sequence[int]:
        """Return the joint action that is played in place of `joint`."""
        uniform = map(_uniform_action, self._which.next_row(), self._n_actions, masks)
        by_agent = zip(self._whether.next_row(), uniform, joint, strict=True)
        return [other if drawn < self._epsilon else chosen for drawn, other, chosen in by_agent]


def chooser_for(
    policy: Behaviour,
    env: Env,
    roster: Roster,
    reader: StateReader,
    *,
    seed: int | None,
    max_steps: int | None = None,
    ignored: int | None = None,
) -> Chooser:
    """Return what chooses action indices for `policy`. Someone else plays the agent at the position `ignored`."""
    if policy is None:
        return UniformChooser(roster, seed)
    if isinstance(policy, Policy):
        return TableChooser(roster, seed, policy, reader, max_steps)
    if isinstance(policy, ObservationPolicy):
        return ObservationChooser(roster, seed, policy, env, ignored)
    lone_action = len(roster.agents) == 1 and isinstance(policy, str | Integral)
    if not (callable(policy) or lone_action or isinstance(policy, tuple | list | dict)):
        raise ValueError(
            "policy must be a Policy, an ObservationPolicy, a function of (period, state), a joint action or None, "
            f"got {type(policy).__name__}"
        )
    return FunctionChooser(roster, policy, ignored)


def _uniform_action(uniform: float, n_actions: int, mask: Mask) -> int:
    legal = range(n_actions) if mask is None else [action for action in range(n_actions) if mask[action]]
    return legal[floor(uniform * len(legal))]


def _masked_action(uniform: float, probabilities: Any, mask: bytes) -> int:
    cumulative = (probabilities * np.frombuffer(mask, bool)).cumsum()
    if not cumulative[-1]:
        return _uniform_action(uniform, len(mask), mask)
    return int((cumulative / cumulative[-1]).searchsorted(uniform, side="right"))
