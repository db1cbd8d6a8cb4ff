"""One agent's logged rewards: what it costs to move a cell's mean, and how to write the move back.

Under every norm, the cheapest way to move a mean raises one *level* t, and each record of the cell moves by t times its
*speed* until it meets the bound. The speed is 1 / w^2 under L2 and 1 / w under L-infinity, for a weight w. Under L1 the
records of least weight go first, all at speed 1.
"""

import math
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from ...envs.values.arrays import Bools, Floats, Ints
from ..terms.rules import shifted


@dataclass(frozen=True)
class Pieces:
    """The marginal cost of moving means in one direction, as linear pieces, in order within each cell.

    After a move of `start + u`, with u up to `length`, it is `slope + curvature * u`. The cost is its integral: the L1
    norm, or half the squared L2 norm. Under L-infinity it is the norm itself.
    """

    cell: Ints
    start: Floats
    length: Floats
    slope: Floats
    curvature: Floats

    def __getitem__(self, chosen: Bools) -> "Pieces":
        return Pieces(*(getattr(self, field.name)[chosen] for field in fields(self)))


def sums_before(values: Floats, segment: Ints) -> Floats:
    """Return the sum of the earlier `values` within each run of equal, sorted `segment` numbers."""
    if not len(values):
        return values
    opens = np.ones(len(values), bool)
    opens[1:] = segment[1:] != segment[:-1]
    starts = opens.nonzero()[0]
    steps = values.copy()
    steps[starts[1:]] -= np.add.reduceat(values, starts)[:-1]  # Keeps the running sum, and so its rounding, small.
    running = steps.cumsum() - values
    before: Floats = running - running[starts][opens.cumsum() - 1]
    return before


