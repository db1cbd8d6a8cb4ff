"""Classic matrix games."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..data.game import MarkovGame
from ..values.arrays import finite
from ..values.labels import listing
from .registry import register_game
from .tables import game_shape, player_labels, stationary


def _symmetric(own: list[list[int]]) -> Any:
    return np.stack([own, np.transpose(own)], -1).tolist()


MATRIX_GAMES: dict[str, tuple[tuple[str, ...], Any]] = {
    "prisoners-dilemma": (("C", "D"), _symmetric([[-1, -3], [0, -2]])),
    "stag-hunt": (("C", "D"), _symmetric([[2, 0], [1, 1]])),
    "chicken": (("C", "D"), _symmetric([[0, -2], [1, -4]])),
    "coordination": (("A", "B"), _symmetric([[1, 0], [0, 1]])),
    "battle-of-the-sexes": (("A", "B"), [[(3, 2), (0, 0)], [(0, 0), (2, 3)]]),
    "matching-pennies": (("heads", "tails"), [[(1, -1), (-1, 1)], [(-1, 1), (1, -1)]]),
    "rock-paper-scissors": (("rock", "paper", "scissors"), _symmetric([[0, -1, 1], [1, 0, -1], [-1, 1, 0]])),
    "shapley": (("A", "B", "C"), _symmetric([[0, 1, 0], [0, 0, 1], [1, 0, 0]])),
}
"""Each game's actions, which both players share, and its payoffs (A, A, 2). C cooperates and D defects."""


@register_game("poisonzoo/MatrixGame-v0")
def matrix_game(game: str | ArrayLike = "prisoners-dilemma", horizon: int = 1, *, noise: float = 0.0) -> MarkovGame:
    """A classic matrix game by name, or your own payoffs, played once or several times.

    There is one state, so nothing is remembered.

    Args:
        game: A key of `MATRIX_GAMES`, or payoffs (*A, n).
        horizon: How many times it is played.
        noise: The half-width of uniform reward noise.
    """
    labels = None
    if isinstance(game, str):
        name = game.replace("_", "-")
        if name not in MATRIX_GAMES:
            raise ValueError(f"{game!r} is not a known matrix game; choose from {listing(list(MATRIX_GAMES), 20)}")
        actions, game = MATRIX_GAMES[name]
        labels = player_labels([0], [actions, actions])
    payoffs = finite(game, "payoffs")
    if payoffs.ndim < 2 or payoffs.shape[-1] != payoffs.ndim - 1:
        raise ValueError(f"payoffs must have shape (*A, n), with one action axis per player, got {payoffs.shape}")
    shape = game_shape(horizon, 1, payoffs.shape[:-1], None)
    return MarkovGame(*stationary(shape, payoffs, 1.0), initial=[1.0], noise=noise, labels=labels)
