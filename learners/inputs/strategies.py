"""What a policy of either kind plays in a log. Strategies are one (B, Ai) array of chances per agent."""

from collections.abc import Sequence

import numpy as np

from ...envs import Dataset, ObservationPolicy, Policy
from ...envs.values.arrays import Floats, Ints
from .source import Source, as_dataset
from .step_batch import StepBatch


def check_policy(policy: object) -> None:
    """Raise unless `policy` is of a kind that learners return."""
    if not isinstance(policy, Policy | ObservationPolicy):
        raise ValueError(
            f"policy must be a Policy or an ObservationPolicy, such as learner.fit(data), got {type(policy).__name__}"
        )


def stage_strategies(policy: Policy | ObservationPolicy, data: Source) -> Sequence[Floats]:
    """Return the play in each stage. For an `ObservationPolicy` that is its mean over the steps logged there."""
    if isinstance(policy, Policy):
        return policy.in_stages(data.labels, data.stages)
    log = as_dataset(data, "an ObservationPolicy")
    return [mean_by_stage(log, own) for own in step_strategies(policy, log)]


def step_strategies(policy: Policy | ObservationPolicy, data: Dataset) -> Sequence[Floats]:
    """Return the play at each logged step."""
    if isinstance(policy, Policy):
        return [own[data.step_stages] for own in policy.in_stages(data.labels, data.stages)]
    steps = StepBatch.of(data)
    if steps.observations is None:
        raise ValueError("an ObservationPolicy needs observations, and this log has none; collect(env) keeps them")
    actions = policy.joint_actions(data.labels, steps.observations, steps.legal)
    return [np.eye(size)[own] for size, own in zip(data.n_actions, actions.T, strict=True)]


def target_chances(strategies: Sequence[Floats], wanted: Ints) -> Floats:
    """Return the chance that each agent plays its `wanted` action, both (B, n). It is 0 where that is -1."""
    rows = np.arange(len(wanted))
    chances = np.stack([own[rows, actions] for own, actions in zip(strategies, wanted.T, strict=True)], 1)
    return np.where(wanted >= 0, chances, 0)


def mean_by_stage(data: Dataset, by_step: Floats) -> Floats:
    """Return the mean of `by_step`, (T, ...), over the steps of each stage, (P, ...)."""
    totals = np.zeros((len(data.stages), *by_step.shape[1:]))
    np.add.at(totals, data.step_stages, by_step)
    means: Floats = (totals.T / np.bincount(data.step_stages)).T
    return means
