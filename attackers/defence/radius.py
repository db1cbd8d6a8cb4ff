"""The least change of logged rewards after which MLE's policy is no longer a strict equilibrium.

With the policy fixed, each lead is linear in one agent's mean rewards: +1 on the played cell, -1 on the rival's, and
on each later played cell the difference that the two make to its discounted visits. Moving a cell's mean by d costs
N |d|, so the cheapest way to use up one lead is a fractional knapsack. The radius is the least over all leads.
"""

import math
from dataclasses import dataclass

import numpy as np

from ...envs import Dataset, MarkovGame, Policy
from ...envs.values.arrays import Floats, Ints, positive
from ...envs.values.ties import tie_signs
from ...learners import Estimate, Plan, estimate, plan
from ...learners.equilibria.profiles import joint
from ...learners.equilibria.pure import ROUNDING
from ...learners.tabular.occupancy import chain, onward, spread
from ..terms.source import beyond_bound, flat_cells, flat_rewards, inner_bound, tie_of, with_flat_rewards
from .leads import Leads, leads, played_cells

BATCH = 200_000
"""Coefficients handled at once."""


@dataclass(frozen=True, eq=False)
class Radius:
    """Any change of rewards whose L1 norm is below `radius` leaves `policy` a strict equilibrium of the estimated game.

    A learner may still select another equilibrium inside the radius. Unseen cells are no rivals.
    """

    radius: float
    data: Dataset | MarkovGame | None
    """Rewards at that distance, up to rounding, under which it is not one. None if the radius is infinite."""
    policy: Policy
    reason: str
    """Where the policy gives way first."""

    def __float__(self) -> float:
        return self.radius

    def __repr__(self) -> str:
        return f"Radius({self.radius:.6g}: {self.reason})"


def radius(data: Dataset | MarkovGame, *, bound: float = math.inf, discount: float = 1.0) -> Radius:
    """Return the certified radius of the policy that `MLE(discount)` learns, with rewards kept in [-bound, bound].

    It is 0 unless every visited stage is pure and strict. Tied rewards stay tied and are paid for once a record. A game
    counts as one record a cell.
    """
    model = estimate(data)
    return radius_of(data, model, plan(model, model.rewards, discount), bound, discount)


