"""A lower bound on the cost, from multipliers that are only roughly right.

Give each pair a multiplier, and fix how every maximum shares its weight. The weights then flow forward through the Q
and V bounds, and the attack falls apart by cell. Each feels a *pull*: its upper Q bound's weight less its lower's.
A cell that is pulled harder than its price would run to the end of its room and take the bound with it. Scaling all the
multipliers down cures that, but lets the worst cell decide; so such *overloads* are first mended where they arise.

There are two free choices to mend a target with: the multipliers of the pairs that it leads, and where the balls send
their movable mass. Each costs only in proportion to the overload.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ...envs.values.arrays import Floats, Ints
from ...learners.tabular.discounting import DiscountedSums
from . import tuning
from .problem import DOWN, UP, Problem, unit_columns


@dataclass(frozen=True)
class Multipliers:
    """Any values within the stated ranges give a valid bound."""

    pairs: Floats
    """At least 0."""
    taken: Floats
    """Per entry of the successor matrix: at most its mass, and adding up to each ball's movable mass."""
    feed_share: Floats
    """Per Q bound: its share of the V bound that it feeds."""
    best_share: Floats
    """Per V bound: its share of the mass that its layer's balls move."""
    marginal_cost: Floats
    """Per cell, if it is known: a pull up to this size is no overload, even beyond the cell's first price."""


def dual_bound(problem: Problem, multipliers: Multipliers) -> float:
    """Return a lower bound on the objective."""
    mender = _Mender(problem, multipliers)
    weights = mender.mend()
    margins = problem.pairs.extra_margin + problem.margin
    gain = float((weights * problem.base).sum() + (mender.multipliers.pairs * margins).sum())
    return _best_scaled(problem, gain, _pull(problem, weights))


def _pull(problem: Problem, weights: Floats) -> Floats:
    return np.bincount(problem.cell, problem.sign * weights, problem.n_cells).astype(float)


def _paid(problem: Problem, multipliers: Multipliers) -> Floats:
    """Return the weight that each Q bound has from its own pairs."""
    pairs, size = problem.pairs, len(problem.bellman)
    paid = np.bincount(pairs.rival, multipliers.pairs, size) + np.bincount(pairs.leader, multipliers.pairs, size)
    return paid.astype(float)


def inflows(problem: Problem, multipliers: Multipliers, tolerance: float = 0.0) -> Floats:
    """Return all the weight that flows into each Q bound of a problem without periods, as `DiscountedSums.of` does."""
    bellman, paid = problem.bellman, _paid(problem, multipliers)
    feeding = bellman.feeding
    places = (feeding, bellman.feeds[feeding])
    fed = sparse.csr_array((multipliers.feed_share[feeding], places), shape=bellman.successors.shape)
    # The movable mass passes through one more node per layer, which keeps the chain sparse.
    moved = unit_columns(bellman.layer, bellman.n_layers) * bellman.movable_mass
    shared = unit_columns(bellman.v_layer, bellman.n_layers) * multipliers.best_share
    onward = bellman.discount * sparse.vstack([bellman.kept(multipliers.taken).T, moved], format="csr")
    among_hubs = sparse.csr_array((bellman.n_layers, bellman.n_layers))
    chain = sparse.hstack([onward @ fed, sparse.vstack([shared.T, among_hubs])], format="csr")
    arrived = DiscountedSums(chain, 1.0, bellman.bandwidth).of(onward @ paid, tolerance)
    weights: Floats = fed @ arrived[: bellman.n_v]
    return weights


