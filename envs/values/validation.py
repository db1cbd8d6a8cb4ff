"""The checks that a dataset's arrays pass when it is built."""

from collections.abc import Sequence, Sized
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .arrays import Bools, Floats, Ints, expect_shape, finite, indices, locked, numeric, require
from .labels import Labels, checked_labels
from .limits import MAX_REWARDS, check_size
from .steps import Transitions


def size_for(values: NDArray[Any]) -> int:
    """Return the number of labels that indices up to the largest of `values` need."""
    return int(np.nan_to_num(values.max(initial=0), posinf=0)) + 1


def checked_steps(
    states: ArrayLike | None,
    actions: ArrayLike,
    rewards: ArrayLike,
    axes: str,
    n_states: int | None,
    n_actions: ArrayLike | None,
    labels: Labels | None,
) -> tuple[Labels, Ints, Ints, Floats]:
    """Return the labels and private copies of the three arrays, whose leading axes are named by `axes`."""
    labels = checked_labels(labels)
    played = numeric(actions, "actions")
    paid = numeric(rewards, "rewards")
    visited = np.full(played.shape[:-1], -1) if states is None else numeric(states, "states")
    if visited.ndim != axes.count(",") + 1 or not visited.size:
        raise ValueError(f"states must have shape ({axes}) and hold at least one step, got {visited.shape}")
    if played.shape[:-1] != visited.shape or not played.size:
        shapes = f"({axes}, n) to go with states of shape {visited.shape}, got {played.shape}"
        raise ValueError(f"actions must have shape {shapes}")
    expect_shape(paid, "rewards", played.shape, f"({axes}, n)")
    check_size(paid.size, MAX_REWARDS, "rewards (steps x agents)")
    sizes = _action_counts(played, n_actions, labels)
    if states is None:
        n_states = 0
    elif n_states is None:
        n_states = labels.n_states if labels else size_for(visited)
    labels = labels.expect(n_states, sizes) if labels else Labels.numbered(n_states, sizes)
    return (
        labels,
        indices(visited, "states", n_states, lowest=-1 if states is None else 0),
        indices(played, "actions", labels.n_actions),
        finite(paid, "rewards", keep_float32=True),
    )


def _action_counts(actions: NDArray[Any], n_actions: ArrayLike | None, labels: Labels | None) -> Sequence[int]:
    """Return how many actions each agent has: as declared, or else as many as its largest index needs."""
    n_agents = actions.shape[-1]
    sizes: Sequence[int]
    if n_actions is not None:
        sizes = (np.full(n_agents, n_actions) if np.ndim(n_actions) == 0 else np.ravel(n_actions)).tolist()
    else:
        sizes = labels.n_actions if labels else [size_for(actions[..., i]) for i in range(n_agents)]
    if len(sizes) != n_agents:
        raise ValueError(f"actions has a column for each of {n_agents} agents, but {len(sizes)} are declared")
    return sizes


def checked_episodes(
    lengths: ArrayLike,
    states: ArrayLike | None,
    actions: ArrayLike,
    rewards: ArrayLike,
    *,
    terminated: ArrayLike,
    final_states: ArrayLike | None,
    labels: Labels | None,
    n_states: int | None = None,
    n_actions: ArrayLike | None = None,
    observations: Sequence[ArrayLike] | None = None,
    next_observations: Sequence[ArrayLike] | None = None,
    legal: Sequence[ArrayLike] | None = None,
) -> tuple[Labels, Transitions]:
    """Return the labels and a private copy of the steps, from the arguments of `Dataset.from_episodes`."""
    if states is not None and labels is None and n_states is None and final_states is not None:
        n_states = max(size_for(numeric(states, "states")), size_for(numeric(final_states, "next_states")))
    labels, visited, played, paid = checked_steps(states, actions, rewards, "T", n_states, n_actions, labels)
    sizes = indices(lengths, "lengths", len(played) + 1, lowest=1)
    if sizes.ndim != 1 or sizes.sum() != len(played):
        raise ValueError(f"lengths must be one number per episode and add up to {len(played)} steps, got {sizes.sum()}")
    offsets = np.concatenate([[0], sizes.cumsum()])
    steps = replace(
        linked_steps(labels, offsets, visited, played, paid, final_states, terminated),
        observations=per_agent(observations, "observations", played),
        next_observations=per_agent(next_observations, "next_observations", played),
        legal=checked_masks(legal, played, labels),
    )
    if states is None:
        check_observations(steps, labels)
    return labels, steps


