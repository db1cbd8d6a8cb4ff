"""Threatened MDPs: friend-or-foe envs, repeated games, the online `Agent` protocol and scripted opponents."""

from . import registration  # noqa: F401
from .agents import Agent, Seat, Transition
from .boxes import FriendOrFoeGymEnv
from .grid import FriendOrFoeGridEnv, FriendOrFoeRoomsEnv
from .opponents import Biased, Smoother, Switching, TitForTat
from .repeated import FriendOrFoeEnv, RepeatedGameEnv

__all__ = [
    "Agent",
    "Biased",
    "FriendOrFoeEnv",
    "FriendOrFoeGridEnv",
    "FriendOrFoeGymEnv",
    "FriendOrFoeRoomsEnv",
    "RepeatedGameEnv",
    "Seat",
    "Smoother",
    "Switching",
    "TitForTat",
    "Transition",
]