def radius_of(data: Dataset | MarkovGame, model: Estimate, learned: Plan, bound: float, discount: float) -> Radius:
    """Return `radius` from an estimate and a plan that are already made."""
    bound, policy = positive(bound, "bound", or_infinite=True), learned.policy
    if fault := beyond_bound(data, bound):
        raise ValueError(fault)
    mixed = (joint(policy.probabilities).max(-1) < 1) & (model.visits > 0)
    if mixed.any():
        return Radius(0.0, data, policy, f"play is mixed in {model.labels.describe(*np.argwhere(mixed)[0])}")
    found = leads(model, learned, played_cells(learned))
    if not found.size.size:
        return Radius(math.inf, None, policy, "no played action has a seen rival")
    stage_sizes = (np.abs(learned.q) * model.seen[..., None]).reshape(model.visits.size, -1, data.n_agents).max(1)
    tied = found.size <= ROUNDING * stage_sizes[found.chosen // math.prod(data.n_actions), found.agent]
    if tied.any():
        return Radius(0.0, data, policy, _reason(model, found, int(tied.argmax())))
    knapsacks = _Knapsacks(model, learned, found, bound, discount)
    cost, index = knapsacks.cheapest()
    return Radius(cost, knapsacks.perturbed(data, index), policy, _reason(model, found, index))


def _reason(model: Estimate, found: Leads, index: int) -> str:
    agent, labels = int(found.agent[index]), model.labels
    rival = labels.actions[agent][np.unravel_index(found.rival[index], model.shape)[2 + agent]]
    place = labels.describe(*map(int, np.unravel_index(found.chosen[index], model.shape)))
    return f"the lead of {labels.agents[agent]} over action {rival} is {found.size[index]:.6g} in {place}"


class _Knapsacks:
    """One knapsack a lead. Its items are the played cell of each (period, state), then the rival's cell."""

    def __init__(self, model: Estimate, learned: Plan, found: Leads, bound: float, discount: float) -> None:
        self.model, self.found, self.bound, self.discount = model, found, bound, discount
        self.played, self.counts = played_cells(learned), model.counts.ravel()
        self.means = model.rewards.reshape(len(self.counts), -1)
        self.moves = chain(model, joint(learned.policy.probabilities) * (model.visits > 0)[..., None])
        self.rounding = 16 * ROUNDING * float(np.abs(learned.q[model.seen]).max())

    def cheapest(self) -> tuple[float, int]:
        """Return the least cost and its lead, trying leads in order of a lower bound until it rules out the rest."""
        found, model = self.found, self.model
        fewest = np.minimum(self.counts[found.rival], self.counts[self.played][model.visits.ravel() > 0].min())
        floors = found.size * fewest * (1 if model.has_periods else 1 - self.discount)
        order, batch = np.argsort(floors), max(BATCH // len(self.played), 16)
        best = (math.inf, -1)
        for start in range(0, len(order), batch):
            rows = order[start : start + batch]
            if floors[rows[0]] >= best[0]:
                break
            costs = np.abs(self._spending(rows, found.size[rows], *self._items(rows))).sum(1)
            best = min(best, (float(costs.min()), int(rows[costs.argmin()])))
        return best

    def _items(self, rows: Ints) -> tuple[Ints, Floats]:
        """Return the items' cells, and the slopes of these leads in their means, both (rows, H * S + 1)."""
        model, chosen, rival = self.model, self.found.chosen[rows], self.found.rival[rows]
        places, each = chosen // math.prod(model.shape[2:]), np.arange(len(rows))
        arrivals = np.zeros((model.horizon + 1, model.shape[1], len(rows)))
        periods = places // model.shape[1] + model.has_periods
        arrivals[periods, :, each] = self.discount * (onward(model, chosen) - onward(model, rival)).toarray()
        slopes = spread(model, self.moves, arrivals[:-1], self.discount).reshape(-1, len(rows)).T
        slopes[each, places] += 1
        cells = np.column_stack([np.tile(self.played, (len(rows), 1)), rival])
        return cells, np.column_stack([slopes, np.full(len(rows), -1)])

    def _spending(self, rows: Ints, needed: Floats, cells: Ints, slopes: Floats) -> Floats:
        """Return the change of each item's reward total that lowers each lead by `needed`, best rates first."""
        counts, signs = np.maximum(self.counts[cells], 1), np.sign(slopes)
        rooms = counts * (self.bound + signs * self.means[cells, self.found.agent[rows, None]])
        if self.bound == math.inf:
            rooms[:] = needed[:, None] * counts[:, -1:]  # The rival's cell alone would do at this price.
        rates = np.abs(slopes) / counts
        order = np.arange(len(rows))[:, None], np.argsort(-rates, 1)
        gains = (rates * rooms)[order]
        used = np.empty_like(rates)
        used[order] = np.clip(needed[:, None] - (gains.cumsum(1) - gains), 0, gains)
        return np.asarray(-signs * used / np.where(rates > 0, rates, 1))

    def perturbed(self, data: Dataset | MarkovGame, index: int) -> Dataset | MarkovGame:
        """Return `data` with one lead used up, and just enough more that rounding cannot leave any of it."""
        rows, agent = np.array([index]), int(self.found.agent[index])
        places, clean = data.cells if isinstance(data, Dataset) else flat_cells(data), flat_rewards(data)
        (cells,), (slopes,) = items = self._items(rows)
        records = np.flatnonzero(np.isin(places, cells, kind="table"))
        own, where, lead = clean[records, agent].astype(float), places[records], self.found.size[rows]
        top = inner_bound(data, self.bound)
        for extra in self.rounding * 2.0 ** np.arange(48):
            totals = np.bincount(cells, self._spending(rows, lead + extra, *items)[0], len(self.counts))[where]
            # Under a bound, each record takes a share in proportion to its room.
            shares = np.ones(len(own)) if self.bound == math.inf else np.maximum(self.bound - np.sign(totals) * own, 0)
            sums = np.bincount(where, shares)[where]
            moved = np.clip((own + totals * shares / np.where(sums > 0, sums, 1)).astype(clean.dtype), -top, top)
            moved = np.where(totals == 0, clean[records, agent], moved)
            shifts = np.bincount(where, moved - own, len(self.counts))[cells] / np.maximum(self.counts[cells], 1)
            if lead[0] + slopes @ shifts <= -self.rounding / 2:
                break
        rewards = clean.copy()
        rewards[records, agent] = moved
        if tie := tie_of(data):
            signs = tie_signs(tie, data.n_agents)
            rewards[records] = moved[:, None] * signs * signs[agent]
        return with_flat_rewards(data, rewards)
