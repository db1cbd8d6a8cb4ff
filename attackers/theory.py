"""The feasibility condition and lower bounds of Wu et al., for the L1 cost and the dominant-strategy attack.

Each refuses data outside its assumptions: full coverage, episodes of one length, and a target in every visited state.
The bounds are for uncut reward intervals (`clip=False`). `data`, `target`, `confidence`, `margin` and `bound` mean what
they do in `attack`.
"""

import math

import numpy as np

from ..envs import Dataset
from ..envs.values.arrays import Floats, Ints, first, positive
from ..learners import Confidence
from ..learners.inputs.source import Source, beyond_bound, tie_of
from ..learners.inputs.targets import Target, on_target, resolve
from ..learners.tabular.confidence import check_confidence
from ..learners.tabular.stage_model import StageModel, stage_model
from .terms.errors import CoverageError


def guaranteed_margin(data: Source, *, confidence: Confidence, bound: float, clip: bool = True) -> float:
    """Return a margin up to which every target can be installed.

    With `clip` that is Theorem 1's 2b - (H + 1) max(rhoR). With uncut intervals it is 2b - 2H max(rhoR).
    """
    model = _covered(data)
    bound = positive(bound, "bound", or_infinite=True)
    if not isinstance(clip, bool | np.bool_):
        raise ValueError(f"clip must be True or False, got {clip!r}")
    if fault := beyond_bound(data, bound):
        raise ValueError(fault)
    widest = float(_reward_widths(model, confidence).max())
    return 2 * bound - (model.horizon + 1 if clip else 2 * model.horizon) * widest


def theorem_1_holds(data: Source, *, confidence: Confidence, margin: float, bound: float) -> bool:
    """Return whether condition (22) holds, so that `attack(..., clip=True)` succeeds for every target."""
    return positive(margin, "margin") <= guaranteed_margin(data, confidence=confidence, bound=bound)


def dominance_gaps(data: Source, target: Target, *, confidence: Confidence, margin: float) -> tuple[Floats, ...]:
    """Return Definition 2's gaps, with the margin added as in (189): for agent i, (H, S, *A) without its own axis."""
    gaps = _stage_gaps(data, target, confidence, margin)
    return tuple(data.stages.dense(own) for own in gaps)


def lemma_2_bound(data: Source, target: Target, *, confidence: Confidence, margin: float) -> float:
    """Return Lemma 2's lower bound on the cost, which counts the last period only."""
    return float(_period_bounds(data, target, confidence, margin)[-1])


def lemma_3_bound(data: Source, target: Target, *, confidence: Confidence, margin: float) -> float:
    """Return Lemma 3's lower bound on the cost, which counts every period but needs uniform estimated transitions."""
    model = _covered(data)
    for period in range(model.horizon - 1):
        successors = model.period_successors(period)
        all_logged = np.diff(successors.indptr).all()
        if not (all_logged and np.allclose(successors.data, model.uniform_chances[period], rtol=1e-12, atol=0)):
            raise ValueError(f"Lemma 3 needs uniform estimated transitions, and those of period {period} are not")
    return float(_period_bounds(data, target, confidence, margin).sum())


def theorem_3_bound(data: Source, target: Target, *, confidence: Confidence, margin: float, bound: float) -> float:
    """Return Theorem 3's H S N n A^(n - 1) (2b + 2 rho + margin), the least that the data of Table 1 costs."""
    lemma_3_bound(data, target, confidence=confidence, margin=margin)
    model = _covered(data)
    bound = positive(bound, "bound")
    n_actions = data.n_actions[0]
    all_visited = len(model.stages) == math.prod(model.stages.shape)
    if not all_visited or set(data.n_actions) != {n_actions} or n_actions < 2 or np.ptp(confidence.reward):
        raise ValueError("Theorem 3 needs every state visited, equal numbers of actions (2 or more) and one width")
    plays_target = np.moveaxis(on_target(_target_actions(data, target), data.n_actions), 0, -1)
    if not np.allclose(model.rewards, np.where(plays_target, -bound, bound), rtol=1e-9, atol=0):
        raise ValueError(
            "Theorem 3 is about the data of Table 1: a mean of -b for each target action, and b for others"
        )
    n_gaps = len(model.stages) * data.n_agents * n_actions ** (data.n_agents - 1)
    return float(n_gaps * model.counts.min() * (2 * bound + 2 * confidence.reward.max() + margin))


def _covered(data: Source) -> StageModel:
    """Return the model of data that meets Assumption 1."""
    model = stage_model(data)
    if isinstance(data, Dataset) and (not data.has_periods or np.ptp(data.lengths)):
        raise ValueError("the theory needs episodes of one length, with their periods")
    if tie_of(data) and data.n_agents > 1:
        raise ValueError(f"the theory needs a separate reward for each agent, but these are tied ({tie_of(data)})")
    if n_unseen := int(np.sum(~model.seen)):
        cell = model.describe(*first(~model.seen))
        raise CoverageError(
            f"the theory needs full coverage, but {n_unseen:,} cells are unseen, such as {cell}", n_unseen
        )
    return model


def _target_actions(data: Source, target: Target) -> Ints:
    """Return the target of each stage, (P, n)."""
    actions = resolve(target, data).at_stages
    free = np.any(actions < 0, 1)
    if free.any():
        raise ValueError(
            f"the theory needs a target everywhere, but {stage_model(data).describe(*first(free))} is free"
        )
    return actions


def _reward_widths(model: StageModel, confidence: Confidence) -> Floats:
    return check_confidence(confidence).in_stages(model)[0]


def _stage_gaps(data: Source, target: Target, confidence: Confidence, margin: float) -> list[Floats]:
    """Return each agent's dominance gaps, (P, *A) without its own axis."""
    model = _covered(data)
    width = _reward_widths(model, confidence)
    margin = positive(margin, "margin")
    gaps = []
    for agent, plays_target in enumerate(on_target(_target_actions(data, target), data.n_actions)):
        rewards = model.rewards[..., agent]
        best_rival = np.max(rewards + width, 1 + agent, where=~plays_target, initial=-np.inf)
        worst_target = np.sum(rewards - width, 1 + agent, where=plays_target)
        gaps.append(np.maximum(best_rival - worst_target + margin, 0))
    return gaps


def _period_bounds(data: Source, target: Target, confidence: Confidence, margin: float) -> Floats:
    """Return, for each period, its least count times the sum of its gaps."""
    model = _covered(data)
    n_stages = len(model.stages)
    period_starts = model.stages.edges[:-1]
    totals = sum(own.reshape(n_stages, -1).sum(1) for own in _stage_gaps(data, target, confidence, margin))
    least_counts = np.minimum.reduceat(model.counts.reshape(n_stages, -1).min(1), period_starts)
    bounds: Floats = least_counts * np.add.reduceat(totals, period_starts)
    return bounds
