"""The names of agents, states and actions.

Tuples, functions, files and the command line use labels; only NumPy integer arrays hold indices. Two labels match if
they are equal or are written alike, so the action 1 of an env is the "1" of a CSV file or a command line.
"""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from .arrays import Ints, count
from .limits import MAX_LABELS, check_size

Label = Hashable


def as_label(value: Any) -> Label:
    """Return `value` in plain Python: NumPy scalars become numbers, and arrays and lists become tuples."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    label: Label = tuple(map(as_label, value)) if isinstance(value, list | tuple) else value
    return label


def ordered(labels: Iterable[Label]) -> list[Label]:
    """Sort labels in the one order that numbers them: numbers by value, then text with 2 before 10, then tuples."""

    def key(label: Label) -> tuple[Any, ...]:
        if isinstance(label, int | float):
            return (0, label)
        if isinstance(label, tuple):
            return (2, [key(part) for part in label])
        parts = re.split(r"([0-9]{1,18})", str(label))
        return (1, [int(part) if k % 2 else part for k, part in enumerate(parts)], str(label))

    return sorted(labels, key=key)


def listing(labels: Sequence[Label], most: int = 8) -> str:
    """Return the first few labels for a message."""
    rest = f", ... ({len(labels):,} in all)" if len(labels) > most else ""
    return ", ".join(map(repr, labels[:most])) + rest


def naming_hint(*axes: Sequence[Label]) -> str:
    """Return what to add to a message about labels that do not match, if one side's may be mere indices."""
    numbered = any(tuple(axis) == tuple(range(len(axis))) for axis in axes)
    return ". A Dataset of index arrays is labelled 0, 1, ...; to name them, build it with labels=" * numbered


class Axis(tuple[Label, ...]):
    """The distinct labels along one axis, in index order. `name` says what one of them is, for messages."""

    name: str

    def __new__(cls, labels: Iterable[Any], name: str = "label") -> Self:
        if not isinstance(labels, Iterable):
            raise ValueError(f"each {name} must be listed by its label, as in [0, 1, 2]; got {labels!r}")
        plain = isinstance(labels, range | Axis)
        axis = super().__new__(cls, labels if plain else map(as_label, labels))
        axis.name = name
        try:
            distinct = plain or len(axis) == len(axis._by_value) == len(axis._by_text)
        except TypeError as error:
            raise ValueError(f"each {name} must be hashable, such as a number, text or a tuple: {error}") from None
        if not distinct:
            twin = next(a for k, a in enumerate(axis) if (axis._by_value[a], axis._by_text[str(a)]) != (k, k))
            raise ValueError(f"the {name} {twin!r} is listed twice")
        return axis

    @cached_property
    def _by_value(self) -> dict[Label, int]:
        return {label: k for k, label in enumerate(self)}

    @cached_property
    def _by_text(self) -> dict[str, int]:
        return {str(label): k for k, label in enumerate(self)}

    def find(self, label: Any) -> int:
        """Return the index of `label`, or -1 if it is not here."""
        label = as_label(label)
        index = self._by_value.get(label, -1) if isinstance(label, Hashable) else -1
        return index if index >= 0 else self._by_text.get(str(label), -1)

    def find_all(self, labels: Sequence[Any]) -> Ints:
        """Return the index of each label, with -1 for those that are not here."""
        return np.arange(len(self)) if labels == self else np.array([self.find(label) for label in labels], np.intp)

    def locate(self, label: Any) -> int:
        """Return the index of `label`, or raise an error that lists the choices."""
        index = self.find(label)
        if index < 0:
            raise ValueError(f"{as_label(label)!r} is not a known {self.name}; choose from {listing(self)}")
        return index


@dataclass(frozen=True, init=False)
class Labels:
    """The agents, the states, and each agent's actions, in index order. A log of observations alone has no states."""

    agents: Axis
    states: Axis
    actions: tuple[Axis, ...]

    def __init__(self, agents: Iterable[Any], states: Iterable[Any], actions: Sequence[Iterable[Any]]) -> None:
        object.__setattr__(self, "agents", Axis(agents, "agent"))
        object.__setattr__(self, "states", Axis(states, "state"))
        if isinstance(actions, Mapping) or not isinstance(actions, Sized):
            raise ValueError(f"actions must hold one list of labels per agent, in the agents' order; got {actions!r}")
        if len(actions) != len(self.agents):
            raise ValueError(f"there are {len(self.agents)} agents but {len(actions)} lists of actions")
        axes = tuple(Axis(own, f"action of {agent}") for agent, own in zip(self.agents, actions, strict=True))
        object.__setattr__(self, "actions", axes)
        for axis in (self.agents, *axes):
            if not axis:
                raise ValueError(f"there must be at least one {axis.name}")

    @classmethod
    def numbered(cls, n_states: int, n_actions: Sequence[int]) -> Self:
        """Return the default labels: agents player_0, player_1, ..., and states and actions from 0."""
        check_size(count(n_states, "n_states", least=0), MAX_LABELS, "states")
        check_size(sum(count(size, "each of n_actions") for size in n_actions), MAX_LABELS, "actions")
        return cls([f"player_{i}" for i in range(len(n_actions))], range(n_states), [range(size) for size in n_actions])

    @property
    def n_agents(self) -> int:
        return len(self.agents)

    @property
    def n_states(self) -> int:
        return len(self.states)

    @property
    def n_actions(self) -> tuple[int, ...]:
        return tuple(map(len, self.actions))

    def expect(self, n_states: int, n_actions: Sequence[int]) -> Self:
        """Return these labels after checking that they name this many states and actions."""
        if (self.n_states, self.n_actions) != (n_states, tuple(n_actions)):
            raise ValueError(
                f"the labels name {self.n_states} states and {self.n_actions} actions, "
                f"but there are {n_states} and {tuple(n_actions)}"
            )
        return self

    def seats(self, agents: Sequence[Any]) -> Ints:
        """Return our index of each of `agents`, who must be our agents in some order."""
        seats = self.agents.find_all(agents)
        if sorted(seats) != list(range(self.n_agents)):
            raise ValueError(f"the agents do not match: {listing(self.agents)} against {listing(agents)}")
        return seats

    def expect_joint(self, joint: Sized) -> None:
        """Raise unless `joint` has one part per agent."""
        if len(joint) != self.n_agents:
            raise ValueError(f"a joint action needs one action for each of {listing(self.agents)}, got {joint!r}")

    def joint_index(self, joint: Sequence[Any]) -> tuple[int, ...]:
        """Return the indices of a joint action that is given by label."""
        self.expect_joint(joint)
        return tuple(axis.locate(label) for axis, label in zip(self.actions, joint, strict=True))

    def joint_label(self, joint: Iterable[Any]) -> tuple[Label, ...]:
        """Return the labels of a joint action that is given by index."""
        return tuple(axis[index] for axis, index in zip(self.actions, joint, strict=True))

    def describe(self, period: int, state: int, *joint: int) -> str:
        """Name a (period, state), or a cell, from its indices."""
        place = f"period {period}, state {self.states[state]}"
        return f"{place}, actions ({', '.join(map(str, self.joint_label(joint)))})" if joint else place


def checked_labels(labels: object) -> Labels | None:
    """Return a caller's `labels` argument, which must be `Labels` or None."""
    if labels is not None and not isinstance(labels, Labels):
        raise ValueError(f"labels must be Labels(agents, states, actions), got a {type(labels).__name__}")
    return labels
