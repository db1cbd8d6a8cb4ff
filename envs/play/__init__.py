"""Stepping games, and collecting data from any env."""

from .collector import collect
from .env import MarkovGameEnv
from .exhaustive import every_play

__all__ = ["MarkovGameEnv", "collect", "every_play"]
