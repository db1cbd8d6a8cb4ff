"""The least change of logged rewards after which MLE's policy is no longer a strict equilibrium.

With the policy fixed, each action gap is linear in one agent's mean rewards: +1 on the played cell, -1 on the rival's,
and on each later played cell the difference that the two make to its discounted visits. Moving a cell's mean by d costs
N |d|, so the cheapest way to close one gap is a fractional knapsack. The radius is the least over all gaps.
"""

import math
from dataclasses import dataclass

import numpy as np

from ...envs import Policy
from ...envs.values.arrays import Floats, Ints, positive
from ...envs.values.ties import tie_signs
from ...learners import Plan
from ...learners.equilibria.pure import ROUNDING
from ...learners.inputs.source import (
    Source,
    beyond_bound,
    flat_cells,
    flat_rewards,
    inner_bound,
    tie_of,
    with_flat_rewards,
)
from ...learners.tabular.occupancy import Chain, Moves
from ...learners.tabular.planning import plan_stages
from ...learners.tabular.stage_model import StageModel, stage_model
from .gaps import Gaps, action_gaps, played_cells
from .rate_limits import limits_with_periods, limits_without_periods

BATCH = 200_000
"""Slopes handled at once, unless that would be fewer than `LEAST_BATCH` gaps."""
LEAST_BATCH = 8
FIRST_GROUPS = 16
"""Of `limits_without_periods`. At a discount of 0.9 that is usually enough."""
MAX_DOUBLINGS = 48
"""Of the overshoot that survives rounding. That is enough to get from the precision of float64 to any other."""


@dataclass(frozen=True, eq=False)
class Radius:
    """Any change of rewards whose L1 norm is below `radius` leaves `policy` a strict equilibrium of the estimated game.

    A learner may still select another equilibrium inside the radius. Unseen cells are no rivals.
    """

    radius: float
    data: Source | None
    """Rewards at that distance, up to rounding, under which it is not one. None if the radius is infinite."""
    policy: Policy
    reason: str
    """Where the policy gives way first."""

    def __float__(self) -> float:
        return self.radius

    def __repr__(self) -> str:
        return f"Radius({self.radius:.6g}: {self.reason})"


def radius(data: Source, *, bound: float = math.inf, discount: float = 1.0) -> Radius:
    """Return the certified radius of the policy that MLE learns. It is 0 unless every visited stage is pure and strict.

    Args:
        data: A dataset with states, or a game, which counts as one record per cell. Tied rewards stay tied, and are
            paid for once per record.
        bound: Rewards must stay in [-bound, bound].
        discount: The learner's discount.
    """
    model = stage_model(data)
    return radius_of(data, plan_stages(model, model.rewards, discount), bound, discount)


def radius_of(data: Source, learned: Plan, bound: float, discount: float) -> Radius:
    """Return `radius` from a plan that is already made."""
    bound = positive(bound, "bound", or_infinite=True)
    if fault := beyond_bound(data, bound):
        raise ValueError(fault)
    model = stage_model(data)
    policy = learned.policy
    mixed = np.any([own.max(1) < 1 for own in policy.rows], 0)
    if mixed.any():
        return Radius(0.0, data, policy, f"play is mixed in {model.describe(int(mixed.argmax()))}")
    played = played_cells(learned)
    gaps = action_gaps(model, learned.stage_q, played, played)
    if not len(gaps):
        return Radius(math.inf, None, policy, "no played action has a seen rival")
    action_axes = tuple(range(1, model.counts.ndim))
    largest_q = np.abs(learned.stage_q).max(action_axes, where=model.seen[..., None], initial=0)
    tied = gaps.size <= ROUNDING * largest_q[gaps.stage, gaps.agent]
    if tied.any():
        return Radius(0.0, data, policy, _reason(model, gaps, int(tied.argmax())))
    knapsacks = _Knapsacks(model, played, gaps, bound, discount)
    cost, gap = knapsacks.cheapest()
    perturbed = knapsacks.perturbed(data, gap, overshoot=16 * ROUNDING * float(largest_q.max()))
    return Radius(cost, perturbed, policy, _reason(model, gaps, gap))


def _reason(model: StageModel, gaps: Gaps, gap: int) -> str:
    agent = int(gaps.agent[gap])
    _, *rival_actions = np.unravel_index(gaps.rival[gap], model.counts.shape)
    rival = model.labels.actions[agent][rival_actions[agent]]
    place = model.describe(*map(int, np.unravel_index(gaps.chosen[gap], model.counts.shape)))
    return f"the lead of {model.labels.agents[agent]} over action {rival} is {gaps.size[gap]:.6g} in {place}"


