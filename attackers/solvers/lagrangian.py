"""The augmented Lagrangian that descent minimises: a smooth, convex stand-in for the attack's cost.

Its *unknowns* are the changes of the `chosen` cells. If the problem is sweepable those are only the targets, and each
group settles its other cells in closed form. Otherwise they are all the cells that can change. Without periods no
backward pass can find the V bounds, so they are unknowns too, and a penalty keeps each above the Q bounds that feed it.
"""

import numpy as np

from ...envs.values.arrays import Floats, Ints
from . import tuning
from .backward import Point
from .bellman import Bellman
from .dual_bound import Multipliers, flows
from .problem import DOWN, UP, Problem
from .smoothed_cost import LIMIT, Layout, Maxima, SoftCosts, SoftGroups, backward_pass, cost_of_changes, forward_pass


class Lagrangian:
    """Call it for its value and gradient. `update` then makes the multipliers of that call the new centres."""

    def __init__(self, problem: Problem, start: Point) -> None:
        bellman = problem.bellman
        self.problem = problem
        self.chosen: Ints = (
            problem.targets if problem.sweepable else np.flatnonzero(problem.room_up + problem.room_down)
        )
        self.stiffness: Floats = np.where(problem.price > 0, problem.price, 1) ** tuning.STIFFNESS_POWER
        """Per cell: how fast its multipliers answer to a violation, relative to other cells."""
        self.feed_factor = tuning.FIRST_FEED_SOFTNESS
        """The softness of the penalty on the V bounds, as a share of a price's."""
        place = np.full(problem.n_cells, -1)
        place[self.chosen] = np.arange(len(self.chosen))
        self._changing_q = np.flatnonzero(place[bellman.cell] >= 0)
        self._change_of_q = place[bellman.cell[self._changing_q]]
        self._sign = problem.sign[self._changing_q]
        self._v = slice(len(bellman), len(bellman) + bellman.n_v)
        self._layout = Layout(bellman.q_edges, bellman.v_edges, problem.group_edges, bellman.discount, bellman.cyclic)
        self._balls = _balls(bellman)
        self._maxima = _maxima(bellman)
        self._groups = _soft_groups(problem, self._changing_q)
        self._costs = _soft_costs(problem, place)
        self._feeding = bellman.feeding if bellman.cyclic else bellman.feeding[:0]
        self._fed = len(bellman) + bellman.feeds[self._feeding]
        self._feed_centre, self._feed_found, self._feed_softness = np.zeros((3, len(self._feeding)))
        self._values, self._weights = np.zeros((2, len(bellman) + len(self._maxima.total)))
        longest = max(np.diff(bellman.v_edges).max(), problem.cells_per_stage, 2 * self._groups.members.shape[1])
        self._work = np.empty((5, longest))
        self.start: Floats = np.concatenate([start.changes[self.chosen], start.values.v if bellman.cyclic else []])
        self._warm_up()

    def _warm_up(self) -> None:
        """Centre the maxima, and the flows through the V bounds, on what they are at the start."""
        self._soften(tuning.FIRST_SMOOTHING)
        self(self.start)
        for maxima in (self._balls, self._maxima):
            maxima.centre[:] = maxima.found
        if self.problem.bellman.cyclic:
            self._feed_found[:] = 1.0
            self._feed_centre[:] = flows(self.problem, self.multipliers())[self._feeding] - self._paid()[self._feeding]
            self(self.start)
        self._soften(tuning.FIRST_SMOOTHING)

    def __call__(self, unknowns: Floats) -> tuple[float, Floats]:
        problem, values, weights = self.problem, self._values, self._weights
        changes, v = np.split(unknowns, [len(self.chosen)])
        values[: self._v.start] = problem.base
        values[self._changing_q] += self._sign * changes[self._change_of_q]
        values[self._v.start :][: len(v)] = v
        weights[:] = 0.0
        self._groups.found[:] = 0.0
        cost = backward_pass(self._layout, self._balls, self._maxima, self._groups, values, weights, self._work)
        cost += cost_of_changes(self._costs, changes)
        if problem.bellman.cyclic:
            cost += self._feed_penalty()
        forward_pass(self._layout, self._balls, self._maxima, weights)
        pull = np.bincount(self._change_of_q, self._sign * weights[self._changing_q], len(changes))
        return cost, np.concatenate([self._costs.found + pull, self._v_gradient()])

    def _feed_penalty(self) -> float:
        excess = self._values[self._feeding] - self._values[self._fed]
        self._feed_found = np.maximum(self._feed_centre + excess / self._feed_softness, 0)
        self._weights[self._feeding] += self._feed_found
        return float((self._feed_softness * (self._feed_found**2 - self._feed_centre**2)).sum()) / 2

    def _v_gradient(self) -> Floats:
        if not self.problem.bellman.cyclic:
            return np.zeros(0)
        return self._weights[self._v] - np.bincount(self._fed, self._feed_found, self._v.stop)[self._v]

    def _paid(self) -> Floats:
        real = self._groups.members >= 0
        return np.bincount(self._groups.members[real], self._groups.found.sum(2)[real], self._v.start).astype(float)

    def estimate(self, point: Point) -> float:
        """Return the plain Lagrangian at `point` and the last multipliers: an estimate of the optimum."""
        problem = self.problem
        weighted = self._weights[: self._v.start] @ problem.rewards(point.changes)
        margins = (self._groups.found.sum(2) * self._groups.margins).sum()
        unconserved = self._v_gradient() @ point.values.v if problem.bellman.cyclic else 0.0
        return problem.objective(point.changes) + float(weighted + margins + unconserved)

    def changes(self, unknowns: Floats) -> Floats:
        """Return the change of every cell: its unknown, or 0."""
        changes = np.zeros(self.problem.n_cells)
        changes[self.chosen] = unknowns[: len(self.chosen)]
        return changes

    def update(self, smoothing: float) -> None:
        """Move the centres to the last multipliers, and smooth each kink over about `smoothing` from now on."""
        for part in (self._balls, self._maxima, self._groups, self._costs):
            part.centre[:] = part.found
        self._feed_centre = self._feed_found
        self.feed_factor = max(self.feed_factor * tuning.FEED_STIFFENING, tuning.FEED_SOFTNESS)
        self._groups.skipped[:] = False
        self._soften(smoothing)

    def skip_distant_rivals(self) -> None:
        """Leave out, until the next `update`, the rivals that were far behind in the last call."""
        problem, pairs = self.problem, self.problem.pairs
        excess = self._values[pairs.rival] + pairs.extra_margin + problem.margin - self._groups.threshold[pairs.group]
        skipped = self._groups.skipped
        skipped[:] = problem.bellman.feeds < 0
        skipped[problem.groups.leaders] = False
        skipped[pairs.rival[excess > -tuning.SKIP_BEHIND * max(self.smoothing, tuning.FIRST_SMOOTHING)]] = False

    def _soften(self, smoothing: float) -> None:
        """Set every softness. A maximum is as stiff as the weight on it, so the heavy ones are softened to match."""
        problem, bellman = self.problem, self.problem.bellman
        self.smoothing = smoothing
        softness = smoothing / self.stiffness
        self._costs.softness[:] = softness[self.chosen]
        self._groups.softness[:] = softness[bellman.cell, None]
        self._groups.softness[:, LIMIT] *= tuning.LIMIT_SOFTNESS if problem.sweepable else 1.0
        self._feed_softness = softness[bellman.cell[self._feeding]] * self.feed_factor
        q_weight, v_weight, best_weight = np.split(self._weights, [self._v.start, self._v.stop])
        least = tuning.MAXIMUM_SOFTNESS * smoothing
        by_weight = q_weight * softness[bellman.cell]
        self._balls.softness[:] = np.maximum(least / np.maximum(self._balls.total, tuning.ROUNDING), by_weight)
        stage_softness = smoothing / self._stage_stiffness
        self._maxima.softness[:] = least + np.concatenate([v_weight * smoothing, best_weight * stage_softness])

    @property
    def _stage_stiffness(self) -> float:
        """The mean stiffness of a stage's cells together."""
        return float(self.stiffness[self.problem.cell].sum()) * self.problem.cells_per_stage / self.problem.n_cells

    def multipliers(self) -> Multipliers:
        """Return the multipliers of the last call."""
        problem, bellman = self.problem, self.problem.bellman
        n_fed = len(bellman.feeding)
        feed_share = np.zeros(len(bellman))
        if bellman.cyclic:
            found = self._feed_found + tuning.ROUNDING
            feed_share[self._feeding] = found / np.bincount(self._fed, found)[self._fed]
        else:
            feed_share[self._maxima.member[:n_fed]] = self._maxima.found[:n_fed]
        marginal_cost = np.zeros(problem.n_cells)
        marginal_cost[self.chosen] = self._costs.found
        return Multipliers(
            pairs=self._groups.found[:, 1:].sum(2)[problem.groups.rivals >= 0],
            taken=self._balls.found,
            feed_share=feed_share,
            best_share=self._maxima.found[n_fed:].copy(),
            marginal_cost=marginal_cost,
        )


