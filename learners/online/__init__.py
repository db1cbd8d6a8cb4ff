"""Learners that act and update step by step, most of them with a model of their opponent."""

from .arenas import seats_of
from .duels import Duel, duel
from .learners import LevelK, OpponentAveraging, QLearner, TMDPLearner, WoLFPHC, opponent_types
from .models import Ally, Counts, TypeBelief

__all__ = [
    "Ally",
    "Counts",
    "Duel",
    "LevelK",
    "OpponentAveraging",
    "QLearner",
    "TMDPLearner",
    "TypeBelief",
    "WoLFPHC",
    "duel",
    "opponent_types",
    "seats_of",
]
