"""Patterns in the rewards of ordinary games that make equal action gaps no surprise."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...envs import Dataset
from ...envs.values.arrays import Bools, Floats, Ints
from ...learners.tabular.stage_model import StageModel

MAX_ORIGINALS = 16
"""The payoff tables whose copies are looked for. With more, they make many bunches, of which none stands out."""
FINEST_GRID = 1000
"""A step of fewer than this many times the rewards' rounding is no grid."""


@dataclass(frozen=True, eq=False)
class Extremes:
    """The least and the greatest logged reward of each flat cell."""

    values: Floats
    """(2, P * J, n), NaN in unseen cells."""
    rounding: float
    """How far apart two rewards may be by rounding alone."""

    @classmethod
    def of(cls, data: Dataset, model: StageModel) -> Self:
        rewards = data.transitions().rewards
        values = np.full((2, data.n_agents, model.counts.size), np.nan, rewards.dtype)
        for agent, own in enumerate(rewards.T):
            values[:, agent, data.step_cells] = own
            with np.errstate(invalid="ignore"):
                np.minimum.at(values[0, agent], data.step_cells, own)
                np.maximum.at(values[1, agent], data.step_cells, own)
        rounding = 4 * float(np.finfo(rewards.dtype).eps * np.abs(rewards).max())
        return cls(values.swapaxes(1, 2).astype(float, copy=False), rounding)

    def tables(self, model: StageModel, stages: Ints) -> Floats:
        """Return each agent's payoff table in each of `stages`, flat, (stages, n, 2 * J).

        An agent's own action comes first in its table, so that the players of a symmetric game have equal tables.
        """
        n_agents = model.labels.n_agents
        cells = stages[:, None] * model.n_joint + np.arange(model.n_joint)
        by_stage = self.values[:, cells].reshape(2, len(stages), *model.labels.n_actions, n_agents)
        tables = [np.moveaxis(by_stage[..., agent], (1, 2 + agent), (0, 1)) for agent in range(n_agents)]
        return np.stack([own.reshape(len(stages), -1) for own in tables], 1)


def copied_tables(tables: Floats, tolerance: float) -> Bools:
    """Return which of `tables`, (stages, n, 2 * J), differ by a constant from another one that is kept, (stages, n).

    That is a game with a base pay that depends on the state or the agent. Only the cells that both have are compared.
    """
    flat = tables.reshape(-1, tables.shape[-1])
    n_seen = np.sum(~np.isnan(flat), 1)
    comparable = np.flatnonzero(n_seen > 2)  # A cell has two entries, and a constant takes two cells to show.
    remaining = comparable[np.argsort(-n_seen[comparable], kind="stable")]
    is_copy = np.zeros(len(flat), bool)
    for _ in range(MAX_ORIGINALS):
        if len(remaining) < 2:
            break
        original, remaining = remaining[0], remaining[1:]
        differences = flat[remaining] - flat[original]
        variation = np.fmax.reduce(differences, 1) - np.fmin.reduce(differences, 1)
        same = (np.sum(~np.isnan(differences), 1) > 2) & (variation <= 2 * tolerance)
        is_copy[remaining[same]] = True
        remaining = remaining[~same]
    return is_copy.reshape(tables.shape[:2])


def grid_step(values: Floats, rounding: float) -> float:
    """Return the largest step of a grid that holds all `values` up to `rounding`, or 0 if there is none to speak of.

    This is Euclid's algorithm on the distances between neighbours.
    """
    distances = np.diff(np.unique(values))
    while (distances := distances[distances > rounding]).size:
        step = float(distances.min())
        multiples = np.round(distances / step)
        remainders = np.abs(distances - multiples * step)
        remainders = remainders[remainders > rounding * (1 + multiples)]
        if not remainders.size:
            return step if step > FINEST_GRID * rounding else 0.0
        distances = np.append(remainders, step)
    return 0.0
