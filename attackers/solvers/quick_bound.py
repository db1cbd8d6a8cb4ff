"""A lower bound for any cost that needs no solver: Lemma 2, with each cell's own price."""

import math

import numpy as np

from .bellman import LOWER, UPPER
from .problem import DOWN, UP, Problem


def quick_bound(problem: Problem) -> float:
    """Return what it costs to close the worst gap of each group in the last period, where nothing else can help."""
    if problem.bellman.cyclic:
        return 0.0
    norm, pairs = problem.records.norm, problem.pairs
    last = pairs.group >= problem.group_edges[-2]
    gaps = np.maximum(problem.gaps(problem.base)[last], 0)
    ease = np.zeros((2, problem.n_cells))  # The fall of a Q bound that a unit of marginal cost buys at best.
    for side, direction in ((UPPER, DOWN), (LOWER, UP)):
        piece = problem.pieces[direction]
        np.maximum.at(ease[side], piece.cell, 1 / (piece.slope if norm == 1 else piece.curvature))
    both = np.stack([pairs.rival[last], pairs.leader[last]])
    eases = ease[problem.bellman.side[both], problem.cell[both]]
    together = eases.max(0) if norm == 1 else eases.sum(0)
    costs = np.divide(gaps**2 / 2 if norm == 2 else gaps, together, out=np.zeros(len(gaps)), where=together > 0)
    worst = np.zeros(len(problem.groups))
    np.maximum.at(worst, pairs.group[last], costs)
    return float(worst.sum() if problem.separable and norm < math.inf else worst.max(initial=0))
