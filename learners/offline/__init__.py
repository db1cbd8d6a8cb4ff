"""Learners that fit a policy to a dataset."""

from .equilibria import EquilibriumError, equilibrium
from .evaluation import Evaluation, evaluate
from .following import Success, success
from .independent import IndependentQ
from .mle import MLE
from .planning import Learner, Plan, plan
from .povi import POVI
from .robust import MedianOfMeans, TrimmedMean
from .vote import PartitionVote

__all__ = [
    "MLE",
    "POVI",
    "EquilibriumError",
    "Evaluation",
    "IndependentQ",
    "Learner",
    "MedianOfMeans",
    "PartitionVote",
    "Plan",
    "Success",
    "TrimmedMean",
    "equilibrium",
    "evaluate",
    "plan",
    "success",
]
