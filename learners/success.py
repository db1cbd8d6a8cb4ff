"""How much of a target a policy plays."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..envs import Policy
from ..envs.values.arrays import expect_shape, indices, numeric
from .tabular.estimate import check_discount, estimate
from .tabular.occupancy import occupancy, seen_play
from .tabular.planning import Source


@dataclass(frozen=True)
class Success:
    """Shares of the (period, state) pairs that have a target. Each is NaN if there is no such pair to count."""

    overall: float
    """Among those that the data visits, each counted once."""
    on_path: float
    """Weighted by how often playing the target reaches them in the estimated model."""


def success(data: Source, policy: Policy, target: ArrayLike, *, discount: float = 1.0) -> Success:
    """Return the share of states in which `policy` is certain to play `target`: (H, S, n) indices, with -1 for free.

    Wherever the target is free, its path follows `policy`.
    """
    model = estimate(data)
    expect_shape(numeric(target, "target"), "target", (*model.shape[:2], model.labels.n_agents), "(H, S, n)")
    wanted = indices(target, "target", model.labels.n_actions, lowest=-1)
    followed, tables = np.ones(model.shape[:2], bool), []
    for agent, own in enumerate(policy.over(model.labels, model.horizon).probabilities):
        action = wanted[..., agent, None]
        tables.append(np.where(action < 0, own, action == np.arange(own.shape[-1])))
        followed &= np.abs(tables[-1] - own).max(-1) <= 1e-9
    counted = (model.visits > 0) & (wanted >= 0).any(-1)
    path = occupancy(model, seen_play(model, Policy(tables, model.labels))[0], check_discount(discount, model))
    shares = [np.average(followed, weights=w) if w.any() else np.nan for w in (counted, counted * path)]
    return Success(*map(float, shares))
