"""The solvers of the attacks.

The attack on model-based learners starts in `propose`. `problem` and `bellman` define its terms, `route` says which
method is used when, and `tuning` holds every threshold.
"""

from .conditions import Conditions
from .propose import METHODS, Solution, bound_without_solving, check_support, price_alone, solve
from .streams import Streams

__all__ = [
    "METHODS",
    "Conditions",
    "Solution",
    "Streams",
    "bound_without_solving",
    "check_support",
    "price_alone",
    "solve",
]
