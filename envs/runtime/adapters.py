"""Any supported env as a PettingZoo parallel env."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Tuple
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils.conversions import aec_to_parallel, turn_based_aec_to_parallel_wrapper

from ..data.game import MarkovGame
from .env import ByAgent, Env, MarkovGameEnv, Step
from .wrapping import layers

TURN_BASED = "turn-based play is not supported: every agent must act, and be rewarded, at every step"


class View(gymnasium.Env[Any, Any]):
    """A Gymnasium env that shows some agents of a parallel env. Adapted back, it keeps that env's names and state."""

    agents: list[Any]
    """The agents that are shown."""

    def __init__(self, env: Any) -> None:
        self.viewed_env = as_parallel(env)
        self.metadata = {"render_fps": 4, "render_modes": [], **getattr(self.viewed_env, "metadata", {})}
        self.render_mode = getattr(self.viewed_env, "render_mode", None)

    def render(self) -> Any:
        return self.viewed_env.render()

    def close(self) -> None:
        self.viewed_env.close()


class GymAdapter(Env):
    """A Gymnasium env as a parallel env. Its agents are named player_0, player_1, ..., unless it is a `View`."""

    def __init__(self, env: gymnasium.Env[Any, Any], observation_spaces: list[Any], action_spaces: list[Any]) -> None:
        self.env = env
        self.metadata = env.metadata
        view = env.unwrapped if isinstance(env.unwrapped, View) else None
        self.viewed_env = view.viewed_env if view else None
        self.possible_agents = list(view.agents) if view else [f"player_{i}" for i in range(len(action_spaces))]
        self.agents = []
        self.observation_spaces = dict(zip(self.possible_agents, observation_spaces, strict=True))
        self.action_spaces = dict(zip(self.possible_agents, action_spaces, strict=True))
        self.state_space = getattr(self.viewed_env, "state_space", None)
        self.returned: tuple[Any, ...] = ()
        """What the Gymnasium env's last `reset` or `step` returned."""

    @abstractmethod
    def by_agent(self, observation: Any, info: Any) -> tuple[ByAgent, ByAgent]:
        """Return the Gymnasium env's observation and info as a parallel env would give them."""

    @abstractmethod
    def split(self, value: Any, name: str) -> ByAgent:
        """Return an observation, an action or a reward of the Gymnasium env by agent. `name` says which it is."""

    @abstractmethod
    def join(self, values: Mapping[Any, Any]) -> Any:
        """Undo `split`."""

    @property
    def unwrapped(self) -> Any:
        return self if self.viewed_env is None else self.viewed_env.unwrapped

    def state(self) -> Any:
        return super().state() if self.viewed_env is None else self.viewed_env.state()

    def observation_space(self, agent: Any) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: Any) -> Any:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[ByAgent, ByAgent]:
        self.returned = self.env.reset(seed=seed, options=options)
        self.agents = self.possible_agents.copy()
        return self.by_agent(*self.returned)


class SingleAgent(GymAdapter):
    """An ordinary Gymnasium env."""

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        super().__init__(env, [env.observation_space], [env.action_space])
        (self.agent,) = self.possible_agents

    def by_agent(self, observation: Any, info: Any) -> tuple[ByAgent, ByAgent]:
        return {self.agent: observation}, {self.agent: info}

    def split(self, value: Any, name: str) -> ByAgent:
        return {self.agent: value}

    def join(self, values: Mapping[Any, Any]) -> Any:
        return values[self.agent]

    def step(self, actions: Mapping[Any, Any]) -> Step:
        agent = self.agent
        observation, reward, terminated, truncated, info = self.returned = self.env.step(actions[agent])
        if terminated or truncated:
            self.agents = []
        return {agent: observation}, {agent: reward}, {agent: terminated}, {agent: truncated}, {agent: info}


class TupleAgents(GymAdapter):
    """A Gymnasium env with `Tuple` spaces and a list of rewards, such as Level-Based Foraging and RWARE.

    End flags may be shared or listed. An "action_mask" in the info has an entry per agent.
    """

    def __init__(self, env: Any) -> None:
        if not isinstance(env.observation_space, Tuple) or len(env.observation_space) != len(env.action_space):
            raise ValueError(
                f"the Tuple action space stands for {len(env.action_space)} agents, so the observation space must be a "
                f"Tuple with a part for each, got {env.observation_space}"
            )
        super().__init__(env, list(env.observation_space), list(env.action_space))

    def by_agent(self, observation: Any, info: Any) -> tuple[ByAgent, ByAgent]:
        infos = dict.fromkeys(self.possible_agents, info)
        if isinstance(info, dict) and info.get("action_mask") is not None:
            masks = self.split(info["action_mask"], "action mask")
            infos = {agent: info | {"action_mask": mask} for agent, mask in masks.items()}
        return self.split(observation, "observation"), infos

    def split(self, value: Any, name: str) -> ByAgent:
        try:
            return dict(zip(self.possible_agents, value, strict=True))
        except (TypeError, ValueError):
            raise ValueError(
                f"an env with Tuple spaces needs one {name} for each of its {len(self.possible_agents)} agents, "
                f"got {value!r}"
            ) from None

    def join(self, values: Mapping[Any, Any]) -> Any:
        return tuple(values[agent] for agent in self.possible_agents)

    def step(self, actions: Mapping[Any, Any]) -> Step:
        observation, rewards, terminated, truncated, info = self.returned = self.env.step(self.join(actions))
        observations, infos = self.by_agent(observation, info)
        terminations = self._flags(terminated)
        truncations = self._flags(truncated)
        self.agents = [agent for agent in self.possible_agents if not (terminations[agent] or truncations[agent])]
        return observations, self.split(rewards, "reward"), terminations, truncations, infos

    def _flags(self, flags: Any) -> ByAgent:
        if isinstance(flags, list | tuple) or getattr(flags, "ndim", 0) > 0:
            return self.split(np.asarray(flags, bool).tolist(), "end flag")
        return dict.fromkeys(self.possible_agents, bool(flags))


def gym_adapter(env: gymnasium.Env[Any, Any]) -> GymAdapter:
    """Return a Gymnasium env as a parallel env, with an agent for each part of a `Tuple` action space."""
    return TupleAgents(env) if isinstance(env.action_space, Tuple) else SingleAgent(env)


def as_parallel(env: Any) -> Env:
    """Return a game, a Gymnasium env, a parallelisable AEC env or a parallel env as a parallel env."""
    if isinstance(env, MarkovGame):
        return MarkovGameEnv(env)
    if isinstance(env, gymnasium.Env):
        return gym_adapter(env)
    if isinstance(env, AECEnv):
        if not env.metadata.get("is_parallelizable"):
            raise ValueError(
                f"{env} is an AEC env that is not marked as parallelisable, and {TURN_BASED}. "
                'If its agents do move at once, set "is_parallelizable" in its metadata'
            )
        return aec_to_parallel(env)
    if not isinstance(env, ParallelEnv):
        raise ValueError(f"env must be a PettingZoo env, a Gymnasium env or a MarkovGame, got {type(env).__name__}")
    if any(isinstance(layer, turn_based_aec_to_parallel_wrapper) for layer in layers(env)):
        raise ValueError(TURN_BASED)
    return env
