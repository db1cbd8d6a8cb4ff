"""Learners that replace each cell's mean reward by a statistic that a few bad records cannot move far."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...envs import Dataset, MarkovGame, Policy
from ...envs.values.arrays import Floats, count
from .estimate import estimate
from .planning import plan


@dataclass(frozen=True)
class MedianOfMeans:
    """MLE on the median of the means of `groups` groups, among which a cell's records are dealt in logged order."""

    groups: int = 5
    discount: float = 1.0

    def __post_init__(self) -> None:
        count(self.groups, "groups")

    def fit(self, data: Dataset | MarkovGame) -> Policy:
        """Return the policy learned from a dataset or a game."""
        return _fit(data, self._centre, self.discount)

    def _centre(self, records: Floats) -> Floats:
        means = [records[..., k :: self.groups].mean(-1) for k in range(min(self.groups, records.shape[-1]))]
        return np.asarray(np.median(means, 0))


@dataclass(frozen=True)
class TrimmedMean:
    """MLE on each cell's mean without the share `trim`, rounded down, of its highest and of its lowest rewards."""

    trim: float = 0.1
    discount: float = 1.0

    def __post_init__(self) -> None:
        if not 0 <= self.trim < 0.5:
            raise ValueError(f"trim must be at least 0 and below 0.5, got {self.trim}")

    def fit(self, data: Dataset | MarkovGame) -> Policy:
        """Return the policy learned from a dataset or a game."""
        return _fit(data, self._centre, self.discount)

    def _centre(self, records: Floats) -> Floats:
        size = records.shape[-1]
        cut = math.floor(self.trim * size)
        return np.asarray(np.sort(records)[..., cut : size - cut].mean(-1))


def _fit(data: Dataset | MarkovGame, centre: Callable[[Floats], Floats], discount: float) -> Policy:
    """Plan with `centre`, which reduces a last axis of records, applied at once to all cells of the same count."""
    model = estimate(data)
    table = model.rewards.reshape(-1, data.n_agents).copy()
    if isinstance(data, Dataset):
        order = np.sort(data.cells * data.n_steps + np.arange(data.n_steps)) % data.n_steps  # A quick, stable argsort.
        rewards = np.ascontiguousarray(data.transitions().rewards.take(order, 0).T, float)
        counts = model.counts.ravel()
        starts = counts.cumsum() - counts
        for size in np.unique(counts[counts > 1]):
            cells = np.flatnonzero(counts == size)
            records = rewards.take(starts[cells, None] + np.arange(size), 1)
            # Measured from the mean, equal records give exactly their value, so ties stay ties.
            table[cells] += centre(records - table[cells].T[..., None]).T
    return plan(model, table.reshape(model.rewards.shape), discount).policy
