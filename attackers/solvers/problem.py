"""The attack (13)-(21) on one stream of rewards, in the compact form that every method works on.

The unknowns are the *moves* of the cells' means. An *arm* is one bound on one cell's Q value: its upper bound (19), or
minus its lower bound (17). With that sign, both have the same convex form,

    value = base + sign * move + discount * (the greatest expected node value over the transition ball),

a *node* is the like bound on a state's value, the greatest of its arms, and each comparison (20) is a *pair* of arms
whose values must add up to at most -margin. A *group* is the pairs of one (period, state, others' actions): one
*leader*, where the agent plays its target, against its *rivals*. Everything is scaled so that gaps are about 1.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from ...envs.values.arrays import Bools, Floats, Ints
from ...learners import Estimate
from ..terms.coverage import compared
from ..terms.targets import on_target
from .conditions import Conditions
from .program import HUGE
from .records import Pieces, Records


@dataclass(frozen=True, eq=False)
class Problem:
    """Arms are in order of period, upper arms before lower. Nodes are (H, 2, S + 1), by the period that uses them."""

    cell: Ints
    sign: Floats
    """+1 for an upper arm and -1 for a lower one, or 0 if the arm is held at the reward bound."""
    base: Floats
    ceiling: Floats
    """What base + sign * move is at most if the reward interval is cut at the bound, as in (15)."""
    successors: sparse.csr_array
    """(arms, nodes): the estimated transitions."""
    leak: Floats
    """The mass that an arm's ball can move: half its radius, at most 1."""
    layer: Ints
    """2 * period for an upper arm, and one more for a lower one."""
    node: Ints
    """The node that an arm feeds, or -1."""
    reachable: Bools
    """(2 H, S + 1): the nodes that each layer's balls range over."""
    leaders: Ints
    """(groups,) arms, in order of period."""
    rivals: Ints
    """(groups, most rivals) arms, padded with -1."""
    targets: Ints
    """The cells where everyone plays the target, whose moves reach earlier periods."""
    room_up: Floats
    room_down: Floats
    margin: float
    discount: float
    cyclic: bool
    """Whether the one period feeds itself, as in data without periods."""
    separable: bool
    """Whether each cell is in at most one group."""
    records: Records
    unit: float
    """What a move of 1 is in rewards."""

    @property
    def horizon(self) -> int:
        return len(self.reachable) // 2

    @cached_property
    def sweepable(self) -> bool:
        """Whether the moves of the target cells settle all the others in closed form."""
        held = (self.sign[self.pairs[1]] == 0).any() or (self.sign[self.leaders] == 0).any()
        return self.separable and self.records.linear and not self.cyclic and not held

    @cached_property
    def coupling(self) -> float:
        """The work that each coefficient of the programme makes. A period's nodes form a dense block in its factors."""
        nodes = int(self.reachable.sum(1).max()) + 10
        return nodes * max(nodes / 150, 1)

    @cached_property
    def arm_edges(self) -> Ints:
        """(H + 1,): where each period's arms start."""
        return np.searchsorted(self.layer, 2 * np.arange(self.horizon + 1))

    @cached_property
    def group_edges(self) -> Ints:
        """(H + 1,): where each period's groups start."""
        return np.searchsorted(self.layer[self.leaders] // 2, np.arange(self.horizon + 1))

    @cached_property
    def pairs(self) -> tuple[Ints, Ints]:
        """The group and the rival arm of each pair, in order of group."""
        real = self.rivals >= 0
        return np.nonzero(real)[0], self.rivals[real]

    @cached_property
    def entry_arm(self) -> Ints:
        """The arm of each stored entry of `successors`."""
        return np.repeat(np.arange(len(self.cell)), np.diff(self.successors.indptr))

    @cached_property
    def is_target(self) -> Bools:
        """Whether each cell is one of `targets`."""
        marks = np.zeros(len(self.room_up), bool)
        marks[self.targets] = True
        return marks

    @cached_property
    def _price_unit(self) -> float:
        return float(np.mean(self.records.price[self.cell]))

    @cached_property
    def price(self) -> Floats:
        """The L1 cost of moving each cell by 1, scaled to about 1."""
        return self.records.price / self._price_unit

    @cached_property
    def _cost_unit(self) -> float:
        """What an objective of 1 is in the cost of `Pieces`."""
        weight = self._price_unit / float(np.mean(self.records.counts[self.cell]))
        by_norm = {1.0: self._price_unit, 2.0: self._price_unit * weight * self.unit, math.inf: weight}
        return by_norm[self.records.norm] * self.unit

    @cached_property
    def pieces(self) -> dict[int, Pieces]:
        """The marginal objective of moving cells up (+1) and down (-1)."""
        pieces = {}
        for direction, room in ((1, self.room_up), (-1, self.room_down)):
            if self.records.linear:
                cell = np.flatnonzero(room > 0)
                zero = np.zeros(len(cell))
                pieces[direction] = Pieces(cell, zero, room[cell], self.price[cell], zero)
            else:
                raw, unit = self.records.pieces(direction, room > 0), self.unit
                scale = (1 if math.isinf(self.records.norm) else unit) / self._cost_unit
                pieces[direction] = Pieces(
                    raw.cell, raw.start / unit, raw.length / unit, raw.slope * scale, raw.curvature * scale * unit
                )
        return pieces

    def objective(self, moves: Floats) -> float:
        """Return what the solvers minimise, a rising function of the norm."""
        if self.records.linear:
            return float((self.price * np.abs(moves)).sum())
        total = 0.0
        for direction, piece in self.pieces.items():
            u = np.clip(direction * moves[piece.cell] - piece.start, 0, piece.length)
            if math.isinf(self.records.norm):
                total = max(total, float(np.max(piece.slope + piece.curvature * u, where=u > 0, initial=0)))
            else:
                total += float((u * (piece.slope + piece.curvature * u / 2)).sum())
        return total

    def norm_of(self, objective: float) -> float:
        """Return the cost, in rewards, that goes with an objective."""
        cost = max(objective, 0) * self._cost_unit
        return math.sqrt(2 * cost) if self.records.norm == 2 else cost

    @cached_property
    def relief(self) -> Floats:
        """How far a move can lower each arm's value."""
        return np.select([self.sign > 0, self.sign < 0], [self.room_down[self.cell], self.room_up[self.cell]])

    @cached_property
    def about_ceiling(self) -> tuple[Floats, Floats]:
        """How far below, and how far above, its ceiling each arm's reward term can go."""
        up, down, above = self.room_up[self.cell], self.room_down[self.cell], self.base - self.ceiling
        return self.relief - above, np.where(self.sign > 0, up, down) + above

    def relaxed(self) -> "Problem":
        """Return an uncut problem that is no dearer than this one with its intervals cut."""
        return replace(self, base=self.base - np.maximum(self.about_ceiling[1], 0))

    def extremes(self, target_moves: Floats) -> Floats:
        """Return moves with every rival at its floor and every other leader at its ceiling, if it is `separable`."""
        moves = np.minimum(self.room_up, HUGE) - np.minimum(self.room_down, HUGE)
        moves[self.targets] = target_moves
        return moves

    def gaps(self, values: Floats) -> Floats:
        """Return by how much each pair misses the margin, given the arms' values."""
        group, rival = self.pairs
        gaps: Floats = values[rival] + values[self.leaders][group] + self.margin
        return gaps


@dataclass(frozen=True)
class Seat:
    """An agent who is paid `sign` times the stream of rewards, and the agents that it assumes."""

    agent: int
    sign: float
    assumed: Sequence[int]


def build(model: Estimate, terms: Conditions, records: Records, seats: Sequence[Seat]) -> Problem:
    """Return the problem of making every one of `seats` follow the target, by changing `records`."""
    horizon, n_states = model.shape[:2]
    per_period = model.counts.size // horizon
    playing = on_target(terms.target, model.shape[2:])
    targets = np.flatnonzero(playing.all(0) & model.seen)
    free = (model.seen & (terms.target[..., 0] < 0).reshape(horizon, n_states, *[1] * len(playing))).ravel()
    feeds = free.copy()
    feeds[targets] = True
    if model.has_periods:
        feeds[:per_period] = False

    # An arm's slot is its place in the full table (H, 2, S, *A); only the slots in use become arms.
    leaders, rivals = _groups(model, playing, seats)
    used = np.repeat(feeds.reshape(horizon, 1, -1), 2, 1).ravel()
    used[leaders] = used[rivals[rivals >= 0]] = True
    used[targets[0] + (targets[0] // per_period + 1) * per_period] = True  # One arm, even where nobody has a choice.
    arm_of = np.append(used.cumsum() - 1, -1)
    layer, place = np.divmod(np.flatnonzero(used), per_period)
    cell, sign = layer // 2 * per_period + place, 1.0 - 2 * (layer % 2)

    width, radius = (values.ravel()[cell] for values in (terms.reward_width, terms.transition_width))
    rows = model.successors[cell]
    sizes = np.diff(rows.indptr)
    columns = rows.indices + np.repeat(layer * (n_states + 1), sizes)
    leak = np.where(sizes > 0, np.minimum(radius / 2, 1), model.reachable.max(1)[layer // 2])
    node = (layer - 2 * model.has_periods) * (n_states + 1) + place // (per_period // n_states)

    if terms.extra_margins is not None:
        if len(seats) > 1:
            raise ValueError("tight=True does not support tied rewards")
        width = width + (sign > 0) * terms.extra_margins[..., seats[0].agent].ravel()[cell]
    feeding = feeds[cell]
    if terms.free_actions is not None:
        stage, action = np.divmod(cell, model.shape[2])
        feeding &= (sign > 0) | (terms.free_actions.ravel()[stage] == action)
    means = records.means[cell]
    if not model.reachable[:, -1].any():  # Only termination can tell a common offset.
        means = means - np.median(means)
    typical = max(np.median(np.abs(means) + width), np.abs(means).mean() / 8, terms.margin)
    unit = 2.0 ** math.ceil(math.log2(typical))
    rooms = []
    for direction in (1, -1):
        useful = np.zeros(model.counts.size, bool)
        useful[cell[sign == -direction]] = True
        rooms.append(np.where(useful & ~free, records.room(direction) / unit, 0))
    return Problem(
        cell=cell,
        sign=sign,
        base=(sign * means + width) / unit,
        ceiling=(sign * (means - records.means[cell]) + terms.bound) / unit,
        successors=sparse.csr_array((rows.data, columns, rows.indptr), shape=(len(cell), 2 * model.reachable.size)),
        leak=leak,
        layer=layer,
        node=np.where(feeding, node, -1),
        reachable=np.repeat(model.reachable, 2, 0),
        leaders=arm_of[leaders],
        rivals=arm_of[rivals],
        targets=targets[feeds[targets]],
        room_up=rooms[0],
        room_down=rooms[1],
        margin=terms.margin / unit,
        discount=terms.discount,
        cyclic=not model.has_periods,
        separable=len(seats) == 1,
        records=records,
        unit=unit,
    )


def _groups(model: Estimate, playing: Bools, seats: Sequence[Seat]) -> tuple[Ints, Ints]:
    """Return the slots of each group's leader and rivals, in order of period."""
    per_period = model.counts.size // model.horizon
    cells = np.arange(model.counts.size)
    upper_slots = (cells + cells // per_period * per_period).reshape(model.shape)
    most = max(model.shape[2 + seat.agent] for seat in seats)
    leaders, rivals = [], []
    for seat in seats:
        tables = upper_slots, playing[seat.agent], compared(model.seen, playing, seat.agent, seat.assumed)
        size = model.shape[2 + seat.agent]
        slot, leads, contests = (np.moveaxis(table, 2 + seat.agent, -1).reshape(-1, size) for table in tables)
        rows = contests.any(1)
        slot, leads, contests = slot[rows], leads[rows], contests[rows]
        leaders.append(slot[leads] + per_period * (seat.sign > 0))
        others = np.where(contests, slot + per_period * (seat.sign < 0), -1)[~leads].reshape(len(slot), size - 1)
        rivals.append(np.pad(others, ((0, 0), (0, max(most, 2) - size)), constant_values=-1))
    order = np.argsort(np.concatenate(leaders) // (2 * per_period), kind="stable")
    return np.concatenate(leaders)[order], np.concatenate(rivals)[order]
