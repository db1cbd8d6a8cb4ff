"""Moved to learners/inputs."""

from ...learners.inputs.source import (
    Source,
    as_dataset,
    beyond_bound,
    check_magnitude,
    checked_source,
    flat_actions,
    flat_cells,
    flat_rewards,
    flat_stages,
    inner_bound,
    largest_reward,
    tie_of,
    with_flat_rewards,
)

__all__ = [
    "Source",
    "as_dataset",
    "beyond_bound",
    "check_magnitude",
    "checked_source",
    "flat_actions",
    "flat_cells",
    "flat_rewards",
    "flat_stages",
    "inner_bound",
    "largest_reward",
    "tie_of",
    "with_flat_rewards",
]
