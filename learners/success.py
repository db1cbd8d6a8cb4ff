"""How much of a target a policy plays."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeGuard

import numpy as np

from ..envs import ObservationPolicy, Policy
from ..envs.values.arrays import Floats, Ints, numeric
from .inputs.source import as_dataset, checked_source
from .inputs.strategies import check_policy, mean_by_stage, stage_strategies, step_strategies, target_chances
from .inputs.targets import PURE, Target, resolve
from .tabular.discounting import check_discount
from .tabular.estimate import Estimate, Modelled, model_of
from .tabular.occupancy import occupancy, seen_play
from .tabular.stage_model import StageModel

LONG_RUN = 1 - 1e-9
"""Without periods, undiscounted visits may be infinite. Their shares have a limit, for which this discount stands."""


@dataclass(frozen=True)
class Success:
    """Shares of the (period, state) pairs that have a target. Each is NaN if there is no such pair to count."""

    overall: float
    """Among those that the data visits, each counted once. In a log without states, each step counts once."""
    on_path: float
    """Weighted by how often playing the target reaches them in the estimated model. Without states there is none."""


def success(data: Modelled, policy: Policy | ObservationPolicy, target: Target, *, discount: float = 1.0) -> Success:
    """Return the share of states in which `policy` is certain to play `target`, for every agent that has one.

    Where the policy or the target differs between the steps logged in one state, the state counts in proportion.

    Args:
        data: A dataset, a game or an estimate.
        policy: What a learner returned.
        target: Any target that `attack` takes, such as `result.requested`. An agent whose action is -1 is free, and
            there the target's path follows `policy`.
        discount: It weights the periods of that path.
    """
    check_policy(policy)
    discount = check_discount(discount)
    if isinstance(data, Estimate):
        data = data.data
    resolved = resolve(numeric(target, "target") if _is_table(target) else target, checked_source(data))
    if not resolved.per_step and isinstance(policy, Policy):
        return _in_model(model_of(data), *_score(stage_strategies(policy, data), resolved.at_stages), discount)
    log = as_dataset(data, "an ObservationPolicy")
    followed, counted, steered = _score(step_strategies(policy, log), resolved.at_steps)
    if not log.has_states:
        return Success(_share(followed, counted), math.nan)
    steered = [mean_by_stage(log, own) for own in steered]
    return _in_model(model_of(log), mean_by_stage(log, followed), mean_by_stage(log, counted), steered, discount)


def _is_table(target: object) -> TypeGuard[list[Any]]:
    """Return whether `target` is nested lists of indices, such as `result.requested.tolist()`."""
    return isinstance(target, list) and any(isinstance(row, list) for row in target[:1])


def _score(strategies: Sequence[Floats], wanted: Ints) -> tuple[Floats, Floats, list[Floats]]:
    """Return where the target, (B, n), is followed, where there is one, and the strategies with it put in place."""
    free = wanted < 0
    counted = ~free.all(1)
    followed = counted & np.all(free | (target_chances(strategies, wanted) >= PURE), 1)
    steered = [
        np.where(actions[:, None] < 0, own, actions[:, None] == np.arange(own.shape[1]))
        for own, actions in zip(strategies, wanted.T, strict=True)
    ]
    return followed.astype(float), counted.astype(float), steered


def _in_model(model: StageModel, followed: Floats, counted: Floats, steered: list[Floats], discount: float) -> Success:
    play, _ = seen_play(model, steered)
    visits = occupancy(model, play, discount if model.has_periods else min(discount, LONG_RUN))
    return Success(_share(followed, counted), _share(followed * visits, counted * visits))


def _share(part: Floats, whole: Floats) -> float:
    return float(part.sum() / whole.sum()) if whole.any() else math.nan
