"""A Markov policy for each agent."""

from collections.abc import Sequence
from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..values.arrays import Ints, ReadOnly, distributions, indices, numeric
from ..values.labels import Label, Labels, listing, naming_hint
from ..values.limits import MAX_ENTRIES, check_size


class Policy(ReadOnly):
    """Independent action probabilities: one (H, S, Ai) array an agent. With H = 1 it serves in every period.

    A policy with `labels` is matched to data and envs by label; one without is matched by index.
    """

    def __init__(self, probabilities: Sequence[ArrayLike], labels: Labels | None = None) -> None:
        arrays = [numeric(own, "probabilities") for own in probabilities]
        if not arrays or any(own.ndim != 3 or own.shape[:2] != arrays[0].shape[:2] or not own.size for own in arrays):
            shapes = [own.shape for own in arrays]
            raise ValueError(f"probabilities must be one (H, S, Ai) array an agent, got shapes {shapes}")
        self.probabilities = tuple(distributions(own, f"probabilities[{i}]") for i, own in enumerate(arrays))
        self.labels = labels and labels.expect(self.n_states, self.n_actions)

    @classmethod
    def from_actions(
        cls, actions: ArrayLike, n_actions: Sequence[int] | None = None, *, labels: Labels | None = None
    ) -> Self:
        """Return the pure policy that plays `actions`, (H, S, n) indices."""
        array = numeric(actions, "actions")
        if array.ndim != 3 or not array.size:
            raise ValueError(f"actions must have shape (H, S, n), got {array.shape}")
        if n_actions is None:
            largest = indices(array, "actions", MAX_ENTRIES).max((0, 1))
            n_actions = labels.n_actions if labels else (largest + 1).tolist()
        if len(n_actions) != array.shape[-1]:
            raise ValueError(f"actions has {array.shape[-1]} agents, but {len(n_actions)} are declared")
        check_size(array[..., 0].size * int(sum(n_actions)), MAX_ENTRIES, "action probabilities")
        chosen = indices(array, "actions", n_actions)
        return cls([chosen[..., i, None] == np.arange(size) for i, size in enumerate(n_actions)], labels)

    @classmethod
    def join(cls, policies: Sequence["Policy"]) -> Self:
        """Return the policy in which seat i plays as it does in `policies[i]`."""
        if not policies or len(policies) != policies[0].n_agents:
            raise ValueError(f"join needs one policy for each agent, got {len(policies)}")
        labels = next((policy.labels for policy in policies if policy.labels), None)
        common = labels or Labels.numbered(policies[0].n_states, np.max([p.n_actions for p in policies], 0).tolist())
        horizon = max(policy.horizon for policy in policies)
        return cls([policy.over(common, horizon).probabilities[i] for i, policy in enumerate(policies)], labels)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Policy":
        """Read a policy that `save` wrote."""
        from ..files.storage import read_policy

        return read_policy(path)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a .npz file, whole or not at all."""
        from ..files.storage import write_policy

        write_policy(self, path)

    @property
    def horizon(self) -> int:
        return int(self.probabilities[0].shape[0])

    @property
    def n_states(self) -> int:
        return int(self.probabilities[0].shape[1])

    @property
    def n_actions(self) -> tuple[int, ...]:
        return tuple(own.shape[2] for own in self.probabilities)

    @property
    def n_agents(self) -> int:
        return len(self.probabilities)

    @property
    def actions(self) -> Ints:
        """(H, S, n): the index of each agent's likeliest action, the first among equals."""
        return np.stack([own.argmax(-1) for own in self.probabilities], -1)

    def __call__(self, period: int, state: Any) -> tuple[Label, ...]:
        """Return the likeliest joint action in a state, both by label."""
        labels = self.labels or Labels.numbered(self.n_states, self.n_actions)
        if period < 0 or period >= self.horizon > 1:
            raise ValueError(f"the policy covers periods 0 to {self.horizon - 1}, got {period}")
        place = (min(period, self.horizon - 1), labels.states.locate(state))
        return labels.joint_label(own[place].argmax() for own in self.probabilities)

    def over(self, labels: Labels, horizon: int) -> "Policy":
        """Return this policy in the numbering of `labels`, for `horizon` periods.

        A policy that was learned from a sample may lack some states and actions. It plays uniformly in those states,
        and never plays those actions. Any other mismatch raises.
        """
        if 1 < self.horizon < horizon:
            raise ValueError(f"the policy covers {self.horizon} periods, but {horizon} are needed")
        if self.labels is None and (self.n_states, self.n_agents) != (labels.n_states, labels.n_agents):
            raise ValueError(
                f"the policy has {self.n_states} states and {self.n_agents} agents, "
                f"but {labels.n_states} and {labels.n_agents} are needed"
            )
        own = self.labels or labels
        rows = own.states.find_all(labels.states)
        if np.count_nonzero(rows >= 0) < min(own.n_states, labels.n_states):
            raise ValueError(
                f"the states do not match: {listing(own.states)} against {listing(labels.states)}"
                + naming_hint(own.states, labels.states)
            )
        tables = []
        for seat, axis in zip(own.seats(labels.agents), labels.actions, strict=True):
            known = self.probabilities[seat][:horizon, rows[rows >= 0]]
            block = np.zeros((horizon, known.shape[1], len(axis)))
            for action in np.flatnonzero(known.any((0, 1))):
                if action >= len(own.actions[seat]):
                    raise ValueError(f"the policy plays index {action}, but there is no such {axis.name}")
                if (column := axis.find(label := own.actions[seat][action])) < 0:
                    raise ValueError(
                        f"{label!r} is not a known {axis.name}; choose from {listing(axis)}"
                        + naming_hint(own.actions[seat], axis)
                    )
                block[..., column] = known[..., action]
            tables.append(np.full((horizon, labels.n_states, len(axis)), 1 / len(axis)))
            tables[-1][:, rows >= 0] = block
        return Policy(tables, labels)

    def __repr__(self) -> str:
        actions = " x ".join(map(str, self.n_actions))
        return f"Policy({self.horizon} periods, {self.n_states:,} states, actions {actions})"
