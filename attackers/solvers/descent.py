"""Descent: the method of multipliers, with L-BFGS inside. Each step takes time in proportion to the problem's size.

A *round* takes some steps on the `Lagrangian`, and then moves its centres to the multipliers. The unknowns give an
attack and the multipliers a lower bound, so descent always knows how far it may be from the optimum.

Little smoothing moves the multipliers fast, but makes a round hard to finish, and an unfinished round leaves them
noisy. So the smoothing shrinks after a round that settled quickly, and grows after one that did not settle.
"""

import math
from dataclasses import dataclass

import numpy as np

from ...envs.values.arrays import Floats
from ..terms.clock import Clock
from . import tuning
from .backward import complete
from .bellman import Bellman
from .coordinates import directions
from .dual_bound import dual_bound
from .incumbent import Incumbent
from .lagrangian import Lagrangian
from .lbfgs import LBFGS
from .margin import Feasibility


def descend(incumbent: Incumbent, feasibility: Feasibility, clock: Clock, early_gaps: dict[int, float]) -> None:
    """Improve the incumbent, which must have a point, until its gap is small or the rounds or the time run out.

    `early_gaps` are the rounds before the regular checks at which an easy problem may end, with the gap that will do.
    """
    problem, start = incumbent.problem, incumbent.best
    assert start
    lagrangian = Lagrangian(problem, start)
    basis = directions(lagrangian)

    def unknowns(x: Floats) -> Floats:
        moved: Floats = lagrangian.start + basis @ x
        return moved

    def function(x: Floats) -> tuple[float, Floats]:
        value, gradient = lagrangian(unknowns(x))
        return value, gradient @ basis

    optimiser = LBFGS(function, np.zeros(basis.shape[1]), lagrangian.smoothing)
    schedule = _Schedule(_steps_per_check(problem.bellman), early_gaps)
    while True:
        steps, growth = _round(optimiser, lagrangian, clock, schedule.rounds)
        if lagrangian.has_diverged:
            return
        schedule.count_round(steps)
        if schedule.check_is_due or not clock.left:
            point = complete(problem, lagrangian.changes(unknowns(optimiser.x)))
            incumbent.offer(feasibility.rescued(point) if problem.separable else point)
            if incumbent.best is start and not problem.bellman.cyclic:  # Probably only the bound is lacking.
                growth = tuning.GROWTH_FOR_THE_BOUND
            incumbent.prove(dual_bound(problem, lagrangian.multipliers()))
            incumbent.report("descending")
            schedule.note_check(incumbent.gap)
            enough = schedule.good_enough(problem.bellman.size)
            if incumbent.gap <= enough or schedule.gives_up or not clock.left:
                return
        smoothing = min(max(growth * lagrangian.smoothing, tuning.LEAST_SMOOTHING), tuning.MOST_SMOOTHING)
        optimiser.flatten(smoothing / lagrangian.smoothing)
        lagrangian.update(smoothing)
        optimiser.refresh()
        if schedule.rounds >= tuning.ROUNDS_BEFORE_SKIPPING:
            lagrangian.skip_distant_rivals()


def _round(optimiser: LBFGS, lagrangian: Lagrangian, clock: Clock, done: int) -> tuple[int, float]:
    """After `done` rounds, step until the gains settle. Return the steps taken and a factor for the smoothing."""
    bellman = lagrangian.problem.bellman
    if bellman.cyclic:
        most_batches = tuning.MOST_CYCLIC_BATCHES
        settled_gain = min(tuning.SETTLED_GAIN, tuning.CYCLIC_SETTLED_GAIN * (1 - bellman.discount))
    else:
        most_batches = tuning.MOST_BATCHES
        settled_gain = tuning.ROUGH_SETTLED_GAIN if done < tuning.ROUGH_ROUNDS else tuning.SETTLED_GAIN
    for batches in range(1, most_batches + 1):
        gain = optimiser.advance(tuning.STEPS_PER_BATCH, lambda: clock.left)
        if gain <= settled_gain * lagrangian.distance_moved():
            was_quick = batches <= most_batches / 2
            return batches * tuning.STEPS_PER_BATCH, tuning.SHARPENING if was_quick else 1.0
    return most_batches * tuning.STEPS_PER_BATCH, tuning.SMOOTHING_GROWTH


def _steps_per_check(bellman: Bellman) -> float:
    """Return how many steps take about as long as finding the exact cost and the bound."""
    if bellman.cyclic:
        return tuning.CYCLIC_CHECK_STEPS
    return tuning.CHECK_STEPS + tuning.CHECK_SIZE_PER_PERIOD * bellman.horizon / bellman.size


@dataclass
class _Schedule:
    """When descent checks its gap, and when it stops."""

    least_steps_between_checks: float
    early_gaps: dict[int, float]
    rounds: int = 0
    steps: int = 0
    steps_at_next_check: float = 0.0
    last_progress: int = 0
    """The steps that had been taken when the gap last fell by enough."""
    gap_at_last_progress: float = math.inf

    def count_round(self, steps: int) -> None:
        self.rounds += 1
        self.steps += steps

    @property
    def check_is_due(self) -> bool:
        if self.rounds in (*tuning.EARLY_GAPS, tuning.FIRST_CHECK, tuning.MOST_ROUNDS):
            return True
        return self.rounds > tuning.FIRST_CHECK and self.steps >= self.steps_at_next_check

    def note_check(self, gap: float) -> None:
        self.steps_at_next_check = max(self.steps * tuning.CHECK_SPACING, self.steps + self.least_steps_between_checks)
        if gap <= (1 - tuning.LEAST_PROGRESS) * self.gap_at_last_progress:
            self.last_progress = self.steps
            self.gap_at_last_progress = gap

    def good_enough(self, size: int) -> float:
        """Return the gap that will do by now, for a problem of this size."""
        if self.rounds < tuning.FIRST_CHECK:
            return self.early_gaps.get(self.rounds, 0.0)
        is_long = self.steps * size >= tuning.LONG_EFFORT
        return max(gap for after, gap in tuning.DESCENT_GAPS if self.rounds >= after or is_long)

    @property
    def gives_up(self) -> bool:
        return self.rounds >= tuning.MOST_ROUNDS or self.steps >= self.last_progress + tuning.STALLED_STEPS
