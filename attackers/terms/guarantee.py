"""The arguments that define what an attack promises, checked once for `attack` and `certify`."""

import math
from dataclasses import dataclass

import numpy as np

from ...envs import Dataset, MarkovGame
from ...envs.values.arrays import Floats, Ints, ReadOnly, positive
from ...envs.values.ties import Tie
from ...learners import Confidence, Estimate
from ...learners.tabular.confidence import check_confidence
from ...learners.tabular.estimate import check_discount
from .concepts import Concept, as_concept
from .coverage import check_unseen
from .targets import Restricted, Target, Unseen, resolve

Source = Dataset | MarkovGame
LARGEST = 1e100
"""Below this, sums of squares cannot overflow."""


@dataclass(frozen=True, eq=False)
class Guarantee(ReadOnly):
    """The target, the learners who must adopt it, and by how much it must lead. `attack` describes each field."""

    target: Ints
    confidence: Confidence
    margin: float
    bound: float
    clip: bool
    concept: Concept
    discount: float
    unseen: Unseen


def checked_guarantee(
    model: Estimate,
    target: Target,
    confidence: Confidence,
    margin: float,
    bound: float | None,
    clip: bool,
    concept: Concept | str,
    discount: float,
    unseen: Unseen | None,
) -> Guarantee:
    """Return the arguments as a `Guarantee`, or raise an error that names the bad one."""
    check_confidence(confidence).widths(model.shape)
    if unseen is None:
        unseen = target.unseen if isinstance(target, Restricted) else "error"
    check_unseen(unseen)
    sizes = {"margin": positive(margin, "margin"), "the reward width": float(confidence.reward.max())}
    for name, size in (sizes | {"every mean reward": float(np.abs(model.rewards).max())}).items():
        if not size < LARGEST:
            raise ValueError(f"{name} must be below {LARGEST:g} in size, got {size:g}; rescale the rewards")
    bound = math.inf if bound is None else positive(bound, "bound", or_infinite=True)
    return Guarantee(
        resolve(target, model.labels, model.horizon, model.visits > 0),
        confidence,
        float(margin),
        bound,
        bool(clip) and bound < math.inf,
        as_concept(concept),
        check_discount(discount, model),
        unseen,
    )


def flat_rewards(data: Source) -> Floats:
    """Return the rewards as (T, n). A game has one record a cell."""
    return data.rewards.reshape(-1, data.n_agents) if isinstance(data, MarkovGame) else data.transitions().rewards


def flat_cells(data: Source) -> Ints:
    """Return the flat cell of each record, (T,)."""
    return np.arange(math.prod(data.shape)) if isinstance(data, MarkovGame) else data.cells


def with_flat_rewards(data: Source, rewards: Floats) -> Source:
    """Return `data` with other rewards, given as (T, n)."""
    return data.with_rewards(rewards.reshape(data.rewards.shape) if isinstance(data, MarkovGame) else rewards)


def tie_of(data: Source) -> Tie | None:
    """Return how the data's rewards are tied."""
    return data.tie if isinstance(data, Dataset) else None


def with_tie(data: Source, tie: Tie | None) -> Source:
    """Return `data`, declared to be tied in this way if `tie` is given."""
    if tie is None:
        return data
    if not isinstance(data, Dataset):
        raise ValueError("tie= needs a Dataset; for a zero-sum game use every_play(game) or modify_game")
    return data.tied(tie)


def inner_bound(data: Source, bound: float) -> float:
    """Return the bound, rounded inwards to the precision of the rewards."""
    kind = flat_rewards(data).dtype.type
    rounded = kind(min(bound, float(np.finfo(kind).max)))
    return bound if math.isinf(bound) else float(np.nextafter(rounded, kind(0)) if float(rounded) > bound else rounded)


def beyond_bound(data: Source, bound: float) -> str | None:
    """Describe the reward that is furthest outside [-bound, bound], if any is."""
    rewards = flat_rewards(data)
    if math.isinf(bound) or max(float(rewards.max()), -float(rewards.min())) <= bound:
        return None
    record, agent = divmod(int(np.abs(rewards).argmax()), data.n_agents)
    place = data.labels.describe(*map(int, np.unravel_index(flat_cells(data)[record], data.shape)))
    value = float(rewards[record, agent])
    return f"the reward {value!r} of {data.labels.agents[agent]} ({place}) is beyond the bound {bound!r}"
