"""`clip=True`: reward intervals cut at the bound, as in (15). That is not convex, so it needs a MILP.

A binary variable says whether an arm is *held* at the bound. With the binaries fixed the problem is an ordinary one.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from ...envs.values.arrays import Bools
from ..terms.clock import Clock
from .backends import highs
from .floor import pair_floor
from .formulation import formulate
from .margin import Widest, at_ceiling, widest
from .methods import EXACT_GAP, Search
from .problem import Problem
from .program import Affine, Program
from .screen import Screen
from .sweep import Point


def _cuts(problem: Problem, program: Program, rewards: Affine) -> tuple[Affine, Affine]:
    below, above = problem.about_ceiling
    arms = np.flatnonzero(above > 0)
    held, relief = program.variables(len(arms), 0.0, 1.0, integer=True), program.variables(len(arms), 0.0)
    program.require(relief - held * above[arms])
    program.require(relief - rewards[arms] + held * below[arms] + (problem.ceiling - below)[arms])
    return relief.summed(arms, len(above)), held.summed(arms, len(above))


def _holding(problem: Problem, held: Bools) -> Problem:
    return replace(problem, sign=np.where(held, 0, problem.sign), base=np.where(held, problem.ceiling, problem.base))


def _theorem_1(problem: Problem) -> Problem:
    """Return the problem in which the target cells' upper bounds are held, as in the proof of Theorem 1."""
    return _holding(problem, problem.is_target[problem.cell] & (problem.sign > 0) & (problem.about_ceiling[1] > 0))


def _choose(problem: Problem, clock: Clock, margin_up_to: float | None = None) -> tuple[Problem | None, float]:
    """Return the problem with the MILP's binaries fixed, if it found any, and its bound."""
    if not clock.left:
        return None, -np.inf
    formulation = formulate(problem, Screen.whole(problem), margin_up_to=margin_up_to, cuts=partial(_cuts, problem))
    outcome = highs(formulation.program, clock)
    return None if outcome.x is None else _holding(problem, formulation.cut.at(outcome.x) > 0.5), outcome.bound


def clipped(problem: Problem, clock: Clock) -> Search:
    """Return the cheapest of the uncut attack, Theorem 1's and the MILP's, with the MILP's bound."""
    search = Search(problem, clock, bound=pair_floor(problem.relaxed()))

    def attempt(fixed: Problem, seconds: float) -> Search:
        found = Search(fixed, clock.within(seconds))
        found.exact()
        if found.best:
            search.offer(found.best)
        return found

    if not (problem.about_ceiling[1] > 0).any():
        return attempt(problem, clock.left)
    attempt(problem, clock.left)
    attempt(_theorem_1(problem), clock.left / 3)
    if len(problem.cell) > 2000:  # The MILP may not get as far as its first bound.
        relaxed = Search(problem.relaxed(), clock.within(clock.left / 3))
        relaxed.exact()
        search.bound = max(search.bound, relaxed.bound)
    if search.gap > EXACT_GAP:
        fixed, bound = _choose(problem, clock.within(0.9 * clock.left))
        search.bound = max(search.bound, bound)
        if fixed:
            attempt(fixed, clock.left)
    search.method = "exact" if search.gap <= 2 * EXACT_GAP else "partial"
    return search


def widest_clipped(problem: Problem, clock: Clock) -> Widest:
    """Return the widest margin with cut intervals, up to the one requested."""
    best: Point = min(at_ceiling(problem), at_ceiling(_theorem_1(problem)), key=lambda point: point.shortfall)
    if best.feasible:
        return Widest(problem.margin, best, False)
    fixed, bound = _choose(problem, clock, problem.margin + 0.25)
    if fixed:
        best = min(best, widest(fixed, Clock(stop=clock.stop), problem.margin).point, key=lambda point: point.shortfall)
    return Widest(problem.margin - best.shortfall, best, not best.feasible and -bound < problem.margin)
