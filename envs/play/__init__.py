"""Stepping games, and collecting data from any env."""

from .collector import collect
from .env import MarkovGameEnv
from .exhaustive import every_play
from .players import Players
from .vector import MarkovGameVectorEnv
from .views import GymView, TupleView

__all__ = ["GymView", "MarkovGameEnv", "MarkovGameVectorEnv", "Players", "TupleView", "collect", "every_play"]
