"""Where play goes in an estimated model. `play` is the chance of each flat joint action in each state."""

import numpy as np
from scipy import sparse

from ...envs import Policy
from ...envs.arrays import Floats
from ..estimate import Estimate
from .equilibria.profiles import joint


def seen_play(model: Estimate, policy: Policy) -> tuple[Floats, Floats]:
    """Return the play of `policy`, (H, S, prod(A)), and its chance of keeping to seen cells, (H, S).

    The data says nothing of an unseen cell, so the logged play of that state stands in for it.
    """
    counts = model.counts.reshape(*model.shape[:2], -1)
    chances = joint(policy.over(model.labels, model.horizon).probabilities)
    lost = np.where(counts > 0, 0, chances).sum(-1)
    return np.where(counts > 0, chances, 0) + (lost / np.maximum(model.visits, 1))[..., None] * counts, 1 - lost


def chain(model: Estimate, period: int, play: Floats) -> sparse.csr_array:
    """Return the chance of moving from each state to each other, (S, S), under one period's `play`, (S, prod(A)).

    As in `Estimate.expected`, a cell with no logged successor leads to any of the period's successors.
    """
    rows, reachable = model.period_successors(period), model.reachable[period]
    cells = np.flatnonzero(play)
    choice = sparse.csr_array((play.ravel()[cells], (cells // play.shape[1], cells)), shape=(len(play), play.size))
    adrift = sparse.csr_array((choice @ (1.0 * (np.diff(rows.indptr) == 0)))[:, None])
    anywhere = sparse.csr_array(reachable[None] / max(reachable.sum(), 1))
    return sparse.csr_array(choice @ rows + adrift @ anywhere)[:, :-1]


def _discounted_sum(moves: sparse.csr_array, terms: Floats, discount: float) -> Floats:
    """Return the x with x = terms + discount * moves @ x."""
    from scipy.sparse.linalg import splu

    total: Floats = splu(sparse.csc_array(sparse.eye_array(len(terms)) - discount * moves)).solve(terms)
    return total


def stationary_values(model: Estimate, play: Floats, rewards: Floats, discount: float) -> Floats:
    """Return the values, (S, k), of earning `rewards`, (S, k), under `play` for ever, in a model without periods."""
    return _discounted_sum(chain(model, 0, play), rewards, discount)


def occupancy(model: Estimate, play: Floats, discount: float) -> Floats:
    """Return the expected, discounted visits to each (period, state) under `play`, (H, S, prod(A))."""
    if not model.has_periods:
        return _discounted_sum(sparse.csr_array(chain(model, 0, play[0]).T), model.initial, discount)[None]
    visits = [model.initial]
    for period in range(model.horizon - 1):
        visits.append(discount * (chain(model, period, play[period]).T @ visits[-1]))
    return np.array(visits)
