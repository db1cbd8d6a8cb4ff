"""Learners that act and update step by step, most of them with a model of their opponent."""

from .duels import Duel, duel
from .learners import LevelK, OpponentAveraging, QLearner, TMDPLearner, WoLFPHC, opponent_types
from .models import Ally, Counts, TypeBelief
from .runs import seats_of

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
