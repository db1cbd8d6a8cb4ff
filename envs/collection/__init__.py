"""Logging play from any env."""

from .collector import collect
from .exhaustive import every_play

__all__ = ["collect", "every_play"]