@dataclass(frozen=True, eq=False)
class Records:
    """T rewards with their cells, weights and frozen marks; the last two may hold one value for all."""

    cells: Ints
    rewards: Floats
    weights: Floats
    frozen: Bools
    counts: Ints
    """The records in each flat cell."""
    means: Floats
    bound: float
    norm: float

    @cached_property
    def _movable(self) -> tuple[Ints, Floats, Floats]:
        """The cells, rewards and weights of the records that may change."""
        chosen = ~np.broadcast_to(self.frozen, self.cells.shape) if self.frozen.any() else slice(None)
        return self.cells[chosen], self.rewards[chosen], np.broadcast_to(self.weights, self.cells.shape)[chosen]

    def room(self, direction: int) -> Floats:
        """Return how far each cell's mean can move up (+1) or down (-1)."""
        if not self.frozen.any():
            return (self.bound - direction * self.means).clip(0)
        cells, rewards, _ = self._movable
        return self._mean(cells, self.bound - direction * rewards.astype(float))

    def _mean(self, cells: Ints, values: Floats) -> Floats:
        means: Floats = np.bincount(cells, values, len(self.counts)) / np.maximum(self.counts, 1)
        return means

    @cached_property
    def _least_weight(self) -> Floats:
        least = np.full(len(self.counts), self.weights.max())
        if np.ptp(self.weights):
            np.minimum.at(least, self._movable[0], self._movable[2])
        return least

    @cached_property
    def _one_weight(self) -> bool:
        """Whether the movable records of each cell weigh the same."""
        return not np.ptp(self.weights) or bool((self._least_weight[self._movable[0]] == self._movable[2]).all())

    @property
    def linear(self) -> bool:
        """Whether every cell has one price for each unit that its mean moves."""
        return self.norm == 1 and (self._one_weight or math.isinf(self.bound))

    @property
    def price(self) -> Floats:
        """The L1 cost of the first unit by which each cell's mean moves."""
        return self.counts * self._least_weight

    def _speeds(self, weights: Floats) -> Floats:
        return weights ** {1.0: 0, 2.0: -2, math.inf: -1}[self.norm]

    def pieces(self, direction: int, wanted: Bools) -> Pieces:
        """Return the marginal cost of moving the `wanted` cells up (+1) or down (-1)."""
        cells, rewards, weights = self._movable
        chosen = wanted[cells]
        cells, rooms, weights = cells[chosen], self.bound - direction * rewards[chosen].astype(float), weights[chosen]
        if self.bound < math.inf:
            return self._pieces_by_record(cells, rooms, weights)
        cell = np.flatnonzero(np.bincount(cells))
        zero, speed = np.zeros(len(cell)), self._mean(cells, self._speeds(weights))[cell]
        return self._priced(cell, zero, zero + np.inf, zero, speed, self._least_weight[cell])

    def _pieces_by_record(self, cells: Ints, rooms: Floats, weights: Floats) -> Pieces:
        """Return one piece for each stretch between the points at which records meet the bound."""
        speeds = self._speeds(weights)
        ends = weights if self.norm == 1 else rooms / speeds
        order = np.argsort(ends)
        order = order[np.argsort(cells[order].astype(np.min_scalar_type(len(self.counts))), kind="stable")]
        cell, ends = cells[order], ends[order]
        opens = np.diff(cell, prepend=-1) > 0
        level = np.where(opens, 0, np.roll(ends, 1))
        speed = self._mean(cells, speeds)[cell] - sums_before(speeds[order], cell) / self.counts[cell]
        new = opens | (ends > level)
        shares = rooms[order] / self.counts[cell] if self.norm == 1 else (ends - level) * speed
        length = np.bincount(new.cumsum() - 1, shares).astype(float)
        first, length = np.flatnonzero(new)[length > 0], length[length > 0]
        start = sums_before(length, cell[first])
        return self._priced(cell[first], start, length, level[first], speed[first], weights[order[first]])

    def _priced(
        self, cell: Ints, start: Floats, length: Floats, level: Floats, speed: Floats, weight: Floats
    ) -> Pieces:
        """Return pieces that begin at `level`, along which the mean moves at `speed` and the records have `weight`."""
        if self.norm == 1:
            return Pieces(cell, start, length, self.counts[cell] * weight, np.zeros(len(cell)))
        factor = self.counts[cell] if self.norm == 2 else 1
        return Pieces(cell, start, length, factor * level, factor / speed)

    def spread(self, mean_changes: Floats, fewest: bool) -> tuple[Floats, Floats | None]:
        """Return the cheapest rewards that make these changes to the cells' means, and each cell's shift, if any."""
        if self._one_weight and not fewest and not (self.frozen.any() and mean_changes.any()):
            shifts = self._levels(self.cells, self.rewards, np.ones(1), mean_changes, self.counts)
            return shifted(self.rewards, shifts[self.cells], self.bound), shifts
        index = np.flatnonzero(~self.frozen & (mean_changes != 0)[self.cells])
        cells, rewards = self.cells[index], self.rewards[index].astype(float)
        weights, changes = np.broadcast_to(self.weights, self.cells.shape)[index], np.zeros(len(self.cells))
        if self.norm == 1:
            changes[index] = self._cheapest_first(cells, rewards, weights, mean_changes, fewest)
        else:
            speeds = self._speeds(weights)
            changes[index] = self._levels(cells, rewards, speeds, mean_changes, self.counts)[cells] * speeds
        return shifted(self.rewards, changes, self.bound), None

    def _levels(self, cells: Ints, rewards: Floats, speeds: Floats, mean_changes: Floats, counts: Ints) -> Floats:
        """Return each cell's level t, at which changes of t * speed, cut at the bound, give its mean's change."""
        share = (
            np.bincount(cells, speeds, len(mean_changes)) / np.maximum(counts, 1) if len(speeds) == len(cells) else 1.0
        )
        levels: Floats = np.divide(mean_changes, share, out=np.zeros(len(mean_changes)), where=np.greater(share, 0))
        speeds = np.broadcast_to(speeds, cells.shape)
        stopped: Ints = np.zeros(len(mean_changes), np.intp)
        while self.bound < math.inf:  # Newton's method: each round stops at least one more record, or ends.
            over = np.abs(rewards + levels[cells] * speeds) > self.bound
            now_stopped = np.bincount(cells[over], minlength=len(mean_changes))
            short = np.flatnonzero((now_stopped > stopped)[cells])
            if not short.size:
                break
            cells, rewards = cells[short], rewards[short]
            speeds, over = speeds[short], over[short]
            stopped = now_stopped
            spent = np.bincount(
                cells[over], np.sign(mean_changes[cells[over]]) * self.bound - rewards[over], len(mean_changes)
            )
            speed_left = np.bincount(cells[~over], speeds[~over], len(mean_changes))
            np.divide(counts * mean_changes - spent, speed_left, out=levels, where=speed_left > 0)
        return levels

    def _cheapest_first(
        self, cells: Ints, rewards: Floats, weights: Floats, mean_changes: Floats, fewest: bool
    ) -> Floats:
        """Return L1 changes that use up light records before heavy ones, and roomy before cramped if `fewest`."""
        owed, direction = np.abs(mean_changes * self.counts)[cells], np.sign(mean_changes[cells])
        rooms = np.minimum(self.bound - direction * rewards, owed)
        order = np.lexsort((direction * rewards, weights, cells))
        left = owed[order] - sums_before(rooms[order], cells[order])
        changes = np.empty(len(cells))
        changes[order] = direction[order] * np.where(left > 1e-13 * owed[order], np.minimum(left, rooms[order]), 0)
        if fewest or not len(cells):
            return changes
        peers = np.empty(len(cells), np.intp)  # Records of one cell and one weight share their total evenly.
        peers[order] = np.cumsum((np.diff(cells[order], prepend=-1) > 0) | (np.diff(weights[order], prepend=0) > 0)) - 1
        sizes = np.bincount(peers)
        return self._levels(peers, rewards, np.ones(1), np.bincount(peers, changes) / sizes, sizes)[peers]
