"""The widest margin that the bound allows. It decides infeasibility, and gives the other methods a safe point."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...envs.values.arrays import Bools
from ..terms.clock import Clock
from . import tuning
from .active_set import OFF, OPEN, ActiveSet
from .backends import Backend, highs, piqp
from .backward import Point, complete, evaluate
from .formulation import formulate
from .problem import Problem
from .route import Shape


@dataclass(frozen=True)
class Widest:
    """The best margin found, the point that has it, and whether the request is proven to be out of reach."""

    margin: float
    point: Point
    infeasible: bool


@dataclass(frozen=True)
class Feasibility:
    """What is known of whether any attack exists. Each part is worked out when it is first needed."""

    problem: Problem
    clock: Clock

    @cached_property
    def widest(self) -> Widest:
        """The widest margin, sought up to a little more than the request."""
        return widest(self.problem, self.clock, self.problem.margin + tuning.SPARE_MARGIN)

    @cached_property
    def safe(self) -> Point:
        """A point with margin to spare, if there is one."""
        ceiling = at_ceiling(self.problem)
        return ceiling if ceiling.shortfall < -tuning.LEAST_SPARE_MARGIN or not self.clock.left else self.widest.point

    def rescued(self, point: Point) -> Point:
        """Return `point` moved just far enough towards the safe one to be feasible, if that is possible."""
        if point.feasible or not self.safe.feasible:
            return point
        share = point.shortfall / (point.shortfall - min(self.safe.shortfall, 0))  # Shortfalls are convex.
        mixed = complete(self.problem, (1 - share) * point.changes + share * self.safe.changes)
        return mixed if mixed.feasible else self.safe


def at_ceiling(problem: Problem) -> Point:
    """Return the attack (153) behind Theorem 1: target actions pay as much as they can, and the others as little."""
    rooms = problem.room_up[problem.targets]
    return evaluate(problem, problem.extremes(np.where(rooms < tuning.HUGE, rooms, 0)))


def widest(problem: Problem, clock: Clock, enough: float) -> Widest:
    """Return the widest margin, up to `enough`.

    Few pairs limit it, so a large programme starts from the worst ones and takes in more until none is missed. If it
    plainly has no positive margin, the best of the negative ones is not sought.
    """
    best = point = at_ceiling(problem)
    if len(problem.bellman) > tuning.NEGATIVE_MARGIN_SIZE and not best.feasible and _hopeless(problem):
        return Widest(problem.margin - best.shortfall, best, True)
    batch = tuning.MARGIN_BATCH + 2 * len(problem.targets)
    chosen = np.full(len(problem.pairs), not problem.separable)
    solver: Backend = piqp if len(chosen) > tuning.MARGIN_SIMPLEX_PAIRS else highs
    limit = np.inf
    while problem.margin - best.shortfall < min(enough, limit) - tuning.PADDING * 2 and clock.left:
        worst = np.argsort(-problem.gaps(point.values.q))[:batch]
        if limit < np.inf and chosen[worst].all():
            break
        chosen[worst] = True
        found, limit = _widest_for(problem, chosen, enough, solver, clock)
        if found:
            point = found
            best = min(best, point, key=lambda candidate: candidate.shortfall)
        elif solver is highs:
            break
        else:
            solver = highs
    if not best.feasible and solver is piqp and limit < problem.margin:  # HiGHS has the last word.
        binding = problem.gaps(best.values.q) > best.shortfall - tuning.BINDING_SLACK
        _, limit = _widest_for(problem, chosen & binding, enough, highs, clock)
    return Widest(problem.margin - best.shortfall, best, not best.feasible and limit < problem.margin)


def _hopeless(problem: Problem) -> bool:
    """Return whether no positive margin works even if each Q bound could have the change that suits it alone."""
    kindest = replace(problem, base=problem.base - np.minimum(problem.room_to_fall, tuning.HUGE))
    return evaluate(kindest, np.zeros(problem.n_cells)).shortfall > problem.margin


def _widest_for(
    problem: Problem, pairs: Bools, enough: float, solver: Backend, clock: Clock
) -> tuple[Point | None, float]:
    """Return the point with the widest margin in some `pairs`, and an upper bound on that margin."""
    active = replace(ActiveSet.all_open(problem), pairs=np.where(pairs, OPEN, OFF))
    formulation = formulate(problem, active, margin_up_to=enough)
    claim = solver(formulation.matrices, clock, Shape.of(problem).work(formulation.matrices.rows.nnz))
    if claim.x is None:
        return None, np.inf
    changes = np.clip(formulation.changes.at(claim.x), -problem.room_down, problem.room_up)
    if problem.separable:
        changes = problem.extremes(changes[problem.targets])
    return evaluate(problem, changes), -claim.lower_bound
