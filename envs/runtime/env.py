"""The PettingZoo parallel env of any `MarkovGame`."""

import math
from bisect import bisect
from collections.abc import Mapping
from operator import index
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete
from pettingzoo import ParallelEnv

from ..data.game import MarkovGame
from ..values.arrays import Ints, count
from .dynamics import Dynamics, strides
from .flat import HoldsFlat, flat

Env = ParallelEnv[Any, Any, Any]
ByAgent = dict[Any, Any]
Step = tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]
CACHE = 1_000_000
"""A cache that speeds up stepping is emptied when it holds about this many numbers."""


class MarkovGameEnv(HoldsFlat, Env):
    """Steps `game`. Actions are indices into `game.labels.actions`, and episodes terminate after H steps.

    Every player observes `period * S + state`, and H * S at the end; `state()` is the array [period, state]. With
    `max_cycles`, a longer game is truncated after that many steps.
    """

    def __init__(self, game: MarkovGame, render_mode: str | None = None, max_cycles: int | None = None) -> None:
        self.dynamics = Dynamics(game)
        self.metadata = {"name": "markov_game_v0", "render_modes": ["ansi", "human"], "is_parallelizable": True}
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise ValueError(f'render_mode must be "ansi", "human" or None, got {render_mode!r}')
        self.render_mode = render_mode
        self.max_cycles = None if max_cycles is None else count(max_cycles, "max_cycles")
        self.possible_agents, self.agents = list(game.labels.agents), []
        seats = list(zip(self.possible_agents, game.n_actions, strides(game.n_actions), strict=True))
        self.observation_spaces = {agent: Discrete(self.dynamics.over + 1) for agent in self.possible_agents}
        self.action_spaces = {agent: Discrete(size) for agent, size, _ in seats}
        self.state_space = Box(0, np.array([game.horizon, max(game.n_states - 1, 1)]), dtype=np.int64)
        self.uniforms = self.dynamics.uniforms(None)
        self.observation = 0
        """What the players last observed."""
        self._offsets = [(agent, {a: a * stride for a in range(size)}) for agent, size, stride in seats]
        self._joint, self._n_states, self._noise = math.prod(game.n_actions), game.n_states, game.noise
        self._columns = [(agent, i) for i, agent in enumerate(self.possible_agents)]
        moves = self.dynamics.moves
        self._successors, self._edges, self._width = flat(moves.outcomes), flat(moves.edges), moves.width
        self._means, self._n_agents, self._horizon = flat(game.rewards), game.n_agents, game.horizon
        self._no, self._yes = (dict.fromkeys(self.possible_agents, flag) for flag in (False, True))
        self._start, self._period, self._cell = self.dynamics.start.row(0), 0, -1
        self._views: dict[int, ByAgent] = {}

    @property
    def game(self) -> MarkovGame:
        return self.dynamics.game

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
        outcomes, edges = self._start
        drawn = (self.uniforms.ready or self.uniforms.refill()).pop()
        self.observation = outcomes[bisect(edges, drawn[0])]
        observations = self._views.get(self.observation) or self._view()
        self.agents, self._period, self._cell = self.possible_agents.copy(), 0, -1
        if self.render_mode == "human":
            self.render()
        infos: ByAgent = {}
        for agent in self.agents:
            infos[agent] = {}
        return observations.copy(), infos

    def step(self, actions: Mapping[Any, Any]) -> Step:
        """Play one action index an agent."""
        if not self.agents:
            raise ValueError("no episode is under way; call reset first")
        cell = self.observation * self._joint
        infos: ByAgent = {}
        try:
            for agent, offsets in self._offsets:
                cell += offsets[index(actions[agent])]
                infos[agent] = {}
        except (LookupError, TypeError):
            raise ValueError(f"step needs an action from each of {self.action_spaces}, got {actions!r}") from None
        drawn = (self.uniforms.ready or self.uniforms.refill()).pop()
        rewards, first, noise = {}, cell * self._n_agents, self._noise
        for agent, i in self._columns:
            mean = self._means[first + i]
            rewards[agent] = mean + noise * (2 * drawn[1 + i] - 1) if noise else mean
        self._period = period = self._period + 1
        self._cell, state = cell, 0
        terminations = truncations = self._no
        if period == self._horizon:
            self.agents, terminations = [], self._yes
        else:
            row = cell * self._width
            state = self._successors[bisect(self._edges, drawn[0], row, row + self._width - 1)]
            if period == self.max_cycles:
                self.agents, truncations = [], self._yes
        self.observation = period * self._n_states + state
        observations = self._views.get(self.observation) or self._view()
        if self.render_mode == "human":
            self.render()
        return observations.copy(), rewards, terminations.copy(), truncations.copy(), infos

    def _view(self) -> ByAgent:
        if len(self._views) * len(self.possible_agents) >= CACHE:
            self._views.clear()
        self._views[self.observation] = view = dict.fromkeys(self.possible_agents, np.int64(self.observation))
        return view

    def state(self) -> Ints:
        """Return [period, state index], which is [H, 0] once the game is over."""
        return np.array(divmod(self.observation, self._n_states), np.int64)

    def render(self) -> str | None:
        """Describe the last joint action and where it led. Rewards are left out, as a wrapper may change them."""
        labels, (period, state) = self.game.labels, self.state().tolist()
        text = "game over" if period == self.game.horizon else labels.describe(period, state)
        if self._cell >= 0:
            played = labels.joint_label(np.unravel_index(self._cell, self.game.shape)[2:])
            text = f"played ({', '.join(map(str, played))}) -> {text}"
        if self.render_mode != "human":
            return text
        print(text)
        return None
