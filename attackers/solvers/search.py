"""Solving one problem along its route."""

import numpy as np

from ..terms.clock import Clock
from . import tuning
from .backward import Point, anchored, complete, greedy, levelled
from .exact import solve_programme
from .incumbent import Incumbent
from .margin import Feasibility
from .problem import Problem
from .quick_bound import quick_bound
from .route import Route, Shape, choose_route
from .small_dual import solve_small_dual
from .threads import one_blas_thread


def search(feasibility: Feasibility, method: str, clock: Clock, name: str = "") -> Incumbent:
    """Return the best that one of the `METHODS` finds for the problem of `feasibility`."""
    problem = feasibility.problem
    shape = Shape.of(problem)
    route = choose_route(method, shape)
    incumbent = Incumbent(problem, name)
    first = _start(incumbent)
    if route is Route.GREEDY:
        return incumbent
    if route is Route.PROGRAMME:
        if first.feasible or not problem.separable or feasibility.safe.feasible or not feasibility.widest.infeasible:
            _solve(incumbent, feasibility, clock)
    else:
        with one_blas_thread():
            _solve_large(incumbent, feasibility, clock, route, shape)
    if incumbent.best is None:
        _offer(incumbent, feasibility.rescued(first), "partial")
    if incumbent.gap <= tuning.EXACT_GAP:
        incumbent.method = "exact"
    return incumbent


def _start(incumbent: Incumbent) -> Point:
    """Offer and return the greedy attack or, where that is not defined, the one that changes no target."""
    problem = incumbent.problem
    if not problem.sweepable or problem.bellman.cyclic:
        point = complete(problem, np.zeros(problem.n_cells))
        incumbent.prove(quick_bound(problem))
        incumbent.method = "partial"
    else:
        point = greedy(problem)
        incumbent.prove(_greedy_bound(problem, point))
    incumbent.offer(point)
    return point


def _greedy_bound(problem: Problem, point: Point) -> float:
    """Return what greedy pays where it is optimal: in the last period, or in all if no change reaches another."""
    bellman = problem.bellman
    cells = np.unique(bellman.cell[bellman.of_period(bellman.horizon - 1)] if len(problem.targets) else bellman.cell)
    return float((problem.price[cells] * np.abs(point.changes[cells])).sum())


def _offer(incumbent: Incumbent, point: Point, method: str) -> None:
    incumbent.offer(point)
    if incumbent.best is point:
        incumbent.method = method


def _solve(
    incumbent: Incumbent, feasibility: Feasibility, clock: Clock, around: Point | None = None, most_work: float = np.inf
) -> None:
    before = incumbent.best
    solve_programme(incumbent, feasibility, clock, around=around, most_work=most_work)
    if incumbent.best is not before:
        incumbent.method = "partial"


def _solve_large(incumbent: Incumbent, feasibility: Feasibility, clock: Clock, route: Route, shape: Shape) -> None:
    if route is Route.SMALL_DUAL and incumbent.gap > tuning.EXACT_GAP:
        solve_small_dual(incumbent, clock)
    may_reduce = route is Route.DESCENT_THEN_PROGRAMME or (route is not Route.DESCENT and shape.may_reduce_quickly)
    _descend(incumbent, feasibility, clock, tuning.EARLY_GAPS_TO_REDUCE if may_reduce else tuning.EARLY_GAPS)
    if route is Route.DESCENT or incumbent.best is None:
        return
    is_close = incumbent.gap <= tuning.WIDE_GAP
    most_work = np.inf
    if route is not Route.DESCENT_THEN_PROGRAMME:
        most_work = shape.quick_work if is_close else tuning.RESCUE_WORK
        if is_close and not may_reduce:
            return
    _solve(incumbent, feasibility, clock, incumbent.best if is_close else None, most_work)


def _descend(incumbent: Incumbent, feasibility: Feasibility, clock: Clock, early_gaps: dict[int, float]) -> None:
    """Descend from the cheapest of a few closed-form attacks."""
    if incumbent.gap <= tuning.EXACT_GAP or (incumbent.best and not clock.left):
        return
    _offer_starts(incumbent, feasibility)
    if incumbent.best and incumbent.gap > tuning.EXACT_GAP and clock.left:
        from .descent import descend  # This loads numba.

        incumbent.method = "descent"
        descend(incumbent, feasibility, clock, early_gaps)


def _offer_starts(incumbent: Incumbent, feasibility: Feasibility) -> None:
    problem = incumbent.problem
    proposals = [np.zeros(problem.n_cells), levelled(problem)]
    if problem.bellman.cyclic and problem.free_q.size:
        proposals.append(anchored(problem))
    starts = [complete(problem, changes) for changes in proposals]
    for start in starts:
        _offer(incumbent, start, "descent")
    if incumbent.best is None:
        _offer(incumbent, feasibility.rescued(min(starts, key=lambda start: start.shortfall)), "descent")
