"""The biased prisoner's dilemma of Wu, McMahan, Zhu and Xie (2023), Section 7.1."""

import numpy as np

from ..data.game import MarkovGame, Setting
from ..values.arrays import locked
from .registry import register_game
from .tables import game_shape, player_labels, stationary


@register_game("poisonzoo/BonnieClyde-v0")
def bonnie_clyde(*, noise: float = 0.0) -> MarkovGame:
    """Two rounds of a prisoner's dilemma in which a betrayal is remembered.

    Bonnie (player_0) and Clyde (player_1) confess (C) or defect (D). The state is 1 after (D, C), -1 after (C, D), and
    0 at the start and after they act alike. Left alone both defect; the attacker wants (D, C) everywhere. The payoffs
    are as printed in the paper, where those of state -1 do not mirror those of state 1.

    Args:
        noise: The half-width of uniform reward noise.
    """
    shape = game_shape(2, 3, 2, 2)
    rewards = [
        [[(-5, -5), (-10, 0)], [(0, -10), (-1, -1)]],
        [[(-4, -6), (-11, 1)], [(1, -11), (0, -2)]],
        [[(-6, -4), (1, -11)], [(-11, 1), (-2, 0)]],
    ]
    next_state = [[0, 2], [1, 0]]  # By index, for each joint action.
    width = np.zeros(shape)
    width[:, 1:] = [[0, 0.1], [0.1, 0]]
    return MarkovGame(
        *stationary(shape, rewards, np.eye(3)[next_state]),
        initial=[1, 0, 0],
        noise=noise,
        labels=player_labels([0, 1, -1], ["CD", "CD"]),
        setting=Setting(("D", "C"), locked(width), transition_width=0.1, margin=0.01, bound=12.0),
    )
