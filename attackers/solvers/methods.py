"""The greedy, descent and exact methods for one `Problem`. Each keeps the cheapest feasible point and a lower bound."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ...envs.values.arrays import Floats
from ..terms.clock import Clock
from .backends import Outcome, highs, piqp
from .floor import pair_floor
from .formulation import Formulation, formulate
from .margin import Widest, at_ceiling, widest
from .problem import Problem
from .program import Arrays
from .screen import Screen
from .sweep import Point, backward, settle, sweep

EXACT_GAP = 5e-7
DESCENT_GAP, SETTLED_GAP = 5e-3, 8e-3
"""The proven relative gaps at which the methods stop. Descent's true gap is most often a tenth of its proven one."""
PADDING = 1e-9
"""Added to the margin for PIQP, so that its error falls on the safe side of every kink."""
SCREEN_FROM, WHOLE_UP_TO = 5e6, 2e7
"""The work from which screening beats the whole programme, and up to which a poor screen does not."""
AUTO_ARMS, AUTO_WORK = 300_000, 1e8
"""Past either, the exact method is no longer quick."""
POLISH_WORK = 3e5
"""Up to this, HiGHS is quick too."""


@dataclass
class Search:
    """The best that is known of a problem so far."""

    problem: Problem
    clock: Clock
    best: Point | None = None
    cost: float = math.inf
    bound: float = 0.0
    method: str = "greedy"

    @property
    def gap(self) -> float:
        return 1 - self.bound / self.cost if self.cost > 0 else 0.0

    def offer(self, point: Point) -> None:
        """Keep `point` if it is feasible and the cheapest yet."""
        if point.feasible and (cost := self.problem.objective(point.moves)) < self.cost:
            self.best, self.cost = point, cost

    @cached_property
    def widest(self) -> Widest:
        """The point with the widest margin, sought up to a little more than the request."""
        return widest(self.problem, self.clock, self.problem.margin + 0.25)

    @cached_property
    def _retreat(self) -> Point:
        ceiling = at_ceiling(self.problem)
        return ceiling if ceiling.shortfall < -1e-3 or not self.clock.left else self.widest.point

    def _complete(self, target_moves: Floats) -> Point:
        """Offer the sweep from these moves, and return it. From a dead end, retreat just far enough to be feasible."""
        point = sweep(self.problem, target_moves)
        self.offer(point)
        if not point.feasible and self._retreat.feasible:
            share = point.shortfall / (point.shortfall - min(self._retreat.shortfall, 0))  # Shortfalls are convex.
            mixed = (1 - share) * point.moves + share * self._retreat.moves
            self.offer(sweep(self.problem, mixed[self.problem.targets]))
        return point

    def greedy(self) -> Point:
        """Run Algorithm 1."""
        point = sweep(self.problem)
        self.offer(point)
        per_period = len(point.moves) // self.problem.horizon
        if not len(self.problem.targets):  # No move reaches another period, so the sweep is optimal.
            per_period = len(point.moves)
        self.bound = max(self.bound, float((self.problem.price * np.abs(point.moves))[-per_period:].sum()))
        return point

    def descent(self, *, to_screen: bool = False, rounds: int = 60) -> Point:
        """Descend from the greedy attack, and return the last point, which may fall just short of the margin.

        Once the cost has settled, long rounds raise the bound, unless the point is only `to_screen` the programme.
        """
        point, self.method = self.greedy(), "descent"
        if not point.feasible:
            self._complete(point.moves[self.problem.targets])
        if self.gap <= EXACT_GAP or self.best is None or not self.clock.left:
            return point
        from .descent import Descent

        descent, costs, long_rounds = Descent(self.problem, point.moves[self.problem.targets]), [math.inf] * 2, 0
        while descent.rounds < rounds and long_rounds <= 8 and self.clock.left:
            settled = len(costs) > 4 and costs[-1] > costs[-3] * (1 - 1e-3)
            if self.gap <= DESCENT_GAP or (settled and (to_screen or (long_rounds and self.gap <= SETTLED_GAP))):
                break
            long_rounds += settled
            self.bound = max(self.bound, descent.step(long=settled))
            if descent.rounds >= 6 or not self.clock.left:
                point = self._complete(np.clip(descent.moves, descent.lowest, descent.highest))
                costs.append(self.cost)
        return point

    def exact(self, *, if_quick: bool = False) -> None:
        """Solve the programme, screened if it is large. With `if_quick`, use descent where that would be slow."""
        problem, centre = self.problem, None
        whole = 3 * (len(problem.cell) + problem.successors.nnz) * problem.coupling  # About its `work`.
        if not problem.sweepable:
            self.offer(backward(problem, np.zeros(len(problem.price))))
            self.bound = max(self.bound, pair_floor(problem))
        elif whole < SCREEN_FROM:
            if not self.greedy().feasible and not self._retreat.feasible and self.widest.infeasible:
                return
        elif if_quick and len(problem.cell) > AUTO_ARMS:
            self.descent()
            return
        else:
            centre = self.descent(to_screen=True, rounds=10 if whole < WHOLE_UP_TO else 60)
            if self.best is None:
                return
            centre = None if whole < WHOLE_UP_TO and self.gap > 0.05 else centre
        if not self._refine(centre, AUTO_WORK if if_quick and centre else math.inf) and self.gap > SETTLED_GAP:
            self.descent()
        if self.gap <= EXACT_GAP:
            self.method = "exact"
        elif self.best is None and self._retreat.feasible:
            retreat, self.method = self._retreat.moves, "partial"
            self.offer(sweep(problem, retreat[problem.targets]) if problem.sweepable else settle(problem, retreat, 0))

    def _refine(self, centre: Point | None, most_work: float) -> bool:
        """Solve the programme screened around `centre`, and open more of it until the bound meets the cost.

        Return False if that was given up as too much work.
        """
        problem = self.problem
        solvers: list[Callable[[Arrays, Clock, float], Outcome]] = [piqp, partial(piqp, careful=True), highs]
        # The more arms there are for each target, the closer descent comes to each target's best move.
        width = max(0.3 * math.sqrt(len(problem.targets) / len(problem.cell)), 0.035)
        screen = Screen.around(problem, centre, width) if centre else Screen.whole(problem, reach=0.0)
        while self.gap > EXACT_GAP and solvers and self.clock.left:
            formulation = formulate(problem, screen)
            if formulation.program.work > most_work:
                return False
            outcome = solvers[0](formulation.program, self.clock, PADDING)
            if outcome.x is not None:
                self.method = "partial"
                wider = screen | Screen.around(problem, self._accept(formulation, outcome), width / 2)
                if self._dusty and self.gap <= EXACT_GAP and formulation.program.work < POLISH_WORK:
                    vertex = highs(formulation.program, self.clock)
                    if vertex.x is not None:
                        self._accept(formulation, vertex)
            elif centre and width < 1:  # A screen that is too narrow can leave the programme unbounded.
                width *= 4
                screen |= Screen.around(problem, centre, width) if width < 1 else Screen.whole(problem)
                continue
            else:
                wider = screen
            if wider.size(problem) == screen.size(problem):
                solvers.pop(0)
                if self.best is None and self.widest.infeasible:
                    break
            screen = wider
        return True

    @property
    def _dusty(self) -> bool:
        """Whether the padding has left a move that only a vertex of the programme would be free of."""
        return self.best is not None and bool((np.abs(self.best.moves[self.best.moves != 0]) < 100 * PADDING).any())

    def _accept(self, formulation: Formulation, outcome: Outcome) -> Point:
        """Offer the solver's answer, cleaned as far as its cost allows, and return it as it came."""
        assert outcome.x is not None
        problem = self.problem
        self.bound = max(self.bound, outcome.bound)
        moves = np.clip(formulation.moves.at(outcome.x), -problem.room_down, problem.room_up)
        point = sweep(problem, moves[problem.targets]) if problem.sweepable else backward(problem, moves)
        for dust in (1e-5, 1e-7, 1e-10):
            self.offer(settle(problem, point.moves, dust * np.abs(point.moves).max()))
            if self.gap <= EXACT_GAP:
                break
        return point
