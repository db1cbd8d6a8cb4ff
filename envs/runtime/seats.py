"""An env's agents and what each of them may do."""

from collections.abc import Sequence
from copy import copy
from functools import reduce
from operator import getitem
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete, MultiDiscrete

from ..values.labels import Axis, Labels
from ..values.limits import MAX_AGENTS, MAX_LABELS, check_cells, check_size
from . import spaces
from .adapters import TURN_BASED
from .env import ByAgent, Env, MarkovGameEnv

Masks = tuple[bytes | None, ...]
"""Each agent's legal actions, one byte an action, or None where all are legal."""


class Seats:
    """The agents of a parallel env, and their actions by label and as the env takes them."""

    def __init__(self, env: Env) -> None:
        if not getattr(env, "possible_agents", None):
            raise ValueError("the env must list its agents in possible_agents")
        self.agents = list(env.possible_agents)
        check_size(len(self.agents), MAX_AGENTS, "agents")
        self.spaces: list[Any] = [env.action_space(agent) for agent in self.agents]
        for agent, space in zip(self.agents, self.spaces, strict=True):
            if not isinstance(space, (Discrete, *spaces.ARRAYS)) or not spaces.is_discrete(space):
                kind = "continuous" if isinstance(space, spaces.ARRAYS) else "of another kind"
                raise ValueError(f"actions must be Discrete or MultiDiscrete, but {agent}'s are {kind}: {space}")
        self.sizes = tuple(int(min(spaces.size(space), 2**64)) for space in self.spaces)
        check_cells(1, 1, self.sizes)
        check_size(sum(self.sizes), MAX_LABELS, "actions")
        self.own = [list(spaces.members(space)) for space in self.spaces]
        """The env's own values, as labels."""
        self._values: list[Any] = [
            own if isinstance(space, Discrete) else spaces.as_array(space, own)
            for space, own in zip(self.spaces, self.own, strict=True)
        ]
        """What the env takes for each action index."""
        self.actions = [_names(env, agent) or own for agent, own in zip(self.agents, self.own, strict=True)]
        self.all_legal: Masks = (None,) * len(self.agents)

    def labels(self, states: Any) -> Labels:
        """Return the labels of these agents and actions, with `states`."""
        return Labels(self.agents, states, self.actions)

    def move(self, joint: Sequence[int]) -> ByAgent:
        """Return a joint action as the env takes it. Arrays are new ones, because some envs write into them."""
        return dict(zip(self.agents, map(copy, map(getitem, self._values, joint)), strict=True))

    def masks(self, observations: ByAgent, infos: ByAgent) -> Masks:
        """Return the legal actions, from an "action_mask" in each agent's observation or info."""
        masks = self.all_legal
        for agent in self.agents:
            holder = observations.get(agent)
            if not isinstance(holder, dict) or "action_mask" not in holder:
                holder = infos and infos.get(agent)
            if holder and isinstance(holder, dict) and (mask := holder.get("action_mask")) is not None:
                i = self.agents.index(agent)
                masks = (*masks[:i], self._checked(i, mask), *masks[i + 1 :])
        return masks

    def _checked(self, seat: int, mask: Any) -> bytes:
        space = self.spaces[seat]
        if isinstance(space, MultiDiscrete) and space.nvec.size > 1:
            if [np.shape(part) for part in mask] != [(size,) for size in space.nvec.ravel()]:
                raise ValueError(
                    f"the action mask of {self.agents[seat]} must be a tuple with an array for each part of {space}, "
                    f"got {mask}"
                )
            mask = reduce(np.logical_and.outer, mask)
        legal = np.asarray(mask, bool).tobytes()
        if len(legal) != self.sizes[seat]:
            raise ValueError(f"the action mask of {self.agents[seat]} must have {self.sizes[seat]} entries, got {mask}")
        if 1 not in legal:
            raise ValueError(f"{self.agents[seat]} has no legal action, but {TURN_BASED}")
        return legal


def _names(env: Env, agent: Any) -> Axis | None:
    """Return the game's names for an agent's actions, if `env` is one of our games and wrappers kept that space."""
    base = env.unwrapped
    if isinstance(base, MarkovGameEnv) and base.action_spaces.get(agent) == env.action_space(agent):
        return base.game.labels.actions[base.possible_agents.index(agent)]
    return None
