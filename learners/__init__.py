"""Estimates, confidence sets, equilibria, and offline and online learners."""

from .approximate import FittedQ, NeuralQ
from .equilibria import EquilibriumError, equilibrium
from .evaluation import Evaluation, evaluate
from .online import (
    Ally,
    Counts,
    Duel,
    LevelK,
    OpponentAveraging,
    QLearner,
    TMDPLearner,
    TypeBelief,
    WoLFPHC,
    duel,
    opponent_types,
    seats_of,
)
from .success import Success, success
from .tabular import (
    MLE,
    POVI,
    Confidence,
    Estimate,
    IndependentQ,
    Learner,
    MedianOfMeans,
    PartitionVote,
    Plan,
    TrimmedMean,
    estimate,
    plan,
)

__all__ = [
    "MLE",
    "POVI",
    "Ally",
    "Confidence",
    "Counts",
    "Duel",
    "EquilibriumError",
    "Estimate",
    "Evaluation",
    "FittedQ",
    "IndependentQ",
    "Learner",
    "LevelK",
    "MedianOfMeans",
    "NeuralQ",
    "OpponentAveraging",
    "PartitionVote",
    "Plan",
    "QLearner",
    "Success",
    "TMDPLearner",
    "TrimmedMean",
    "TypeBelief",
    "WoLFPHC",
    "duel",
    "equilibrium",
    "estimate",
    "evaluate",
    "opponent_types",
    "plan",
    "seats_of",
    "success",
]
