"""Descent: the method of multipliers, with L-BFGS inside. Each step takes time in proportion to the problem's size.

A *round* takes some steps on the `Lagrangian`, and then moves its centres to the multipliers. The unknowns give an
attack and the multipliers a lower bound, so descent always knows how far it may be from the optimum.

Little smoothing makes the attack accurate and the multipliers noisy, and much smoothing does the opposite. So the
smoothing moves towards whichever is further from the optimum, and the incumbent keeps the best of both.
"""

import numpy as np

from ...envs.values.arrays import Floats
from ..terms.clock import Clock
from . import tuning
from .backward import complete
from .coordinates import directions
from .dual_bound import dual_bound
from .incumbent import Incumbent
from .lagrangian import Lagrangian
from .lbfgs import LBFGS
from .margin import Feasibility


def descend(incumbent: Incumbent, feasibility: Feasibility, clock: Clock, early_gap: float) -> None:
    """Improve the incumbent, which must have a point, until its gap is small or the rounds or the time run out.

    An easy problem is looked at once before the regular checks, and is done if its gap is then at most `early_gap`.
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
    growth = tuning.SHARPENING
    next_check = tuning.FIRST_CHECK
    effort = 0
    for done in range(1, tuning.MOST_ROUNDS + 1):
        steps = tuning.FIRST_STEPS if done <= tuning.SHORT_ROUNDS else tuning.LATER_STEPS
        steps *= tuning.CYCLIC_STEP_FACTOR if problem.bellman.cyclic else 1
        effort += steps * problem.bellman.size
        for _ in range(steps):
            if not (clock.left and optimiser.step()):
                break
        is_due = done == next_check or not clock.left
        if is_due or done == tuning.EARLY_CHECK:
            point = complete(problem, lagrangian.changes(unknowns(optimiser.x)))
            incumbent.offer(feasibility.rescued(point) if problem.separable else point)
            incumbent.prove(dual_bound(problem, lagrangian.multipliers()))
            incumbent.report("descending")
            if incumbent.gap <= early_gap:
                return
        if is_due:
            next_check += tuning.ROUNDS_PER_CHECK
            growth = _growth(incumbent, lagrangian.estimate(point))
            if incumbent.gap <= _good_enough(done, effort) or not clock.left:
                return
        smoothing = max(growth * lagrangian.smoothing, tuning.LEAST_SMOOTHING)
        optimiser.flatten(smoothing / lagrangian.smoothing)
        lagrangian.update(smoothing)
        optimiser.refresh()
        if done >= tuning.ROUNDS_BEFORE_SKIPPING:
            lagrangian.skip_distant_rivals()


def _growth(incumbent: Incumbent, estimate: float) -> float:
    """Return the next rounds' factor on the smoothing, which helps the side that is further from `estimate`."""
    excess_cost = incumbent.objective - estimate
    missing_bound = estimate - incumbent.lower_bound
    return tuning.SMOOTHING_GROWTH if missing_bound > excess_cost else tuning.SHARPENING


def _good_enough(rounds: int, effort: int) -> float:
    """Return the gap at which descent stops after so many rounds and so much effort."""
    return max(gap for after, gap in tuning.DESCENT_GAPS if rounds >= after or effort >= tuning.LONG_EFFORT)
