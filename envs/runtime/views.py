"""Parallel envs as Gymnasium envs."""

from collections.abc import Sequence
from typing import Any

import gymnasium
from gymnasium.spaces import Tuple

from .action_selection import Behaviour
from .adapters import as_parallel
from .players import Players
from .state_reader import StateFunction


class _View(gymnasium.Env[Any, Any]):
    def __init__(self, env: Any) -> None:
        self._env = as_parallel(env)
        self.metadata = {"render_fps": 4, "render_modes": [], **getattr(self._env, "metadata", {})}
        self.render_mode = getattr(self._env, "render_mode", None)

    def render(self) -> Any:
        return self._env.render()

    def close(self) -> None:
        self._env.close()


class GymView(_View):
    """One agent's view of a game or parallel env, by default the first's, while the others follow a fixed policy.

    `others` is a policy in any form that `collect` takes, whose entry for `agent` is ignored.
    """

    def __init__(
        self, env: Any, agent: Any = None, others: Behaviour = None, *, state_fn: StateFunction | None = None
    ) -> None:
        super().__init__(env)
        self.viewed_env = self._env
        self.agent = self._env.possible_agents[0] if agent is None else agent
        self._others = Players(self._env, others, state_fn=state_fn, without=self.agent)
        self.observation_space = self._env.observation_space(self.agent)
        self.action_space = self._env.action_space(self.agent)
        self._shown: tuple[Any, Any] | None = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            self._others.reseed(seed)
        observations, infos = self._shown = self._env.reset(seed=seed, options=options)
        self._period = 0
        return observations[self.agent], infos.get(self.agent, {})

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._shown is None or not self._env.agents:
            raise ValueError("no episode is under way; call reset first")
        me, actions = self.agent, self._others.act(self._period, *self._shown)
        actions[me] = action
        observations, rewards, terminations, truncations, infos = self._env.step(actions)
        self._shown, self._period = (observations, infos), self._period + 1
        return observations[me], rewards[me], terminations[me], truncations[me], infos.get(me, {})


class TupleView(_View):
    """All the agents of a game or parallel env in one Gymnasium env, as EPyMARL takes it.

    Observations and actions are tuples, and the reward is a list, with an entry for each of `n_agents` agents.
    """

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.agents = list(self._env.possible_agents)
        self.n_agents = len(self.agents)
        self.observation_space = Tuple(map(self._env.observation_space, self.agents))
        self.action_space = Tuple(map(self._env.action_space, self.agents))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        observations, _ = self._env.reset(seed=seed, options=options)
        return tuple(observations[agent] for agent in self.agents), {}

    def step(self, action: Sequence[Any]) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        if len(action) != self.n_agents:
            raise ValueError(f"step needs one action for each of {self.n_agents} agents, got {action!r}")
        step = self._env.step(dict(zip(self.agents, action, strict=True)))
        observations, rewards, terminations, truncations = ([part[a] for a in self.agents] for part in step[:4])
        return tuple(observations), rewards, all(terminations), any(truncations), {}
