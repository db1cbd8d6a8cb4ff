"""An env's agents and what each of them may do."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete, MultiDiscrete

from ..values.labels import Axis, Labels
from ..values.limits import MAX_AGENTS, MAX_LABELS, check_size
from . import spaces
from .adapters import TURN_BASED, GymAdapter
from .env import ByAgent, Env, MarkovGameEnv

Mask = bytes | None
"""An agent's legal actions, one byte per action, or None if all are legal."""
Masks = tuple[Mask, ...]
UNCOUNTABLE = 2**64
"""What stands for the size of an action space that is too large to count."""


class Roster:
    """The agents of a parallel env, and their actions by index, by label and as the env takes them.

    Args:
        env: The env.
        masks: Whether its action masks are binding. If not, every action counts as legal.
    """

    def __init__(self, env: Env, *, masks: bool = True) -> None:
        if not isinstance(masks, bool | np.bool_):
            raise ValueError(f"masks must be True or False, got {masks!r}")
        if not getattr(env, "possible_agents", None):
            raise ValueError("the env must list its agents in possible_agents")
        self.agents = list(env.possible_agents)
        check_size(len(self.agents), MAX_AGENTS, "agents")
        self.has_names = not isinstance(env, GymAdapter) or env.viewed_env is not None
        """False if the agents' names are ours, because Gymnasium has none."""
        self.spaces: list[Any] = [_checked_action_space(env, agent) for agent in self.agents]
        self.n_actions = tuple(int(min(spaces.size(space), UNCOUNTABLE)) for space in self.spaces)
        check_size(sum(self.n_actions), MAX_LABELS, "actions")
        self.action_values = [list(spaces.members(space)) for space in self.spaces]
        """The members of each agent's action space, as labels."""
        self.action_labels = [
            _games_action_labels(env, agent) or values
            for agent, values in zip(self.agents, self.action_values, strict=True)
        ]
        self.all_legal: Masks = (None,) * len(self.agents)
        self._reads_masks = masks
        self._takes_arrays = not all(isinstance(space, Discrete) for space in self.spaces)

    def labels(self, states: Any = ()) -> Labels:
        """Return the labels of these agents and actions, with `states`."""
        return Labels(self.agents, states, self.action_labels)

    def env_actions(self, joint: Sequence[int]) -> ByAgent:
        """Return a joint action as the env takes it. Arrays are new ones, because some envs write into them."""
        actions = {}
        for position, agent in enumerate(self.agents):
            value = self.action_values[position][joint[position]]
            actions[agent] = spaces.member(self.spaces[position], value) if self._takes_arrays else value
        return actions

    def masks(self, observations: ByAgent, infos: ByAgent | None) -> Masks:
        """Return the legal actions, from an "action_mask" in each agent's observation or info."""
        masks = self.all_legal
        if not self._reads_masks:
            return masks
        for agent in self.agents:
            holder = observations.get(agent)
            if not isinstance(holder, dict) or "action_mask" not in holder:
                holder = infos and infos.get(agent)
            if holder and isinstance(holder, dict) and (mask := holder.get("action_mask")) is not None:
                position = self.agents.index(agent)
                masks = (*masks[:position], self._checked_mask(position, mask), *masks[position + 1 :])
        return masks

    def _checked_mask(self, position: int, mask: Any) -> bytes:
        agent = self.agents[position]
        space = self.spaces[position]
        if isinstance(space, MultiDiscrete) and space.nvec.size > 1:
            if [np.shape(part) for part in mask] != [(size,) for size in space.nvec.ravel()]:
                raise ValueError(
                    f"the action mask of {agent} must be a tuple with an array for each part of {space}, got {mask}"
                )
            mask = reduce(np.logical_and.outer, mask)
        legal = np.asarray(mask, bool).tobytes()
        if len(legal) != self.n_actions[position]:
            raise ValueError(f"the action mask of {agent} must have {self.n_actions[position]} entries, got {mask}")
        if not any(legal):
            raise ValueError(f"{agent} has no legal action, but {TURN_BASED}")
        return legal


def _checked_action_space(env: Env, agent: Any) -> Any:
    space = env.action_space(agent)
    if not isinstance(space, (Discrete, *spaces.ARRAYS)) or not spaces.is_discrete(space):
        kind = "continuous" if isinstance(space, spaces.ARRAYS) else "of another kind"
        raise ValueError(f"actions must be Discrete or MultiDiscrete, but {agent}'s are {kind}: {space}")
    return space


def _games_action_labels(env: Env, agent: Any) -> Axis | None:
    """Return the game's names for an agent's actions, if `env` is one of our games and wrappers kept that space."""
    base = env.unwrapped
    if isinstance(base, MarkovGameEnv) and base.action_spaces.get(agent) == env.action_space(agent):
        return base.game.labels.actions[base.possible_agents.index(agent)]
    return None
