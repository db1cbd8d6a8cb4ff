"""The checks that a dataset's arrays pass when it is built."""

from collections.abc import Sized
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .arrays import Bools, Floats, Ints, expect_shape, finite, indices, locked, numeric, require
from .labels import Labels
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
    a, r = numeric(actions, "actions"), numeric(rewards, "rewards")
    s = np.full(a.shape[:-1], -1) if states is None else numeric(states, "states")
    if s.ndim != axes.count(",") + 1 or not s.size:
        raise ValueError(f"states must have shape ({axes}) and hold at least one step, got {s.shape}")
    if a.shape[:-1] != s.shape or not a.size:
        raise ValueError(f"actions must have shape ({axes}, n) to go with states of shape {s.shape}, got {a.shape}")
    expect_shape(r, "rewards", a.shape, f"({axes}, n)")
    check_size(r.size, MAX_REWARDS, "rewards (steps x agents)")
    if n_actions is not None:
        sizes = np.full(a.shape[-1], n_actions).tolist() if np.ndim(n_actions) == 0 else np.ravel(n_actions).tolist()
    else:
        sizes = labels.n_actions if labels else [size_for(a[..., i]) for i in range(a.shape[-1])]
    if len(sizes) != a.shape[-1]:
        raise ValueError(f"actions has a column for each of {a.shape[-1]} agents, but {len(sizes)} are declared")
    if states is None:
        n_states = 0
    elif n_states is None:
        n_states = labels.n_states if labels else size_for(s)
    labels = labels.expect(n_states, sizes) if labels else Labels.numbered(n_states, sizes)
    return (
        labels,
        indices(s, "states", n_states, lowest=-1 if states is None else 0),
        indices(a, "actions", labels.n_actions),
        finite(r, "rewards", keep_float32=True),
    )


def linked_steps(
    labels: Labels, offsets: Ints, states: Ints, actions: Ints, rewards: Floats, final: Any, ended: ArrayLike
) -> Transitions:
    """Add next states and end flags to the steps, so that no transition crosses between episodes."""
    last = offsets[1:] - 1
    final = np.full(len(last), -1) if final is None else indices(final, "next_states", labels.n_states, lowest=-1)
    expect_shape(final, "next_states", last.shape, "(K,)")
    ended = indices(ended, "terminated", 2).astype(bool)
    if ended.ndim:
        expect_shape(ended, "terminated", last.shape, "(K,)")
    next_states, (terminated, truncated) = np.roll(states, -1), (np.zeros(len(states), bool) for _ in range(2))
    next_states[last], terminated[last], truncated[last] = final, ended, ~ended
    return Transitions(
        locked(offsets), states, actions, rewards, locked(next_states), locked(terminated), locked(truncated)
    )


def per_agent(arrays: tuple[ArrayLike, ...] | None, name: str, actions: Ints) -> tuple[NDArray[Any], ...] | None:
    """Return private copies of one (T, ...) array an agent."""
    if arrays is None:
        return None
    copies = tuple(locked(np.array(numeric(own, name))) for own in arrays)
    if [own.shape[:1] for own in copies] != [actions.shape[:1]] * actions.shape[1]:
        raise ValueError(f"{name} must be {actions.shape[1]} arrays, one an agent, each with {len(actions)} rows")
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


def checked_masks(legal: tuple[ArrayLike, ...] | None, actions: Ints, labels: Labels) -> tuple[Bools, ...] | None:
    """Return private copies of the legal-action masks, which must allow the actions taken."""
    copies = per_agent(legal, "legal", actions)
    if copies is None:
        return None
    masks = tuple(locked(own.astype(bool, copy=False)) for own in copies)
    for agent, mask, taken, size in zip(labels.agents, masks, actions.T, labels.n_actions, strict=True):
        expect_shape(mask, f"legal actions of {agent}", (len(taken), size), "(T, Ai)")
        require(mask[np.arange(len(taken)), taken], f"actions of {agent}", taken, "legal")
    return masks