def _soft_maxima(edges: Ints, total: Floats, member: Ints, cap: Floats) -> Maxima:
    """Return maxima whose centres share each total in proportion to the caps."""
    owner = np.repeat(np.arange(len(total)), np.diff(edges))
    centre = cap * total[owner] / np.bincount(owner, cap, len(total))[owner]
    return Maxima(
        edges.astype(np.int64), total, np.ones(len(total)), member.astype(np.uint32), cap, centre, centre.copy()
    )


def _balls(bellman: Bellman) -> Maxima:
    """Return each Q bound's choice of the successors that give up its movable mass."""
    matrix = bellman.successors
    return _soft_maxima(matrix.indptr, bellman.movable_mass, len(bellman) + matrix.indices, matrix.data)


def _maxima(bellman: Bellman) -> Maxima:
    """Return each V bound's choice among the Q bounds that feed it, and then each layer's among its V bounds."""
    feeding = bellman.feeding
    owner = np.concatenate([bellman.feeds[feeding], bellman.n_v + bellman.v_layer])
    members = np.concatenate([feeding, len(bellman) + np.arange(bellman.n_v)])
    order = np.argsort(owner, kind="stable")
    size = bellman.n_v + bellman.n_layers
    edges = np.searchsorted(owner[order], np.arange(size + 1))
    return _soft_maxima(edges, np.ones(size), members[order], np.ones(len(members)))


