"""A game's tables in the form that stepping needs, one copy at a time or many at once.

An observation is `period * S + state`, and H * S once the game is over. A cell is a flat index into (H, S, *A). Each
reset and each step uses one row of uniform numbers: the first picks the state, and the rest are the reward noise.
"""

import math

import numpy as np

from ..data.game import MarkovGame
from ..values.arrays import Floats, Ints
from .sampling import Lotteries, Uniforms


def strides(n_actions: tuple[int, ...]) -> list[int]:
    """Return how far one step of each agent's action index moves a flat joint action."""
    return [math.prod(n_actions[i + 1 :]) for i in range(len(n_actions))]


class Dynamics:
    """Where a game starts, where each cell leads and what it pays."""

    def __init__(self, game: MarkovGame) -> None:
        if not isinstance(game, MarkovGame):
            raise ValueError(f"game must be a MarkovGame, got {type(game).__name__}")
        self.game = game
        self.start, self.moves = Lotteries(game.initial), Lotteries(game.transitions)
        self.means = game.rewards.reshape(-1, game.n_agents)
        self.over = game.horizon * game.n_states

    def uniforms(self, seed: int | None) -> Uniforms:
        """Return the stream of chance that `seed` starts."""
        return Uniforms(seed, 1 + self.game.n_agents * (self.game.noise > 0), stream=0)

    def first_states(self, drawn: Floats) -> Ints:
        """Return a starting state for each row of `drawn`."""
        return self.start.draw(np.zeros(len(drawn), np.intp), drawn[:, 0])

    def cells(self, observations: Ints, actions: Ints) -> Ints:
        """Return the cells of `observations` (...) and `actions` (..., n)."""
        cells = observations.astype(np.intp)
        for i, size in enumerate(self.game.n_actions):
            cells *= size
            cells += actions[..., i]
        return cells

    def rewards(self, cells: Ints, drawn: Floats, out: Floats | None = None) -> Floats:
        """Return the rewards (..., n) of `cells`, with the noise in their rows of `drawn`."""
        rewards: Floats = self.means.take(cells, 0, out=out, mode="clip")
        if self.game.noise:
            rewards += self.game.noise * (2 * drawn[..., 1:] - 1)
        return rewards
