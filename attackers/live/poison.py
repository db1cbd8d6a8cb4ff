"""Collect, attack and wrap in one call."""

from typing import Any

import gymnasium

from ...envs import collect
from ...envs.runtime.action_selection import Behaviour
from ...envs.runtime.state_reader import StateFunction
from ...learners import Confidence
from ..attack import attack
from ..terms.targets import Target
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
