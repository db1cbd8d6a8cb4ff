"""Collect, attack and wrap in one call."""

from typing import Any

import gymnasium

from ...envs import collect
from ...envs.play.choice import Behaviour
from ...envs.play.reader import StateFunction
from ...learners import Confidence
from ..pipeline import attack
from ..targets import Target
from .wrappers import PoisonedEnv, PoisonedGymEnv


def poison(
    env: Any,
    target: Target,
    *,
    confidence: Confidence,
    episodes: int = 10_000,
    seed: int | None = None,
    policy: Behaviour = None,
    state_fn: StateFunction | None = None,
    max_steps: int | None = None,
    **options: Any,
) -> PoisonedEnv | PoisonedGymEnv:
    """Collect from `env`, attack that data, and return `env` wrapped in the poison, with the attack as `.result`.

    The arguments from `episodes` to `max_steps` are those of `collect`; the rest are those of `attack`.
    """
    data = collect(env, policy, episodes=episodes, seed=seed, state_fn=state_fn, max_steps=max_steps)
    result = attack(data, target, confidence=confidence, **options)
    return PoisonedGymEnv(env, result) if isinstance(env, gymnasium.Env) else PoisonedEnv(env, result)
