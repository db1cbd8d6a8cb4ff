"""The PettingZoo parallel env of any `MarkovGame`."""

import math
from bisect import bisect
from collections.abc import Mapping
from operator import index
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete
from pettingzoo import ParallelEnv

from ..arrays import Ints, count
from ..game import MarkovGame
from .dynamics import Dynamics, strides

Env = ParallelEnv[Any, Any, Any]
ByAgent = dict[Any, Any]
Step = tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]
CACHE = 1_000_000
"""Stepping keeps about this many numbers as Python objects, which are much quicker to read than arrays."""


class MarkovGameEnv(Env):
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
        self._joint, self._n_states = math.prod(game.n_actions), game.n_states
        self._noise, self._over = game.noise, self.dynamics.over
        self._columns = [(agent, 1 + i) for i, agent in enumerate(self.possible_agents)]
        self._no, self._yes = (dict.fromkeys(self.possible_agents, flag) for flag in (False, True))
        self._start, self._period, self._cell = self.dynamics.start.row(0), 0, -1
        self._cells: dict[int, tuple[ByAgent, list[int], list[float]]] = {}
        self._views: dict[int, ByAgent] = {}

    @property
    def game(self) -> MarkovGame:
        return self.dynamics.game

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
        means, outcomes, edges = self._cells.get(cell) or self._load(cell)
        drawn = (self.uniforms.ready or self.uniforms.refill()).pop()
        rewards = means.copy()
        if self._noise:
            for agent, k in self._columns:
                rewards[agent] += self._noise * (2 * drawn[k] - 1)
        self._period += 1
        self.observation = self._period * self._n_states + outcomes[bisect(edges, drawn[0])]
        observations = self._views.get(self.observation) or self._view()
        self._cell = cell
        terminations = truncations = self._no
        if self.observation == self._over:
            self.agents, terminations = [], self._yes
        elif self._period == self.max_cycles:
            self.agents, truncations = [], self._yes
        if self.render_mode == "human":
            self.render()
        return observations.copy(), rewards, terminations.copy(), truncations.copy(), infos

    def _load(self, cell: int) -> tuple[ByAgent, list[int], list[float]]:
        moves = self.dynamics.moves
        if len(self._cells) * (moves.width + len(self.agents)) >= CACHE:
            self._cells.clear()
        means = dict(zip(self.agents, self.dynamics.means[cell].tolist(), strict=True))
        self._cells[cell] = entry = (means, *(moves.row(cell) if cell < len(moves.sizes) else ([0], [])))
        return entry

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
