"""How a game is stepped. The env, the vector env and the collector all step it here.

An observation is `period * S + state`, and H * S once the game is over. A cell is a flat index into (H, S, *A). Each
reset and each step uses one row of uniform numbers: the first picks the state, and the rest are the reward noise.
"""

from collections.abc import Sequence

import numpy as np

from ..data.game import MarkovGame
from ..values.arrays import Floats, Ints
from .sampling import Distributions, UniformStream


class Dynamics:
    """Where a game starts, where each cell leads and what it pays.

    `start` and `step` serve many copies of the game at once. `start_one` and `step_one` give the same for one copy in
    Python numbers, which is about ten times as fast as arrays of length one.
    """

    def __init__(self, game: MarkovGame) -> None:
        if not isinstance(game, MarkovGame):
            raise ValueError(f"game must be a MarkovGame, got {type(game).__name__}")
        self.game = game
        self.mean_rewards = game.rewards.reshape(-1, game.n_agents)
        self.final_observation = game.horizon * game.n_states
        self._initial = Distributions(game.initial)
        self._transitions = Distributions(game.transitions)
        self._last_period = game.horizon - 1
        self._agents = range(game.n_agents)
        self._noise = game.noise

    def uniforms(self, seed: int | None) -> UniformStream:
        """Return the stream of random numbers that `seed` starts."""
        n_noisy_rewards = self.game.n_agents if self._noise else 0
        return UniformStream(seed, 1 + n_noisy_rewards, stream=0)

    def start(self, uniforms: Floats) -> Ints:
        """Return a first state for each row of `uniforms`."""
        return self._initial.draw(np.zeros(len(uniforms), np.intp), uniforms[:, 0])

    def start_one(self, uniforms: Sequence[float]) -> int:
        """Return a first state."""
        return self._initial.draw_one(0, uniforms[0])

    def step(self, period: int, states: Ints, actions: Ints, uniforms: Floats) -> tuple[Floats, Ints]:
        """Return the rewards (B, n) of `actions` (B, n) in `states` (B,), and the next states, or 0 at the end."""
        cells = states + np.intp(period * self.game.n_states)
        for size, own in zip(self.game.n_actions, actions.T, strict=True):
            cells *= size
            cells += own
        rewards: Floats = self.mean_rewards.take(cells, 0)
        if self._noise:
            for agent, own_rewards in enumerate(rewards.T):
                own_rewards += self._noise * (2 * uniforms[:, 1 + agent] - 1)
        if period == self._last_period:
            return rewards, np.zeros_like(states)
        return rewards, self._transitions.draw(cells, uniforms[:, 0])

    def step_one(self, period: int, cell: int, uniforms: Sequence[float]) -> tuple[list[float], int]:
        """Return the rewards of one cell, and the next state, or 0 at the end."""
        rewards: list[float] = self.mean_rewards[cell].tolist()
        if self._noise:
            for agent in self._agents:
                rewards[agent] += self._noise * (2 * uniforms[1 + agent] - 1)
        if period == self._last_period:
            return rewards, 0
        return rewards, self._transitions.draw_one(cell, uniforms[0])