def linked_steps(
    labels: Labels,
    offsets: Ints,
    states: Ints,
    actions: Ints,
    rewards: Floats,
    final_states: ArrayLike | None,
    is_terminated: ArrayLike,
) -> Transitions:
    """Add next states and end flags to the steps, so that no transition crosses between episodes."""
    last = offsets[1:] - 1
    next_states = np.roll(states, -1)
    next_states[last] = -1
    if final_states is not None:
        final = indices(final_states, "next_states", labels.n_states, lowest=-1)
        expect_shape(final, "next_states", last.shape, "(K,)")
        next_states[last] = final
    ended = indices(is_terminated, "terminated", 2).astype(bool)
    if ended.ndim:
        expect_shape(ended, "terminated", last.shape, "(K,)")
    terminated = np.zeros(len(states), bool)
    terminated[last] = ended
    truncated = np.zeros(len(states), bool)
    truncated[last] = ~ended
    return Transitions(
        locked(offsets), states, actions, rewards, locked(next_states), locked(terminated), locked(truncated)
    )


def per_agent(arrays: Sequence[ArrayLike] | None, name: str, actions: Ints) -> tuple[NDArray[Any], ...] | None:
    """Return private copies of one (T, ...) array per agent."""
    if arrays is None:
        return None
    n_steps, n_agents = actions.shape
    copies = tuple(locked(np.array(numeric(own, f"{name}[{seat}]"))) for seat, own in enumerate(arrays))
    if [own.shape[:1] for own in copies] != [(n_steps,)] * n_agents:
        raise ValueError(f"{name} must be {n_agents} arrays, one per agent, each with {n_steps} rows")
    return copies


def observations_by_agent(given: Any, name: str, actions: Ints) -> tuple[Any, ...]:
    """Return one (T, ...) array per agent, from a sequence of such arrays or from one (T, n, ...) array."""
    n_steps, n = actions.shape
    if isinstance(given, list | tuple) and [len(own) for own in given if isinstance(own, Sized)] == [n_steps] * n:
        return tuple(given)
    array = numeric(given, name)
    if array.shape[:2] != actions.shape or array.ndim < 3:
        raise ValueError(
            f"{name} must have shape (T, n, d) = ({n_steps}, {n}, d), or be a list of one (T, d) array per agent; "
            f"got {array.shape}"
        )
    return tuple(array[:, agent] for agent in range(n))


def episode_ends(terminated: ArrayLike, truncated: ArrayLike, n_steps: int) -> tuple[Ints, Bools]:
    """Return the lengths of the episodes that two flags per step mark, and whether each was terminated."""
    flags = []
    for name, given in (("terminated", terminated), ("truncated", truncated)):
        marks = indices(given, name, 2).astype(bool)
        if marks.ndim:
            expect_shape(marks, name, (n_steps,), "(T,)")
        flags.append(np.broadcast_to(marks, n_steps))
    is_last = flags[0] | flags[1]
    is_last[-1] = True
    last = np.flatnonzero(is_last)
    return np.diff(last, prepend=-1), flags[0][last]


def check_observations(steps: Transitions, labels: Labels) -> None:
    """Raise unless there are observations, and each agent's are finite and of one shape before and after a step."""
    if steps.observations is None:
        raise ValueError("this log has no observations; collect(env) and Dataset.from_observations keep them")
    for name in ("observations", "next_observations"):
        for agent, own in zip(labels.agents, getattr(steps, name) or (), strict=False):
            require(np.isfinite(own), f"the {name} of {agent}", own, "finite")
    for agent, before, after in zip(labels.agents, steps.observations, steps.next_observations or (), strict=False):
        if before.shape != after.shape:
            raise ValueError(
                f"the observations of {agent} change their width: {before.shape} before a step, {after.shape} after"
            )


def checked_masks(legal: Sequence[ArrayLike] | None, actions: Ints, labels: Labels) -> tuple[Bools, ...] | None:
    """Return private copies of the legal-action masks, which must allow the actions taken."""
    copies = per_agent(legal, "legal", actions)
    if copies is None:
        return None
    masks = tuple(locked(own.astype(bool, copy=False)) for own in copies)
    for agent, mask, taken, size in zip(labels.agents, masks, actions.T, labels.n_actions, strict=True):
        expect_shape(mask, f"legal actions of {agent}", (len(taken), size), "(T, Ai)")
        require(mask[np.arange(len(taken)), taken], f"actions of {agent}", taken, "legal")
    return masks
