"""What the layouts share: states as vectors, masks of one width, and rewards that are never rounded unasked."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..data.dataset import Dataset
from ..values.arrays import Floats, Ints, first, numeric, require
from ..values.labels import Axis, Label, Labels, as_label, ordered
from ..values.limits import MAX_LABELS, check_size
from ..values.validation import size_for

MAX_FEATURES = 500_000_000
"""Entries in one exported array."""

Arrays = Mapping[str, Any]
StateFn = Callable[[NDArray[Any]], Any]


def entry(arrays: Arrays, key: str, axes: str, known: tuple[int, ...] = ()) -> NDArray[Any]:
    """Return one array of a layout, whose axes `axes` names and whose first sizes are `known`."""
    try:
        array = numeric(arrays[key], key)
    except (KeyError, ValueError, TypeError, IndexError):
        raise ValueError(f"the layout needs an entry {key!r}, an array of numbers with shape ({axes})") from None
    if array.ndim != axes.count(",") + 1 or array.shape[: len(known)] != known or not array.size:
        start = f" that starts with {known}" if known else ""
        raise ValueError(f"{key} must have a shape ({axes}){start} and not be empty, got {array.shape}")
    return array


def exact_rewards(rewards: Floats, dtype: DTypeLike) -> NDArray[Any]:
    """Return `rewards` as `dtype`, unless that would change any of them."""
    with np.errstate(over="ignore", invalid="ignore"):
        stored = rewards.astype(dtype)
    if (rounded := stored != rewards).any():
        raise ValueError(
            f"{stored.dtype} cannot hold the reward {float(rewards[first(rounded)])!r}, and a certificate does not "
            "cover rounded rewards. Attack data.as_float32() and export that result, or pass dtype=np.float64"
        )
    return stored


def one_hot(codes: Ints, size: int) -> NDArray[np.float32]:
    """Return (..., size), with all zeros for -1."""
    check_size(codes.size * size, MAX_FEATURES, "entries of one-hot vectors")
    return np.array(codes[..., None] == np.arange(size), np.float32)


def side_by_side(arrays: Sequence[NDArray[Any]], dtype: DTypeLike) -> NDArray[Any]:
    """Return (T, n, widest) from one (T, ...) array an agent, padded with zeros."""
    flat = [own.reshape(len(own), -1) for own in arrays]
    shape = (len(flat[0]), len(flat), max(own.shape[1] for own in flat))
    check_size(shape[0] * shape[1] * shape[2], MAX_FEATURES, "entries of observations or masks")
    stacked = np.zeros(shape, dtype)
    for i, own in enumerate(flat):
        stacked[:, i, : own.shape[1]] = own
    return stacked


def seen_by_agents(raw: Sequence[NDArray[Any]] | None, states: Floats, n_agents: int) -> NDArray[Any]:
    """Return (T, n, O): the logged observations, or else the state's vector for every agent."""
    return side_by_side(raw or [states] * n_agents, np.float32)


def allowed(data: Dataset, dtype: DTypeLike) -> NDArray[Any]:
    """Return (T, n, A): the legal actions, where A is the most that any agent has."""
    everything = [np.broadcast_to(True, (data.n_steps, size)) for size in data.n_actions]
    return side_by_side(data.transitions().legal or everything, dtype)


def check_same_play(data: Dataset, lengths: Ints, actions: NDArray[Any]) -> None:
    """Raise unless `data` has these episodes and actions."""
    if not (np.array_equal(data.lengths, lengths) and np.array_equal(data.transitions().actions, actions)):
        raise ValueError("the dataset's episodes or actions differ from those of the arrays given as like")


def dataset_parts(
    vectors: NDArray[Any], actions: NDArray[Any], legal: NDArray[Any] | None, labels: Labels | None, fn: StateFn | None
) -> dict[str, Any]:
    """Return the arguments of `Dataset.from_episodes` that describe states and actions.

    `vectors` has the state of each step, and may go on with the final state of each episode.
    """
    names, codes = _numbered(vectors, len(actions), labels, fn)
    sizes = [size_for(own) for own in actions.T]
    if legal is not None:
        sizes = [max(size, size_for(np.flatnonzero(own))) for size, own in zip(sizes, legal.max(0), strict=True)]
    if labels is None:
        numbered = Labels.numbered(1, sizes)
        labels = Labels(numbered.agents, names, numbered.actions)
    if labels.n_agents != actions.shape[1]:
        raise ValueError(f"the labels name {labels.n_agents} agents, but the arrays have {actions.shape[1]}")
    masks = () if legal is None else tuple(legal[:, i, :size] != 0 for i, size in enumerate(labels.n_actions))
    return {
        "states": codes[: len(actions)],
        "final_states": codes[len(actions) :] if len(codes) > len(actions) else None,
        "actions": actions,
        "labels": labels,
        "legal": None if all(mask.all() for mask in masks) else masks,
    }


def _numbered(
    vectors: NDArray[Any], steps: int, labels: Labels | None, fn: StateFn | None
) -> tuple[Sequence[Label], Ints]:
    """Return the states' labels and each vector's index. One-hot vectors are indices already."""
    require(np.isfinite(vectors), "states", vectors, "finite")
    ones = np.count_nonzero(vectors, axis=1)
    if fn is None and ones[:steps].all() and ones.max() == 1 and np.count_nonzero(vectors == 1) == ones.sum():
        return range(vectors.shape[1]), np.where(ones, vectors.argmax(1), -1)
    rows = np.ascontiguousarray(vectors + 0)  # Adding 0 makes -0.0 the same bytes as 0.0.
    _, firsts, codes = np.unique(rows.view(f"V{rows[0].nbytes}").ravel(), return_index=True, return_inverse=True)
    check_size(len(firsts), MAX_LABELS, "distinct state vectors")
    distinct = rows[firsts]
    if fn is None and (distinct == np.round(distinct)).all() and np.abs(distinct).max() < 2**53:
        distinct = distinct.astype(np.int64)
    found = [as_label(fn(row) if fn else row) for row in distinct]
    axis = labels.states if labels else Axis(ordered(set(found)), "state")
    return axis, np.array([axis.locate(label) for label in found])[codes]