def _soft_groups(problem: Problem, changing_q: Ints) -> SoftGroups:
    groups, n_q = problem.groups, len(problem.bellman)
    members = np.column_stack([groups.leaders, groups.rivals])
    room = problem.room_to_fall.copy()
    room[changing_q] = 0.0
    return SoftGroups(
        members=members,
        margins=np.column_stack([np.zeros(len(groups)), groups.extra_margins + problem.margin]),
        centre=np.zeros((*members.shape, 2)),
        found=np.zeros((*members.shape, 2)),
        threshold=np.zeros(len(groups)),
        price=problem.price[problem.cell],
        room=room,
        softness=np.ones((n_q, 2)),
        skipped=np.zeros(n_q, bool),
    )


def _soft_costs(problem: Problem, place: Ints) -> SoftCosts:
    """Return the costs of the cells whose `place` among the unknowns is not -1."""
    size = int(place.max()) + 1
    edges, tables, offset = [], [], 0
    for direction in (UP, DOWN):
        pieces = problem.pieces[direction][place[problem.pieces[direction].cell] >= 0]
        tables.append(np.column_stack([pieces.start, pieces.length, pieces.slope, pieces.curvature]))
        edges.append(offset + np.searchsorted(place[pieces.cell], np.arange(size + 1)))
        offset += len(pieces.cell)
    return SoftCosts(np.stack(edges), np.concatenate(tables), np.ones(size), np.zeros(size), np.zeros(size))
