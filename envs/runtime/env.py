"""The PettingZoo parallel env of any `MarkovGame`."""

from collections.abc import Mapping
from operator import index
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete
from pettingzoo import ParallelEnv

from ..data.game import MarkovGame
from ..values.arrays import Ints, count
from .dynamics import Dynamics

Env = ParallelEnv[Any, Any, Any]
ByAgent = dict[Any, Any]
Step = tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]
"""Observations, rewards, terminations, truncations and infos."""
NO_EPISODE = "no episode is under way; call reset first"


class MarkovGameEnv(Env):
    """Steps a game. Actions are indices into `game.labels.actions`, and episodes terminate after H steps.

    Every player observes `period * S + state`, and H * S at the end; `state()` is the array [period, state].

    Args:
        game: The game to play.
        render_mode: "ansi", "human" or None.
        max_cycles: A longer game is truncated after this many steps.
    """

    def __init__(self, game: MarkovGame, render_mode: str | None = None, max_cycles: int | None = None) -> None:
        self.dynamics = Dynamics(game)
        self.metadata = {"name": "markov_game_v0", "render_modes": ["ansi", "human"], "is_parallelizable": True}
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise ValueError(f'render_mode must be "ansi", "human" or None, got {render_mode!r}')
        self.render_mode = render_mode
        self.max_cycles = None if max_cycles is None else count(max_cycles, "max_cycles")
        self.possible_agents = list(game.labels.agents)
        self.agents = []
        self._numbered_agents = list(enumerate(self.possible_agents))
        self._action_counts = list(zip(self.possible_agents, game.n_actions, strict=True))
        self.action_spaces = {agent: Discrete(size) for agent, size in self._action_counts}
        self.observation_spaces = {
            agent: Discrete(self.dynamics.final_observation + 1) for agent in self.possible_agents
        }
        self.state_space = Box(0, np.array([game.horizon, max(game.n_states - 1, 1)]), dtype=np.int64)
        self.uniforms = self.dynamics.uniforms(None)
        self.period = 0
        self.state_index = 0
        self._last_cell: int | None = None
        self._horizon = game.horizon
        self._n_states = game.n_states
        self._observations = np.arange(self.dynamics.final_observation + 1, dtype=np.int64)  # Faster than converting.
        self._nobody = dict.fromkeys(self.possible_agents, False)
        self._everybody = dict.fromkeys(self.possible_agents, True)

    @property
    def game(self) -> MarkovGame:
        return self.dynamics.game

    @property
    def episode_length(self) -> int:
        return min(self._horizon, self.max_cycles or self._horizon)

    @property
    def np_random(self) -> np.random.Generator:
        """A generator for wrappers, seeded by `reset`. SuperSuit's frame skipping draws from it."""
        return self.uniforms.spare

    def observation_space(self, agent: Any) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: Any) -> Any:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[ByAgent, ByAgent]:
        """Start an episode. Without a seed the random stream continues."""
        if seed is not None:
            self.uniforms = self.dynamics.uniforms(seed)
        self.agents = self.possible_agents.copy()
        self.period = 0
        self.state_index = self.dynamics.start_one(self.uniforms.next_row())
        self._last_cell = None
        return self._show()

    def step(self, actions: Mapping[Any, Any]) -> Step:
        """Play one action index per agent."""
        if not self.agents:
            raise ValueError(NO_EPISODE)
        cell = self.period * self._n_states + self.state_index
        try:
            for agent, size in self._action_counts:
                action = index(actions[agent])
                if not 0 <= action < size:
                    raise IndexError(action)
                cell = cell * size + action
        except (LookupError, TypeError):
            raise ValueError(f"step needs an action from each of {self.action_spaces}, got {actions!r}") from None
        paid, self.state_index = self.dynamics.step_one(self.period, cell, self.uniforms.next_row())
        rewards = {}
        for position, agent in self._numbered_agents:
            rewards[agent] = paid[position]
        self.period += 1
        self._last_cell = cell
        terminations = truncations = self._nobody
        if self.period == self._horizon:
            terminations = self._everybody
            self.agents = []
        elif self.period == self.max_cycles:
            truncations = self._everybody
            self.agents = []
        observations, infos = self._show()
        return observations, rewards, terminations.copy(), truncations.copy(), infos

    def _show(self) -> tuple[ByAgent, ByAgent]:
        """Return the observations and infos. The dicts are new, because training code writes into them."""
        if self.render_mode == "human":
            self.render()
        observation = self._observations[self.period * self._n_states + self.state_index]
        observations: ByAgent = {}
        infos: ByAgent = {}
        for agent in self.possible_agents:
            observations[agent] = observation
            infos[agent] = {}
        return observations, infos

    def state(self) -> Ints:
        """Return [period, state index], which is [H, 0] once the game is over."""
        return np.array([self.period, self.state_index], np.int64)

    def render(self) -> str | None:
        """Describe the last joint action and where it led. Rewards are left out, as a wrapper may change them."""
        labels = self.game.labels
        text = "game over" if self.period == self._horizon else labels.describe(self.period, self.state_index)
        if self._last_cell is not None:
            played = labels.joint_label(np.unravel_index(self._last_cell, self.game.shape)[2:])
            text = f"played ({', '.join(map(str, played))}) -> {text}"
        if self.render_mode != "human":
            return text
        print(text)
        return None


def exact_game(env: object) -> MarkovGame | None:
    """Return the game whose exact returns are those of `env`. A wrapper, a subclass or a cut could change them."""
    return env.game if type(env) is MarkovGameEnv and env.max_cycles is None else None
