"""The best that is known of a problem so far."""

import math
from dataclasses import dataclass

from ...envs.progress import report
from .backward import Point
from .problem import Problem


@dataclass
class Incumbent:
    """The cheapest feasible point, its objective, and a lower bound on every other's."""

    problem: Problem
    name: str = ""
    """Whose rewards these are, for progress reports."""
    best: Point | None = None
    objective: float = math.inf
    lower_bound: float = 0.0
    method: str = "greedy"
    """The strongest method that has made progress: "greedy", "descent", or "partial" for an unfinished programme."""

    @property
    def gap(self) -> float:
        """The share of the objective that is not proven necessary."""
        return 1 - self.lower_bound / self.objective if self.objective > 0 else 0.0

    def offer(self, point: Point) -> None:
        """Keep `point` if it is feasible and the cheapest yet."""
        if point.feasible and (objective := self.problem.objective(point.changes)) < self.objective:
            self.best = point
            self.objective = objective

    def prove(self, lower_bound: float) -> None:
        """Keep `lower_bound` if it is the greatest yet."""
        if lower_bound > self.lower_bound:
            self.lower_bound = lower_bound

    def report(self, activity: str) -> None:
        """Tell the user what is being done, and the cost and gap so far."""
        text = f"{self.name}, {activity}" if self.name else activity
        if self.best and self.objective > 0:
            cost, bound = map(self.problem.norm_of, (self.objective, self.lower_bound))
            text += f": cost {cost:.6g}, gap {max(1 - bound / cost, 0):.2%}"
        report(text)
