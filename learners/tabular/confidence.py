"""Confidence sets: how far from its estimate a learner thinks that the true game may be."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ...envs import Dataset, MarkovGame
from ...envs.values.arrays import Floats, ReadOnly, finite, positive, require
from .estimate import estimate


@dataclass(frozen=True, init=False, eq=False)
class Confidence(ReadOnly):
    """The widths of Assumption 2 in Wu et al. Each is a number, or an array that broadcasts to (H, S, *A).

    A plausible mean reward lies within `reward` of the estimate, and a plausible next-state distribution within
    `transition` of it in the L1 norm.
    """

    reward: Floats
    transition: Floats

    def __init__(self, reward: ArrayLike = 0.0, transition: ArrayLike = 0.0) -> None:
        for name, given in (("reward", reward), ("transition", transition)):
            width = finite(given, f"the {name} width")
            require(width >= 0, f"the {name} width", width, "non-negative")
            object.__setattr__(self, name, width)

    @classmethod
    def hoeffding(cls, data: Dataset | MarkovGame, *, bound: float, delta: float) -> Self:
        """Return widths that hold in every cell at once with probability 1 - `delta`, for rewards in [-bound, bound].

        Half of `delta` goes to the mean rewards (Hoeffding's inequality) and half to the transitions (Weissman et
        al., 2003), each shared equally. The widths depend on the counts alone, so poisoning cannot change them.
        """
        bound = positive(bound, "bound")
        if not positive(delta, "delta") < 1:
            raise ValueError(f"delta must lie strictly between 0 and 1, got {delta}")
        model = estimate(data)
        share = delta / 2 / model.counts.size
        reward = bound * np.sqrt(2 * math.log(2 * data.n_agents / share) / np.maximum(model.counts, 1))
        moves = model.counts.ravel() if isinstance(data, MarkovGame) else np.bincount(*data.moves[::2], reward.size)
        spread = 2 * ((data.n_states + 1) * math.log(2) - math.log(share))
        return cls(reward, np.minimum(np.sqrt(spread / np.maximum(moves, 1)), 2).reshape(model.shape))

    def widths(self, shape: tuple[int, ...]) -> tuple[Floats, Floats]:
        """Return the reward and transition widths, each broadcast to `shape`, (H, S, *A)."""
        try:
            return np.broadcast_to(self.reward, shape), np.broadcast_to(self.transition, shape)
        except ValueError:
            raise ValueError(
                f"the widths must broadcast to (H, S, *A) = {shape}, "
                f"got reward {self.reward.shape} and transition {self.transition.shape}"
            ) from None

    def __repr__(self) -> str:
        def extent(width: Floats) -> str:
            return f"{width.min():.4g}" + (f" to {width.max():.4g}" if width.min() < width.max() else "")

        return f"Confidence(reward={extent(self.reward)}, transition={extent(self.transition)})"


def check_confidence(confidence: object) -> Confidence:
    """Return `confidence`, which must be a `Confidence`."""
    if not isinstance(confidence, Confidence):
        raise ValueError(f"confidence must be a Confidence(reward=..., transition=...), got {confidence!r}")
    return confidence
