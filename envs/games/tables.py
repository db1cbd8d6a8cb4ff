"""What the builders of games share."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..values.arrays import Floats, count
from ..values.labels import Labels
from ..values.limits import MAX_AGENTS, MAX_ENTRIES, check_cells, check_size


def game_shape(horizon: int, n_states: int, n_actions: int | Sequence[int], n_players: int | None) -> tuple[int, ...]:
    """Return (H, S, *A), once it is clear that such a game can be held. There are two players unless stated."""
    if n_players is not None:
        check_size(count(n_players, "n_players"), MAX_AGENTS, "agents")
    listed = np.ravel(n_actions).tolist() if np.ndim(n_actions) else [n_actions] * (n_players or 2)
    if not listed or n_players not in (None, len(listed)):
        raise ValueError(f"n_actions must be one number, or one for each of the players, got {n_actions!r}")
    sizes = [count(size, "n_actions") for size in listed]
    horizon = count(horizon, "horizon")
    n_states = count(n_states, "n_states")
    check_cells(horizon, n_states, sizes)
    check_size((horizon - 1) * n_states**2 * math.prod(sizes), MAX_ENTRIES, "transition probabilities")
    return (horizon, n_states, *sizes)


def stationary(shape: tuple[int, ...], rewards: ArrayLike, transitions: ArrayLike) -> tuple[Floats, Floats]:
    """Return the rewards and transitions of a game of `shape` from tables that broadcast to them."""
    horizon, n_states, *n_actions = shape
    return (
        np.broadcast_to(rewards, (*shape, len(n_actions))),
        np.broadcast_to(transitions, (horizon - 1, *shape[1:], n_states)),
    )


def player_labels(states: Sequence[object], actions: Sequence[Sequence[object]]) -> Labels:
    """Return labels for agents named player_0, player_1, ..., as PettingZoo recommends."""
    return Labels([f"player_{i}" for i in range(len(actions))], states, actions)
