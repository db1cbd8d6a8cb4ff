"""Learners that replace each cell's mean reward by a statistic that a few bad records cannot move far."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real

import numpy as np

from ...envs import Dataset, Policy
from ...envs.values.arrays import Floats, count
from ...envs.values.messages import Keyword, Message
from ..inputs.source import Source
from .planning import plan_stages
from .stage_model import stage_model


@dataclass(frozen=True)
class MedianOfMeans:
    """MLE on the median of the means of several groups, among which a cell's records are dealt in logged order.

    Args:
        groups: The number of groups.
        discount: In [0, 1]. Data without periods needs one below 1.
    """

    groups: int = 5
    discount: float = 1.0

    def __post_init__(self) -> None:
        count(self.groups, "groups")

    def fit(self, data: Source) -> Policy:
        """Return the policy learned from a dataset or a game."""
        return _fit(data, self._centre, self.discount)

    def _centre(self, records: Floats) -> Floats:
        n_groups = min(self.groups, records.shape[-1])
        means = [records[..., group :: self.groups].mean(-1) for group in range(n_groups)]
        return np.asarray(np.median(means, 0))


@dataclass(frozen=True)
class TrimmedMean:
    """MLE on each cell's mean without its highest and its lowest rewards.

    Args:
        trim: The share of a cell's records, rounded down, that is dropped at each end.
        discount: In [0, 1]. Data without periods needs one below 1.
    """

    trim: float = 0.1
    discount: float = 1.0

    def __post_init__(self) -> None:
        if not isinstance(self.trim, Real) or not 0 <= self.trim < 0.5:
            rule = f" must be a number of at least 0 and below 0.5, got {self.trim!r}"
            raise ValueError(Message(Keyword("trim", python="trim"), rule))

    def fit(self, data: Source) -> Policy:
        """Return the policy learned from a dataset or a game."""
        return _fit(data, self._centre, self.discount)

    def _centre(self, records: Floats) -> Floats:
        size = records.shape[-1]
        cut = math.floor(self.trim * size)
        return np.asarray(np.sort(records)[..., cut : size - cut].mean(-1))


def _fit(data: Source, centre: Callable[[Floats], Floats], discount: float) -> Policy:
    """Plan with `centre`, which reduces a last axis of records, applied at once to all cells of the same count."""
    model = stage_model(data)
    centres = model.rewards.reshape(-1, data.n_agents).copy()
    if isinstance(data, Dataset):
        sort_keys = data.step_cells * data.n_steps + np.arange(data.n_steps)
        by_cell = np.sort(sort_keys) % data.n_steps  # This is a stable argsort, but several times quicker.
        rewards = np.ascontiguousarray(data.transitions().rewards.take(by_cell, 0).T, float)
        counts = model.counts.ravel()
        starts = counts.cumsum() - counts
        for size in np.unique(counts[counts > 1]):
            cells = np.flatnonzero(counts == size)
            records = rewards.take(starts[cells, None] + np.arange(size), 1)
            # Measured from the mean, equal records give exactly their value, so ties stay ties.
            centres[cells] += centre(records - centres[cells].T[..., None]).T
    return plan_stages(model, centres.reshape(model.rewards.shape), discount).policy
