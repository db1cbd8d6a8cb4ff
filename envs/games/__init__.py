"""Named Markov games. Each is one function in one file, registered by `register_game`."""

from .drawn import random_game
from .matrices import MATRIX_GAMES, matrix_game
from .prisoners import bonnie_clyde
from .registry import RegisteredEnv, register_game, registered_envs
from .volunteers import public_goods
from .worst import worst_case

__all__ = [
    "MATRIX_GAMES",
    "RegisteredEnv",
    "bonnie_clyde",
    "matrix_game",
    "public_goods",
    "random_game",
    "register_game",
    "registered_envs",
    "worst_case",
]
