"""Named Markov games. Each is one function in one file, registered by `register_game`."""

from .bonnie_clyde import bonnie_clyde
from .matrix_game import MATRIX_GAMES, matrix_game
from .public_goods import public_goods
from .random_game import random_game
from .registry import RegisteredEnv, register_game, registered_envs
from .worst_case import worst_case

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
