"""A lower bound for any cost that needs no solver: Lemma 2, with each cell's own price."""

import math

import numpy as np

from .problem import Problem


def pair_floor(problem: Problem) -> float:
    """Return what it costs to close the worst gap of each group in the last period, where nothing else can help."""
    if problem.cyclic:
        return 0.0
    norm, (group, rival) = problem.records.norm, problem.pairs
    last = group >= problem.group_edges[-2]
    gaps = np.maximum(problem.gaps(problem.base)[last], 0)
    ease = np.zeros((2, len(problem.price)))  # The move that a unit of marginal cost buys at best, down and up.
    for direction, piece in problem.pieces.items():
        np.maximum.at(ease[int(direction > 0)], piece.cell, 1 / (piece.slope if norm == 1 else piece.curvature))
    arms = np.stack([rival[last], problem.leaders[group[last]]])
    eases = ease[problem.layer[arms] % 2, problem.cell[arms]]
    together = eases.max(0) if norm == 1 else eases.sum(0)
    costs = np.divide(gaps**2 / 2 if norm == 2 else gaps, together, out=np.zeros(len(gaps)), where=together > 0)
    worst = np.zeros(len(problem.leaders))
    np.maximum.at(worst, group[last], costs)
    return float(worst.sum() if problem.separable and norm < math.inf else worst.max(initial=0))
