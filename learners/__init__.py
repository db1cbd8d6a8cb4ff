"""Estimates, confidence sets, equilibria, and offline and online learners."""

from .confidence import Confidence as Confidence
from .estimate import Estimate as Estimate
from .estimate import estimate as estimate
from .offline import *  # noqa: F403
from .online import *  # noqa: F403
