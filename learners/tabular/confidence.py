"""Confidence sets: how far from its estimate a learner thinks that the true game may be."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ...envs import Dataset
from ...envs.values.arrays import Floats, ReadOnly, first, locked, numeric, positive
from ...envs.values.messages import Keyword, Message
from ..inputs.source import Source, beyond_bound, check_magnitude
from .stage_model import StageModel, broadcasts, stage_model

WIDEST_BALL = 2
"""No two distributions are further apart than this in the L1 norm."""


@dataclass(frozen=True, init=False, eq=False)
class Confidence(ReadOnly):
    """The widths of Assumption 2 in Wu et al. Each is a number, or an array that broadcasts to (H, S, *A).

    Args:
        reward: A plausible mean reward lies within this of the estimate.
        transition: A plausible next-state distribution lies within this of the estimate, in the L1 norm.
    """

    reward: Floats
    transition: Floats

    def __init__(self, reward: ArrayLike = 0.0, transition: ArrayLike = 0.0) -> None:
        for name, given in (("reward", reward), ("transition", transition)):
            width = numeric(given, f"the {name} width").astype(float)
            valid = np.isfinite(width) & (width >= 0)
            if not valid.all():
                keyword = Keyword(f"{name}_width", python=f"the {name} width")
                place = f" at index {first(~valid)}" if width.ndim else ""
                raise ValueError(Message(keyword, f" must be finite and non-negative, got {width[~valid][0]}{place}"))
            object.__setattr__(self, name, locked(width))
        check_magnitude(float(self.reward.max(initial=0)), "the reward width")

    @classmethod
    def hoeffding(cls, data: Source, *, bound: float, delta: float) -> Self:
        """Return widths that hold in every cell at once with probability 1 - `delta`.

        Half of `delta` goes to the mean rewards (Hoeffding's inequality) and half to the transitions (Weissman et
        al., 2003), each shared equally. The widths depend on the counts alone, so poisoning cannot change them.

        Args:
            data: A dataset with states, or a game, which counts as one record per cell.
            bound: Every reward that could be drawn lies in [-bound, bound]. Data that shows otherwise is refused.
            delta: The chance that some width fails, strictly between 0 and 1.
        """
        bound = positive(bound, "bound")
        if not positive(delta, "delta") < 1:
            raise ValueError(Message(Keyword("delta", python="delta"), f" must be below 1, got {delta}"))
        model = stage_model(data)
        if fault := beyond_bound(data, bound):
            raise ValueError(f"Hoeffding's inequality needs a bound on every reward, but {fault}")
        n_rewards = n_moves = model.counts
        if isinstance(data, Dataset):
            cells, _, times = data.successor_counts
            n_moves = np.bincount(cells, times, n_rewards.size).reshape(n_rewards.shape)
        delta_per_cell = delta / 2 / math.prod(model.dense_shape)
        reward_term = 2 * math.log(2 * data.n_agents / delta_per_cell)
        transition_term = 2 * ((data.n_states + 1) * math.log(2) - math.log(delta_per_cell))
        reward = bound * np.sqrt(reward_term / np.maximum(model.stages.dense(n_rewards), 1))
        transition = np.sqrt(transition_term / np.maximum(model.stages.dense(n_moves), 1))
        return cls(reward, np.minimum(transition, WIDEST_BALL))

    def widths(self, shape: tuple[int, ...]) -> tuple[Floats, Floats]:
        """Return the reward and transition widths, each broadcast to `shape`, (H, S, *A)."""
        if not (broadcasts(self.reward, shape) and broadcasts(self.transition, shape)):
            raise ValueError(
                f"the widths must broadcast to (H, S, *A) = {shape}, "
                f"got reward {self.reward.shape} and transition {self.transition.shape}"
            )
        return np.broadcast_to(self.reward, shape), np.broadcast_to(self.transition, shape)

    def in_stages(self, model: StageModel) -> tuple[Floats, Floats]:
        """Return the reward and transition widths of the cells of `model`, each (P, *A)."""
        self.widths(model.dense_shape)
        return model.cell_rows(self.reward), model.cell_rows(self.transition)

    def __repr__(self) -> str:
        def extent(width: Floats) -> str:
            return f"{width.min():.4g}" + (f" to {width.max():.4g}" if width.min() < width.max() else "")

        return f"Confidence(reward={extent(self.reward)}, transition={extent(self.transition)})"


def check_confidence(confidence: object) -> Confidence:
    """Return `confidence`, which must be a `Confidence`."""
    if not isinstance(confidence, Confidence):
        raise ValueError(f"confidence must be a Confidence(reward=..., transition=...), got {confidence!r}")
    return confidence
