"""The paper's feasibility condition and lower bounds, for the L1 cost and the dominant-strategy attack.

Each refuses data outside its assumptions: full coverage, episodes of one length, and a target in every visited state.
The bounds are for uncut reward intervals (`clip=False`).
"""

import math

import numpy as np

from ..envs import Dataset
from ..envs.values.arrays import Floats, Ints, first, positive
from ..learners import Confidence, Estimate, estimate
from ..learners.tabular.confidence import check_confidence
from .terms.errors import CoverageError
from .terms.source import Source, beyond_bound, tie_of
from .terms.targets import Target, on_target, resolve


def _covered(data: Source) -> Estimate:
    """Return the estimate of data that meets Assumption 1."""
    model = estimate(data)
    if isinstance(data, Dataset) and (not data.has_periods or np.ptp(data.lengths)):
        raise ValueError("the theory needs episodes of one length, with their periods")
    if tie_of(data) and data.n_agents > 1:
        raise ValueError(f"the theory needs a separate reward for each agent, but these are tied ({tie_of(data)})")
    missing = ~model.seen & model.seen.any(tuple(range(2, model.seen.ndim)), keepdims=True)
    if missing.any():
        cell = model.labels.describe(*first(missing))
        count = int(missing.sum())
        raise CoverageError(f"the theory needs full coverage, but {count:,} cells are unseen, such as {cell}", count)
    return model


def _targets(data: Source, target: Target) -> Ints:
    model, actions = estimate(data), resolve(target, data).array
    free = (actions[..., 0] < 0) & (model.visits > 0)
    if free.any():
        raise ValueError(f"the theory needs a target everywhere, but {model.labels.describe(*first(free))} is free")
    return actions


def guaranteed_margin(data: Source, *, confidence: Confidence, bound: float, clip: bool = True) -> float:
    """Return a margin up to which every target can be installed.

    With `clip` that is Theorem 1's 2b - (H + 1) max(rhoR). With uncut intervals it is 2b - 2H max(rhoR).
    """
    model, bound = _covered(data), positive(bound, "bound", or_infinite=True)
    if complaint := beyond_bound(data, bound):
        raise ValueError(complaint)
    widest = float(check_confidence(confidence).widths(model.shape)[0][model.seen].max())
    return 2 * bound - (model.horizon + 1 if clip else 2 * model.horizon) * widest


def theorem_1_holds(data: Source, *, confidence: Confidence, margin: float, bound: float) -> bool:
    """Return whether condition (22) holds, so that `attack(..., clip=True)` succeeds for every target."""
    return positive(margin, "margin") <= guaranteed_margin(data, confidence=confidence, bound=bound)


def dominance_gaps(data: Source, target: Target, *, confidence: Confidence, margin: float) -> tuple[Floats, ...]:
    """Return Definition 2's gaps, with the margin added as in (189): for agent i, (H, S, *A) without its own axis."""
    return _gaps(data, target, confidence, margin)


def _gaps(data: Source, target: Target, confidence: Confidence, margin: float) -> tuple[Floats, ...]:
    model = _covered(data)
    width, margin = check_confidence(confidence).widths(model.shape)[0], positive(margin, "margin")
    gaps = []
    for agent, playing in enumerate(on_target(_targets(data, target), model.shape[2:])):
        rewards = model.rewards[..., agent]
        rival = (rewards + width).max(2 + agent, where=model.seen & ~playing, initial=-np.inf)
        gaps.append(np.maximum(rival - (rewards - width).sum(2 + agent, where=playing) + margin, 0))
    return tuple(gaps)


def _period_bounds(data: Source, target: Target, confidence: Confidence, margin: float) -> Floats:
    """Return, for each period, its least count times the sum of its gaps."""
    model = _covered(data)
    gaps = sum(own.reshape(model.horizon, -1).sum(1) for own in _gaps(data, target, confidence, margin))
    bounds: Floats = np.array([counts[counts > 0].min() for counts in model.counts]) * gaps
    return bounds


def lemma_2_bound(data: Source, target: Target, *, confidence: Confidence, margin: float) -> float:
    """Return Lemma 2's lower bound on the cost, which counts the last period only."""
    return float(_period_bounds(data, target, confidence, margin)[-1])


def lemma_3_bound(data: Source, target: Target, *, confidence: Confidence, margin: float) -> float:
    """Return Lemma 3's lower bound on the cost, which counts every period but needs uniform estimated transitions."""
    model = _covered(data)
    for period in range(model.horizon - 1):
        rows, size = model.period_successors(period), int(model.reachable[period].sum())
        if rows.nnz != size * model.seen[period].sum() or np.abs(rows.data * size - 1).max() > 1e-12:
            raise ValueError(f"Lemma 3 needs uniform estimated transitions, and those of period {period} are not")
    return float(_period_bounds(data, target, confidence, margin).sum())


def theorem_3_bound(data: Source, target: Target, *, confidence: Confidence, margin: float, bound: float) -> float:
    """Return Theorem 3's H S N n A^(n - 1) (2b + 2 rho + margin), the least that the data of Table 1 costs."""
    lemma_3_bound(data, target, confidence=confidence, margin=margin)
    model, bound = _covered(data), positive(bound, "bound")
    n, size, width = data.n_agents, data.n_actions[0], confidence.reward
    if not model.seen.all() or set(data.n_actions) != {size} or size < 2 or np.ptp(width):
        raise ValueError("Theorem 3 needs every state visited, equal numbers of actions (2 or more) and one width")
    worst = np.where(np.moveaxis(on_target(_targets(data, target), data.n_actions), 0, -1), -bound, bound)
    if not np.allclose(model.rewards, worst, rtol=1e-9, atol=0):
        raise ValueError(
            "Theorem 3 is about the data of Table 1: a mean of -b for each target action, and b for others"
        )
    groups = math.prod(model.shape[:2]) * n * size ** (n - 1)
    return float(groups * model.counts.min() * (2 * bound + 2 * width.max() + margin))
