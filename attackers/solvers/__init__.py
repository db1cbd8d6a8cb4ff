"""The solvers of the attack on model-based learners."""

from .conditions import Conditions
from .propose import METHODS, Solution, check_support, solve
from .streams import Streams

__all__ = ["METHODS", "Conditions", "Solution", "Streams", "check_support", "solve"]
