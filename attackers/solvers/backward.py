"""Backward passes over a `Problem`: judging some changes, Algorithm 1 in closed form, and the repair of a solution."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np

from ...envs.values.arrays import Bools, Floats, Ints
from .bellman import LOWER, UPPER, Values
from .problem import DOWN, UP, Problem
from .tuning import MARGIN_TOLERANCE, PRICE_TIE, ROUNDING


@dataclass(frozen=True)
class Point:
    """Changes, and all that follows from them."""

    changes: Floats
    values: Values
    shortfall: float
    """The most by which a pair misses its margin."""
    feasible: bool
    """Whether that is well within the certificate's tolerance."""


Choose = Callable[[Problem, int, Floats, Floats], None]
"""Given a period, its Q bounds before any change, and the changes, sets those of that period in place."""


def evaluate(problem: Problem, changes: Floats, choose: Choose | None = None) -> Point:
    """Return the point at `changes`, by (16)-(19). `choose` may alter each period's changes before they are used."""
    changes = changes.copy()
    unchanged = np.empty(len(problem.bellman))

    def revised(period: int, onward: Floats) -> Floats:
        own = problem.bellman.of_period(period)
        if choose:
            unchanged[own] = problem.base[own] + onward[own]
            choose(problem, period, unchanged, changes)
        return problem.rewards(changes, own)

    with np.errstate(over="ignore", invalid="ignore"):  # Greedy changes can grow exponentially with the horizon.
        values = problem.bellman.values(problem.rewards(changes), revised=revised)
        shortfall = float(problem.gaps(values.q).max(initial=-np.inf))
    tolerance = MARGIN_TOLERANCE * problem.margin + 2 * ROUNDING * (1 + float(np.abs(values.q).max()))
    return Point(changes, values, shortfall, shortfall <= tolerance < np.inf)


def greedy(problem: Problem) -> Point:
    """Return the attack of Algorithm 1, which makes each period as cheap as it can. A shortfall is a dead end."""
    return evaluate(problem, np.zeros(problem.n_cells), _Thresholds(keep_targets=False))


def complete(problem: Problem, changes: Floats) -> Point:
    """Return a cheap point that keeps the targets' `changes` and meets the margin, unless the bound is in the way."""
    kept = np.clip(changes, -problem.room_down, problem.room_up)
    if problem.sweepable:
        return evaluate(problem, kept * problem.is_target, _Thresholds(keep_targets=True))
    return evaluate(problem, kept, partial(_close_gaps, only_changed_first=False))


def repair(problem: Problem, changes: Floats, negligible: float = 0.0) -> Point:
    """Return the point nearby at which every pair holds and no reward is touched in vain.

    An interior-point solver changes every mean a little. This drops `negligible` changes, takes back what no pair
    needs, and closes the gaps that are left, with cells that have changed already where it can.
    """
    kept = np.where(np.abs(changes) > negligible, np.clip(changes, -problem.room_down, problem.room_up), 0)
    return evaluate(problem, kept, partial(_close_gaps, only_changed_first=True))


def levelled(problem: Problem) -> Floats:
    """Return target changes that give all the targeted stages of a period one value, at the cheapest level.

    Over a long horizon this is close to the optimum: the transition balls charge every earlier period for the range of
    the values, so it pays to have none.
    """
    changes = np.zeros(problem.n_cells)
    if problem.bellman.cyclic:  # Equal rewards give equal values, which the pass below can then raise together.
        _level_targets(problem, 0, problem.base, changes)
    return evaluate(problem, changes, _level_targets).changes


def anchored(problem: Problem) -> Floats:
    """Return target changes that give every target the reward of a typical free stage, in a problem without periods.

    A free stage's reward cannot change, and the transition balls charge for any that stands out from the others.
    """
    bellman, targets = problem.bellman, problem.target_q.lower
    free = problem.free_q[bellman.side[problem.free_q] == LOWER]
    changes = np.zeros(problem.n_cells)
    changes[bellman.cell[targets]] = problem.base[targets] - np.median(problem.base[free])
    return changes


def _needs(problem: Problem, groups: slice | Ints, unchanged: Floats) -> Floats:
    """Return the lower Q that each group's leader needs if a rival is to stay as it is, (groups, most rivals)."""
    rivals = problem.groups.rivals[groups]
    return np.where(rivals >= 0, unchanged[rivals] + problem.groups.extra_margins[groups] + problem.margin, -np.inf)


@dataclass(frozen=True)
class _Thresholds:
    """Gives each group a threshold, with the leader's lower Q above it and the rivals' upper Q a margin below.

    The cheapest is a weighted quantile, cut to what the bound allows.
    """

    keep_targets: bool

    def __call__(self, problem: Problem, period: int, unchanged: Floats, changes: Floats) -> None:
        groups = slice(*problem.group_edges[period : period + 2])
        leaders, rivals = problem.groups.leaders[groups], problem.groups.rivals[groups]
        leader_cell, rival_cell = problem.cell[leaders], problem.cell[rivals]
        real = rivals >= 0
        behind = _needs(problem, groups, unchanged) + unchanged[leaders, None]
        order = np.arange(len(behind))[:, None], np.argsort(-behind, 1)
        price_to_lower = (problem.price[rival_cell] * real)[order].cumsum(1)
        too_dear = price_to_lower > problem.price[leader_cell, None] * (1 + PRICE_TIE)
        rise = behind[order].max(1, where=too_dear, initial=0)
        if self.keep_targets:
            rise = np.where(problem.is_target[leader_cell], changes[leader_cell], rise)
        forced = (behind - problem.room_down[rival_cell]).max(1)
        noise = ROUNDING * (1 + np.abs(unchanged[leaders]))
        rise = np.minimum(np.maximum(rise, forced), problem.room_up[leader_cell])
        changes[leader_cell] = np.where(np.abs(rise) > noise, rise, 0)
        fall = np.minimum(behind - changes[leader_cell, None], problem.room_down[rival_cell])
        changes[rival_cell[real]] = np.where(fall > noise[:, None], -fall, 0)[real]


