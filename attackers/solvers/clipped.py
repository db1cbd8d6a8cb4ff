"""`clip=True`: reward intervals cut at the bound, as in (15). That is not convex, so it needs a MILP.

A binary variable says whether a Q bound's reward is *held* at the reward bound. With the binaries fixed the problem is
an ordinary one.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from ...envs.values.arrays import Bools
from ..terms.clock import Clock
from . import tuning
from .active_set import ActiveSet
from .backends import highs
from .formulation import formulate
from .incumbent import Incumbent
from .margin import Feasibility, Widest, at_ceiling, widest
from .problem import Problem
from .program import Affine, Program
from .quick_bound import quick_bound
from .search import search


def search_clipped(problem: Problem, clock: Clock) -> Incumbent:
    """Return the cheapest of the uncut attack, Theorem 1's and the MILP's, with the MILP's bound."""
    uncut = _exact(problem, clock)
    if not (problem.room_above_ceiling > 0).any():
        return uncut
    incumbent = replace(uncut, lower_bound=quick_bound(problem.relaxed()))
    _offer_holding(incumbent, _theorem_1(problem), clock.share(tuning.CLIP_SIDE_SHARE))
    if len(problem.bellman) > tuning.CLIP_RELAX_SIZE:
        incumbent.prove(_exact(problem.relaxed(), clock.share(tuning.CLIP_SIDE_SHARE)).lower_bound)
    if incumbent.gap > tuning.EXACT_GAP:
        incumbent.report("choosing the intervals to cut")
        fixed, lower_bound = _choose(problem, clock.share(tuning.CLIP_MILP_SHARE))
        incumbent.prove(lower_bound)
        if fixed:
            _offer_holding(incumbent, fixed, clock)
    incumbent.method = "exact" if incumbent.gap <= 2 * tuning.EXACT_GAP else "partial"  # Two solvers' errors add up.
    return incumbent


def widest_clipped(problem: Problem, clock: Clock) -> Widest:
    """Return the widest margin with cut intervals, up to the one requested."""
    best = min(at_ceiling(problem), at_ceiling(_theorem_1(problem)), key=lambda point: point.shortfall)
    if best.feasible:
        return Widest(problem.margin, best, False)
    fixed, lower_bound = _choose(problem, clock, problem.margin + tuning.SPARE_MARGIN)
    if fixed:
        found = widest(fixed, Clock(stop=clock.stop), problem.margin).point
        best = min(best, found, key=lambda point: point.shortfall)
    return Widest(problem.margin - best.shortfall, best, not best.feasible and -lower_bound < problem.margin)


def _exact(problem: Problem, clock: Clock) -> Incumbent:
    return search(Feasibility(problem, clock), "exact", clock)


def _offer_holding(incumbent: Incumbent, fixed: Problem, clock: Clock) -> None:
    if best := _exact(fixed, clock).best:
        incumbent.offer(best)


def _holding(problem: Problem, held: Bools) -> Problem:
    return replace(problem, sign=np.where(held, 0, problem.sign), base=np.where(held, problem.ceiling, problem.base))


def _theorem_1(problem: Problem) -> Problem:
    """Return the problem in which the target cells' upper rewards are held, as in the proof of Theorem 1."""
    return _holding(problem, problem.is_target[problem.cell] & (problem.sign > 0) & (problem.room_above_ceiling > 0))


def _choose(problem: Problem, clock: Clock, margin_up_to: float | None = None) -> tuple[Problem | None, float]:
    """Return the problem with the MILP's binaries fixed, if it found any, and its lower bound."""
    if not clock.left:
        return None, -np.inf
    active = ActiveSet.all_open(problem)
    formulation = formulate(problem, active, margin_up_to=margin_up_to, cuts=partial(_cuts, problem))
    claim = highs(formulation.matrices, clock, 0.0)
    return None if claim.x is None else _holding(problem, formulation.cut.at(claim.x) > 0.5), claim.lower_bound


def _cuts(problem: Problem, program: Program, rewards: Affine) -> tuple[Affine, Affine]:
    below, above = problem.room_below_ceiling, problem.room_above_ceiling
    q = np.flatnonzero(above > 0)
    held = program.variables(len(q), 0.0, 1.0, integer=True)
    cut_off = program.variables(len(q), 0.0)
    program.require(cut_off - held * above[q])
    program.require(cut_off - rewards[q] + held * below[q] + (problem.ceiling - below)[q])
    return cut_off.summed(q, len(above)), held.summed(q, len(above))
