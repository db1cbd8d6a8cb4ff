"""Which way a problem is solved. The choice depends only on its shape, never on a timing, so results are repeatable."""

import math
from dataclasses import dataclass
from enum import Enum, auto
from typing import Self

import numpy as np
from scipy import sparse

from . import tuning
from .bellman import Bellman
from .problem import Problem


class Route(Enum):
    GREEDY = auto()
    """Algorithm 1."""
    PROGRAMME = auto()
    """The whole programme."""
    SMALL_DUAL = auto()
    """The programme's dual with one row per stage, which exists if no transition is in doubt."""
    DESCENT = auto()
    DESCENT_THEN_PROGRAMME = auto()
    """Descent, and then the programme reduced to the hinges that are near their kinks."""
    DESCENT_THEN_QUICK_PROGRAMME = auto()
    """The same, but that programme is solved only if it is quick, or descent has left a wide gap."""


@dataclass(frozen=True)
class Shape:
    """What the time to solve a problem depends on."""

    size: int
    """Its Q bounds and their logged successors."""
    front: int
    """How many V bounds a factorisation of its programme has to hold in one dense block."""
    horizon: int
    can_descend: bool
    has_small_dual: bool
    is_linear: bool
    """Whether HiGHS's iterative method can solve its programme. A quadratic one has to be factorised."""

    @classmethod
    def of(cls, problem: Problem) -> Self:
        bellman = problem.bellman
        return cls(
            size=bellman.size,
            front=_bandwidth(problem) if bellman.cyclic else int(np.diff(bellman.v_edges).max()),
            horizon=bellman.horizon,
            can_descend=problem.records.norm < math.inf and bool(problem.sign.all()),
            has_small_dual=problem.sweepable and not problem.free_q.size and not bellman.movable_mass.any(),
            is_linear=problem.records.norm != 2,
        )

    def work(self, coefficients: int) -> float:
        """Return a measure of the time for a programme with so many coefficients: about 7e6 per second."""
        widest = tuning.WIDEST_FRONT if self.is_linear else math.inf  # A wider one is not factorised.
        front = min(self.front, widest) + tuning.LEAST_FRONT
        return coefficients * front * max(front / tuning.CACHED_FRONT, 1) * (1 + self.horizon / tuning.SLOWING_HORIZON)

    @property
    def whole_work(self) -> float:
        return self.work(tuning.COEFFICIENTS_PER_SIZE * self.size)

    @property
    def factorises_well(self) -> bool:
        return self.front <= tuning.WIDEST_FRONT

    @property
    def quick_work(self) -> float:
        """The most work that "auto" spends to close a gap that is already small."""
        return min(max(tuning.WHOLE_WORK, tuning.QUICK_WORK_PER_SIZE * self.size), tuning.QUICK_WORK)

    @property
    def may_reduce_quickly(self) -> bool:
        """Whether a reduced programme has a chance to need no more than that."""
        return self.whole_work <= tuning.BEST_REDUCTION * self.quick_work


def choose_route(method: str, shape: Shape) -> Route:
    """Return the route for one of the `METHODS`."""
    if method == "greedy":
        return Route.GREEDY
    if method == "descent":
        return Route.DESCENT
    if shape.whole_work <= tuning.WHOLE_WORK or not shape.can_descend:
        return Route.PROGRAMME
    if shape.has_small_dual and (method == "exact" or shape.size <= tuning.SMALL_DUAL_SIZE):
        return Route.SMALL_DUAL
    return Route.DESCENT_THEN_PROGRAMME if method == "exact" else Route.DESCENT_THEN_QUICK_PROGRAMME


def _bandwidth(problem: Problem) -> int:
    """Return the longest transition of a problem without periods, once its stages are put in a good order."""
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    bellman: Bellman = problem.bellman
    source = bellman.cell[bellman.entry_q] // problem.cells_per_stage
    n_stages = problem.n_cells // problem.cells_per_stage
    successor = bellman.successors.indices % bellman.v_edges[1]
    goes_on = successor < n_stages
    source, successor = source[goes_on], successor[goes_on]
    links = sparse.csr_array((np.ones(len(source)), (source, successor)), shape=(n_stages, n_stages))
    position = np.argsort(reverse_cuthill_mckee(links))
    return int(np.abs(position[source] - position[successor]).max(initial=0))
