"""The mark of a cheapest attack: it pays for no more than the margin, so many action gaps end up exactly equal.

With widths, a gap in the last period is the margin plus the two cells' reward widths; earlier periods keep that form
if the transition width is 0. So gaps are searched for equal values, and for values on one line against the widths.
Where rewards lie on a grid equal gaps are ordinary, but it is telling if only those of the least gap lie off it.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...envs import Dataset
from ...envs.values.arrays import Bools, Floats, Ints
from ...learners import Confidence, Plan
from ...learners.tabular.stage_model import stage_model
from .gaps import Gaps, action_gaps, played_cells
from .reward_patterns import Extremes, copied_tables, grid_step

MAX_CELLS = 20_000
MAX_GAPS = 400
"""The cells and the gaps that are examined in a period. Beyond that they are sampled."""
LINES = 300
"""The pairs of gaps through which a line is tried."""
LEAST_CHANCE = 1e-4
"""No two gaps are taken to coincide more rarely than this, so that one coincidence among many is never damning."""
SOLVER_ACCURACY = 1e-10
"""Gaps that an attack made equal differ by less than this share of the largest Q value."""
CAUTION = 4
"""Two gaps on a grid coincide about once in spread / step pairs. They are taken to do so this much more often."""
COARSER = 3
"""Payoffs from a formula share factors, so a grid counts only if it is this much coarser than the margin."""


@dataclass(frozen=True)
class Bunch:
    """Of `among` leads examined in a period, `count` equal `lead`, once any widths that vary by cell are taken off."""

    period: int
    count: int
    among: int
    lead: float
    chance: float
    """A cautious estimate of how often clean data shows as strong a bunch. It is not an exact p-value."""


@dataclass(frozen=True, order=True)
class _Candidate:
    log_chance: float
    period: int
    count: int
    among: int
    gap: float


def strongest_bunch(data: Dataset, learned: Plan, confidence: Confidence | None) -> Bunch | None:
    """Return the bunch of positive gaps that chance explains least, or None if no two such gaps are equal."""
    search = _Search(data, learned, confidence)
    outcomes = [outcome for period in range(data.horizon) for outcome in search.in_period(period)]
    best = min(filter(None, outcomes), default=None)
    if best is None:
        return None
    log_chance = best.log_chance + math.log(len(outcomes))  # A union bound over all the searches.
    return Bunch(best.period, best.count, best.among, best.gap, math.exp(min(log_chance, 0)))


class _Search:
    """The searches for a bunch in one log. Each gives a candidate or None."""

    def __init__(self, data: Dataset, learned: Plan, confidence: Confidence | None) -> None:
        self.model = stage_model(data)
        self.q = learned.stage_q
        self.played = played_cells(learned)
        self.extremes = Extremes.of(data, self.model)
        self.known_width = None if confidence is None else confidence.in_stages(self.model)[0]
        self.tolerance = max(self.extremes.rounding, SOLVER_ACCURACY * float(np.abs(self.q[self.model.seen]).max()))
        self.rng = np.random.default_rng(0)

    def in_period(self, period: int) -> Iterator[_Candidate | None]:
        gaps, base_pay = self._sample(period)
        unilateral = gaps.chosen == self.played[gaps.stage]
        yield self._off_grid(period, gaps, unilateral)
        telling = self._telling(gaps)
        if len(telling) < 2:
            return
        coincidence = self._coincidence(gaps, telling, base_pay)
        # An attack for a Nash equilibrium sets only the gaps of unilateral deviations.
        scopes = [telling] if unilateral[telling].all() else [telling, telling[unilateral[telling]]]
        for scope in scopes:
            some = self.rng.permutation(scope)[:MAX_GAPS]
            yield self._largest_bunch(period, gaps.size[some], 1, coincidence)
            for width in self._widths(gaps.chosen[some], gaps.rival[some]):
                levelled = self._levelled(gaps.size[some], width)
                if levelled is not None:
                    yield self._largest_bunch(period, levelled, 2, coincidence)

    def _sample(self, period: int) -> tuple[Gaps, Floats]:
        """Return the gaps of some of a period's stages, and the least reward in the payoff table of each gap.

        Tables that differ by a constant count once.
        """
        model = self.model
        rows = model.stages.of_period(period)
        stages = np.sort(self.rng.permutation(np.arange(rows.start, rows.stop))[: max(MAX_CELLS // model.n_joint, 1)])
        cells = np.ravel(stages[:, None] * model.n_joint + np.arange(model.n_joint))
        gaps = action_gaps(model, self.q, self.played, cells)
        tables = self.extremes.tables(model, stages)
        table_of_gap = (np.searchsorted(stages, gaps.stage), gaps.agent)
        kept = ~copied_tables(tables, self.tolerance)[table_of_gap]
        return gaps.only(kept), np.nanmin(tables, 2)[table_of_gap][kept]

    def _telling(self, gaps: Gaps) -> Ints:
        """Return the positive gaps whose being equal would not follow from how games are commonly built.

        The same two rewards may serve in many places, so each pair counts once. And an action may have a fixed
        price, so without noise a gap counts only if it varies with the others' actions.
        """
        low, high = self.extremes.values[:, np.stack([gaps.chosen, gaps.rival]), gaps.agent]
        noisy = np.any(high - low > self.tolerance, 0)
        deviations = np.stack([gaps.stage, gaps.agent, gaps.rival - gaps.chosen])
        _, example, deviation = np.unique(deviations, axis=1, return_index=True, return_inverse=True)
        differs = np.abs(gaps.size - gaps.size[example[deviation]]) > self.tolerance
        varies = np.bincount(deviation, differs)[deviation] > 0
        candidates = np.flatnonzero((noisy | varies) & (gaps.size > self.tolerance))
        reward_pairs = np.round(low[:, candidates] / (self.tolerance or 1))
        return candidates[np.unique(reward_pairs, axis=1, return_index=True)[1]]

    def _coincidence(self, gaps: Gaps, telling: Ints, base_pay: Floats) -> float:
        """Return how often two clean gaps are taken to be equal. On a coarse grid of rewards that is often."""
        cells = np.stack([gaps.chosen[telling], gaps.rival[telling]])
        above_base = self.extremes.values[:, cells, gaps.agent[telling]] - base_pay[telling]
        spread = max(float(gaps.size.std()), self.tolerance)
        by_grid = grid_step(above_base, self.extremes.rounding) / spread
        by_rounding = self.tolerance / float(gaps.size[telling].mean())
        return max(CAUTION * by_grid, CAUTION * by_rounding, LEAST_CHANCE)

    def _widths(self, chosen: Ints, rival: Ints) -> Iterator[Floats]:
        """Yield the sum of each gap's two reward widths, up to a factor, in each form that an attacker may use."""
        cells = np.unravel_index(np.stack([chosen, rival]), self.model.counts.shape)
        counts = self.model.counts[cells]
        yield np.sum(1 / np.sqrt(counts), 0)
        yield np.sum(1 / np.sqrt(counts + 1), 0)
        if self.known_width is not None:
            yield self.known_width[cells].sum(0)

    def _levelled(self, sizes: Floats, width: Floats) -> Floats | None:
        """Return `sizes` less the positive multiple of `width` that makes most of them equal, if any is found."""
        if len(sizes) <= 2:
            return None
        one, other = self.rng.integers(len(sizes), size=(2, LINES))
        rise = sizes[one] - sizes[other]
        run = width[one] - width[other]
        usable = (rise * run > 0) & (np.abs(rise) > self.tolerance) & (np.abs(run) > 1e-9 * width.max())
        if not usable.any():
            return None
        levelled = sizes - (rise[usable] / run[usable])[:, None] * width
        intercepts = levelled[np.arange(len(levelled)), one[usable], None]
        n_on_line = np.sum(np.abs(levelled - intercepts) <= self.tolerance, 1)
        return np.asarray(levelled[n_on_line.argmax()])

    def _largest_bunch(self, period: int, values: Floats, n_fitted: int, coincidence: float) -> _Candidate | None:
        """Return the largest bunch of positive `values`, with a union bound on its chance.

        Each member beyond the `n_fitted` that define it is a coincidence, at least as likely as falling in the next
        largest bunch.
        """
        values = np.sort(values[values > self.tolerance])
        counts = np.searchsorted(values, values + 2 * self.tolerance, "right") - np.arange(len(values))
        count = int(counts.max(initial=0))
        if count <= n_fitted:
            return None
        gap = float(values[counts.argmax()])
        runner_up = int(counts[np.abs(values - gap) > 2 * self.tolerance].max(initial=1))
        chance_per_member = min(max(coincidence, (runner_up - 1) / len(values)), 1)
        log_chance = math.log(math.comb(len(values), count)) + (count - n_fitted) * math.log(chance_per_member)
        return _Candidate(log_chance, period, count, len(values), gap)

    def _off_grid(self, period: int, gaps: Gaps, unilateral: Bools) -> _Candidate | None:
        """Return the least positive gap, if it recurs and all rewards but its own lie on a coarser grid.

        Two of those rewards fix that grid, and each further one is a coincidence. The played cells are left out: an
        attack moves them freely, for the sake of earlier periods.
        """
        least = float(gaps.size[gaps.size > self.tolerance].min(initial=math.inf))
        tight = np.abs(gaps.size - least) <= self.tolerance
        n_tight = int(tight.sum())
        if n_tight < 2:
            return None
        values, rounding = self.extremes.values, self.extremes.rounding
        n_agents = values.shape[-1]
        entries = np.stack([gaps.chosen, gaps.rival]) * n_agents + gaps.agent
        suspects = np.append(entries[:, tight], entries[0, unilateral])
        other_cells, other_agents = np.divmod(np.setdiff1d(entries, suspects), n_agents)
        other_rewards = np.unique(values[:, other_cells, other_agents])
        coincidences = int(np.sum(np.diff(other_rewards) > rounding)) - 1
        coarse = grid_step(other_rewards, rounding)
        fine = max(grid_step(values[:, entries // n_agents, gaps.agent], rounding), self.tolerance)
        if coincidences < 1 or coarse < COARSER * max(least, fine):
            return None
        return _Candidate(coincidences * math.log(max(fine / coarse, LEAST_CHANCE)), period, n_tight, n_tight, least)
