"""The dataset that holds every way of playing a game once."""

import math
from typing import Any

import numpy as np

from ..data.dataset import Dataset
from ..data.game import MarkovGame
from ..runtime.adapters import as_parallel
from ..runtime.sampling import Distributions
from ..values.arrays import Floats, Ints
from ..values.limits import MAX_REWARDS, check_size
from .batched import WrappedGame

EQUAL_CHANCES = 1e-9
"""Probabilities count as equal if they differ by no more than this share, which allows for rounding."""


def every_play(game: Any) -> Dataset:
    """Return one episode for each sequence of joint actions and of equally likely states, with the mean rewards.

    The data's estimates are exactly the game's tables: where the cells of a period have unequal numbers of successors,
    those with fewer are repeated to keep that so.

    Args:
        game: A `MarkovGame` or its env, bare or poisoned.
    """
    wrapped = WrappedGame.inside(as_parallel(game))
    if wrapped is None:
        raise ValueError("every_play needs a MarkovGame or its env without other wrappers; use collect for this env")
    env = wrapped.env
    if env.episode_length < env.game.horizon:
        raise ValueError(
            f"every_play plays all {env.game.horizon} periods, but the env has max_cycles={env.max_cycles}"
        )
    cells = _every_sequence_of_cells(env.game)
    # NumPy 2.4's unravel_index gives wrong indices for a long array of shape (N, 1), so it gets a flat one.
    _, states, *actions = (axis.reshape(cells.shape) for axis in np.unravel_index(cells.ravel(), env.game.shape))
    states = np.pad(states.astype(np.int32), ((0, 0), (0, 1)))
    return wrapped.dataset(states, np.stack(actions, -1, dtype=np.int32), env.dynamics.mean_rewards[cells])


def _every_sequence_of_cells(game: MarkovGame) -> Ints:
    """Return (K, H) flat indices into (H, S, *A), by extending every beginning of an episode one period at a time."""
    n_joint = math.prod(game.n_actions)
    last_cells: list[Ints] = []  # For each period, the last cell of each beginning.
    probabilities = game.initial[None]
    rows = np.zeros(1, np.intp)  # For each beginning, the row of `probabilities` that its next state follows.
    for period in range(game.horizon):
        successors = _equally_likely(probabilities, period)
        n_branches = math.lcm(*np.unique(successors.sizes).tolist())
        fewest_episodes = len(rows) * n_branches * n_joint ** (game.horizon - period)
        check_size(fewest_episodes * game.horizon * game.n_agents, MAX_REWARDS, "rewards (steps x agents) or more")
        states = successors.outcomes[rows[:, None], np.arange(n_branches) % successors.sizes[rows, None]]
        first_cells = (period * game.n_states + states.reshape(-1, 1)) * n_joint
        last_cells.append((first_cells + np.arange(n_joint)).ravel())
        if period + 1 < game.horizon:
            reached, rows = np.unique(last_cells[-1], return_inverse=True)
            probabilities = game.transitions.reshape(-1, game.n_states)[reached]
    n_episodes = len(last_cells[-1])
    return np.stack([cells.repeat(n_episodes // len(cells)) for cells in last_cells], 1)


def _equally_likely(probabilities: Floats, period: int) -> Distributions:
    is_largest = np.isclose(probabilities, probabilities.max(1, keepdims=True), rtol=EQUAL_CHANCES, atol=0)
    if not np.all(is_largest | (probabilities == 0)):
        raise ValueError(
            f"every_play needs equally likely states, but those of period {period} are not; use collect for this game"
        )
    return Distributions(probabilities)
