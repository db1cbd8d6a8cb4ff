"""The exact method: solve the programme, whole or reduced, and open more of it until the bound meets the cost."""

import math

import numpy as np

from ...envs.values.arrays import Floats
from ..terms.clock import Clock
from . import tuning
from .active_set import ActiveSet
from .backends import Backend, Claim, careful_piqp, highs, piqp
from .backward import Point, complete, evaluate, repair
from .formulation import Formulation, formulate
from .incumbent import Incumbent
from .margin import Feasibility
from .route import Shape


def solve_programme(
    incumbent: Incumbent,
    feasibility: Feasibility,
    clock: Clock,
    *,
    around: Point | None = None,
    most_work: float = math.inf,
) -> None:
    """Improve the incumbent until it is optimal, every solver has failed, or the time or the work has run out.

    Args:
        incumbent: What is known so far.
        feasibility: Asked whether to go on if a solver finds no attack.
        clock: When to stop.
        around: A point near the optimum, around which the programme is reduced.
        most_work: The `Shape.work` that all the programmes together may take.
    """
    problem, shape = incumbent.problem, Shape.of(incumbent.problem)
    solvers: list[Backend] = [piqp, careful_piqp, highs] if shape.factorises_well else [highs, piqp, careful_piqp]
    # The more Q bounds there are per target, the closer descent comes to each target's best change.
    share_of_targets = len(problem.targets) / len(problem.bellman)
    distance = max(tuning.OPEN_DISTANCE * math.sqrt(share_of_targets), tuning.LEAST_OPEN_DISTANCE)
    active = ActiveSet.around(problem, around, distance) if around else ActiveSet.all_open(problem, reach=0.0)
    while incumbent.gap > tuning.EXACT_GAP and solvers and clock.left:
        formulation = formulate(problem, active)
        work = shape.work(formulation.matrices.rows.nnz)
        most_work -= work
        if most_work < 0:
            return
        incumbent.report("solving the programme")
        claim = solvers[0](formulation.matrices, clock, work)
        wider = active
        if claim.x is not None:
            wider |= ActiveSet.around(problem, _accept(incumbent, formulation, claim), distance / 2)
            if incumbent.gap <= tuning.EXACT_GAP and work < tuning.SIMPLEX_WORK and _has_traces(incumbent):
                _accept(incumbent, formulation, highs(formulation.matrices, clock, work))
        elif around and distance < 1:  # With too few hinges open, the programme can be unbounded.
            distance *= tuning.OPEN_DISTANCE_GROWTH
            active |= ActiveSet.around(problem, around, distance) if distance < 1 else ActiveSet.all_open(problem)
            continue
        if wider.n_open(problem) == active.n_open(problem):
            solvers.pop(0)
            if incumbent.best is None and feasibility.widest.infeasible:
                return
        active = wider


def offer_cleaned(incumbent: Incumbent, changes: Floats) -> Point:
    """Offer a solver's changes, rid of as many tiny ones as their cost allows, and return them as they came."""
    problem = incumbent.problem
    changes = np.clip(changes, -problem.room_down, problem.room_up)
    point = complete(problem, changes) if problem.sweepable else evaluate(problem, changes)
    for share in tuning.NEGLIGIBLE_SHARES:
        incumbent.offer(repair(problem, point.changes, share * np.abs(point.changes).max()))
        if incumbent.gap <= tuning.EXACT_GAP:
            break
    return point


def _accept(incumbent: Incumbent, formulation: Formulation, claim: Claim) -> Point:
    if claim.x is None:
        assert incumbent.best
        return incumbent.best
    incumbent.prove(claim.lower_bound)
    return offer_cleaned(incumbent, formulation.changes.at(claim.x))


def _has_traces(incumbent: Incumbent) -> bool:
    """Return whether the padding has left a change that only a vertex of the programme would be free of."""
    sizes = np.abs(incumbent.best.changes) if incumbent.best else np.zeros(0)
    return bool(((sizes > 0) & (sizes < tuning.TRACE)).any())
