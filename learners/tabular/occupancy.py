"""Where play goes in an estimated model. `play` is the chance of each flat joint action in each state."""

import numpy as np
from scipy import sparse

from ...envs import Policy
from ...envs.values.arrays import Floats, Ints
from ..equilibria.profiles import joint
from .estimate import Estimate


def seen_play(model: Estimate, policy: Policy) -> tuple[Floats, Floats]:
    """Return the play of `policy`, (H, S, prod(A)), and its chance of keeping to seen cells, (H, S).

    The data says nothing of an unseen cell, so the logged play of that state stands in for it.
    """
    counts = model.counts.reshape(*model.shape[:2], -1)
    chances = joint(policy.over(model.labels, model.horizon).probabilities)
    lost = np.where(counts > 0, 0, chances).sum(-1)
    return np.where(counts > 0, chances, 0) + (lost / np.maximum(model.visits, 1))[..., None] * counts, 1 - lost


def onward(model: Estimate, cells: Ints) -> sparse.csr_array:
    """Return the chance that each of these flat `cells` leads to each state, (cells, S).

    As in `Estimate.expected`, a cell with no logged successor leads to any of its period's successors.
    """
    rows = model.successors[cells]
    adrift = np.flatnonzero(np.diff(rows.indptr) == 0)
    periods = cells[adrift] // model.counts[0].size
    lost = sparse.csr_array((np.ones(len(adrift)), (adrift, periods)), shape=(len(cells), model.horizon))
    anywhere = sparse.csr_array(model.reachable / np.maximum(model.reachable.sum(1, keepdims=True), 1))
    return sparse.csr_array(rows + lost @ anywhere)[:, :-1]


def chain(model: Estimate, play: Floats) -> sparse.csr_array:
    """Return the chance of moving from each (period, state) to each state, (H * S, S), under `play`."""
    cells = np.flatnonzero(play)
    choices = (cells // play.shape[-1], np.arange(len(cells)))
    mixture = sparse.csr_array((play.ravel()[cells], choices), shape=(model.visits.size, len(cells)))
    return sparse.csr_array(mixture @ onward(model, cells))


def discounted_sum(moves: sparse.csr_array, terms: Floats, discount: float) -> Floats:
    """Return the x with x = terms + discount * moves @ x."""
    from scipy.sparse.linalg import splu

    total: Floats = splu(sparse.csc_array(sparse.eye_array(len(terms)) - discount * moves)).solve(terms)
    return total


def spread(model: Estimate, moves: sparse.csr_array, arrivals: Floats, discount: float) -> Floats:
    """Return the discounted visits, (H, S, ...), that follow from `arrivals` of that shape along the chain `moves`."""
    if not model.has_periods:
        return discounted_sum(sparse.csr_array(moves.T), arrivals[0], discount)[None]
    visits, size = arrivals.copy(), model.shape[1]
    for period in range(model.horizon - 1):
        visits[period + 1] += discount * (moves[period * size : (period + 1) * size].T @ visits[period])
    return visits


def occupancy(model: Estimate, play: Floats, discount: float) -> Floats:
    """Return an episode's expected, discounted visits to each (period, state) under `play`, (H, S, prod(A))."""
    starts = np.zeros(model.shape[:2])
    starts[0] = model.initial
    return spread(model, chain(model, play), starts, discount)
