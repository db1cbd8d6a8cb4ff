"""The attacker's target, in any of its forms, as an (H, S, n) array of action indices with -1 in free states."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ...envs import Labels, Policy
from ...envs.values.arrays import Bools, Ints, ReadOnly, first, indices, locked
from ...envs.values.limits import check_cells

Unseen = Literal["error", "avoided"]


@dataclass(frozen=True, eq=False)
class Restricted(ReadOnly):
    """A target from which `restrict` has freed the states that the data cannot support."""

    actions: Ints
    """(H, S, n), with -1 in free states."""
    labels: Labels
    unseen: Unseen
    """The rule that it was restricted under, which `attack` and `certify` then take as their default."""
    share: float
    """The share of the target's visited (period, state) pairs that were kept."""
    share_by_visits: float
    """The same, weighted by visits."""

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.actions, dtype, copy=copy)

    def __repr__(self) -> str:
        return f"Restricted(keeps {self.share:.1%} of the visited states, and {self.share_by_visits:.1%} of the visits)"


Target = Sequence[Any] | Mapping[Any, Any] | NDArray[Any] | Policy | Restricted | Callable[[int, Any], Any]


def resolve(target: Target, labels: Labels, horizon: int, visited: Bools | None = None) -> Ints:
    """Return `target` as indices. With `visited`, (H, S), a function or a policy need only be defined there."""
    check_cells(horizon, labels.n_states, labels.n_actions)
    visited = np.ones((horizon, labels.n_states), bool) if visited is None else visited
    if isinstance(target, Restricted):
        if target.labels != labels:
            raise ValueError("the target was restricted on data with other labels; restrict it again on this data")
        target = target.actions
    if isinstance(target, Policy):
        table = _of_policy(target.over(labels, horizon), visited)
    elif isinstance(target, np.ndarray) and target.dtype.kind in "iuf":
        table = _of_array(target, labels, horizon)
    elif callable(target):
        table = _of_function(target, labels, visited)
    elif _is_nested(target, depth=3):
        raise ValueError("a list holds one joint action, by label; give a table of action indices as np.array(target)")
    else:
        table = np.full((*visited.shape, labels.n_agents), _joint(target, labels))
    return locked(table)


def _is_nested(value: object, depth: int) -> bool:
    return depth == 0 or (isinstance(value, list) and bool(value) and _is_nested(value[0], depth - 1))


def _joint(joint: Any, labels: Labels) -> tuple[int, ...]:
    """Return the indices of one joint action: labels in seat order or by agent, or a lone agent's one label."""
    if isinstance(joint, Mapping):
        joint = [list(joint.values())[k] for k in np.argsort(labels.seats(list(joint)))]
    elif labels.n_agents == 1 and labels.actions[0].find(joint) >= 0:
        joint = [joint]
    if isinstance(joint, str) or not isinstance(joint, Sequence | np.ndarray) or getattr(joint, "ndim", 1) == 0:
        example = labels.joint_label([0] * labels.n_agents)
        raise ValueError(f"a target action needs one label an agent, such as {example}; got {joint!r}")
    return labels.joint_index(list(joint))


def _of_array(target: NDArray[Any], labels: Labels, horizon: int) -> Ints:
    shape = (horizon, labels.n_states, labels.n_agents)
    if target.shape not in (shape, (1, *shape[1:]), shape[1:], shape[2:]):
        raise ValueError(f"a target array must have shape (H, S, n) = {shape}, (S, n) or (n,), got {target.shape}")
    table = np.array(np.broadcast_to(indices(target, "target", labels.n_actions, lowest=-1), shape), np.intp)
    mixed = (table < 0).any(-1) & (table >= 0).any(-1)
    if mixed.any():
        raise ValueError(f"the target frees only some agents in {labels.describe(*first(mixed))}; free all or none")
    return table


def _of_policy(policy: Policy, visited: Bools) -> Ints:
    assert policy.labels is not None
    pure = np.all([own.max(-1) >= 1 - 1e-9 for own in policy.probabilities], 0)
    if (visited & ~pure).any():
        raise ValueError(f"a target must be pure, but it mixes in {policy.labels.describe(*first(visited & ~pure))}")
    return np.where(pure[..., None], policy.actions, -1)


def _of_function(target: Callable[[int, Any], Any], labels: Labels, visited: Bools) -> Ints:
    table = np.full((*visited.shape, labels.n_agents), -1)
    for period, state in np.argwhere(visited).tolist():
        joint = target(period, labels.states[state])
        if joint is not None:
            try:
                table[period, state] = _joint(joint, labels)
            except ValueError as error:
                raise ValueError(f"the target in {labels.describe(period, state)}: {error}") from None
    return table


def on_target(target: Ints, n_actions: tuple[int, ...]) -> Bools:
    """Return (n, H, S, *A): whether each agent plays its target action in each cell. None does in a free state."""
    wanted = np.moveaxis(target, -1, 0).reshape(len(n_actions), *target.shape[:2], *[1] * len(n_actions))
    played: Bools = wanted == np.indices(n_actions, np.int32)[:, None, None]
    return played
