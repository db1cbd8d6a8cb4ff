"""The bounds (16)-(19) of Wu et al. on Q and V over all plausible games, and the backup that links them.

A *Q bound* is one cell's upper Q, or minus its lower Q. With that sign both have the same convex form,

    q = reward + discount * (the greatest expectation of the V bounds over the cell's transition ball),

and a *V bound* is the greatest of the Q bounds that *feed* it: the target cell's, or any seen cell's in a free stage.

A *layer* is one side of one period: 2 * period for the upper side, and one more for the lower. It holds that period's Q
bounds and the V bounds that their balls range over: those of the following stages, then termination if it was logged.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from ...envs.values.arrays import Bools, Floats, Ints
from ...learners.tabular.discounting import DiscountedSums, bandwidth
from ...learners.tabular.stage_model import StageModel
from .records import sums_before
from .tuning import FIXED_POINT_ROUNDING, FIXED_POINT_STALL, NEWTON_TOLERANCE

UPPER, LOWER = 0, 1


@dataclass(frozen=True)
class Values:
    """The bounds that follow from some rewards."""

    q: Floats
    v: Floats
    taken: Floats
    """The mass that the greatest expectation takes away from each stored entry of the successor matrix."""


Rewards = Callable[[int, Floats], Floats]
"""From a period, and all Q bounds with that period's still lacking their rewards, to the rewards of that period's."""


@dataclass(frozen=True, eq=False)
class Bellman:
    """How the bounds depend on one another. They are in order of layer, and arrays are per Q bound."""

    cell: Ints
    layer: Ints
    feeds: Ints
    """The V bound that each one feeds, or -1."""
    successors: sparse.csr_array
    """(Q bounds, V bounds): the estimated transitions."""
    movable_mass: Floats
    """What the ball can move: half its radius, at most 1. A cell with no logged successor may lead anywhere."""
    v_edges: Ints
    """(layers + 1,): where each layer's V bounds start."""
    discount: float
    cyclic: bool
    """Whether the one period feeds itself, as in data without periods."""

    @classmethod
    def of(cls, model: StageModel, wanted: Bools, feeding: Bools, radius: Floats, discount: float) -> Self:
        """Return the links between some of a model's bounds.

        Args:
            model: The estimate of the data.
            wanted: (2, cells): the upper and lower Q bounds to hold, besides those that feed.
            feeding: (2, cells): the Q bounds that their stage's V bound is the greatest of.
            radius: (cells,): the L1 radius of each transition ball.
            discount: The learners' discount.
        """
        stages, lag = model.stages, int(model.has_periods)
        feeding = feeding & np.repeat(stages.periods >= lag, model.n_joint)
        side, cell = np.nonzero(wanted | feeding)
        layer = 2 * stages.periods[cell // model.n_joint] + side
        order = np.argsort(layer, kind="stable")
        side, cell, layer = side[order], cell[order], layer[order]

        n_following = np.append(np.diff(stages.edges), 0)[lag : lag + model.horizon]
        v_edges = np.append(0, np.repeat(n_following + model.may_end, 2).cumsum())
        place_in_period = np.arange(len(stages)) - stages.edges[stages.periods]
        rows = model.successors[cell]
        sizes = np.diff(rows.indptr)
        entry_layer = np.repeat(layer, sizes)
        columns = np.where(
            rows.indices == len(stages),
            v_edges[entry_layer + 1] - 1,
            v_edges[entry_layer] + np.append(place_in_period, 0)[rows.indices],
        )
        own_v = v_edges[np.maximum(layer - 2 * lag, 0)] + place_in_period[cell // model.n_joint]
        return cls(
            cell=cell,
            layer=layer,
            feeds=np.where(feeding[side, cell], own_v, -1),
            successors=sparse.csr_array((rows.data, columns, rows.indptr), shape=(len(cell), v_edges[-1])),
            movable_mass=np.where(sizes > 0, np.minimum(radius[cell] / 2, 1), np.diff(v_edges)[layer] > 0),
            v_edges=v_edges,
            discount=discount,
            cyclic=not model.has_periods,
        )

    def __len__(self) -> int:
        return len(self.cell)

    @property
    def size(self) -> int:
        """The Q bounds and their logged successors, which is what one pass takes time in proportion to."""
        return len(self) + self.successors.nnz

    @property
    def n_v(self) -> int:
        return int(self.v_edges[-1])

    @property
    def n_layers(self) -> int:
        return len(self.v_edges) - 1

    @property
    def horizon(self) -> int:
        return self.n_layers // 2

    @cached_property
    def side(self) -> Ints:
        """UPPER or LOWER, per Q bound."""
        return self.layer % 2

    @cached_property
    def q_edges(self) -> Ints:
        """(layers + 1,): where each layer's Q bounds start."""
        return np.searchsorted(self.layer, np.arange(self.n_layers + 1))

    @cached_property
    def v_layer(self) -> Ints:
        """The layer of each V bound."""
        return np.repeat(np.arange(self.n_layers), np.diff(self.v_edges))

    @cached_property
    def entry_q(self) -> Ints:
        """The Q bound of each stored entry of `successors`."""
        return np.repeat(np.arange(len(self)), np.diff(self.successors.indptr))

    @cached_property
    def feeding(self) -> Ints:
        """The Q bounds that feed a V bound."""
        return np.flatnonzero(self.feeds >= 0)

    @cached_property
    def bandwidth(self) -> int:
        """Without periods, that of the links among the V bounds."""
        links = self.successors[self.feeding].tocoo()
        places = (self.feeds[self.feeding][links.row], links.col)
        return bandwidth(sparse.csr_array((links.data, places), shape=(self.n_v, self.n_v)))

    def of_period(self, period: int) -> slice:
        """Return the Q bounds of one period."""
        return slice(self.q_edges[2 * period], self.q_edges[2 * period + 2])

    def values(self, rewards: Floats, *, revised: Rewards | None = None, least: bool = False) -> Values:
        """Return the bounds that follow from each Q bound's reward.

        Args:
            rewards: Per Q bound, with its sign and its width.
            revised: Chooses each period's rewards afresh, once the later periods are known.
            least: With periods, make each V bound the least of the Q bounds that feed it, not the greatest.
        """
        found = Values(np.empty(len(self)), np.zeros(self.n_v), np.zeros(self.successors.nnz))
        if self.cyclic:
            return self._stationary_values(rewards, revised, found)
        for period in reversed(range(self.horizon)):
            own = self.of_period(period)
            found.q[own] = self.backup(period, found.v, found.taken)
            found.q[own] += revised(period, found.q) if revised else rewards[own]
            feeding = own.start + np.flatnonzero(self.feeds[own] >= 0)
            found.v[self.feeds[feeding]] = np.inf if least else -np.inf
            (np.minimum if least else np.maximum).at(found.v, self.feeds[feeding], found.q[feeding])
        return found

    def backup(self, period: int, v: Floats, taken: Floats) -> Floats:
        """Return the discounted greatest expectation of `v` for each Q bound of a period, and fill in `taken`.

        The movable mass goes to the layer's best V bound, and the worst successors give it up first (Jaksch, Ortner
        and Auer, 2010, Figure 2).
        """
        own, matrix = self.of_period(period), self.successors
        entries = slice(matrix.indptr[own.start], matrix.indptr[own.stop])
        row = self.entry_q[entries] - own.start
        mass, successor = matrix.data[entries], matrix.indices[entries]
        movable = self.movable_mass[own]
        gained = np.zeros(len(movable))
        if movable.any():
            first, middle, last = self.v_edges[2 * period : 2 * period + 3]
            rank = np.argsort(np.argsort(v[first:last]))
            worst_first = np.argsort(row * len(rank) + rank[successor - first], kind="stable")
            offered = mass[worst_first]
            taken[entries][worst_first] = np.clip(movable[row] - sums_before(offered, row), 0, offered)
            mass = mass - taken[entries]
            gained = movable * np.where(self.side[own] == UPPER, v[first:middle].max(), v[middle:last].max())
        expected: Floats = gained + np.bincount(row, mass * v[successor], len(movable))
        return self.discount * expected

    def _stationary_values(self, rewards: Floats, revised: Rewards | None, found: Values) -> Values:
        onward = self._iterate_policies(rewards, found)
        if revised:
            before, rewards = rewards, revised(0, onward)
            if not np.array_equal(before[self.feeding], rewards[self.feeding]):
                onward = self._iterate_policies(rewards, found)
        found.q[:] = rewards + onward
        return found

    def _iterate_policies(self, rewards: Floats, found: Values) -> Floats:
        """Move `found.v` to the fixed point and return its backup.

        This is policy iteration as Newton's method, so each step need only be rough. The policy picks the cells and the
        transitions.
        """
        previous_error = np.inf
        while True:
            onward = self.backup(0, found.v, found.taken)
            q = rewards + onward
            chosen = self._greatest_feeding(q)
            fed = self.feeds[chosen]
            residual = q[chosen] - found.v[fed]
            error = np.abs(residual).max(initial=0) / (1 + np.abs(found.v).max())
            if not error > FIXED_POINT_ROUNDING or previous_error / 2 < error < FIXED_POINT_STALL:
                return onward
            chain = sparse.csr_array(self._greatest_transitions(chosen, found)[:, fed])
            sums = DiscountedSums(chain, self.discount, self.bandwidth)
            found.v[fed] += sums.of(residual, NEWTON_TOLERANCE * (1 - self.discount))
            previous_error = error

    def _greatest_feeding(self, q: Floats) -> Ints:
        """Return the greatest of the Q bounds that feed each V bound, for those that any does."""
        ranked = self.feeding[np.argsort(-q[self.feeding])]
        _, first = np.unique(self.feeds[ranked], return_index=True)
        return ranked[first]

    def _greatest_transitions(self, chosen: Ints, found: Values) -> sparse.csr_array:
        """Return the transitions behind the last backup of some Q bounds, without periods, (chosen, V bounds)."""
        middle = self.v_edges[1]
        best = np.array([found.v[:middle].argmax(), middle + found.v[middle:].argmax()])
        places = (np.arange(len(chosen)), best[self.side[chosen]])
        moved = sparse.csr_array((self.movable_mass[chosen], places), shape=(len(chosen), self.n_v))
        return sparse.csr_array(self.kept(found.taken)[chosen] + moved)

    def kept(self, taken: Floats) -> sparse.csr_array:
        """Return `successors` without the mass that is `taken` from each entry."""
        matrix = self.successors
        return sparse.csr_array((matrix.data - taken, matrix.indices, matrix.indptr), shape=matrix.shape)