def _level_targets(problem: Problem, period: int, unchanged: Floats, changes: Floats) -> None:
    own = problem.bellman.of_period(period)
    lowers = own.start + np.flatnonzero(problem.is_target[problem.cell[own]] & (problem.sign[own] < 0))
    if not lowers.size:
        return
    cells, worth = problem.cell[lowers], -unchanged[lowers]
    groups = np.arange(*problem.group_edges[period : period + 2])
    leaders = problem.groups.leaders[groups]
    groups = groups[problem.is_target[problem.cell[leaders]] & (problem.sign[leaders] < 0)]
    rivals = problem.groups.rivals[groups]
    real = rivals >= 0
    # As the level comes down from above, the cost falls at the targets' price, less what has been passed on the way.
    kinks = np.concatenate([worth, _needs(problem, groups, unchanged)[real]])
    slopes = np.concatenate([2 * problem.price[cells], problem.price[problem.cell[rivals[real]]]])
    order = np.argsort(-kinks)
    level = kinks[order[np.searchsorted(slopes[order].cumsum(), problem.price[cells].sum())]]
    changes[cells] = np.clip(level - worth, -problem.room_down[cells], problem.room_up[cells])


def _close_gaps(problem: Problem, period: int, unchanged: Floats, changes: Floats, only_changed_first: bool) -> None:
    gaps = _Gaps(problem, period, unchanged, changes)
    for direction in (DOWN, UP):
        gaps.take_back(direction)
    for only_changed, spare_targets in product((True, False) if only_changed_first else (False,), (True, False)):
        for direction in (DOWN, UP):
            gaps.close(direction, only_changed, spare_targets)


class _Gaps:
    """One period's pairs, and the changes that it alters in place."""

    def __init__(self, problem: Problem, period: int, unchanged: Floats, changes: Floats) -> None:
        pairs = problem.pairs
        own = slice(*np.searchsorted(pairs.group, problem.group_edges[period : period + 2]))
        both = np.stack([pairs.rival[own], pairs.leader[own]])
        upper, lower = np.where(problem.bellman.side[both[0]] == UPPER, both, both[::-1])
        self._problem = problem
        self._changes = changes
        self._cell = {DOWN: problem.cell[upper], UP: problem.cell[lower]}  # By the direction that closes the gap.
        self._sign = {DOWN: problem.sign[upper], UP: problem.sign[lower]}
        self._clean_gap = unchanged[upper] + unchanged[lower] + pairs.extra_margin[own] + problem.margin
        self._noise = ROUNDING * (1 + np.abs(unchanged[lower]))

    def _gaps(self) -> Floats:
        fall, rise = (self._sign[direction] * self._changes[self._cell[direction]] for direction in (DOWN, UP))
        gaps: Floats = self._clean_gap + fall + rise
        return gaps

    def _worst(self, direction: int, chosen: Bools, gaps: Floats) -> tuple[Ints, Floats]:
        """Return the cells that can close the `chosen` pairs in this direction, and the worst gap of each."""
        chosen = chosen & (self._sign[direction] != 0)
        cells, inverse = np.unique(self._cell[direction][chosen], return_inverse=True)
        worst = np.full(len(cells), -np.inf)
        np.maximum.at(worst, inverse, gaps[chosen])
        return cells, worst

    def take_back(self, direction: int) -> None:
        """Undo as much of the changes in this direction as no pair needs."""
        cell = self._cell[direction]
        changed = (direction * self._changes[cell] > 0) & ~self._problem.is_target[cell]
        cells, worst = self._worst(direction, changed, self._gaps())
        needed = direction * self._changes[cells] + np.minimum(worst, 0)
        self._changes[cells] = direction * np.where(needed > ROUNDING, needed, 0)

    def close(self, direction: int, only_changed: bool, spare_targets: bool) -> None:
        """Close gaps by changes in this direction. With tied rewards that opens others, so it travels along chains."""
        problem, cell = self._problem, self._cell[direction]
        allowed = ~(spare_targets & problem.is_target[cell]) & ~(only_changed & (self._changes[cell] == 0))
        for _ in range(problem.cells_per_stage):
            gaps = self._gaps()
            if not (chosen := allowed & (gaps > self._noise)).any():
                break
            cells, worst = self._worst(direction, chosen, gaps)
            new = np.clip(self._changes[cells] + direction * worst, -problem.room_down[cells], problem.room_up[cells])
            if np.array_equal(new, self._changes[cells]):
                break
            self._changes[cells] = new
