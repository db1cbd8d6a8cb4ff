"""What `collect` was asked to do."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..runtime.action_selection import Behaviour
from ..values.steps import StateSource


@dataclass(frozen=True)
class Job:
    """The checked arguments of `collect`. `source` says how to read states, if the caller or the policy does."""

    policy: Behaviour
    epsilon: float
    episodes: int
    seed: int | None
    source: StateSource | None
    max_steps: int | None
    observations: bool
    progress: Callable[[int], Any] | None
