"""What an attack is asked to do, and what a victim answers."""

import math
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from ...envs.values.arrays import positive
from ...learners.inputs.resolved_target import ResolvedTarget
from ...learners.inputs.source import Source, check_magnitude
from ...learners.inputs.targets import Restricted, Target, resolve
from .budget import Budget
from .clock import Clock
from .costs import Cost
from .errors import CoverageError


@dataclass(frozen=True, eq=False)
class Goal:
    """The policy to install, how far it must lead, and the bound on every reward."""

    target: ResolvedTarget
    requested: ResolvedTarget
    """The target as it was asked for, before `restrict` or the victim cut it down to what the data supports."""
    margin: float
    bound: float

    @classmethod
    def checked(cls, data: Source, target: Target, margin: float, bound: float | None) -> Self:
        """Return a user's arguments as a goal, or raise an error that names the bad one."""
        margin = positive(margin, "margin")
        check_magnitude(margin, "margin")
        bound = math.inf if bound is None else positive(bound, "bound", or_infinite=True)
        resolved = resolve(target, data)
        if not np.any(resolved.actions >= 0):
            raise CoverageError(
                "the target leaves every visited state free, so there is nothing to install; "
                "if it was restricted, the data supports it nowhere"
            )
        requested = target.requested.on(data) if isinstance(target, Restricted) else resolved
        return cls(resolved, requested, margin, bound)


@dataclass(frozen=True, eq=False)
class Request:
    """One attack on clean data. `attack` describes each field."""

    data: Source
    goal: Goal
    cost: Cost = field(default_factory=Cost)
    method: str = "auto"
    budget: Budget | None = None
    clock: Clock = field(default_factory=Clock)
    seed: int | None = 0
