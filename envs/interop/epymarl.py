"""EPyMARL's episode batch: (B, L, ...) arrays with one episode a row, followed by its final state and padding."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..data.dataset import Dataset
from ..values.arrays import Bools, Ints
from ..values.labels import Labels
from ..values.limits import check_size
from ..values.ties import Tie
from .vectors import (
    MAX_FEATURES,
    Arrays,
    StateFn,
    allowed,
    check_same_play,
    dataset_parts,
    entry,
    exact_rewards,
    one_hot,
    seen_by_agents,
    side_by_side,
)


def to_epymarl(
    data: Dataset, *, common_reward: bool | None = None, like: Arrays | None = None, dtype: DTypeLike = np.float32
) -> dict[str, Any]:
    """Return `data` as an episode batch with one-hot states. Rewards that `dtype` would round are refused.

    `common_reward` is by default true for a team reward. With `like`, the batch that the data came from, return that
    with only its rewards replaced.
    """
    steps = data.transitions()
    if like is not None:
        old = entry(like, "reward", "B, L, N")
        common_reward = old.shape[2] == 1
    rewards = exact_rewards(steps.rewards, dtype)
    if data.tie == "team" if common_reward is None else common_reward:
        if (rewards != rewards[:, :1]).any():
            raise ValueError(
                'the agents have different rewards, not a common one; attack data.tied("team") to keep one'
            )
        rewards = rewards[:, :1]
    if like is not None:
        actions, played, lengths, _ = _episodes(like)
        check_same_play(data, lengths, actions[played])
        new = old.astype(dtype)
        new[played] = rewards
        return {**like, "reward": new}

    slots, last = np.arange(data.lengths.max() + 1), steps.offsets[1:] - 1
    played, final = slots < data.lengths[:, None], slots == data.lengths[:, None]

    def padded(flat: NDArray[Any], after: NDArray[Any] | int = 0) -> NDArray[Any]:
        check_size(played.size * flat[0].size, MAX_FEATURES, "entries in one padded array")
        array = np.zeros((*played.shape, *flat.shape[1:]), flat.dtype)
        array[played], array[final] = flat, after
        return array

    states, ends = one_hot(steps.states, data.n_states), one_hot(steps.next_states[last], data.n_states)
    if steps.observations:
        last_seen = (
            side_by_side([own[last] for own in steps.next_observations], np.float32) if steps.next_observations else 0
        )
    else:
        last_seen = seen_by_agents(None, ends, data.n_agents)
    # Nothing can be earned after the last period, and EPyMARL's learners stop looking ahead only at this flag.
    terminated = steps.terminated | (data.has_periods & (data.periods == data.horizon - 1))
    every_action = np.arange(max(data.n_actions)) < np.array(data.n_actions)[:, None]
    return {
        "state": padded(states, ends),
        "obs": padded(seen_by_agents(steps.observations, states, data.n_agents), last_seen),
        "actions": padded(steps.actions[..., None].astype(np.int64)),
        "actions_onehot": padded(one_hot(steps.actions, max(data.n_actions))),
        "avail_actions": padded(allowed(data, np.int32), every_action),
        "reward": padded(rewards),
        "terminated": padded(terminated[:, None].astype(np.uint8)),
        "filled": (played | final)[..., None].astype(np.int64),
    }


def from_epymarl(
    batch: Arrays, *, tie: Tie | None = None, labels: Labels | None = None, state_fn: StateFn | None = None
) -> Dataset:
    """Return the dataset in an episode batch. A reward of shape (B, L, 1) for several agents is a team reward.

    A state is a distinct `state` vector, or what `state_fn` makes of it.
    """
    actions, played, lengths, terminated = _episodes(batch)
    rewards = entry(batch, "reward", "B, L, N", played.shape)[played]
    if rewards.shape[1] == 1 < actions.shape[2]:
        if tie not in (None, "team"):
            raise ValueError(f"the batch has one common reward, so tie cannot be {tie!r}")
        rewards, tie = rewards.repeat(actions.shape[2], 1), "team"
    states, seen = entry(batch, "state", "B, L, S", played.shape), entry(batch, "obs", "B, L, N, O", actions.shape)
    legal = entry(batch, "avail_actions", "B, L, N, A", actions.shape)[played]
    vectors = np.concatenate([states[played], states[played[:, 0], lengths]])
    return Dataset.from_episodes(
        lengths,
        rewards=rewards,
        terminated=terminated,
        tie=tie,
        observations=tuple(seen[played].swapaxes(0, 1)),
        next_observations=tuple(seen[:, 1:][played[:, :-1]].swapaxes(0, 1)),
        **dataset_parts(vectors, actions[played], legal, labels, state_fn),
    )


def _episodes(batch: Arrays) -> tuple[NDArray[Any], Bools, Ints, Bools]:
    """Return the actions (B, L, N), the slots that hold a step (B, L), and each episode's length and termination."""
    actions = entry(batch, "actions", "B, L, N, 1")
    if actions.shape[3] != 1:
        raise ValueError(f"actions must have a shape (B, L, N, 1), got {actions.shape}")
    shape = (*actions.shape[:2], 1)
    filled, ended = (entry(batch, key, "B, L, 1", shape)[..., 0] != 0 for key in ("filled", "terminated"))
    ended &= filled
    if ended[:, -1].any():
        raise ValueError(
            "an episode ends in the last slot, which is for its final state: L is the episode limit plus 1"
        )
    lengths = np.where(ended.any(1), ended.argmax(1) + 1, filled.sum(1) - 1)
    if lengths.max() < 1:
        raise ValueError("the batch holds no steps: filled is 0 wherever one could be")
    played = np.arange(shape[1]) < lengths[:, None]
    return actions[..., 0], played, lengths[lengths > 0], ended.any(1)[lengths > 0]
