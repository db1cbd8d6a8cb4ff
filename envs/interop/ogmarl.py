"""OG-MARL's experience: a nested dict of (B, T, ...) arrays in which episodes lie end to end along T."""

from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..data.dataset import Dataset
from ..values.arrays import Bools, Ints, first
from ..values.labels import Labels
from ..values.ties import Tie
from .vectors import (
    Arrays,
    StateFn,
    allowed,
    check_same_play,
    dataset_parts,
    entry,
    exact_rewards,
    one_hot,
    seen_by_agents,
)


def to_ogmarl(data: Dataset, *, like: Arrays | None = None, dtype: DTypeLike = np.float32) -> dict[str, Any]:
    """Return `data` as experience with B = 1 and one-hot states. Rewards that `dtype` would round are refused.

    With `like`, the experience that the data came from, return that with only its rewards replaced.
    """
    steps = data.transitions()
    rewards = exact_rewards(steps.rewards, dtype)
    if like is not None:
        actions, lengths, _ = _episodes(like)
        check_same_play(data, lengths, _flat(actions))
        return {**like, "rewards": rewards.reshape(actions.shape)}
    states = one_hot(steps.states, data.n_states)
    terminals, truncations = (
        np.repeat(flags[None, :, None], data.n_agents, 2).astype(np.float32)
        for flags in (steps.terminated, steps.truncated)
    )
    return {
        "observations": seen_by_agents(steps.observations, states, data.n_agents)[None],
        "actions": steps.actions[None].copy(),
        "rewards": rewards[None],
        "terminals": terminals,
        "truncations": truncations,
        "infos": {"legals": allowed(data, np.float32)[None], "state": states[None]},
    }


def from_ogmarl(
    experience: Arrays,
    *,
    tie: Tie | Literal["auto"] | None = "auto",
    labels: Labels | None = None,
    state_fn: StateFn | None = None,
) -> Dataset:
    """Return the dataset in OG-MARL experience.

    A state is a distinct `infos["state"]`, or joint observation if there is none, or what `state_fn` makes of that.
    The layout repeats a team reward for every agent, so rewards that are always equal count as one unless `tie=None`.
    """
    actions, lengths, terminated = _episodes(experience)
    rewards = _flat(entry(experience, "rewards", "B, T, N", actions.shape))
    seen = _flat(entry(experience, "observations", "B, T, N, O", actions.shape))
    infos = experience.get("infos") or {}
    states = (
        _flat(entry(infos, "state", "B, T, S", actions.shape[:2])) if "state" in infos else seen.reshape(len(seen), -1)
    )
    legal = _flat(entry(infos, "legals", "B, T, N, A", actions.shape)) if "legals" in infos else None
    if tie == "auto":
        tie = "team" if rewards.shape[1] > 1 and (rewards == rewards[:, :1]).all() else None
    return Dataset.from_episodes(
        lengths,
        rewards=rewards,
        terminated=terminated,
        tie=tie,
        observations=tuple(seen.swapaxes(0, 1)),
        **dataset_parts(states, _flat(actions), legal, labels, state_fn),
    )


def _episodes(experience: Arrays) -> tuple[NDArray[Any], Ints, Bools]:
    """Return the actions, (B, T, N), and each episode's length and whether it terminated."""
    actions = entry(experience, "actions", "B, T, N")
    terminals, truncations = (
        entry(experience, key, "B, T, N", actions.shape) != 0 for key in ("terminals", "truncations")
    )
    done = terminals | truncations
    ends = np.array(done.all(2))
    if (early := done.any(2) & ~ends).any():
        raise ValueError(f"at (B, T) = {first(early)} an agent is done before the others, which is not supported")
    ends[:, -1] = True
    last = np.flatnonzero(ends)
    return actions, np.diff(last, prepend=-1), np.array(_flat(terminals)[last].all(1))


def _flat(array: NDArray[Any]) -> NDArray[Any]:
    return array.reshape(-1, *array.shape[2:])
