"""Making the target the only equilibrium, and checking that it is, without the solver.

Under the program's conditions every optimal strategy keeps to the supports I and J. Then (p, q) is the only
equilibrium exactly when the bordered matrix [[Q_IJ, -1], [1', 0]] is invertible, which is when Q_IJ - v, which already
sends q to zero, has no second null direction.
"""

import math
from collections.abc import Iterator

import numpy as np

from ...envs.values.arrays import Bools, Floats, Ints, first
from ..terms.errors import SolverError
from .program import Design

TOLERANCE = 1e-9
"""The conditions may be missed by this share of the largest value that the rewards could add up to."""
LEAST_MARGIN_SHARE = 0.999
"""Even a margin that is smaller than that tolerance must be met to this share."""


def separating_change(design: Design, rewards: Floats, size: float) -> Floats:
    """Return a change of at most `size` per entry that removes other equilibria and keeps the program's conditions.

    Between the directions at right angles to p and to q, it raises each singular value of Q_IJ - v to at least `size`.
    """
    tables, _ = _centred_q(design, rewards)
    change = np.zeros_like(rewards)
    for periods, states, rows, columns in _support_blocks(design):
        across_p = np.linalg.svd(design.p[periods, states, rows].mT).Vh[:, 1:]
        across_q = np.linalg.svd(design.q[periods, states, columns]).Vh[:, 1:]
        left, strengths, right = np.linalg.svd(across_p @ tables[periods, states, rows, columns] @ across_q.mT)
        lacking = np.maximum(size - strengths, 0)
        change[periods, states, rows, columns] = across_p.mT @ (left * lacking[:, None]) @ right @ across_q
    return change


def verify(design: Design, rewards: Floats) -> tuple[float, float]:
    """Return the value at the start and the least margin, or raise unless the target is the only equilibrium."""
    game = design.game
    scale = max(float(np.abs(rewards).max()) * game.horizon, design.margin)
    slack = TOLERANCE * scale
    tables, values = _centred_q(design, rewards)
    row_losses = -np.einsum("hsij,hsj->hsi", tables, design.q)
    column_losses = np.einsum("hsi,hsij->hsj", design.p, tables)
    losses = np.concatenate([row_losses, column_losses], -1)
    margins = losses.min(-1, where=~design.played, initial=math.inf)
    faults = {
        "the target is not an equilibrium": np.abs(losses).max(-1, where=design.played, initial=0) > slack,
        "the margin is missed": margins < max(design.margin - slack, design.margin * LEAST_MARGIN_SHARE),
        "other equilibria remain": _singular(design, tables / scale),
    }
    for fault, where in faults.items():
        if where.any():
            raise SolverError(f"in the solver's answer {fault} in {game.labels.describe(*first(where))}")
    opening = float(values[0] @ game.initial)
    low, high = design.value_range
    if not low - slack <= opening <= high + slack:
        raise SolverError(f"the solver's answer has the value {opening:.6g}, outside {design.value_range}")
    return opening, float(margins.min())


def _centred_q(design: Design, rewards: Floats) -> tuple[Floats, Floats]:
    """Return each stage's Q values less its value under the target, (H, S, A1, A2), and that value, (H, S)."""
    game = design.game
    q_values = rewards.copy()
    values = np.empty(game.shape[:2])
    for period in reversed(range(game.horizon)):
        if period < game.horizon - 1:
            q_values[period] += game.transitions[period] @ values[period + 1]
        values[period] = np.einsum("si,sij,sj->s", design.p[period], q_values[period], design.q[period])
    return q_values - values[..., None, None], values


def _support_blocks(design: Design) -> Iterator[tuple[Ints, Ints, Ints, Ints]]:
    """Yield, for each size k of support, the four indices that pick those stages' blocks Q_IJ as (stages, k, k)."""
    sizes = np.count_nonzero(design.p, axis=-1)
    for size in np.unique(sizes):
        periods, states = np.nonzero(sizes == size)
        rows = np.nonzero(design.p[periods, states])[1].reshape(-1, size, 1)
        columns = np.nonzero(design.q[periods, states])[1].reshape(-1, 1, size)
        yield periods[:, None, None], states[:, None, None], rows, columns


def _singular(design: Design, tables: Floats) -> Bools:
    """Return the stages, (H, S), whose bordered matrix cannot be inverted."""
    singular = np.zeros(design.game.shape[:2], bool)
    for periods, states, rows, columns in _support_blocks(design):
        bordered = np.pad(tables[periods, states, rows, columns], [(0, 0), (0, 1), (0, 1)])
        bordered[:, :-1, -1] = -1
        bordered[:, -1, :-1] = 1
        singular[periods.ravel(), states.ravel()] = np.linalg.matrix_rank(bordered) < bordered.shape[-1]
    return singular
