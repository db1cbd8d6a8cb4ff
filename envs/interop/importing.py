"""What the importers share: reading a layout's arrays, and deciding whether its vectors make states."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.dataset import Dataset
from ..values.arrays import Bools, Ints, numeric, require
from ..values.labels import Axis, Label, Labels, as_label, checked_labels, ordered
from ..values.limits import MAX_LABELS, check_size
from ..values.steps import StateSource
from ..values.ties import Tie
from ..values.validation import size_for

Arrays = Mapping[str, Any]
StateFunction = Callable[[NDArray[Any]], Any]

MAX_STATE_WIDTH = 1000
"""Wider vectors are images or the like, which make no states even though they hold whole numbers."""
FEW_STATES = 1000
"""Up to this many vectors of whole numbers are states even if they seldom repeat, as in a short log of a small game."""


def entry(arrays: Arrays, key: str, axes: str, leading: tuple[int, ...] = ()) -> NDArray[Any]:
    """Return one array of a layout, after checking that it has these `axes` and that its shape starts as `leading`."""
    try:
        array = numeric(arrays[key], key)
    except (LookupError, ValueError, TypeError):
        raise ValueError(f"the layout needs an entry {key!r}, an array of numbers with shape ({axes})") from None
    if array.ndim != len(axes.split(",")) or array.shape[: len(leading)] != leading or not array.size:
        start = f" that starts with {leading}" if leading else ""
        raise ValueError(f"{key} must have a shape ({axes}){start} and not be empty, got {array.shape}")
    return array


@dataclass(frozen=True, kw_only=True)
class ImportedLog:
    """K episodes with T steps of n agents in all, end to end, as another library logged them."""

    lengths: Ints
    """(K,)"""
    terminated: Bools
    """(K,)"""
    actions: NDArray[Any]
    """(T, n) indices."""
    rewards: NDArray[Any]
    """(T, n)"""
    observations: tuple[NDArray[Any], ...]
    """One (T, ...) array per agent."""
    next_observations: tuple[NDArray[Any], ...] | None
    state_vectors: NDArray[Any]
    """(T, S), or (T + K, S) if the final state of each episode follows."""
    legal: NDArray[Any] | None = None
    """(T, n, A), where A is the most actions that any agent has."""
    action_labels: Sequence[range] | None = None
    """Each agent's actions, if the library declares them."""
    name_state: StateFunction | None = None
    """From a state vector to its label, if that is not the tuple of its entries or the index of its one 1."""

    def has_states(self, labels: Labels | None, state_fn: StateFunction | None) -> bool:
        """Return whether to number the states, which is pointless for float vectors that seldom repeat."""
        checked_labels(labels)
        if state_fn is not None and not callable(state_fn):
            raise ValueError(f"state_fn must be a function from a state vector to a label, got {state_fn!r}")
        if state_fn is not None:
            return True
        if labels is not None:
            return labels.n_states > 0
        vectors = self.state_vectors
        if vectors.shape[1] > MAX_STATE_WIDTH:
            return _are_one_hot(vectors, len(self.actions))
        if vectors.dtype.kind != "f":
            return True
        n_distinct = len(_distinct(vectors)[0])
        return 2 * n_distinct <= len(vectors) or (n_distinct <= FEW_STATES and _are_whole(vectors))

    def dataset(self, tie: Tie | None, labels: Labels | None, state_fn: StateFunction | None) -> Dataset:
        """Return the log as a dataset, with states if `has_states`."""
        n_steps = len(self.actions)
        state_labels: Sequence[Label] = ()
        states = final_states = None
        if self.has_states(labels, state_fn):
            state_labels, numbers = self._numbered_states(labels, state_fn or self.name_state)
            states = numbers[:n_steps]
            final_states = numbers[n_steps:] if len(numbers) > n_steps else None
        labels = labels or self._default_labels(state_labels)
        if labels.n_agents != self.actions.shape[1]:
            raise ValueError(f"the labels name {labels.n_agents} agents, but the arrays have {self.actions.shape[1]}")
        return Dataset.from_episodes(
            self.lengths,
            states,
            self.actions,
            self.rewards,
            terminated=self.terminated,
            final_states=final_states,
            labels=labels,
            tie=tie,
            observations=self.observations,
            next_observations=self.next_observations,
            legal=self._masks(labels),
            # A wrapper then asks for its own state_fn, since this one reads vectors and not an env's observations.
            state_source=StateSource("function") if state_fn else None,
        )

    def _numbered_states(self, labels: Labels | None, name: StateFunction | None) -> tuple[Sequence[Label], Ints]:
        """Return the states' labels and the index of each state vector. One-hot vectors are indices already."""
        vectors = self.state_vectors
        require(np.isfinite(vectors), "states", vectors, "finite")
        if name is None and _are_one_hot(vectors, len(self.actions)):
            return range(vectors.shape[1]), np.where(vectors.any(1), vectors.argmax(1), -1)
        distinct, which = _distinct(vectors)
        check_size(len(distinct), MAX_LABELS, "distinct state vectors")
        if name is self.name_state and _are_whole(distinct):
            distinct = distinct.astype(np.int64)
        names = [as_label(name(vector) if name else vector) for vector in distinct]
        axis = labels.states if labels else Axis(ordered(set(names)), "state")
        return axis, np.array([axis.locate(label) for label in names])[which]

    def _default_labels(self, states: Sequence[Label]) -> Labels:
        sizes = [size_for(taken) for taken in self.actions.T]
        if self.legal is not None:
            ever_legal = [size_for(np.flatnonzero(mask)) for mask in np.array(self.legal.any(0))]
            sizes = np.maximum(sizes, ever_legal).tolist()
        numbered = Labels.numbered(0, sizes)
        return Labels(numbered.agents, states, self.action_labels or numbered.actions)

    def _masks(self, labels: Labels) -> tuple[Bools, ...] | None:
        if self.legal is None:
            return None
        masks = tuple(self.legal[:, agent, :size] != 0 for agent, size in enumerate(labels.n_actions))
        return None if all(mask.all() for mask in masks) else masks


def observation_label(numbers: NDArray[Any]) -> Label:
    """Return an observation's label as `collect` gives it: one number as it is, and several as a tuple."""
    return as_label(numbers[0] if len(numbers) == 1 else numbers)


def _are_whole(vectors: NDArray[Any]) -> bool:
    """Return whether the entries are whole numbers that a float holds exactly."""
    return vectors.dtype.kind != "f" or bool((vectors == np.round(vectors)).all() and np.abs(vectors).max() < 2**53)


def _are_one_hot(vectors: NDArray[Any], n_steps: int) -> bool:
    """Return whether every vector has one 1 among zeros. A final state may be all zeros, for unknown."""
    nonzero = np.count_nonzero(vectors, axis=1)
    return bool(nonzero[:n_steps].all() and nonzero.max() == 1 and np.count_nonzero(vectors == 1) == nonzero.sum())


def _distinct(vectors: NDArray[Any]) -> tuple[NDArray[Any], Ints]:
    """Return the distinct vectors, and which of them each vector is."""
    rows = np.ascontiguousarray(vectors + 0)  # Adding 0 gives -0.0 the same bytes as 0.0.
    as_bytes = rows.view(f"V{rows[0].nbytes}").ravel()
    _, firsts, which = np.unique(as_bytes, return_index=True, return_inverse=True)
    return rows[firsts], which
