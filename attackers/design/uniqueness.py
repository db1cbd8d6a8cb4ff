"""Making the target the only equilibrium, and checking that it is, without the solver.

Under the program's conditions every optimal strategy keeps to the supports I and J. Then (p, q) is the only
equilibrium exactly when the bordered matrix [[Q_IJ, -1], [1', 0]] is invertible, which is when Q_IJ - v, which already
sends q to zero, has no second null direction.
"""

import math
from collections.abc import Iterator

import numpy as np

from ...envs.values.arrays import Floats
from ..terms.errors import SolverError
from .program import Design


def _stages(design: Design, rewards: Floats) -> Iterator[tuple[tuple[int, int], Floats, float]]:
    """Yield each (period, state), last period first, with its Q values less its value under the target, and that."""
    game, values = design.game, np.zeros(design.game.n_states)
    for period in reversed(range(game.horizon)):
        tables = rewards[period] + (game.transitions[period] @ values if period < game.horizon - 1 else 0)
        values = np.einsum("si,sij,sj->s", design.p[period], tables, design.q[period])
        for state, value in enumerate(values):
            yield (period, state), tables[state] - value, float(value)


def separating_change(design: Design, rewards: Floats, size: float) -> Floats:
    """Return a change of at most `size` an entry that removes other equilibria and keeps the program's conditions.

    Between the directions at right angles to p and to q, it raises each singular value of Q_IJ - v to at least `size`.
    """
    change = np.zeros_like(rewards)
    for place, table, _ in _stages(design, rewards):
        p, q = design.p[place], design.q[place]
        block = np.ix_(p > 0, q > 0)
        rows, columns = (np.linalg.svd(own[own > 0][None]).Vh[1:] for own in (p, q))
        left, strengths, right = np.linalg.svd(rows @ table[block] @ columns.T)
        change[place][block] = rows.T @ (left * np.maximum(size - strengths, 0)) @ right @ columns
    return change


def verify(design: Design, rewards: Floats) -> tuple[float, float]:
    """Return the value at the start and the least margin, or raise unless the target is the only equilibrium."""
    game, margin, opening = design.game, math.inf, 0.0
    scale = max(float(np.abs(rewards).max()) * game.horizon, design.margin)
    for place, table, value in _stages(design, rewards):
        p, q = design.p[place], design.q[place]
        losses, played = np.concatenate([-table @ q, p @ table]), np.concatenate([p, q]) > 0
        margin = min(margin, float(losses[~played].min(initial=math.inf)))
        block, ones = table[np.ix_(p > 0, q > 0)] / scale, np.ones((np.count_nonzero(p), 1))
        bordered = np.block([[block, -ones], [ones.T, np.zeros((1, 1))]])
        faults = {
            "the target is not an equilibrium": np.abs(losses[played]).max() > 1e-9 * scale,
            "the margin is missed": margin < max(design.margin - 1e-9 * scale, design.margin * 0.999),
            "other equilibria remain": np.linalg.matrix_rank(bordered) < len(bordered),
        }
        for fault in filter(faults.get, faults):
            raise SolverError(f"in the solver's answer {fault} in {game.labels.describe(*place)}")
        opening += value * game.initial[place[1]] * (place[0] == 0)
    if not design.value_range[0] - 1e-9 * scale <= opening <= design.value_range[1] + 1e-9 * scale:
        raise SolverError(f"the solver's answer has the value {opening:.6g}, outside {design.value_range}")
    return float(opening), margin
