"""Tied rewards: one number per step, from which every agent's reward follows."""

from typing import Literal

import numpy as np

from .arrays import Floats, require

Tie = Literal["team", "zero-sum"]


def tie_signs(tie: Tie, n_agents: int) -> Floats:
    """Return each agent's reward as a multiple of the first agent's."""
    if tie == "team":
        return np.ones(n_agents)
    if tie != "zero-sum":
        raise ValueError(f'tie must be "team", "zero-sum" or None, got {tie!r}')
    if n_agents != 2:
        raise ValueError(f"zero-sum rewards need two agents, got {n_agents}")
    return np.array([1.0, -1.0])


def check_tie(rewards: Floats, tie: Tie | None) -> None:
    """Raise unless `rewards`, (..., n), are tied in this way."""
    if tie is not None:
        tied = np.ones(rewards.shape[:-1], bool)
        for i, sign in enumerate(tie_signs(tie, rewards.shape[-1])[1:], 1):
            tied &= rewards[..., i] == (rewards[..., 0] if sign > 0 else -rewards[..., 0])
        require(tied, "rewards", rewards, f"tied ({tie})")
