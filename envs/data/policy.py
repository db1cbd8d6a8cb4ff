"""A Markov policy for each agent."""

from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..files.archive import read_archive, write_archive
from ..files.stored_labels import pack_labels, pack_state_source, unpack_labels, unpack_state_source
from ..values.arrays import Floats, Ints, ReadOnly, count, distributions, indices, locked, numeric
from ..values.labels import Axis, Label, Labels, checked_labels, listing, naming_hint
from ..values.limits import MAX_ENTRIES, MAX_LABELS, MAX_REWARDS, check_size
from ..values.stages import Stages
from ..values.steps import StateSource


class Policy(ReadOnly):
    """Independent action probabilities for each agent, by period and state. With H = 1 it serves in every period.

    It keeps a row for each stage that it knows, and plays uniformly in the others.

    Args:
        probabilities: One (H, S, Ai) array per agent.
        labels: With them, the policy is matched to data and envs by label; without, by index.
        state_source: How the states were read from the env, so that the policy can be played there again.
    """

    stages: Stages
    """The P (period, state) pairs that it knows."""
    rows: tuple[Floats, ...]
    """One (P, Ai) array per agent."""
    labels: Labels | None
    state_source: StateSource | None

    def __init__(
        self,
        probabilities: Sequence[ArrayLike],
        labels: Labels | None = None,
        *,
        state_source: StateSource | None = None,
    ) -> None:
        tables = [numeric(own, "probabilities") for own in probabilities] if np.iterable(probabilities) else []
        if not tables or any(own.ndim != 3 or own.shape[:2] != tables[0].shape[:2] or not own.size for own in tables):
            shapes = [own.shape for own in tables]
            raise ValueError(f"probabilities must be one (H, S, Ai) array per agent, got shapes {shapes}")
        stages = Stages.every(tables[0].shape[:2])
        checked = [distributions(own, f"probabilities[{agent}]") for agent, own in enumerate(tables)]
        self._fill(stages, [own.reshape(len(stages), -1) for own in checked], labels, state_source)

    def _fill(self, stages: Stages, rows: Sequence[Floats], labels: Labels | None, source: StateSource | None) -> Self:
        labels = checked_labels(labels)
        self.stages = stages
        self.rows = tuple(map(locked, rows))
        self.labels = labels and labels.expect(self.n_states, self.n_actions)
        self.state_source = source
        return self

    @classmethod
    def from_stages(
        cls,
        stages: Stages,
        rows: Sequence[ArrayLike],
        labels: Labels | None = None,
        *,
        state_source: StateSource | None = None,
    ) -> Self:
        """Return the policy that plays `rows`, one (P, Ai) array per agent, in `stages`, such as `data.stages`."""
        shapes = [np.shape(own) for own in rows]
        if not shapes or any(shape[:-1] != (len(stages),) for shape in shapes):
            raise ValueError(f"rows must be one (P, Ai) array per agent, with P = {len(stages)}, got shapes {shapes}")
        checked = [distributions(own, f"rows[{agent}]") for agent, own in enumerate(rows)]
        return cls.__new__(cls)._fill(stages, checked, labels, state_source)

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
            n_actions = labels.n_actions if isinstance(labels, Labels) else (largest + 1).tolist()
        if len(n_actions) != array.shape[-1]:
            raise ValueError(f"actions has {array.shape[-1]} agents, but {len(n_actions)} are declared")
        check_size(array[..., 0].size * int(sum(n_actions)), MAX_ENTRIES, "action probabilities")
        chosen = indices(array, "actions", n_actions)
        return cls([chosen[..., i, None] == np.arange(size) for i, size in enumerate(n_actions)], labels)

    @classmethod
    def join(cls, policies: Sequence["Policy"]) -> Self:
        """Return the policy in which seat i plays as it does in `policies[i]`."""
        if not all(isinstance(policy, Policy) for policy in policies):
            raise ValueError(f"join needs a list of Policy objects, got {policies!r}")
        if not policies or len(policies) != policies[0].n_agents:
            raise ValueError(f"join needs one policy for each agent, got {len(policies)}")
        labels = next((policy.labels for policy in policies if policy.labels), None)
        source = next((policy.state_source for policy in policies if policy.state_source), None)
        most_actions = np.max([policy.n_actions for policy in policies], 0).tolist()
        common = labels or Labels.numbered(policies[0].n_states, most_actions)
        horizon = max(policy.horizon for policy in policies)
        aligned = [policy.over(common, horizon) for policy in policies]
        known = np.unique(np.concatenate([policy.stages.keys for policy in aligned]))
        stages = Stages((horizon, common.n_states), locked(known))
        rows = [policy.at(stages.periods, stages.states)[seat] for seat, policy in enumerate(aligned)]
        return cls.from_stages(stages, rows, labels, state_source=source)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a policy that `save` wrote."""
        with read_archive(path, "policy") as entries:
            labels = None if entries["labels"] is None else unpack_labels(entries["labels"])
            agents = range(entries["n_agents"])
            if "stages" not in entries:  # Version 1 stored whole tables.
                return cls([entries[f"probabilities/{agent}"] for agent in agents], labels)
            stages = _stored_stages(entries["shape"], entries["stages"])
            rows = [entries[f"rows/{agent}"] for agent in agents]
            source = unpack_state_source(entries["state_source"])
            return cls.from_stages(stages, rows, labels, state_source=source)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a .npz file, whole or not at all. It records that a `state_fn` was used, but not the function."""
        entries = {
            "n_agents": self.n_agents,
            "labels": self.labels and pack_labels(self.labels),
            "state_source": pack_state_source(self.state_source),
            "shape": [self.horizon, self.n_states],
            "stages": self.stages.keys,
        }
        write_archive(path, "policy", entries | {f"rows/{agent}": own for agent, own in enumerate(self.rows)})

    @property
    def horizon(self) -> int:
        return self.stages.shape[0]

    @property
    def n_states(self) -> int:
        return self.stages.shape[1]

    @property
    def n_actions(self) -> tuple[int, ...]:
        return tuple(own.shape[1] for own in self.rows)

    @property
    def n_agents(self) -> int:
        return len(self.rows)

    @cached_property
    def probabilities(self) -> tuple[Floats, ...]:
        """One (H, S, Ai) array per agent. They are built when first asked for; `at` needs no such tables."""
        return tuple(locked(self.stages.dense(own, 1 / own.shape[1])) for own in self.rows)

    @property
    def actions(self) -> Ints:
        """(H, S, n): the index of each agent's likeliest action, the first among equals."""
        return self.stages.dense(np.stack([own.argmax(1) for own in self.rows], 1))

    def at(self, periods: ArrayLike, states: ArrayLike) -> tuple[Floats, ...]:
        """Return one (..., Ai) array of probabilities per agent, for periods and state indices that broadcast.

        Play is uniform wherever the policy has no row, as for the state -1.
        """
        periods, states = np.broadcast_arrays(periods if self.horizon > 1 else np.zeros_like(periods), states)
        states = np.where(states < self.n_states, states, -1)
        found = self.stages.find(periods, states) if len(self.stages) else np.full(states.shape, -1)
        known = found >= 0
        chances = tuple(np.full((*found.shape, size), 1 / size) for size in self.n_actions)
        for own, rows in zip(chances, self.rows, strict=True):
            own[known] = rows[found[known]]
        return chances

    def in_stages(self, labels: Labels, stages: Stages) -> tuple[Floats, ...]:
        """Return one (P, Ai) array per agent, for the `labels` and `stages` of a dataset, a game or a model."""
        self.require_horizon(stages.shape[0])
        return self.relabelled(labels).at(stages.periods, stages.states)

    def __call__(self, period: int, state: Any) -> tuple[Label, ...]:
        """Return the likeliest joint action in a state, both by label."""
        labels = self.labels or Labels.numbered(self.n_states, self.n_actions)
        if count(period, "period", least=0) >= self.horizon > 1:
            raise ValueError(f"the policy covers periods 0 to {self.horizon - 1}, got {period}")
        return labels.joint_label(own.argmax() for own in self.at(period, labels.states.locate(state)))

    def require_horizon(self, horizon: int) -> None:
        """Raise unless the policy covers this many periods."""
        if 1 < self.horizon < horizon:
            raise ValueError(f"the policy covers {self.horizon} periods, but {horizon} are needed")

    def relabelled(self, labels: Labels) -> "Policy":
        """Return this policy in the numbering of `labels`.

        A policy that was learned from a sample may lack some states and actions. It plays uniformly in those states,
        and elsewhere never plays those actions. Any other mismatch raises.
        """
        if labels is self.labels:
            return self
        if self.labels is None and (self.n_states, self.n_agents) != (labels.n_states, labels.n_agents):
            raise ValueError(
                f"the policy has {self.n_states} states and {self.n_agents} agents, "
                f"but {labels.n_states} and {labels.n_agents} are needed"
            )
        own = self.labels or labels
        sampled = self.state_source is not None and self.state_source.kind != "state"
        states = _matching_states(own.states, labels.states, sampled)[self.stages.states]
        keys = self.stages.periods * labels.n_states + states
        kept = np.flatnonzero(states >= 0)
        kept = kept[np.argsort(keys[kept])]
        rows = [
            _with_actions(self.rows[seat][kept], own.actions[seat], axis)
            for seat, axis in zip(own.seats(labels.agents), labels.actions, strict=True)
        ]
        stages = Stages((self.horizon, labels.n_states), locked(keys[kept]))
        return Policy.from_stages(stages, rows, labels, state_source=self.state_source)

    def over(self, labels: Labels, horizon: int) -> "Policy":
        """Return this policy `relabelled`, and cut or repeated so that it has `horizon` periods."""
        self.require_horizon(horizon)
        policy = self.relabelled(labels)
        known = policy.stages
        if policy.horizon == 1:
            keys = np.ravel(np.arange(horizon)[:, None] * labels.n_states + known.keys)
        else:
            keys = known.keys[: known.edges[horizon]]
        stages = Stages((horizon, labels.n_states), locked(keys))
        rows = policy.at(stages.periods, stages.states)
        return Policy.from_stages(stages, rows, labels, state_source=self.state_source)

    def __repr__(self) -> str:
        actions = " x ".join(map(str, self.n_actions))
        return f"Policy({self.horizon} periods, {self.n_states:,} states, actions {actions})"


