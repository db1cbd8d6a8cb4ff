"""Parallel envs as Gymnasium envs."""

from collections.abc import Sequence
from typing import Any

from gymnasium.spaces import Tuple

from ..values.labels import listing
from .action_selection import Behaviour
from .adapters import View
from .env import NO_EPISODE, ByAgent
from .players import Players
from .state_reader import StateFunction


class GymView(View):
    """One agent's view of a game or parallel env, while the others follow a fixed policy.

    The view's episode ends when its agent's does, whether the others have finished earlier or would play on.

    Args:
        env: A game, or any env that `collect` takes.
        agent: The agent that is shown. The default is the first.
        others: A policy in any form that `collect` takes, whose entry for `agent` is ignored.
        state_fn: How `others` read states, as in `collect`.
        masks: Whether `others` keep to the env's action masks.
    """

    def __init__(
        self,
        env: Any,
        agent: Any = None,
        others: Behaviour = None,
        *,
        state_fn: StateFunction | None = None,
        masks: bool = True,
    ) -> None:
        super().__init__(env)
        self.agent = self.viewed_env.possible_agents[0] if agent is None else agent
        self.agents = [self.agent]
        self._others = Players(self.viewed_env, others, state_fn=state_fn, masks=masks, without=self.agent)
        self.observation_space = self.viewed_env.observation_space(self.agent)
        self.action_space = self.viewed_env.action_space(self.agent)
        self._period = 0
        self._shown: tuple[ByAgent, ByAgent] | None = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            self._others.reseed(seed)
        observations, infos = self._shown = self.viewed_env.reset(seed=seed, options=options)
        _require_present(self.viewed_env.possible_agents, observations)
        self._period = 0
        return observations[self.agent], infos.get(self.agent, {})

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        agent = self.agent
        if self._shown is None or agent not in self.viewed_env.agents:
            raise ValueError(NO_EPISODE)
        actions = self._others.act(self._period, *self._shown)
        actions[agent] = action
        self._others.note(actions)
        observations, rewards, terminations, truncations, infos = self.viewed_env.step(actions)
        self._period += 1
        self._shown = (observations, infos)
        return observations[agent], rewards[agent], terminations[agent], truncations[agent], infos.get(agent, {})


class TupleView(View):
    """All the agents of a game or parallel env in one Gymnasium env, as EPyMARL takes it.

    Observations and actions are tuples, and the reward is a list, with an entry for each of `n_agents` agents. Masks in
    the agents' infos become a tuple under "action_mask". An agent that has finished keeps its last observation, is
    paid 0, and has its action ignored. The episode ends when every agent's has.
    """

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.agents = list(self.viewed_env.possible_agents)
        self.n_agents = len(self.agents)
        self.observation_space = Tuple(map(self.viewed_env.observation_space, self.agents))
        self.action_space = Tuple(map(self.viewed_env.action_space, self.agents))
        self._playing: list[Any] = []
        self._observations: ByAgent = {}
        self._terminations: ByAgent = {}
        self._truncations: ByAgent = {}

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        observations, infos = self.viewed_env.reset(seed=seed, options=options)
        _require_present(self.agents, observations)
        self._playing = self.agents
        self._terminations = dict.fromkeys(self.agents, False)
        self._truncations = dict.fromkeys(self.agents, False)
        return self._show(observations, infos)

    def step(self, action: Sequence[Any]) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        if len(action) != self.n_agents:
            raise ValueError(f"step needs one action for each of {self.n_agents} agents, got {action!r}")
        if not self._playing:
            raise ValueError(NO_EPISODE)
        actions = {agent: own for agent, own in zip(self.agents, action, strict=True) if agent in self._playing}
        observations, rewards, terminations, truncations, infos = self.viewed_env.step(actions)
        for agent in self._playing:
            self._terminations[agent] = terminations[agent]
            self._truncations[agent] = truncations[agent]
        self._playing = [agent for agent in self._playing if not (terminations[agent] or truncations[agent])]
        terminated = all(self._terminations.values())
        truncated = not self._playing and any(self._truncations.values())
        observation, info = self._show(observations, infos)
        return observation, [rewards.get(agent, 0.0) for agent in self.agents], terminated, truncated, info

    def _show(self, observations: ByAgent, infos: ByAgent) -> tuple[Any, dict[str, Any]]:
        self._observations.update(observations)
        masks = {agent: infos.get(agent, {}).get("action_mask") for agent in self._playing}
        is_masked = any(mask is not None for mask in masks.values())
        info = {"action_mask": tuple(map(masks.get, self.agents))} if is_masked else {}
        return tuple(self._observations[agent] for agent in self.agents), info


def _require_present(agents: list[Any], observations: ByAgent) -> None:
    if absent := [agent for agent in agents if agent not in observations]:
        raise ValueError(
            f"there is no first observation for {listing(absent)}; an agent that joins late is not supported"
        )
