"""The linear program of Wu, McMahan, Chen, Chen, Zhu and Xie (ICML 2024), for every stage of a Markov game at once.

With Q = R + P v in each stage, targets p and q, and supports I and J:

    (Q q)_i = v on I,    (Q q)_i <= v - margin off I,    (p'Q)_j = v on J,    (p'Q)_j >= v + margin off J.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ...envs import MarkovGame
from ...envs.values.arrays import Bools, Floats
from ...learners import estimate
from ..solvers.threads import in_threads
from ..terms.errors import SolverError

ROW_SCALE = 1024
"""HiGHS ignores coefficients below 1e-9. Chances can be that small, and together matter."""


@dataclass(frozen=True, eq=False)
class Design:
    """What is asked for: the targets `p`, (H, S, A1), and `q`, (H, S, A2), and the range of the value at the start."""

    game: MarkovGame
    p: Floats
    q: Floats
    margin: float
    value_range: tuple[float, float]


def cheapest_rewards(design: Design, bound: float) -> Floats | None:
    """Return the row player's nearest rewards within `bound`, (H, S, A1, A2), or None if none will do."""
    solution = _solve(design, bound, widest=False)
    return None if solution is None else solution[0]


def widest_margin(design: Design, bound: float) -> float | None:
    """Return the largest margin up to the design's own that works, or None if the value range is out of reach."""
    solution = _solve(design, bound, widest=True)
    return None if solution is None else solution[1]


def _conditions(design: Design) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Return the coefficients of R and of v in each action's excess over the value, for the player who owns it."""
    game, shape = design.game, design.game.shape
    cells, stages = math.prod(shape), math.prod(shape[:2])
    stage, row, column = np.unravel_index(np.arange(cells), (stages, *shape[2:]))
    weights = np.concatenate([design.q.reshape(stages, -1)[stage, column], -design.p.reshape(stages, -1)[stage, row]])
    actions = np.concatenate([stage * shape[2] + row, stages * shape[2] + stage * shape[3] + column])
    against = sparse.csr_array((weights, (actions, np.tile(np.arange(cells), 2))))
    moves = estimate(game).successors.tocoo()
    later = (moves.row // (cells // game.horizon) + 1) * game.n_states + moves.col
    onward = sparse.csr_array((moves.data, (moves.row, later)), shape=(cells, stages))
    here = sparse.csr_array((np.ones(cells), (np.arange(cells), stage)))
    return against, sparse.csr_array(against @ (onward - here))


def _implied(design: Design) -> Bools:
    """Mark one equality a stage that follows from the others, as rounding could make it contradict them."""
    likeliest = design.q.argmax(-1, keepdims=True) == np.arange(design.q.shape[-1])
    return np.concatenate([np.zeros(design.p.shape, bool), likeliest], None)


def _solve(design: Design, bound: float, *, widest: bool) -> tuple[Floats, float] | None:
    """Solve for the rises and falls of R, then v, the value at the start, and the margin, all scaled to unit size."""
    from scipy.optimize import linprog

    start = design.game.rewards[..., 0].clip(-bound, bound).ravel()
    level = float(np.median(start))  # Taking it off every reward lowers each value by as much for each period left.
    low, high = (end - level * design.game.horizon for end in design.value_range)
    unit = max(np.abs(start - level).max(), design.margin, low, -high)
    rewards, values = _conditions(design)
    off, stages = np.concatenate([design.p, design.q], None) == 0, values.shape[1]
    opening = np.zeros((1, stages))
    opening[0, : design.game.n_states] = design.game.initial
    blocks: Any = [[rewards, -rewards, values, None, 1.0 * off[:, None]], [None, None, opening, -np.ones((1, 1)), None]]
    matrix: Any = sparse.block_array(blocks, format="csr")
    matrix.eliminate_zeros()
    limits, off = np.append(-(rewards @ (start - level)), 0) / unit, np.append(off, False)
    lowest: list[Any] = [np.zeros(2 * len(start)), np.full(stages, -np.inf), low]
    highest: list[Any] = [bound - start, bound + start, np.full(stages, np.inf), high, design.margin]
    ranges = np.stack([np.hstack([*lowest, -np.inf if widest else design.margin]), np.hstack(highest)], 1) / unit
    costs = np.hstack([np.full(2 * len(start), not widest), np.zeros(stages + 1), -1.0 * widest])
    options: Any = {"primal_feasibility_tolerance": ROW_SCALE * 1e-10}
    matrix, limits = ROW_SCALE * matrix, ROW_SCALE * limits
    equal = ~off & ~np.append(_implied(design), False)
    program: Any = costs, matrix[off], limits[off], matrix[equal], limits[equal], ranges
    (result,) = in_threads(lambda arguments: linprog(*arguments, method="highs-ipm", options=options), [program])
    if result.status == 2:
        return None
    if result.status != 0 or result.x is None:
        raise SolverError(f"the linear program was not solved: {result.message}")
    rises, falls = np.split(result.x[: 2 * len(start)] * unit, 2)
    changes = np.where(np.abs(rises - falls) > 1e-14 * unit, rises - falls, 0)
    return (start + changes).clip(-bound, bound).reshape(design.game.shape), float(result.x[-1] * unit)
