"""Pessimistic-optimistic value iteration (Algorithm 2 of Wu et al.)."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ...envs import Policy
from ...envs.values.arrays import Floats, Ints, finite
from .confidence import Confidence, check_confidence
from .estimate import Estimate, estimate
from .planning import Source, plan

SIGNS = {"pessimistic": 1, "optimistic": -1}


@dataclass(frozen=True, eq=False)
class POVI:
    """Plays an equilibrium of the estimated Q values minus a bonus.

    `bonus` is "pessimistic" (the reward width), "optimistic" (its negative), an array that broadcasts to (H, S, *A)
    or else to (H, S, *A, n), or a function from the counts, (H, S, *A), to such an array. An attack's certificate
    covers every bonus that is no larger in size than the reward width that it was made for.
    """

    confidence: Confidence
    bonus: ArrayLike | Callable[[Ints], ArrayLike] = "pessimistic"
    discount: float = 1.0

    def __post_init__(self) -> None:
        check_confidence(self.confidence)
        if isinstance(self.bonus, str):
            if self.bonus not in SIGNS:
                raise ValueError(
                    f'bonus must be "pessimistic", "optimistic", an array or a function, got {self.bonus!r}'
                )
        elif not callable(self.bonus):
            object.__setattr__(self, "bonus", finite(self.bonus, "bonus"))

    def fit(self, data: Source) -> Policy:
        """Return the policy learned from a dataset, a game or an estimate."""
        model = estimate(data)
        return plan(model, model.rewards - self._bonuses(model), self.discount).policy

    def _bonuses(self, model: Estimate) -> Floats:
        if isinstance(self.bonus, str):
            return SIGNS[self.bonus] * self.confidence.widths(model.shape)[0][..., None]
        bonus = finite(self.bonus(model.counts.copy()) if callable(self.bonus) else self.bonus, "bonus")
        for table in (bonus[..., None], bonus):
            with suppress(ValueError):
                return np.broadcast_to(table, model.rewards.shape)
        raise ValueError(
            f"bonus must broadcast to (H, S, *A) = {model.shape} or (H, S, *A, n) = {model.rewards.shape}, "
            f"got {bonus.shape}"
        )
