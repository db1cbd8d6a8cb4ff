"""Many copies of a game, stepped as arrays."""

from typing import Any

import numpy as np
from gymnasium.spaces import MultiDiscrete
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from ..data.game import MarkovGame
from ..values.arrays import Bools, Floats, Ints, count, expect_shape, indices, numeric
from ..values.limits import MAX_ENTRIES, check_size
from .dynamics import Dynamics
from .env import NO_EPISODE


class MarkovGameVectorEnv:
    """B = `num_envs` copies of `game`, with the observations and actions of `MarkovGameEnv` as (B, n) arrays.

    The copies keep in step. The step that ends their episodes also starts the next ones, and returns their first
    observations.
    """

    def __init__(self, game: MarkovGame, num_envs: int) -> None:
        self._dynamics = Dynamics(game)
        self.game = game
        self.num_envs = count(num_envs, "num_envs")
        check_size(self.num_envs * game.n_agents, MAX_ENTRIES, "actions per step (copies x agents)")
        self.single_observation_space = MultiDiscrete([self._dynamics.final_observation + 1] * game.n_agents)
        self.single_action_space = MultiDiscrete(list(game.n_actions))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._uniforms = self._dynamics.uniforms(None)
        self._period = 0
        self._states: Ints | None = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Ints, dict[str, Any]]:
        """Start an episode in every copy. Without a seed the random stream continues."""
        if seed is not None:
            self._uniforms = self._dynamics.uniforms(seed)
        return self._enter(0, self._dynamics.start(self._uniforms.next_rows(self.num_envs))), {}

    def step(self, actions: ArrayLike) -> tuple[Ints, Floats, Bools, Bools, dict[str, Any]]:
        """Return observations (B, n), rewards (B, n), terminations (B,), truncations (B,) and an empty info."""
        if self._states is None:
            raise ValueError(NO_EPISODE)
        expect_shape(numeric(actions, "actions"), "actions", (self.num_envs, self.game.n_agents), "(B, n)")
        played = indices(actions, "actions", self.game.n_actions)
        uniforms = self._uniforms.next_rows(self.num_envs)
        rewards, next_states = self._dynamics.step(self._period, self._states, played, uniforms)
        over = self._period + 1 == self.game.horizon
        observations = self.reset()[0] if over else self._enter(self._period + 1, next_states)
        return observations, rewards, np.full(self.num_envs, over), np.zeros(self.num_envs, bool), {}

    def _enter(self, period: int, states: Ints) -> Ints:
        """Move the copies to `states`, and return their observations."""
        self._period = period
        self._states = states
        observations = states + np.int64(period * self.game.n_states)
        return np.stack([observations] * self.game.n_agents, 1)
