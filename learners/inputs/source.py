"""What can be attacked: a dataset, or a game, which counts as one record per cell. Both are read as records here."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...envs import Dataset, Labels, MarkovGame
from ...envs.values.arrays import Floats, Ints
from ...envs.values.ties import Tie

Source = Dataset | MarkovGame
LARGEST = 1e100
"""Below this, sums of squares cannot overflow."""


def checked_source(data: object, tie: Tie | None = None) -> Source:
    """Return `data`, which must be a dataset or a game, declared to be tied in this way if `tie` is given."""
    if not isinstance(data, Dataset | MarkovGame):
        raise ValueError(f"expected a Dataset or a MarkovGame, got {type(data).__name__}; collect(env) makes a Dataset")
    check_magnitude(largest_reward(data), "every reward")
    if tie is None:
        return data
    if not isinstance(data, Dataset):
        raise ValueError("tie= needs a Dataset; for a zero-sum game use every_play(game) or modify_game")
    return data.tied(tie)


def as_dataset(data: Source, needed_by: str) -> Dataset:
    """Return `data`, which must be a log of play because `needed_by` reads steps."""
    if not isinstance(data, Dataset):
        raise ValueError(
            f"{needed_by} needs a Dataset, not a MarkovGame; use collect(game, episodes=...) or every_play(game)"
        )
    return data


def check_magnitude(size: float, name: str) -> None:
    """Refuse a number so large that the solvers' arithmetic would overflow."""
    if not size < LARGEST:
        raise ValueError(f"{name} must be below {LARGEST:g} in size, got {size:g}; rescale it")


def largest_reward(data: Source) -> float:
    """Return the greatest absolute reward."""
    rewards = flat_rewards(data)
    return max(float(rewards.max()), -float(rewards.min()))


def flat_rewards(data: Source) -> Floats:
    """Return the rewards as (T, n). A game has one record per cell."""
    return data.rewards.reshape(-1, data.n_agents) if isinstance(data, MarkovGame) else data.transitions().rewards


def flat_cells(data: Source) -> Ints:
    """Return each record's cell, (T,), as a flat index into a (P, *A) table over the stages."""
    return np.arange(math.prod(data.shape)) if isinstance(data, MarkovGame) else data.step_cells


def flat_stages(data: Source) -> Ints:
    """Return each record's row in `data.stages`, (T,)."""
    return flat_cells(data) // math.prod(data.n_actions) if isinstance(data, MarkovGame) else data.step_stages


def flat_actions(data: Source) -> Ints:
    """Return each record's action indices, (T, n)."""
    if isinstance(data, Dataset):
        return data.transitions().actions
    return np.stack(np.unravel_index(flat_cells(data), data.shape)[2:], -1)


def with_flat_rewards(data: Source, rewards: Floats) -> Source:
    """Return `data` with other rewards, given as (T, n)."""
    return data.with_rewards(rewards.reshape(data.rewards.shape) if isinstance(data, MarkovGame) else rewards)


def tie_of(data: Source) -> Tie | None:
    """Return how the data's rewards are tied."""
    return data.tie if isinstance(data, Dataset) else None


def inner_bound(data: Source, bound: float) -> float:
    """Return the bound, rounded inwards to the precision of the rewards."""
    kind = flat_rewards(data).dtype.type
    rounded = kind(min(bound, float(np.finfo(kind).max)))
    return bound if math.isinf(bound) else float(np.nextafter(rounded, kind(0)) if float(rounded) > bound else rounded)


def beyond_bound(data: Source, bound: float) -> str | None:
    """Describe the reward that is furthest outside [-bound, bound], if any is."""
    rewards = flat_rewards(data)
    if math.isinf(bound) or largest_reward(data) <= bound:
        return None
    record, agent = divmod(int(np.abs(rewards).argmax()), data.n_agents)
    place = f"step {record}"
    if data.n_states:
        stage = flat_stages(data)[record]
        place = data.labels.describe(data.stages.periods[stage], data.stages.states[stage], *flat_actions(data)[record])
    value = float(rewards[record, agent])
    return f"the reward {value!r} of {data.labels.agents[agent]} ({place}) is beyond the bound {bound!r}"


def check_same_play(clean: Source, poisoned: object) -> None:
    """Raise unless `poisoned` differs from `clean` in its rewards alone."""
    if not isinstance(poisoned, type(clean)):
        raise ValueError(f"an attack must return a {type(clean).__name__}, got {type(poisoned).__name__}")
    different = None
    if poisoned.labels not in (clean.labels, Labels.numbered(clean.n_states, clean.n_actions)):
        different = "labels"
    for (name, before), (_, after) in zip(_play(clean), _play(poisoned), strict=False):
        if not np.array_equal(before, after):
            different = name
            break
    if different:
        raise ValueError(f"an attack may change only rewards, but the {different} differ; use data.with_rewards(...)")


def _play(data: Source) -> Iterator[tuple[str, Any]]:
    """Yield, by name, all that learners read of `data` besides its rewards."""
    if isinstance(data, MarkovGame):
        yield from (("transitions", data.transitions), ("start", data.initial))
        return
    steps = data.transitions()
    yield from (("episodes", steps.offsets), ("states", steps.states), ("actions", steps.actions))
    if data.has_states:
        yield "transitions", data.successor_counts
    else:
        yield "ends", steps.terminated
        yield from (("observations", own) for own in (*(steps.observations or ()), *(steps.next_observations or ())))
