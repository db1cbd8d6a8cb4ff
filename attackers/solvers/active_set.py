"""Deciding from a good point which hinges of the programme need to be solved for.

A hinge that is far from its kink is replaced by the linear piece that is active there. That can only lower the cost, so
the reduced programme is a relaxation and its optimum a lower bound. It is exact at every point that it was made around.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...envs.values.arrays import Bools, Floats, Ints
from .backward import Point
from .problem import Problem
from .tuning import ROUNDING

ON, OPEN, OFF = 1, 0, -1


@dataclass(frozen=True)
class ActiveSet:
    """The side of each hinge: firmly ON, firmly OFF, or OPEN for the solver to decide."""

    pairs: Ints
    """Whether the rival has to fall."""
    leaders: Ints
    """Whether the leader has to rise, and the bound is not in the way."""
    entries: Ints
    """Whether the transition ball takes all of a successor's mass."""
    reach: Floats
    """How far each cell's cost is modelled exactly. Beyond, its last piece goes on, which is cheaper."""

    @classmethod
    def all_open(cls, problem: Problem, reach: float = np.inf) -> Self:
        """Return the set that decides nothing."""
        sizes = len(problem.pairs), len(problem.groups), problem.bellman.successors.nnz
        pairs, leaders, entries = (np.full(size, OPEN, np.int8) for size in sizes)
        return cls(pairs, leaders, entries, np.full(problem.n_cells, reach))

    @classmethod
    def around(cls, problem: Problem, point: Point, distance: float) -> Self:
        """Return the set that leaves open the hinges within `distance` of their kinks at `point`.

        Successors get twice that, because the values of two states may both move.
        """
        bellman, pairs = problem.bellman, problem.pairs
        rival_cell = problem.cell[pairs.rival]
        gap = problem.gaps(point.values.q) + np.abs(point.changes[rival_cell])
        cramped = gap > problem.room_down[rival_cell] - distance

        leader_cell = problem.cell[problem.groups.leaders]
        rise = point.changes[leader_cell]
        raised = (rise > distance) & (rise < problem.room_up[leader_cell] - distance) & ~problem.is_target[leader_cell]
        raised &= np.bincount(pairs.group, cramped & (gap > -distance), len(leader_cell)) == 0

        worth = point.values.v[bellman.successors.indices]
        last_to_give = np.full(len(bellman), -np.inf)
        np.maximum.at(last_to_give, bellman.entry_q, np.where(point.values.taken > 0, worth, -np.inf))
        below = last_to_give[bellman.entry_q] - worth
        return cls(
            pairs=_sides((gap > distance) & ~cramped & problem.sweepable, gap < -distance),
            leaders=_sides(raised & problem.sweepable, np.zeros_like(raised)),
            entries=_sides(below > 2 * distance, below < -2 * distance),
            reach=np.abs(point.changes) + distance,
        )

    def __or__(self, other: Self) -> Self:
        """Return the set that is open wherever either is, or they disagree."""
        sides = zip((self.pairs, self.leaders, self.entries), (other.pairs, other.leaders, other.entries), strict=True)
        pairs, leaders, entries = (ours * (ours == theirs) for ours, theirs in sides)
        return type(self)(pairs, leaders, entries, np.maximum(self.reach, other.reach))

    def n_open(self, problem: Problem) -> int:
        """Return the number of open hinges and modelled pieces, which `|` can only raise."""
        pieces = sum(int((piece.start <= self.reach[piece.cell]).sum()) for piece in problem.pieces.values())
        return pieces + sum(int((sides == OPEN).sum()) for sides in (self.pairs, self.leaders, self.entries))

    def pair_multipliers(self, problem: Problem) -> tuple[Floats, Bools]:
        """Return the multiplier of each decided pair, and which pairs stay open."""
        group, price = problem.pairs.group, problem.price[problem.cell]
        rival_price = price[problem.pairs.rival]
        multipliers, left = _decided(self.pairs, rival_price, group, price[problem.groups.leaders])
        undecided = self.pairs == OPEN
        alone = undecided & ((np.bincount(group, undecided, len(left)) == 1) & (self.leaders == ON))[group]
        return np.where(alone, np.clip(left[group], 0, rival_price), multipliers), undecided & ~alone

    def masses(self, problem: Problem) -> tuple[Floats, Bools, Floats]:
        """Return the mass taken from each decided successor, which stay open, and what each ball takes from those."""
        bellman = problem.bellman
        q, mass = bellman.entry_q, bellman.successors.data
        taken, left = _decided(self.entries, mass, q, bellman.movable_mass)
        undecided = self.entries == OPEN
        n_choices = np.bincount(q, undecided, len(left))
        on_offer = np.bincount(q, mass * undecided, len(left))
        forced = undecided & ((n_choices == 1) | (left <= ROUNDING) | (left >= on_offer - ROUNDING))[q]
        return np.where(forced, np.clip(left[q], 0, mass), taken), undecided & ~forced, left


def _sides(on: Bools, off: Bools) -> Ints:
    return on.astype(np.int8) - off


def _decided(sides: Ints, sizes: Floats, owner: Ints, capacity: Floats) -> tuple[Floats, Floats]:
    """Return the full size of each item that is ON, and the capacity that its owner then has left."""
    used = np.where(sides == ON, sizes, 0)
    return used, capacity - np.bincount(owner, used, len(capacity))