def _matching_states(own: Axis, other: Axis, sampled: bool) -> Ints:
    """Return the index in `other` of each of a policy's `own` states, or -1.

    One of the two must hold the other, unless they are `sampled` from what an env showed. Two such logs need only
    overlap.
    """
    found = other.find_all(own)
    if np.count_nonzero(found >= 0) < (1 if sampled else min(len(own), len(other))):
        raise ValueError(f"the states do not match: {listing(own)} against {listing(other)}" + naming_hint(own, other))
    return found


def _with_actions(rows: Floats, own: Axis, other: Axis) -> Floats:
    """Return one agent's `rows`, whose columns are its `own` actions, with a column for each of the `other` ones."""
    moved = np.zeros((len(rows), len(other)))
    for action in np.flatnonzero(rows.any(0)):
        if action >= len(own):
            raise ValueError(f"the policy plays index {action}, but there is no such {other.name}")
        column = other.find(own[action])
        if column < 0:
            raise ValueError(
                f"{own[action]!r} is not a known {other.name}; choose from {listing(other)}" + naming_hint(own, other)
            )
        moved[:, column] = rows[:, action]
    return moved


def _stored_stages(shape: Any, keys: Any) -> Stages:
    """Return the stages that an archive lists, after checking them."""
    horizon, n_states = (count(size, "each size of the policy") for size in shape)
    check_size(horizon, MAX_REWARDS, "periods")
    check_size(n_states, MAX_LABELS, "states")
    keys = numeric(keys, "stages").astype(np.intp)
    if keys.ndim != 1 or not keys.size or np.any(np.diff(keys, prepend=-1, append=horizon * n_states) <= 0):
        raise ValueError("the archive is damaged: its stages are out of order or out of range")
    return Stages((horizon, n_states), locked(keys))
