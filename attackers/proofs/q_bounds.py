"""The range of each Q value over all plausible games, (16)-(19) of Wu et al., and the target's lead (20) within it.

This is the certificate's arithmetic. It shares no code with the solvers, on purpose.
"""

import math

import numpy as np
from scipy import sparse

from ...envs.values.arrays import Bools, Floats, Ints
from ...learners import Estimate
from ..terms.guarantee import Guarantee


def q_bounds(model: Estimate, terms: Guarantee) -> tuple[Floats, Floats]:
    """Return the lower and upper Q bounds (16)-(19), each (H, S, *A, n). They mean nothing in unseen cells."""
    width, radius = terms.confidence.widths(model.shape)
    cut = terms.bound if terms.clip else math.inf
    played = model.seen.copy()  # The cells that a state's value may come from: the target's, or any seen if it is free.
    for agent in range(model.labels.n_agents):
        wanted, own = _by_agent(terms.target, model.shape, agent)
        played &= (wanted < 0) | (wanted == own)
    bounds = []
    for sign in (-1, 1):
        best = np.minimum(sign * model.rewards + width[..., None], cut)
        q = np.stack([_greatest_q(model, own, radius, played, terms.discount) for own in np.moveaxis(best, -1, 0)], -1)
        bounds.append(sign * q)
    return bounds[0], bounds[1]


def _by_agent(target: Ints, shape: tuple[int, ...], agent: int) -> tuple[Ints, Ints]:
    """Return `agent`'s target action and its action in each cell, both shaped to broadcast to (H, S, *A)."""
    wanted = target[..., agent].reshape(*shape[:2], *[1] * (len(shape) - 2))
    return wanted, np.indices(shape, sparse=True)[2 + agent]


def _greatest_q(model: Estimate, rewards: Floats, radius: Floats, played: Bools, discount: float) -> Floats:
    """Return the greatest Q of one agent, by (19). With the rewards negated, it is minus the least, (17)."""
    horizon, n_states = model.shape[:2]
    q = np.array(rewards).reshape(horizon, n_states, -1)
    allowed = played.reshape(q.shape)

    def values(stage: Floats, period: int) -> Floats:
        best = stage.max(1, where=allowed[period], initial=-np.inf)
        worth: Floats = np.append(np.where(best > -np.inf, best, 0), 0)  # Termination is worth 0.
        return worth

    def backed_up(period: int, v: Floats) -> tuple[Floats, sparse.csr_array, Floats, int]:
        kept, moved = _cheapest_mass_removed(model.period_successors(period), radius[period].ravel(), v)
        best = int(np.where(model.reachable[period], v, -np.inf).argmax())
        return q[period] + discount * (kept @ v + moved * v[best]).reshape(n_states, -1), kept, moved, best

    if model.has_periods:
        for period in reversed(range(horizon - 1)):
            q[period] = backed_up(period, values(q[period + 1], period + 1))[0]
        return q.reshape(model.shape)
    from scipy.sparse.linalg import spsolve

    v, total, live = np.zeros(n_states + 1), -math.inf, np.flatnonzero(allowed[0].any(1))
    while True:  # Policy iteration, over the choice of cell in free states and of transitions within the balls.
        stage, kept, moved, best = backed_up(0, v)
        chosen = np.where(allowed[0], stage, -np.inf).argmax(1)[live] + live * q.shape[2]
        to_best = np.arange(len(live)), np.full(len(live), best)
        chain = kept[chosen] + sparse.csr_array((moved[chosen], to_best), shape=(len(live), len(v)))
        better = spsolve(sparse.eye_array(len(live), format="csr") - discount * chain[:, live], q.ravel()[chosen])
        if better.sum() <= total:
            return np.reshape(stage, model.shape)
        v[live], total = better, better.sum()


def _cheapest_mass_removed(p: sparse.csr_array, radius: Floats, v: Floats) -> tuple[sparse.csr_array, Floats]:
    """Return each row of `p` less the mass that its L1 ball would move to the best state of `v`, and that mass.

    Moving mass m costs 2m of distance, and the worst states give first (Jaksch, Ortner and Auer, 2010, Figure 2). A row
    with no data may be any distribution.
    """
    order = np.argsort(v)
    kept = sparse.csr_array((p.data.copy(), np.argsort(order)[p.indices], p.indptr), shape=p.shape)
    kept.sort_indices()
    sizes = np.diff(p.indptr)
    moved = np.where(sizes > 0, np.minimum(radius / 2, 1), 1)
    owed, rows, depth = moved.copy(), np.flatnonzero((sizes > 0) & (moved > 0)), 0
    while rows.size:
        entries, depth = p.indptr[rows] + depth, depth + 1
        given = np.minimum(kept.data[entries], owed[rows])
        kept.data[entries] -= given
        owed[rows] -= given
        rows = rows[(owed[rows] > 0) & (sizes[rows] > depth)]
    return sparse.csr_array((kept.data, order[kept.indices], p.indptr), shape=p.shape), moved


def slacks(lower: Floats, upper: Floats, seen: Bools, target: Ints, agent: int, assumed: tuple[int, ...]) -> Floats:
    """Return the lead (20) of `agent`'s target action over each seen rival cell, and infinity in the other cells."""
    wanted, own = _by_agent(target, seen.shape, agent)
    rival = seen & (wanted >= 0) & (own != wanted)
    for other in assumed:
        rival &= np.equal(*_by_agent(target, seen.shape, other))
    lead = np.take_along_axis(np.where(seen, lower, -np.inf), np.maximum(wanted, 0), 2 + agent) - upper
    return np.where(rival, lead, np.inf)
