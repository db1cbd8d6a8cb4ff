"""Looking through the wrappers around an env."""

from collections.abc import Iterator
from typing import Any

import gymnasium
from pettingzoo import AECEnv, ParallelEnv

from ..data.dataset import Dataset
from ..values.steps import StateSource
from .env import MarkovGameEnv


class RewardWrapper:
    """The base of a wrapper that changes the rewards of `env`, and that `collect` can work with."""

    env: Any

    @property
    def state_source(self) -> StateSource | None:
        """How the wrapper's user asked for states to be read. Logs that are collected through it read them so too."""
        return None

    def can_rewrite(self, game_env: MarkovGameEnv) -> bool:
        """Return whether `rewrite` does to whole episodes of the wrapped game what stepping would."""
        return False

    def rewrite(self, data: Dataset) -> Dataset:
        """Return episodes of the wrapped game with the rewards that the wrapper would have paid."""
        raise NotImplementedError


def layers(env: Any) -> Iterator[Any]:
    """Yield `env` and each env that it wraps, outermost first. A view hides what it wraps, as its API is another."""
    while isinstance(env, ParallelEnv | AECEnv | gymnasium.Env):
        yield env
        env = getattr(env, "env" if hasattr(env, "env") else "aec_env", None)


def wrappers_state_source(env: Any) -> StateSource | None:
    """Return the `state_source` of the outermost `RewardWrapper` that has one."""
    sources = (layer.state_source for layer in layers(env) if isinstance(layer, RewardWrapper))
    return next(filter(None, sources), None)
