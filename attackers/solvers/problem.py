"""The attack (13)-(21) on one stream of rewards, in the compact form that every method works on.

The unknowns are the *changes* of the cells' means. Each Q bound (see `bellman`) has the reward base + sign * change.
Each comparison (20) is a *pair* of Q bounds, a rival's upper and the target action's negated lower, whose sum must be
at most -margin. A *group* is the pairs of one agent in one (stage, others' actions): one *leader*, the cell where the
agent plays its target, against its *rivals*. Everything is scaled so that the rewards are about 1.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from ...envs.values.arrays import Bools, Floats, Ints
from .bellman import LOWER, UPPER, Bellman, Values
from .records import Pieces, Records
from .tuning import HUGE

UP, DOWN = 1, -1


@dataclass(frozen=True)
class Groups:
    """The comparisons, in order of stage. Leaders and rivals are Q bounds."""

    leaders: Ints
    """(groups,)"""
    rivals: Ints
    """(groups, most rivals), padded with -1."""
    extra_margins: Floats
    """(groups, most rivals): what each rival must be led by, on top of the margin."""

    def __len__(self) -> int:
        return len(self.leaders)


@dataclass(frozen=True)
class Pairs:
    """The comparisons one by one, in order of group."""

    group: Ints
    leader: Ints
    rival: Ints
    extra_margin: Floats

    def __len__(self) -> int:
        return len(self.group)


class BothSides(NamedTuple):
    """The upper and the lower Q bounds of some cells."""

    upper: Ints
    lower: Ints


def unit_columns(rows: Ints, n_rows: int) -> sparse.csr_array:
    """Return a matrix with one column per entry of `rows`, which holds a single 1 in that row."""
    return sparse.csr_array((np.ones(len(rows)), (rows, np.arange(len(rows)))), shape=(n_rows, len(rows)))


@dataclass(frozen=True, eq=False)
class Problem:
    """One stream's attack."""

    bellman: Bellman
    sign: Floats
    """Per Q bound: +1 for an upper one and -1 for a lower one, or 0 if its reward is held at the reward bound."""
    base: Floats
    """Per Q bound: its reward before any change, with the width."""
    ceiling: Floats
    """Per Q bound: what its reward is at most if the reward interval is cut at the bound, as in (15)."""
    groups: Groups
    targets: Ints
    """The cells where everyone plays the target and whose changes reach other stages."""
    room_up: Floats
    room_down: Floats
    """Per cell: how far its mean may go."""
    cells_per_stage: int
    margin: float
    separable: bool
    """Whether each cell is in at most one group."""
    records: Records
    unit: float
    """What a change of 1 is in rewards."""

    @property
    def cell(self) -> Ints:
        """The cell of each Q bound."""
        return self.bellman.cell

    @property
    def n_cells(self) -> int:
        return len(self.room_up)

    @cached_property
    def pairs(self) -> Pairs:
        real = self.groups.rivals >= 0
        group = np.nonzero(real)[0]
        return Pairs(group, self.groups.leaders[group], self.groups.rivals[real], self.groups.extra_margins[real])

    @cached_property
    def sweepable(self) -> bool:
        """Whether the changes of the target cells settle all the others in closed form."""
        return self.separable and self.records.linear and bool(self.sign.all())

    @cached_property
    def group_edges(self) -> Ints:
        """(H + 1,): where each period's groups start."""
        return np.searchsorted(self.bellman.layer[self.groups.leaders] // 2, np.arange(self.bellman.horizon + 1))

    @cached_property
    def is_target(self) -> Bools:
        """Whether each cell is one of `targets`."""
        marks = np.zeros(self.n_cells, bool)
        marks[self.targets] = True
        return marks

    @cached_property
    def target_q(self) -> BothSides:
        """The Q bounds of `targets`."""
        feeding = self.bellman.feeding
        own = feeding[self.is_target[self.cell[feeding]]]
        return BothSides(own[self.bellman.side[own] == UPPER], own[self.bellman.side[own] == LOWER])

    @cached_property
    def free_q(self) -> Ints:
        """The Q bounds that feed the V bounds of free stages."""
        feeding = self.bellman.feeding
        return feeding[~self.is_target[self.cell[feeding]]]

    @cached_property
    def is_free_v(self) -> Bools:
        """Whether each V bound is a free stage's."""
        marks = np.zeros(self.bellman.n_v, bool)
        marks[self.bellman.feeds[self.free_q]] = True
        return marks

    @cached_property
    def raises_v(self) -> sparse.csr_array:
        """(V bounds, targets): what it does to the V bounds if one target's stage is worth 1 more."""
        upper, lower = (unit_columns(self.bellman.feeds[q], self.bellman.n_v) for q in self.target_q)
        return sparse.csr_array(upper - lower)

    @cached_property
    def clean_values(self) -> Values:
        return self.bellman.values(self.base)

    @cached_property
    def _price_unit(self) -> float:
        return float(np.mean(self.records.price[self.cell]))

    @cached_property
    def price(self) -> Floats:
        """The L1 cost of changing each cell by 1, scaled to about 1."""
        return self.records.price / self._price_unit

    @cached_property
    def _cost_unit(self) -> float:
        """What an objective of 1 is in the cost of `Pieces`."""
        weight = self._price_unit / float(np.mean(self.records.counts[self.cell]))
        by_norm = {1.0: self._price_unit, 2.0: self._price_unit * weight * self.unit, math.inf: weight}
        return by_norm[self.records.norm] * self.unit

    def room(self, direction: int) -> Floats:
        return self.room_up if direction == UP else self.room_down

    @cached_property
    def pieces(self) -> dict[int, Pieces]:
        """The marginal objective of changing cells UP and DOWN."""
        return {direction: self._scaled_pieces(direction) for direction in (UP, DOWN)}

    def _scaled_pieces(self, direction: int) -> Pieces:
        room = self.room(direction)
        if self.records.linear:
            cell = np.flatnonzero(room > 0)
            zeros = np.zeros(len(cell))
            return Pieces(cell, zeros, room[cell], self.price[cell], zeros)
        raw, unit = self.records.pieces(direction, room > 0), self.unit
        scale = (1 if math.isinf(self.records.norm) else unit) / self._cost_unit
        return Pieces(raw.cell, raw.start / unit, raw.length / unit, raw.slope * scale, raw.curvature * scale * unit)

    def objective(self, changes: Floats) -> float:
        """Return what the solvers minimise, a rising function of the norm."""
        if self.records.linear:
            return float((self.price * np.abs(changes)).sum())
        total = 0.0
        for direction, piece in self.pieces.items():
            along = np.clip(direction * changes[piece.cell] - piece.start, 0, piece.length)
            if math.isinf(self.records.norm):
                total = max(total, float(np.max(piece.slope + piece.curvature * along, where=along > 0, initial=0)))
            else:
                total += float((along * (piece.slope + piece.curvature * along / 2)).sum())
        return total

    def norm_of(self, objective: float) -> float:
        """Return the cost, in rewards, that goes with an objective."""
        cost = max(objective, 0) * self._cost_unit
        return math.sqrt(2 * cost) if self.records.norm == 2 else cost

    def rewards(self, changes: Floats, own: slice = slice(None)) -> Floats:
        """Return the rewards of all Q bounds, or of their `own` slice, after `changes`."""
        return self.base[own] + self.sign[own] * changes[self.cell[own]]

    def gaps(self, q: Floats) -> Floats:
        """Return by how much each pair misses its margin."""
        pairs = self.pairs
        return q[pairs.rival] + q[pairs.leader] + pairs.extra_margin + self.margin

    @cached_property
    def room_to_fall(self) -> Floats:
        """How far a change can lower each Q bound."""
        return np.select([self.sign > 0, self.sign < 0], [self.room_down[self.cell], self.room_up[self.cell]])

    @cached_property
    def room_below_ceiling(self) -> Floats:
        """How far below its ceiling each Q bound's reward can go."""
        return self.room_to_fall - (self.base - self.ceiling)

    @cached_property
    def room_above_ceiling(self) -> Floats:
        """How far above its ceiling each Q bound's reward can go."""
        return np.where(self.sign > 0, self.room_up[self.cell], self.room_down[self.cell]) + self.base - self.ceiling

    def relaxed(self) -> Self:
        """Return an uncut problem that is no dearer than this one with its intervals cut."""
        return replace(self, base=self.base - np.maximum(self.room_above_ceiling, 0))

    def extremes(self, target_changes: Floats) -> Floats:
        """Return changes with every rival at its floor and every other leader at its ceiling, if it is `separable`."""
        changes = np.minimum(self.room_up, HUGE) - np.minimum(self.room_down, HUGE)
        changes[self.targets] = target_changes
        return changes
