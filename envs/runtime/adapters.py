"""Any supported env as a PettingZoo parallel env."""

from collections.abc import Mapping
from typing import Any

import gymnasium
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils.conversions import aec_to_parallel, turn_based_aec_to_parallel_wrapper

from ..data.game import MarkovGame
from .env import ByAgent, Env, MarkovGameEnv, Step

TURN_BASED = "turn-based play is not supported: every agent must act, and be rewarded, at every step"


class SingleAgent(Env):
    """A Gymnasium env as a parallel env with one agent."""

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        self.env, self.metadata = env, env.metadata
        self._game = getattr(env.unwrapped, "viewed_env", None)  # A GymView keeps its game's labels and state.
        self.agent = "player_0" if self._game is None else env.get_wrapper_attr("agent")
        self.possible_agents, self.agents = [self.agent], []
        self.state_space = getattr(self._game, "state_space", None)
        self.state_fn_source = (
            env.get_wrapper_attr("state_fn_source") if env.has_wrapper_attr("state_fn_source") else None
        )

    @property
    def unwrapped(self) -> Any:
        return self if self._game is None else self._game.unwrapped

    def state(self) -> Any:
        return super().state() if self._game is None else self._game.state()

    def observation_space(self, agent: Any) -> Any:
        return self.env.observation_space

    def action_space(self, agent: Any) -> Any:
        return self.env.action_space

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[ByAgent, ByAgent]:
        observation, info = self.env.reset(seed=seed, options=options)
        self.agents = [self.agent]
        return {self.agent: observation}, {self.agent: info}

    def step(self, actions: Mapping[Any, Any]) -> Step:
        agent = self.agent
        observation, reward, terminated, truncated, info = self.env.step(actions[agent])
        if terminated or truncated:
            self.agents = []
        return {agent: observation}, {agent: reward}, {agent: terminated}, {agent: truncated}, {agent: info}


def as_parallel(env: Any) -> Env:
    """Return a game, a Gymnasium env, a parallelisable AEC env or a parallel env as a parallel env."""
    if isinstance(env, MarkovGame):
        return MarkovGameEnv(env)
    if isinstance(env, gymnasium.Env):
        return SingleAgent(env)
    if isinstance(env, AECEnv):
        if not env.metadata.get("is_parallelizable"):
            raise ValueError(
                f"{env} is an AEC env that is not marked as parallelisable, and {TURN_BASED}. "
                'If its agents do move at once, set "is_parallelizable" in its metadata'
            )
        return aec_to_parallel(env)
    if not isinstance(env, ParallelEnv):
        raise ValueError(f"env must be a PettingZoo env, a Gymnasium env or a MarkovGame, got {type(env).__name__}")
    layer: Any = env
    while isinstance(layer, ParallelEnv):
        if isinstance(layer, turn_based_aec_to_parallel_wrapper):
            raise ValueError(TURN_BASED)
        layer = getattr(layer, "env", None)
    return env
