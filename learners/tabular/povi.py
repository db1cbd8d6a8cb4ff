"""Pessimistic-optimistic value iteration (Algorithm 2 of Wu et al.)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ...envs import Policy
from ...envs.values.arrays import Floats, Ints, finite
from ...envs.values.messages import Keyword, Message
from ..inputs.source import check_magnitude
from .confidence import Confidence, check_confidence
from .estimate import Modelled, model_of
from .planning import plan_stages
from .stage_model import StageModel, broadcasts

SIGNS = {"pessimistic": 1, "optimistic": -1}


@dataclass(frozen=True, eq=False)
class POVI:
    """Plays an equilibrium of the estimated Q values minus a bonus.

    An attack's certificate covers every bonus that is no larger in size than the reward width that it was made for.
    In Python, a bonus may also be an array that broadcasts to (H, S, *A) or else to (H, S, *A, n), or a function from
    the counts, (H, S, *A), to such an array.

    Args:
        confidence: The widths of its confidence set.
        bonus: "pessimistic" subtracts the reward width, and "optimistic" adds it.
        discount: In [0, 1]. Data without periods needs one below 1.
    """

    confidence: Confidence
    bonus: ArrayLike | Callable[[Ints], ArrayLike] = "pessimistic"
    discount: float = 1.0

    def __post_init__(self) -> None:
        check_confidence(self.confidence)
        if isinstance(self.bonus, str):
            if self.bonus not in SIGNS:
                rule = f' must be "pessimistic", "optimistic", an array or a function, got {self.bonus!r}'
                raise ValueError(Message(Keyword("bonus", python="bonus"), rule))
        elif not callable(self.bonus):
            object.__setattr__(self, "bonus", finite(self.bonus, "bonus"))

    def fit(self, data: Modelled) -> Policy:
        """Return the policy learned from a dataset, a game or an estimate."""
        model = model_of(data)
        return plan_stages(model, model.rewards - self._bonuses(model), self.discount).policy

    def _bonuses(self, model: StageModel) -> Floats:
        """Return an array that broadcasts to (P, *A, n)."""
        if isinstance(self.bonus, str):
            reward_width, _ = self.confidence.in_stages(model)
            return SIGNS[self.bonus] * reward_width[..., None]
        given = self.bonus(model.stages.dense(model.counts).copy()) if callable(self.bonus) else self.bonus
        bonus = finite(given, "bonus")
        check_magnitude(float(np.abs(bonus).max(initial=0)), "the bonus")
        by_cell = model.dense_shape
        by_agent = (*by_cell, model.labels.n_agents)
        if broadcasts(bonus, by_cell):
            bonus = bonus[..., None]
        elif not broadcasts(bonus, by_agent):
            raise ValueError(
                f"bonus must broadcast to (H, S, *A) = {by_cell} or (H, S, *A, n) = {by_agent}, got {bonus.shape}"
            )
        return model.stages.rows(np.array(bonus, ndmin=len(by_agent), copy=None))
