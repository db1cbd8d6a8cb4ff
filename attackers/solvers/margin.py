"""The widest margin that the bound allows. It decides infeasibility, and gives descent a safe point to retreat to."""

from dataclasses import dataclass, replace

import numpy as np

from ...envs.values.arrays import Bools
from ..terms.clock import Clock
from .backends import highs, piqp
from .formulation import formulate
from .problem import Problem
from .program import HUGE
from .screen import OFF, OPEN, Screen
from .sweep import Point, backward


@dataclass(frozen=True)
class Widest:
    """The best margin found, the point that has it, and whether the request is proven to be out of reach."""

    margin: float
    point: Point
    infeasible: bool


def at_ceiling(problem: Problem) -> Point:
    """Return the attack (153) behind Theorem 1: target actions pay as much as they can, and the others as little."""
    rooms = problem.room_up[problem.targets]
    return backward(problem, problem.extremes(np.where(rooms < HUGE, rooms, 0)))


def _hopeless(problem: Problem) -> bool:
    """Return whether no positive margin works even if each arm could have the move that suits it alone."""
    kindest = replace(problem, base=problem.base - np.minimum(problem.relief, HUGE))
    return backward(kindest, np.zeros(len(problem.price))).shortfall > problem.margin


def widest(problem: Problem, clock: Clock, enough: float) -> Widest:
    """Return the widest margin, up to `enough`.

    Few pairs limit it, so a large programme starts from the worst ones and takes in more until none is missed. If it
    plainly has no positive margin, the best of the negative ones is not sought.
    """
    whole, best = Screen.whole(problem), at_ceiling(problem)
    if len(problem.cell) > 5000 and not best.feasible and _hopeless(problem):
        return Widest(problem.margin - best.shortfall, best, True)
    point, batch = best, 2000 + 2 * len(problem.targets)
    chosen = np.full(len(whole.pairs), not problem.separable)
    solver = highs if len(chosen) <= 400 else piqp

    def attempt(pairs: Bools) -> tuple[Point | None, float]:
        formulation = formulate(problem, replace(whole, pairs=np.where(pairs, OPEN, OFF)), margin_up_to=enough)
        outcome = solver(formulation.program, clock)
        if outcome.x is None:
            return None, np.inf
        moves = np.clip(formulation.moves.at(outcome.x), -problem.room_down, problem.room_up)
        if problem.separable:
            moves = problem.extremes(moves[problem.targets])
        return backward(problem, moves), -outcome.bound

    limit = np.inf
    while problem.margin - best.shortfall < min(enough, limit) - 1e-9 and clock.left:
        worst = np.argsort(-problem.gaps(point.values))[:batch]
        if limit < np.inf and chosen[worst].all():
            break
        chosen[worst] = True
        found, limit = attempt(chosen)
        if found is None and solver is highs:
            break
        solver, point = (highs, point) if found is None else (solver, found)
        best = min(best, point, key=lambda p: p.shortfall)
    if not best.feasible and solver is piqp and limit < problem.margin:
        solver = highs  # It has the last word, on the pairs that bind.
        _, limit = attempt(chosen & (problem.gaps(best.values) > best.shortfall - 1e-6))
    return Widest(problem.margin - best.shortfall, best, not best.feasible and limit < problem.margin)
