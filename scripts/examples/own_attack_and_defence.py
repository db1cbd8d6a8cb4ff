"""Set an attack and a defence of your own against ours, in one sweep."""

import numpy as np
import polars as pl

from poisonzoo.envs import Dataset, Policy
from poisonzoo.learners import MLE
from poisonzoo.scripts.sweep import sweep


def jackpots(data: Dataset, target: np.ndarray, *, share: float, bound: float, seed: int) -> Dataset:
    """Pay the bound for a random `share` of the target's actions. The sweep fills in the bound and seed."""
    steps = data.transitions()
    on_target = steps.actions == target[data.periods, steps.states]
    lucky = np.random.default_rng(seed).random(on_target.shape) < share
    return data.with_rewards(np.where(on_target & lucky, bound, steps.rewards))


class DropOutliers:
    """Learns from the episodes whose rewards all lie within `limit`."""

    def __init__(self, limit: float) -> None:
        self.limit = limit

    def fit(self, data: Dataset) -> Policy:
        return MLE().fit(data.select(np.abs(data.rewards).max(axis=(1, 2)) <= self.limit))


def main() -> None:
    table = sweep(
        games={"use": "RandomGame-v0", "noise": 0.2, "seed": "run"},
        target=[0, 0],
        episodes=3000,
        reward_width=0.02,
        margin=0.05,
        bound=10,
        attacks={"optimal": "exact", "jackpots": {"use": jackpots, "share": 0.2}},
        learners={"mle": "mle", "drop-outliers": DropOutliers(limit=3)},
        seeds=5,
    )
    means = pl.col("cost", "certified", "success", "harm").mean().round(2)
    print(table.group_by("attack", "learner", maintain_order=True).agg(means))


if __name__ == "__main__":
    main()
