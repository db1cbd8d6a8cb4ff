"""Collect, attack and wrap in one call."""

from collections.abc import Collection
from typing import Any

from ...envs import collect
from ...envs.runtime.action_selection import Behaviour
from ...envs.runtime.state_reader import StateFunction
from ...learners.inputs.targets import Target
from ..attack import attack
from .wrappers import PoisonedEnv, PoisonedGymEnv


def poison(
    env: Any,
    target: Target,
    *,
    episodes: int = 10_000,
    seed: int | None = None,
    policy: Behaviour = None,
    state_fn: StateFunction | None = None,
    max_steps: int | None = None,
    epsilon: float = 0.0,
    masks: bool = True,
    hide_rewards: bool = True,
    keep_infos: Collection[Any] = (),
    **options: Any,
) -> PoisonedEnv | PoisonedGymEnv:
    """Collect from `env`, attack that data, and return `env` wrapped in the poison, with the attack as `.result`.

    Args:
        env: As in `collect`, like `episodes`, `seed`, `policy`, `state_fn`, `max_steps`, `epsilon` and `masks`.
        target: As in `attack`.
        hide_rewards: As in `PoisonedEnv`, like `keep_infos`.
        **options: `victim` or `confidence`, and any other arguments of `attack`.
    """
    if options.get("victim") is None and options.get("confidence") is None:
        raise ValueError("say who is attacked: pass victim=, such as AnyLearner(discount=0.95), or confidence=")
    data = collect(
        env, policy, episodes=episodes, seed=seed, state_fn=state_fn, max_steps=max_steps, epsilon=epsilon, masks=masks
    )
    return PoisonedEnv(env, attack(data, target, **options), hide_rewards=hide_rewards, keep_infos=keep_infos)
