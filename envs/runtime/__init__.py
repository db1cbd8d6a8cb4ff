"""Running games and envs, and viewing them through other APIs."""

from .env import MarkovGameEnv
from .players import Players
from .vector import MarkovGameVectorEnv
from .views import GymView, TupleView

__all__ = ["GymView", "MarkovGameEnv", "MarkovGameVectorEnv", "Players", "TupleView"]
