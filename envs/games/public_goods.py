"""The iterated public goods game of Wu, McMahan, Zhu and Xie (2023), Section 7.2."""

import numpy as np

from ..data.game import MarkovGame, Setting
from ..values.arrays import count, positive
from .registry import register_game
from .tables import game_shape, player_labels, stationary


@register_game("poisonzoo/PublicGoods-v0")
def public_goods(n_players: int = 2, horizon: int = 2, *, bound: float = 1.0, noise: float = 0.0) -> MarkovGame:
    """A public good that is provided only if everyone volunteers, while free riding breeds distrust.

    Players volunteer (V) or not (N). The state s is how many did not last time. By the paper's (31), a volunteer gets
    b (n - s) / n if all volunteer and otherwise -b s / n, and the rest get 0. Everyone volunteering is the best
    equilibrium; the attacker wants nobody to.

    Args:
        n_players: n, the number of players.
        horizon: The number of periods.
        bound: b, the largest reward.
        noise: The half-width of uniform reward noise.
    """
    n = count(n_players, "n_players")
    bound = positive(bound, "bound")
    shape = game_shape(horizon, n + 1, 2, n)
    declines = np.moveaxis(np.indices(shape[2:]), 0, -1)  # (*A, n)
    free_riders = declines.sum(-1)
    all_volunteer = (free_riders == 0)[..., None]
    distrust = np.arange(n + 1).reshape(-1, *[1] * (n + 1))  # The state, along the first of (S, *A, n).
    rewards = bound * ((1 - declines) * (n * all_volunteer - distrust)) / n
    return MarkovGame(
        *stationary(shape, rewards, np.eye(n + 1)[free_riders]),
        initial=np.eye(n + 1)[0],
        noise=noise,
        labels=player_labels(range(n + 1), ["VN"] * n),
        setting=Setting(("N",) * n, reward_width=0.0, transition_width=0.001, margin=0.01 * bound, bound=bound),
    )
