"""Screening: deciding from a good point which hinges of the programme need to be solved for.

A hinge that is far from its kink is replaced by its active linear piece. That can only lower the cost, so the screened
programme is a relaxation and its optimum a lower bound. It is exact at every point that the screen was made around.
"""

from dataclasses import dataclass

import numpy as np

from ...envs.values.arrays import Bools, Floats, Ints
from .problem import Problem
from .sweep import Point

ON, OPEN, OFF = 1, 0, -1


@dataclass(frozen=True)
class Screen:
    """The side of each hinge: firmly ON, firmly OFF, or OPEN."""

    pairs: Ints
    """Whether the rival has to fall."""
    leaders: Ints
    """Whether the leader has to rise, and the bound is not in the way."""
    entries: Ints
    """Whether the worst case takes all of a successor's mass."""
    reach: Floats
    """How far each cell's cost is modelled exactly. Beyond, its last piece goes on, which is cheaper."""

    @classmethod
    def whole(cls, problem: Problem, reach: float = np.inf) -> "Screen":
        """Return the screen that leaves every hinge open."""
        sizes = len(problem.pairs[0]), len(problem.leaders), problem.successors.nnz
        pairs, leaders, entries = (np.zeros(size, np.int8) for size in sizes)
        return cls(pairs, leaders, entries, np.full(len(problem.room_up), reach))

    @classmethod
    def around(cls, problem: Problem, point: Point, width: float) -> "Screen":
        """Return the screen that leaves open the hinges within `width` of their kinks at `point`.

        Successors get twice that, because the values of two states may both move.
        """
        group, rival = problem.pairs
        cell, leader = problem.cell[rival], problem.cell[problem.leaders]
        gap = problem.gaps(point.values) + np.abs(point.moves[cell])
        priced = problem.sweepable
        cramped = gap > problem.room_down[cell] - width
        rise = point.moves[leader]
        raised = (rise > width) & (rise < problem.room_up[leader] - width) & ~problem.is_target[leader]
        raised &= np.bincount(group, cramped & (gap > -width), len(leader)) == 0
        worth = point.nodes[problem.successors.indices]
        edge = np.full(len(problem.cell), -np.inf)
        np.maximum.at(edge, problem.entry_arm, np.where(point.taken > 0, worth, -np.inf))
        below = edge[problem.entry_arm] - worth
        return cls(
            _sides((gap > width) & ~cramped & priced, gap < -width),
            _sides(raised & priced, np.zeros_like(raised)),
            _sides(below > 2 * width, below < -2 * width),
            np.abs(point.moves) + width,
        )

    def __or__(self, other: "Screen") -> "Screen":
        """Return the screen that is open wherever either is, or they disagree."""
        sides = zip((self.pairs, self.leaders, self.entries), (other.pairs, other.leaders, other.entries), strict=True)
        pairs, leaders, entries = (ours * (ours == theirs) for ours, theirs in sides)
        return Screen(pairs, leaders, entries, np.maximum(self.reach, other.reach))

    def size(self, problem: Problem) -> int:
        """Return the number of open hinges and modelled pieces, which a wider screen can only raise."""
        pieces = sum(int((piece.start <= self.reach[piece.cell]).sum()) for piece in problem.pieces.values())
        return pieces + sum(int((sides == OPEN).sum()) for sides in (self.pairs, self.leaders, self.entries))

    def flows(self, problem: Problem) -> tuple[Floats, Bools]:
        """Return the multiplier of each decided pair, and which pairs stay open."""
        group, rival = problem.pairs
        price = problem.price[problem.cell]
        flows, left = _decided(self.pairs, price[rival], group, price[problem.leaders])
        undecided = self.pairs == OPEN
        alone = undecided & ((np.bincount(group, undecided, len(left)) == 1) & (self.leaders == ON))[group]
        return np.where(alone, np.clip(left[group], 0, price[rival]), flows), undecided & ~alone

    def masses(self, problem: Problem) -> tuple[Floats, Bools, Floats]:
        """Return the mass taken from each decided successor, which stay open, and what each arm takes from those."""
        arm, mass = problem.entry_arm, problem.successors.data
        taken, left = _decided(self.entries, mass, arm, problem.leak)
        undecided = self.entries == OPEN
        choices, on_offer = np.bincount(arm, undecided, len(left)), np.bincount(arm, mass * undecided, len(left))
        forced = undecided & ((choices == 1) | (left <= 1e-14) | (left >= on_offer - 1e-14))[arm]
        return np.where(forced, np.clip(left[arm], 0, mass), taken), undecided & ~forced, left


def _sides(on: Bools, off: Bools) -> Ints:
    return on.astype(np.int8) - off


def _decided(sides: Ints, sizes: Floats, owner: Ints, capacity: Floats) -> tuple[Floats, Floats]:
    """Return the full size of each item that is ON, and the capacity that its owner then has left."""
    used = np.where(sides == ON, sizes, 0)
    return used, capacity - np.bincount(owner, used, len(capacity))