class _Mender:
    """Follows the flows period by period, and adjusts a copy of the multipliers wherever a cell is overloaded."""

    def __init__(self, problem: Problem, multipliers: Multipliers) -> None:
        self._problem = problem
        self.multipliers = replace(
            multipliers, pairs=multipliers.pairs.copy(), best_share=multipliers.best_share.copy()
        )
        bellman, pairs = problem.bellman, problem.pairs
        self._pull = _pull(problem, _paid(problem, multipliers))
        allowed = np.maximum(problem.price, np.abs(multipliers.marginal_cost))
        if problem.sweepable:
            allowed = np.where(problem.is_target, allowed, np.maximum(allowed, np.abs(self._pull)))
        self._most = np.where(problem.room_down > 0, allowed, np.inf)
        self._least = np.where(problem.room_up > 0, -allowed, -np.inf)
        self._can_overload = problem.records.norm == 1
        if self._can_overload:
            self._scale_stages()
        self._weights = _paid(problem, self.multipliers)
        self._pull = _pull(problem, self._weights)
        self._paid = self._weights.copy()
        self._kept = bellman.successors.data - multipliers.taken
        self._led = np.flatnonzero(problem.is_target[problem.cell[pairs.leader]])
        self._led_edges = np.searchsorted(pairs.group[self._led], problem.group_edges)
        self._target_edges = np.searchsorted(problem.target_q.upper, bellman.q_edges[::2])
        self._arrived = np.zeros(bellman.n_v)
        self._moved = np.zeros(bellman.n_layers)

    def _scale_stages(self) -> None:
        """Scale down each stage's pairs until only its target, which earlier periods also pull, can be overloaded."""
        problem = self._problem
        bearable = np.where(self._pull > 0, self._most, -self._least)
        load = np.abs(self._pull) / np.maximum(bearable, tuning.ROUNDING)
        load[problem.is_target] = 0.0
        worst = load.reshape(-1, problem.cells_per_stage).max(1, initial=1)
        self.multipliers.pairs[:] /= worst[problem.cell[problem.pairs.rival] // problem.cells_per_stage]

    def mend(self) -> Floats:
        """Return the weight on each Q bound under the mended multipliers."""
        bellman = self._problem.bellman
        if not bellman.cyclic:
            for period in range(bellman.horizon):
                self._mend_period(period)
                self._pass_on(period)
            return self._weights
        if self._can_overload:
            self._weights += inflows(self._problem, self.multipliers, tuning.ROUGH_FLOWS)
            for _ in range(tuning.CYCLIC_MENDING_PASSES):
                self._pass_on(0)
                self._mend_period(0)
        return _paid(self._problem, self.multipliers) + inflows(self._problem, self.multipliers)

    def _pass_on(self, period: int) -> None:
        bellman = self._problem.bellman
        own, matrix = bellman.of_period(period), bellman.successors
        entries = slice(matrix.indptr[own.start], matrix.indptr[own.stop])
        first, _, stop = bellman.v_edges[2 * period : 2 * period + 3]
        flow = self._weights[bellman.entry_q[entries]] * self._kept[entries]
        self._arrived[first:stop] = bellman.discount * np.bincount(matrix.indices[entries] - first, flow, stop - first)
        moved = np.bincount(bellman.side[own], self._weights[own] * bellman.movable_mass[own], 2)
        self._moved[2 * period : 2 * period + 2] = bellman.discount * moved

    def _inflow(self, q: Ints) -> Floats:
        bellman, multipliers = self._problem.bellman, self.multipliers
        v = bellman.feeds[q]
        inflow = self._arrived[v] + self._moved[bellman.v_layer[v]] * multipliers.best_share[v]
        shared: Floats = inflow * multipliers.feed_share[q]
        return shared

    def _mend_period(self, period: int) -> None:
        bellman = self._problem.bellman
        own = bellman.of_period(period)
        upper, lower = (q[slice(*self._target_edges[period : period + 2])] for q in self._problem.target_q)
        if upper.size and self._can_overload:
            self._mend_targets(upper, lower, self._led[slice(*self._led_edges[period : period + 2])])
        feeding = own.start + np.flatnonzero(bellman.feeds[own] >= 0)
        self._weights[own] = self._paid[own]
        self._weights[feeding] += self._inflow(feeding)

    def _mend_targets(self, upper: Ints, lower: Ints, led: Ints) -> None:
        """Bring the pulls of one period's targets within their prices. `led` are the pairs that they lead."""
        problem, bellman = self._problem, self._problem.bellman
        cells = bellman.cell[upper]
        target = np.searchsorted(cells, bellman.cell[problem.pairs.leader[led]])

        def pull() -> Floats:
            return self._paid[upper] + self._inflow(upper) - self._paid[lower] - self._inflow(lower)

        def redirect(least: Floats, most: Floats) -> None:
            for q, sign in ((upper, 1), (lower, -1)):
                slack = sign * (np.stack([least, most]) - pull())
                self._redirect_mass(bellman.feeds[q], slack.min(0), slack.max(0))

        balanced = -self.multipliers.marginal_cost[cells]
        if bellman.cyclic:  # An imbalance would come round again and again.
            redirect(balanced, balanced)
        down, up = self._leeway(led, DOWN), self._leeway(led, UP)
        least, most = self._least[cells], self._most[cells]
        redirect(least - np.bincount(target, up, len(cells)), most + np.bincount(target, down, len(cells)))
        # A target that is changed wastes bound unless it is pulled with its whole price.
        is_changed = np.abs(balanced) >= problem.price[cells] * (1 - tuning.PRICE_TIE)
        wanted = np.where(is_changed, balanced, np.clip(pull(), least, most)) - pull()
        self._adjust_pairs(led, target, wanted, np.where(wanted[target] > 0, up, down))

    def _leeway(self, led: Ints, direction: int) -> Floats:
        """Return how far each of these pairs can move its leader's pull, which moves its rival's the other way."""
        problem = self._problem
        rival_cell = problem.cell[problem.pairs.rival[led]]
        limit = (self._least if direction == UP else self._most)[rival_cell]
        leeway = np.minimum(np.abs(limit - self._pull[rival_cell]), tuning.HUGE)
        shrinks = problem.sign[problem.pairs.leader[led]] != direction
        return np.where(shrinks, np.minimum(leeway, self.multipliers.pairs[led]), leeway)

    def _adjust_pairs(self, led: Ints, target: Ints, wanted: Floats, leeway: Floats) -> None:
        """Move each target's pull by as much of `wanted` as the `leeway` of the pairs that it leads allows."""
        problem = self._problem
        leader, rival = problem.pairs.leader[led], problem.pairs.rival[led]
        total = np.bincount(target, leeway, len(wanted))
        used = np.clip(np.divide(wanted, total, out=np.zeros(len(wanted)), where=total > 0), -1, 1)
        step = problem.sign[leader] * leeway * used[target]
        self.multipliers.pairs[led] += step
        self._paid[rival] += step
        self._pull[problem.cell[rival]] += problem.sign[rival] * step
        np.add.at(self._paid, leader, step)

    def _redirect_mass(self, v: Ints, least: Floats, most: Floats) -> None:
        """Share out a layer's moved mass so that what reaches each of `v` changes by between `least` and `most`."""
        bellman, shares = self._problem.bellman, self.multipliers.best_share
        layer = bellman.v_layer[v[0]]
        if self._moved[layer] <= 0 or ((least <= 0) & (most >= 0)).all():
            return
        own = slice(*bellman.v_edges[layer : layer + 2])
        share = shares[own]
        low, high = np.zeros(len(share)), share.copy()
        low[v - own.start] = np.clip(shares[v] + least / self._moved[layer], 0, 1)
        high[v - own.start] = np.clip(shares[v] + most / self._moved[layer], 0, 1)
        needs, can_take = np.maximum(low - share, 0), np.maximum(high - share, 0)
        sheds, can_give = np.maximum(share - high, 0), np.maximum(share - low, 0)
        moved = min(max(needs.sum(), sheds.sum()), can_take.sum(), can_give.sum())
        share += _spread(moved, needs, can_take) - _spread(moved, sheds, can_give)


def _spread(total: float, first: Floats, most: Floats) -> Floats:
    """Return parts of `total` that meet the `first` claims if they can, and are at most `most`."""
    if total <= first.sum():
        return first * (total / max(first.sum(), tuning.ROUNDING))
    rest = most - first
    parts: Floats = first + rest * ((total - first.sum()) / max(rest.sum(), tuning.ROUNDING))
    return parts


def _best_scaled(problem: Problem, gain: float, pull: Floats) -> float:
    """Return the Lagrangian bound with all multipliers scaled by the factor in [0, 1] that makes it greatest."""
    from scipy.optimize import minimize_scalar

    tables = []
    for direction in (UP, DOWN):
        pieces = problem.pieces[direction]
        force = -direction * pull[pieces.cell]
        yields = force > pieces.slope
        tables.append([part[yields] for part in (force, pieces.slope, pieces.curvature, pieces.length)])
    force, slope, curvature, length = np.concatenate(tables, 1)
    endless = (curvature == 0) & (length > tuning.HUGE)
    largest = float((slope[endless] / force[endless]).min(initial=1))
    force, slope, curvature, length = (part[~endless] for part in (force, slope, curvature, length))

    def loss(factor: float) -> float:
        excess = np.maximum(factor * force - slope, 0)
        along = np.minimum(np.divide(excess, curvature, out=length.copy(), where=curvature > 0), length)
        return float((along * (excess - curvature * along / 2)).sum()) - factor * gain

    inside = minimize_scalar(loss, bounds=(0, largest), method="bounded", options={"xatol": tuning.FACTOR_TOLERANCE})
    return -min(loss(largest), float(inside.fun))
