"""Poisoning the rewards of a running env."""

from .poison import poison
from .wrappers import PoisonedEnv, PoisonedGymEnv

__all__ = ["PoisonedEnv", "PoisonedGymEnv", "poison"]
