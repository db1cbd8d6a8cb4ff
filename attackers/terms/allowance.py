"""A `Budget` as it applies to one log: which rewards may move, how far, and how to write changes back within it."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...envs.values.arrays import Bools, Floats
from ...envs.values.ties import tie_signs
from ...learners.inputs.source import Source, flat_rewards, inner_bound, tie_of
from .budget import Budget
from .costs import Cost

SUMMING_SLACK = 1e-12
"""The share of a total that is held back, so that it is met in whatever order the changes are added up."""


@dataclass(frozen=True, eq=False)
class Allowance:
    """Changes are (T, m), with a column per stream of rewards: one per agent, or one for all if they are tied."""

    clean: Floats
    """(T, m)"""
    signs: Floats
    """(m, n): each agent's reward as a multiple of each stream."""
    most_up: Floats
    """(T, m): how far each reward may rise, given the cap, the bound and what is frozen."""
    most_down: Floats
    records: int
    """How many rewards may change."""
    cap: float
    total: float
    bound: float
    """On every reward, rounded inwards to their precision."""

    @classmethod
    def of(cls, data: Source, budget: Budget, cost: Cost, bound: float) -> Self:
        """Return what `budget` allows on `data`, with `cost.frozen` spared and every reward within `bound`."""
        tie = tie_of(data)
        signs = tie_signs(tie, data.n_agents)[None] if tie else np.eye(data.n_agents)
        clean = flat_rewards(data)[:, : len(signs)]
        frozen = cost.by_record(data)[1][:, : len(signs)]
        cap = math.inf if budget.cap is None else float(budget.cap)
        limit = inner_bound(data, bound)
        return cls(
            clean=clean,
            signs=signs,
            most_up=np.where(frozen, 0.0, np.minimum(np.subtract(limit, clean, dtype=float), cap)),
            most_down=np.where(frozen, 0.0, np.minimum(np.add(limit, clean, dtype=float), cap)),
            records=budget.records(clean.size),
            cap=cap,
            bound=limit,
            total=math.inf if budget.total is None else float(budget.total) * (1 - SUMMING_SLACK),
        )

    @property
    def is_tied(self) -> bool:
        return len(self.signs) < len(self.signs.T)

    @property
    def has_budget(self) -> bool:
        """Whether more than the bound and the frozen rewards limits the changes."""
        return self.records < self.clean.size or math.isfinite(min(self.cap, self.total))

    @property
    def reward_range(self) -> float:
        """The width of the interval that holds the clean rewards and zero, or 1 if they are all zero."""
        return float(self.clean.max(initial=0)) - float(self.clean.min(initial=0)) or 1.0

    @property
    def n_movable(self) -> int:
        """How many rewards have any room to change."""
        return int(np.count_nonzero((self.most_up > 0) | (self.most_down > 0)))

    def by_stream(self, by_agent: Floats) -> Floats:
        """Return one number per stream, (T, m), from one per agent. Tied agents' numbers are averaged."""
        return (by_agent * self.signs).mean(1, keepdims=True) if self.is_tied else by_agent

    def by_agent(self, streams: Floats) -> Floats:
        """Return every agent's rewards, (T, n), in the precision of the clean ones."""
        return (streams * self.signs if self.is_tied else streams).astype(self.clean.dtype)

    def sparing(self, spared: Bools) -> Self:
        """Return the allowance that also leaves these rewards, (T, n), alone: tied ones if every agent's is marked."""
        movable = ~(spared.all(1, keepdims=True) if self.is_tied else spared)
        return replace(
            self, most_up=np.where(movable, self.most_up, 0.0), most_down=np.where(movable, self.most_down, 0.0)
        )

    def limited(self, changes: Floats) -> Floats:
        """Return `changes`, each cut to how far its reward may move."""
        return changes.clip(-self.most_down, self.most_up)

    def rewards(self, changes: Floats) -> Floats:
        """Return every agent's rewards, (T, n), after `changes`. Rounding never makes a change larger."""
        changes = self.limited(changes)
        streams = (self.clean + changes).clip(-self.bound, self.bound).astype(self.clean.dtype)
        while (overshot := np.abs(np.subtract(streams, self.clean, dtype=float)) > np.abs(changes)).any():
            streams[overshot] = np.nextafter(streams[overshot], self.clean[overshot])
        return self.by_agent(streams)


def afforded(changes: Floats, priorities: Floats, records: int, total: float) -> Floats:
    """Return the changes of highest priority that fit the limits, and zero for the rest. The last may be cut short.

    Args:
        changes: Of any shape.
        priorities: Of the same shape. The earlier of equals goes first.
        records: How many changes may be kept.
        total: The most that their sizes may add up to.
    """
    flat = changes.ravel()
    candidates = np.flatnonzero(flat)
    ranks = -priorities.ravel()[candidates]
    if 0 < records < len(candidates):  # Sorting only those that may be chosen is much quicker.
        leading = ranks <= np.partition(ranks, records - 1)[records - 1]
        candidates = candidates[leading]
        ranks = ranks[leading]
    chosen = candidates[np.argsort(ranks, kind="stable")[:records]]
    sizes = np.abs(flat[chosen])
    spent_before = np.cumsum(sizes, dtype=np.longdouble) - sizes
    kept = np.zeros(flat.shape)
    kept[chosen] = np.sign(flat[chosen]) * np.clip(total - spent_before, 0, sizes)
    return kept.reshape(changes.shape)
