"""EPyMARL's episode batch: (B, L, ...) arrays with one episode per row, followed by its final state and padding.

Its learners train on every `filled` slot that does not follow a `terminated` one, except in the last column. They value
a step by the next slot unless it is `terminated`.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..data.dataset import Dataset
from ..values.arrays import Bools, Ints
from ..values.labels import Labels
from ..values.limits import check_size
from ..values.ties import Tie
from .exporting import (
    MAX_ENTRIES,
    Observed,
    check_same_play,
    exact_rewards,
    last_steps,
    legal_actions,
    one_hot,
    steps_of,
    stops_looking_ahead,
)
from .importing import Arrays, ImportedLog, StateFunction, entry


def to_epymarl(
    data: Dataset,
    *,
    common_reward: bool | None = None,
    like: Arrays | None = None,
    env: Any = None,
    dtype: DTypeLike = np.float32,
) -> dict[str, Any]:
    """Return `data` as an EPyMARL episode batch.

    For data from an env, `state` is the agents' observations end to end, as in EPyMARL's `gymma` wrapper. Otherwise it
    is the one-hot state.

    Args:
        data: The log, such as an attack's `result.data`.
        common_reward: Whether to give one reward for all agents. By default that is so for a team reward.
        like: The batch that the data came from. It is returned with only its rewards replaced.
        env: The env that was logged. Its spaces say which observed numbers become one-hot vectors, and how wide.
        dtype: The type of the rewards. Rewards that it would round are refused.
    """
    steps = steps_of(data)
    if like is not None:
        return _with_rewards(like, data, dtype)
    if common_reward not in (None, True, False):
        raise ValueError(f"common_reward must be True, False or None, got {common_reward!r}")
    rewards = _rewards(data, data.tie == "team" if common_reward is None else common_reward, dtype)

    slots = np.arange(data.lengths.max() + 1)
    is_step = slots < data.lengths[:, None]
    is_final = slots == data.lengths[:, None]

    def padded(by_step: NDArray[Any], final: NDArray[Any] | int = 0) -> NDArray[Any]:
        check_size(is_step.size * by_step[0].size, MAX_ENTRIES, "entries in one padded array")
        array = np.zeros((*is_step.shape, *by_step.shape[1:]), by_step.dtype)
        array[is_step] = by_step
        array[is_final] = final
        return array

    observed = Observed.of(data, env)
    observations = padded(*np.split(observed.padded_inputs(), [data.n_steps]))
    if env is not None or data.state_source is not None or not data.has_states:
        states = observations.reshape(*is_step.shape, -1).copy()
    else:
        final_states = steps.next_states[last_steps(data)]
        states = padded(one_hot(steps.states, data.n_states), one_hot(final_states, data.n_states))

    stops = stops_looking_ahead(data, observed)
    terminated = np.zeros((data.n_steps, 1), np.uint8)
    terminated[last_steps(data), 0] = stops
    # The final slot of a short, truncated episode is looked ahead to. Marked as filled, it would be trained on too.
    final_is_skipped = stops | is_final[:, -1]
    filled = is_step | (is_final & final_is_skipped[:, None])
    every_action = np.arange(max(data.n_actions)) < np.array(data.n_actions)[:, None]
    return {
        "state": states,
        "obs": observations,
        "actions": padded(steps.actions[..., None].astype(np.int64)),
        "actions_onehot": padded(one_hot(steps.actions, max(data.n_actions))),
        "avail_actions": padded(legal_actions(data, np.int32), every_action),
        "reward": padded(rewards),
        "terminated": padded(terminated),
        "filled": filled[..., None].astype(np.int64),
    }


def from_epymarl(
    batch: Arrays, *, tie: Tie | None = None, labels: Labels | None = None, state_fn: StateFunction | None = None
) -> Dataset:
    """Return the dataset in an EPyMARL episode batch.

    A state is a distinct `state` vector. Continuous vectors give a dataset without states.

    Args:
        batch: The (B, L, ...) arrays by name.
        tie: "team", "zero-sum" or None. A reward of shape (B, L, 1) for several agents is a team reward.
        labels: The names of the agents, states and actions.
        state_fn: A function from a state vector to the label of its state.
    """
    actions = _actions(batch)
    lengths, terminated = _episodes(batch, actions.shape)
    is_step = np.arange(actions.shape[1]) < lengths[:, None]
    is_played = lengths > 0
    rewards = entry(batch, "reward", "B, L, N", is_step.shape)[is_step]
    n_agents = actions.shape[2]
    if rewards.shape[1] == 1 < n_agents:
        if tie not in (None, "team"):
            raise ValueError(f"the batch has one common reward, so tie cannot be {tie!r}")
        rewards = rewards.repeat(n_agents, axis=1)
        tie = "team"
    observations = entry(batch, "obs", "B, L, N, O", actions.shape)
    states = entry(batch, "state", "B, L, S", is_step.shape)
    if isinstance(labels, Labels) and state_fn is None:
        states = _without_periods(states, labels)
    log = ImportedLog(
        lengths=lengths[is_played],
        terminated=terminated[is_played],
        actions=actions[is_step],
        rewards=rewards,
        observations=tuple(observations[is_step].swapaxes(0, 1)),
        next_observations=tuple(observations[:, 1:][is_step[:, :-1]].swapaxes(0, 1)),
        state_vectors=np.concatenate([states[is_step], states[is_played, lengths[is_played]]]),
        legal=entry(batch, "avail_actions", "B, L, N, A", actions.shape)[is_step],
    )
    return log.dataset(tie, labels, state_fn)


def _rewards(data: Dataset, common: bool, dtype: DTypeLike) -> NDArray[Any]:
    """Return (T, 1) rewards if they are `common`, else (T, n)."""
    rewards = exact_rewards(data.transitions().rewards, dtype)
    if common and (rewards != rewards[:, :1]).any():
        raise ValueError('the agents have different rewards, not a common one; attack data.tied("team") to keep one')
    return rewards[:, :1] if common else rewards


def _with_rewards(batch: Arrays, data: Dataset, dtype: DTypeLike) -> dict[str, Any]:
    if not isinstance(batch, Mapping):
        raise ValueError(f"like must be a dict of arrays, got a {type(batch).__name__}")
    actions = _actions(batch)
    lengths, _ = _episodes(batch, actions.shape)
    is_step = np.arange(actions.shape[1]) < lengths[:, None]
    check_same_play(data, lengths[lengths > 0], actions[is_step])
    original = entry(batch, "reward", "B, L, N", is_step.shape)
    new_rewards = _rewards(data, original.shape[2] == 1, dtype)
    rewards = original.astype(dtype)
    rewards[is_step] = new_rewards
    return {**batch, "reward": rewards}


def _actions(batch: Arrays) -> NDArray[Any]:
    """Return the actions as (B, L, N)."""
    actions = entry(batch, "actions", "B, L, N, 1")
    if actions.shape[3] != 1:
        raise ValueError(f"actions must have a shape (B, L, N, 1), got {actions.shape}")
    return actions[..., 0]


def _episodes(batch: Arrays, shape: tuple[int, ...]) -> tuple[Ints, Bools]:
    """Return the number of steps in each row, which is 0 in an empty one, and whether its episode terminated."""
    filled = entry(batch, "filled", "B, L, 1", (*shape[:2], 1))[..., 0] != 0
    ended = filled & (entry(batch, "terminated", "B, L, 1", (*shape[:2], 1))[..., 0] != 0)
    if ended[:, -1].any() or (filled[:, 1:] & ~filled[:, :-1]).any():
        raise ValueError(
            "the axes must be (B, L, ...): episode, then time. Each row is filled from its start, and no episode may "
            "end in the last slot, which is for its final state: L is the episode limit plus 1"
        )
    terminated = ended.any(1)
    # A final state that is not marked as filled shows by its legal actions.
    has_state = filled | entry(batch, "avail_actions", "B, L, N, A", shape).any(axis=(2, 3))
    truncated_lengths = np.minimum(filled.sum(1), has_state.sum(1) - 1).clip(0)
    lengths = np.where(terminated, ended.argmax(1) + 1, truncated_lengths)
    if not lengths.any():
        raise ValueError("the batch holds no steps: filled is 0 wherever one could be")
    return lengths, terminated


def _without_periods(states: NDArray[Any], labels: Labels) -> NDArray[Any]:
    """Return one-hot states if `states` is each agent's one-hot period * S + state, as in our games; else `states`."""
    n_rows, n_slots, width = states.shape
    own_width = width // labels.n_agents
    horizon = (own_width - 1) // max(labels.n_states, 1)
    if horizon < 1 or width != labels.n_agents * (horizon * labels.n_states + 1):
        return states
    by_period = states[..., : own_width - 1].reshape(n_rows, n_slots, horizon, labels.n_states)
    in_own_period = np.zeros((n_rows, n_slots, labels.n_states), states.dtype)
    periods = np.arange(min(horizon, n_slots))
    in_own_period[:, periods] = by_period[:, periods, periods]
    return in_own_period if np.count_nonzero(in_own_period) == np.count_nonzero(by_period) else states
