"""Matching an env's agents and actions, by label, to those of a log or a policy."""

from typing import Any

import numpy as np

from ..values.arrays import Bools, Ints
from ..values.labels import Axis, Label, Labels, listing, naming_hint
from . import spaces
from .env import ByAgent
from .roster import Masks, Roster


class Numbering:
    """Turns an env's actions into indices of `labels`. Its lists are in the order of the agents of `labels`."""

    def __init__(self, labels: Labels, roster: Roster) -> None:
        self.labels = labels
        self.positions: list[int] = np.argsort(_matched_agents(labels, roster)).tolist()
        """Where each agent stands among the env's."""
        self.agents = [roster.agents[position] for position in self.positions]
        """The env's name for each agent."""
        self._indices = [
            _matched_actions(known, roster.action_labels[position], roster.action_values[position])
            for known, position in zip(labels.actions, self.positions, strict=True)
        ]
        self._readers = []
        for agent, position, indices in zip(self.agents, self.positions, self._indices, strict=True):
            index_of_value = dict(zip(roster.action_values[position], indices.tolist(), strict=True))
            self._readers.append((agent, spaces.labeller(roster.spaces[position]), index_of_value))

    def joint(self, actions: ByAgent) -> list[int]:
        """Return the indices of what an env's `step` is given, with -1 for an action that is missing or unknown."""
        joint = []
        for agent, label_of, index_of_value in self._readers:
            try:
                joint.append(index_of_value[label_of(actions[agent])])
            except (LookupError, TypeError):  # The env decides whether that is an error.
                joint.append(-1)
        return joint

    def joints(self, actions: Ints) -> Ints:
        """Return the indices, (B, n), of joint actions that are numbered as in the env."""
        by_agent = zip(self.positions, self._indices, strict=True)
        return np.stack([indices[actions[:, position]] for position, indices in by_agent], 1)

    def legal(self, masks: Masks) -> tuple[Bools, ...]:
        """Return the env's masks as one (1, Ai) array per agent."""
        rows = tuple(np.ones((1, size), bool) for size in self.labels.n_actions)
        for row, position, indices in zip(rows, self.positions, self._indices, strict=True):
            if (mask := masks[position]) is not None:
                row[0, indices[indices >= 0]] = np.frombuffer(mask, bool)[indices >= 0]
        return rows


def _matched_agents(labels: Labels, roster: Roster) -> Ints:
    """Return the index in `labels` of each of the env's agents. Where one side has no names, they match in order."""
    from_arrays = not labels.states and labels.agents == Labels.numbered(0, labels.n_actions).agents
    nameless = labels.n_agents == 1 or from_arrays or not roster.has_names
    if nameless and labels.n_agents == len(roster.agents) and labels.agents.find_all(roster.agents).min() < 0:
        return np.arange(labels.n_agents)
    return labels.seats(roster.agents)


def _matched_actions(known: Axis, names: Any, values: list[Label]) -> Ints:
    """Return the index in `known` of each of an agent's actions, by the game's names or else by the env's values."""
    for offered in (names, values):
        indices = known.find_all(offered)
        if np.count_nonzero(indices >= 0) == len(known):
            return indices
    raise ValueError(
        f"each {known.name} in the data, {listing(known)}, must be one of the env's, {listing(names)}"
        + naming_hint(known)
    )
