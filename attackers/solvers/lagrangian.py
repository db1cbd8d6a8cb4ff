"""The augmented Lagrangian that descent minimises: a smooth, convex stand-in for the attack's cost.

Its *unknowns* are the changes of the `chosen` cells. If the problem is sweepable those are only the targets, and each
group settles its other cells in closed form. Otherwise they are all the cells that can change. Without periods no
backward pass can find the V bounds, so they are unknowns too, held in place by a `FeedPenalty`.

Most multipliers are about as large as a price. But every ball sends mass to the best stage of its layer, so a few, in
and after stages that cannot be changed, grow with the number of stages. Each constraint is therefore made stiffer in
proportion to its multiplier, which can then grow by a factor per round instead of by a sum. Free stages are made stiff
from the start, as if they had some of that mass already.
"""

import numpy as np

from ...envs.values.arrays import Floats, Ints
from . import tuning
from .backward import Point
from .bellman import Bellman
from .dual_bound import Multipliers, inflows
from .feed_penalty import FeedPenalty, softness_for
from .problem import DOWN, UP, Problem
from .smoothed_cost import (
    LIMIT,
    PRICE,
    Layout,
    Maxima,
    SoftCosts,
    SoftGroups,
    backward_pass,
    cost_of_changes,
    forward_pass,
)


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
        self.feeds = FeedPenalty(bellman) if bellman.cyclic else None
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
        if self.feeds:
            self.feeds.found[:] = 1.0
            self._centre(self.feeds)
            self._soften(tuning.FIRST_SMOOTHING)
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
        if self.feeds:
            cost += self.feeds(values[: self._v.start], v)
            weights[problem.bellman.feeding] += self.feeds.found
        forward_pass(self._layout, self._balls, self._maxima, weights)
        pull = np.bincount(self._change_of_q, self._sign * weights[self._changing_q], len(changes))
        v_gradient = weights[self._v] - self.feeds.per_v(self.feeds.found) if self.feeds else np.zeros(0)
        return cost, np.concatenate([self._costs.found + pull, v_gradient])

    @property
    def has_diverged(self) -> bool:
        """Whether the multipliers of the last call are too large to go on with."""
        return not self._weights.max() < tuning.DIVERGED_WEIGHT

    def distance_moved(self) -> float:
        """Return how far the last multipliers are from their centres, in the units of the Lagrangian's value."""
        groups, costs = self._groups, self._costs
        total = costs.softness @ (costs.found - costs.centre) ** 2
        total += np.vdot(groups.softness[groups.members], (groups.found - groups.centre) ** 2)
        for maxima, weights in zip((self._balls, self._maxima), np.split(self._weights, [self._v.start]), strict=True):
            total += _per_entry(maxima, weights) @ (maxima.softness * (maxima.found - maxima.centre) ** 2)
        return float(total) / 2 + (self.feeds.distance_moved() if self.feeds else 0.0)

    def changes(self, unknowns: Floats) -> Floats:
        """Return the change of every cell: its unknown, or 0."""
        problem, bellman = self.problem, self.problem.bellman
        changes = np.zeros(problem.n_cells)
        changes[self.chosen], v = np.split(unknowns, [len(self.chosen)])
        if bellman.cyclic:  # A target's small error would come round again and again, so it is fitted to the V bounds.
            q = problem.rewards(changes) + bellman.backup(0, v, np.zeros(bellman.successors.nnz))
            upper_excess, lower_excess = (q[own] - v[bellman.feeds[own]] for own in problem.target_q)
            changes[problem.targets] -= (upper_excess - lower_excess) / 2
        return changes

    def update(self, smoothing: float) -> None:
        """Move the centres to the last multipliers, and smooth each kink over about `smoothing` from now on."""
        for part in (self._balls, self._maxima, self._groups, self._costs):
            part.centre[:] = part.found
        if self.feeds:
            self._centre(self.feeds)
        self._groups.skipped[:] = False
        self._soften(smoothing)

    def _centre(self, feeds: FeedPenalty) -> None:
        """Centre the penalty on the exact flows. Its own multipliers would pass their errors on to every later step."""
        flow = inflows(self.problem, self.multipliers(), tuning.ROUGH_FLOWS)
        feeds.centre = np.maximum(flow[self.problem.bellman.feeding], 0)

    def skip_distant_rivals(self) -> None:
        """Leave out, until the next `update`, the rivals that were far behind in the last call."""
        problem, pairs = self.problem, self.problem.pairs
        excess = self._values[pairs.rival] + pairs.extra_margin + problem.margin - self._groups.threshold[pairs.group]
        skipped = self._groups.skipped
        skipped[:] = problem.bellman.feeds < 0
        skipped[problem.groups.leaders] = False
        skipped[pairs.rival[excess > -tuning.SKIP_BEHIND * max(self.smoothing, tuning.FIRST_SMOOTHING)]] = False

    def _soften(self, smoothing: float) -> None:
        """Set every softness, for this smoothing and the present centres."""
        problem, bellman = self.problem, self.problem.bellman
        groups, balls, maxima = self._groups, self._balls, self._maxima
        self.smoothing = smoothing

        beyond_price = np.maximum(np.abs(self._costs.centre) - problem.price[self.chosen], 0)
        self._costs.softness[:] = softness_for(smoothing, self.stiffness[self.chosen], beyond_price)

        q_stiffness = self.stiffness[bellman.cell]
        real = groups.members >= 0
        at_limit = np.bincount(groups.members[real], groups.centre[..., LIMIT][real], len(bellman)).astype(float)
        limit_softness = tuning.LIMIT_SOFTNESS if problem.sweepable else 1.0
        groups.softness[:, PRICE] = smoothing / q_stiffness
        groups.softness[:, LIMIT] = softness_for(smoothing, q_stiffness / limit_softness, at_limit)

        q_weight, maximum_weight = np.split(self._weights, [self._v.start])
        reserve = self._reserve(moved=maximum_weight[bellman.n_v :])
        if self.feeds:
            self.feeds.soften(smoothing, q_stiffness, reserve, paid=float(groups.found.sum()))

        # A maximum holds shares of the weight on it, and its multipliers are those shares times that weight.
        least = tuning.MAXIMUM_SOFTNESS * smoothing
        by_weight = q_weight * softness_for(smoothing, q_stiffness, q_weight * balls.total)
        balls.softness[:] = _per_entry(balls, np.maximum(least / np.maximum(balls.total, tuning.ROUNDING), by_weight))
        weight = _per_entry(maxima, maximum_weight)
        stiffness = np.repeat([1.0, self._stage_stiffness], [len(bellman.feeding), bellman.n_v])
        multipliers = weight * maxima.centre
        multipliers[len(bellman.feeding) :] += reserve
        maxima.softness[:] = least + weight * softness_for(smoothing, stiffness, multipliers)

    def _reserve(self, moved: Floats) -> Floats:
        """Return the flow that each V bound is to be ready for, from the weight that each layer's balls move."""
        layer, is_free = self.problem.bellman.v_layer, self.problem.is_free_v
        n_free = np.bincount(layer, is_free, len(moved))
        reserve: Floats = is_free * (tuning.FREE_SHARE * moved / np.maximum(n_free, 1))[layer]
        return reserve

    @property
    def _stage_stiffness(self) -> float:
        """The mean stiffness of a stage's cells together."""
        return float(self.stiffness[self.problem.cell].sum()) * self.problem.cells_per_stage / self.problem.n_cells

    def multipliers(self) -> Multipliers:
        """Return the multipliers of the last call."""
        problem, bellman = self.problem, self.problem.bellman
        n_fed = len(bellman.feeding)
        feed_share = np.zeros(len(bellman))
        if self.feeds:
            feed_share[bellman.feeding] = self.feeds.shares()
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


def _per_entry(maxima: Maxima, per_maximum: Floats) -> Floats:
    return np.repeat(per_maximum, np.diff(maxima.edges))


def _soft_maxima(edges: Ints, total: Floats, member: Ints, cap: Floats) -> Maxima:
    """Return maxima whose centres share each total in proportion to the caps."""
    owner = np.repeat(np.arange(len(total)), np.diff(edges))
    centre = cap * total[owner] / np.bincount(owner, cap, len(total))[owner]
    softness = np.ones(len(cap), np.float32)
    return Maxima(edges.astype(np.int64), total, member.astype(np.uint32), softness, cap, centre, centre.copy())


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
