"""Poisoning the rewards of a running env."""

from .oneshot import poison
from .wrappers import PoisonedEnv, PoisonedGymEnv

__all__ = ["PoisonedEnv", "PoisonedGymEnv", "poison"]
