"""Learners that count a dataset into tables, and plan in them."""

from .confidence import Confidence
from .estimate import Estimate, estimate
from .independent import IndependentQ
from .mle import MLE
from .planning import Learner, Plan, plan
from .povi import POVI
from .robust import MedianOfMeans, TrimmedMean
from .vote import PartitionVote

__all__ = [
    "MLE",
    "POVI",
    "Confidence",
    "Estimate",
    "IndependentQ",
    "Learner",
    "MedianOfMeans",
    "PartitionVote",
    "Plan",
    "TrimmedMean",
    "estimate",
    "plan",
]
