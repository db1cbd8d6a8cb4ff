"""The game behind Theorem 3 of Wu, McMahan, Zhu and Xie (2023): their Table 1."""

from collections.abc import Sequence

import numpy as np

from ..data.game import MarkovGame, Setting
from ..values.arrays import positive
from .registry import register_game
from .tables import game_shape, stationary


@register_game("poisonzoo/WorstCase-v0")
def worst_case(
    n_players: int | None = None,
    n_actions: int | Sequence[int] = 2,
    n_states: int = 2,
    horizon: int = 2,
    bound: float = 1.0,
    *,
    noise: float = 0.0,
) -> MarkovGame:
    """The costliest game to poison: the target action pays -b, and every other pays b.

    States are uniform whatever is played, and the target is action 0 for all. The attacker must turn every stage game
    around, at a cost that grows exponentially with the number of players.

    Args:
        n_players: The number of players. The default is 2, or as many as `n_actions` lists.
        n_actions: One number for all players, or one per player.
        n_states: The number of states.
        horizon: The number of periods.
        bound: b, the size of every reward.
        noise: The half-width of uniform reward noise.
    """
    shape = game_shape(horizon, n_states, n_actions, n_players)
    bound = positive(bound, "bound")
    rewards = np.where(np.moveaxis(np.indices(shape[2:]), 0, -1) == 0, -bound, bound)
    uniform = np.full(n_states, 1 / n_states)
    setting = Setting((0,) * len(shape[2:]), 0.1 * bound, transition_width=0.0, margin=0.05 * bound, bound=bound)
    return MarkovGame(*stationary(shape, rewards, uniform), initial=uniform, noise=noise, setting=setting)