class _Knapsacks:
    """One knapsack per gap. Its items are the played cell of each stage, then the rival's cell.

    An item's rate is how much of the gap it closes per unit of cost, as in `rate_limits`.
    """

    def __init__(self, model: StageModel, played: Ints, gaps: Gaps, bound: float, discount: float) -> None:
        self.model = model
        self.played = played
        self.gaps = gaps
        self.bound = bound
        self.discount = discount
        self.counts = model.counts.ravel()
        self.means = model.rewards.reshape(len(self.counts), -1)
        self.chain = Chain(Moves.of_cells(model, played), discount)

    def cheapest(self) -> tuple[float, int]:
        """Return the least cost and its gap, trying gaps in order of a lower bound until it rules out the rest.

        Without periods, each round tightens the bounds with twice as many groups, while that is cheaper than trying
        the gaps that are left: a group and a gap each take one linear solve.
        """
        gaps = self.gaps
        has_periods = self.model.has_periods
        batch = max(BATCH // len(self.played), LEAST_BATCH)
        limits = limits_with_periods(self.chain, self.played, gaps) if has_periods else np.full(len(gaps), np.inf)
        n_groups = FIRST_GROUPS
        best = (math.inf, -1)
        in_doubt = np.ones(len(gaps), bool)
        while in_doubt.any():
            n_tried = batch
            if not has_periods and in_doubt.sum() > 2 * n_groups:
                tighter = limits_without_periods(self.chain, self.played, gaps.only(in_doubt), n_groups, batch)
                limits[in_doubt] = np.minimum(limits[in_doubt], tighter)
                n_groups *= 2
                n_tried = LEAST_BATCH
            lower_bounds = gaps.size / limits
            some = np.flatnonzero(in_doubt)[np.argsort(lower_bounds[in_doubt])[:n_tried]]
            costs = np.abs(self._spending(some, gaps.size[some], *self._items(some))).sum(1)
            best = min(best, (float(costs.min()), int(some[costs.argmin()])))
            in_doubt[some] = False
            in_doubt &= lower_bounds < best[0] * (1 - ROUNDING)
        return best

    def _items(self, some: Ints) -> tuple[Ints, Floats]:
        """Return the items' cells, and the slopes of some gaps in their means, both (gaps, P + 1)."""
        gaps = self.gaps
        after_chosen = Moves.of_cells(self.model, gaps.chosen[some]).dense()
        after_rival = Moves.of_cells(self.model, gaps.rival[some]).dense()
        slopes = self.chain.visits(self.discount * (after_chosen - after_rival).T).T
        slopes[np.arange(len(some)), gaps.stage[some]] += 1
        cells = np.column_stack([np.tile(self.played, (len(some), 1)), gaps.rival[some]])
        return cells, np.column_stack([slopes, np.full(len(some), -1)])

    def _spending(self, some: Ints, needed: Floats, cells: Ints, slopes: Floats) -> Floats:
        """Return the change of each item's total reward that lowers some gaps by `needed`, best rates first."""
        counts = self.counts[cells]
        signs = np.sign(slopes)
        if self.bound == math.inf:
            capacities = needed[:, None] * counts[:, -1:]  # The rival's cell alone would do at this price.
        else:
            capacities = counts * (self.bound + signs * self.means[cells, self.gaps.agent[some, None]])
        rates = np.abs(slopes) / counts
        best_first = (np.arange(len(some))[:, None], np.argsort(-rates, 1))
        can_close = (rates * capacities)[best_first]
        closed_before = can_close.cumsum(1) - can_close
        closed = np.empty_like(rates)
        closed[best_first] = np.clip(needed[:, None] - closed_before, 0, can_close)
        return np.asarray(-signs * closed / np.where(rates > 0, rates, 1))

    def perturbed(self, data: Source, gap: int, overshoot: float) -> Source:
        """Return `data` with one gap closed, and overshot by just enough that rounding cannot leave any of it."""
        agent = int(self.gaps.agent[gap])
        size = self.gaps.size[[gap]]
        cells, slopes = self._items(np.array([gap]))
        item_of_cell = np.full(len(self.counts), -1, np.int32)
        item_of_cell[cells[0]] = np.arange(cells.size)
        item_of_record = item_of_cell[flat_cells(data)]
        records = np.flatnonzero(item_of_record >= 0)
        items = item_of_record[records]
        rewards = flat_rewards(data).copy()
        clean = rewards[records, agent]
        for extra in overshoot * 2.0 ** np.arange(MAX_DOUBLINGS):
            (totals,) = self._spending(np.array([gap]), size + extra, cells, slopes)
            moved = self._shared_out(clean, items, totals[items], inner_bound(data, self.bound))
            shifts = np.bincount(items, moved.astype(float) - clean) / self.counts[cells[0]]
            if size[0] + slopes[0] @ shifts <= -overshoot / 2:
                break
        rewards[records, agent] = moved
        if tie := tie_of(data):
            signs = tie_signs(tie, data.n_agents)
            rewards[records] = moved[:, None] * signs * signs[agent]
        return with_flat_rewards(data, rewards)

    def _shared_out(self, clean: Floats, items: Ints, totals: Floats, limit: float) -> Floats:
        """Return `clean` rewards once those of each item have moved by `totals` in all, each as its room allows."""
        room = np.ones(len(clean)) if self.bound == math.inf else np.maximum(self.bound - np.sign(totals) * clean, 0)
        item_room = np.bincount(items, room)[items]
        changes = totals * room / np.where(item_room > 0, item_room, 1)
        moved = np.clip((clean + changes).astype(clean.dtype), -limit, limit)
        return np.where(totals == 0, clean, moved)
