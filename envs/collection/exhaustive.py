"""The dataset that holds every way of playing a game once."""

import math
from typing import Any

import numpy as np

from ..data.dataset import Dataset
from ..runtime.adapters import as_parallel
from ..runtime.sampling import Lotteries
from ..values.arrays import Floats, Ints
from ..values.limits import MAX_REWARDS, check_size
from .batched import game_dataset, layers


def _branches(probabilities: Floats, period: int) -> tuple[Lotteries, int]:
    """Return the outcomes of rows of equally likely ones, and the fewest branches that each row can share evenly."""
    if not np.all((probabilities == 0) | np.isclose(probabilities, probabilities.max(1, keepdims=True), 1e-9, 0)):
        raise ValueError(
            f"every_play needs equally likely states, but those of period {period} are not; use collect for this game"
        )
    lotteries = Lotteries(probabilities)
    return lotteries, math.lcm(*np.unique(lotteries.sizes).tolist())


def every_play(game: Any) -> Dataset:
    """Return one episode for each sequence of joint actions and of equally likely states, with the mean rewards.

    `game` is a `MarkovGame` or its env. The data's estimates are exactly the game's tables: where the cells of a period
    have unequal numbers of successors, those with fewer are repeated to keep that so.
    """
    known = layers(as_parallel(game))
    if known is None:
        raise ValueError("every_play needs a MarkovGame or its env without other wrappers; use collect for this env")
    env, wrappers = known
    game, joint = env.game, math.prod(env.game.n_actions)
    if (env.max_cycles or game.horizon) < game.horizon:
        raise ValueError(f"every_play plays all {game.horizon} periods, but the env has max_cycles={env.max_cycles}")
    played: list[Ints] = []  # For each period, the last cell of each distinct beginning of an episode.
    rows, probabilities = np.zeros(1, np.intp), game.initial[None]
    for period in range(game.horizon):
        lotteries, branches = _branches(probabilities, period)
        least = len(rows) * branches * joint ** (game.horizon - period)
        check_size(least * game.horizon * game.n_agents, MAX_REWARDS, "rewards (steps x agents) or more")
        states = lotteries.outcomes[rows[:, None], np.arange(branches) % lotteries.sizes[rows, None]]
        played.append(((period * game.n_states + states.reshape(-1, 1)) * joint + np.arange(joint)).ravel())
        if period + 1 < game.horizon:
            reached, rows = np.unique(played[-1], return_inverse=True)
            probabilities = game.transitions.reshape(-1, game.n_states)[reached]
    cells = np.stack([own.repeat(len(played[-1]) // len(own)) for own in played], 1)
    # NumPy 2.4's unravel_index gives wrong indices for a long array of shape (N, 1), so it gets a flat one.
    _, visited, *actions = (axis.reshape(cells.shape) for axis in np.unravel_index(cells.ravel(), game.shape))
    visited = np.pad(visited.astype(np.int32), ((0, 0), (0, 1)), constant_values=-1)
    return game_dataset(game, visited, np.stack(actions, -1, dtype=np.int32), env.dynamics.means[cells], wrappers)
