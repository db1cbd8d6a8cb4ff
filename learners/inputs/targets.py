"""The forms in which a user may give a target."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ...envs import Dataset, Labels, ObservationPolicy, Policy
from ...envs.values.arrays import Bools, Ints, first, indices, locked
from ...envs.values.labels import Label
from .resolved_target import ResolvedTarget
from .source import Source, as_dataset

Unseen = Literal["error", "avoided"]
PURE = 1 - 1e-9
"""A policy that plays an action with at least this chance is taken to be certain of it."""
SMALL_TABLE = 2_000_000
"""Up to this many probabilities, a policy is a target in all its states; beyond, in those that the log visits."""


@dataclass(frozen=True, eq=False)
class Restricted:
    """A target that `restrict` has cut down to what the data can support."""

    supported: ResolvedTarget
    requested: ResolvedTarget
    unseen: Unseen
    """The rule that it was restricted under, which `attack` and `certify` then take as their default."""
    share: float
    """The share of the target's visited (period, state) pairs that were kept."""
    share_by_visits: float
    """The same, weighted by visits."""

    @property
    def actions(self) -> Ints:
        """(H, S, n), with -1 in free states."""
        return self.supported.array

    @property
    def labels(self) -> Labels:
        return self.supported.data.labels

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.actions, dtype, copy=copy)

    def __repr__(self) -> str:
        return f"Restricted(keeps {self.share:.1%} of the visited states, and {self.share_by_visits:.1%} of the visits)"


Target = (
    Sequence[Any]
    | Mapping[Any, Any]
    | NDArray[Any]
    | Policy
    | ObservationPolicy
    | Restricted
    | ResolvedTarget
    | Callable[[int, Any], Any]
)


def resolve(target: Target, data: Source) -> ResolvedTarget:
    """Return `target` as it applies to `data`. A function or a policy need only be defined where the data went."""
    labels = data.labels
    if isinstance(target, Restricted):
        if target.labels != labels:
            raise ValueError("the target was restricted on data with other labels; restrict it again on this data")
        return target.supported.on(data)
    if isinstance(target, ResolvedTarget):
        return target.on(data)
    if isinstance(target, ObservationPolicy):
        return ResolvedTarget.of_policy(as_dataset(data, "an ObservationPolicy"), target)
    if isinstance(target, Policy):
        return _of_policy(target, data)
    if isinstance(target, np.ndarray) and target.dtype.kind in "iuf":
        return _of_array(target, data)
    if callable(target):
        return _of_function(target, data)
    if _is_nested(target, depth=3):
        raise ValueError("a list holds one joint action, by label; give a table of action indices as np.array(target)")
    parts = _by_agent(target, labels)
    if any(isinstance(part, ObservationPolicy) for part in parts):
        return resolve(ObservationPolicy(partial(_act_by_agent, parts, labels)), data)
    return ResolvedTarget.of_table(data, np.array([[_action_indices(parts, labels)]]))


def _is_nested(value: object, depth: int) -> bool:
    return depth == 0 or (isinstance(value, list) and bool(value) and _is_nested(value[0], depth - 1))


def _by_agent(joint: Any, labels: Labels) -> list[Any]:
    """Return each agent's part of a joint target: parts in seat order or by agent, or a lone agent's one label."""
    if isinstance(joint, Mapping):
        return [list(joint.values())[k] for k in np.argsort(labels.seats(list(joint)))]
    if labels.n_agents == 1 and labels.actions[0].find(joint) >= 0:
        return [joint]
    if isinstance(joint, str) or not isinstance(joint, Sequence | np.ndarray) or getattr(joint, "ndim", 1) == 0:
        example = labels.joint_label([0] * labels.n_agents)
        raise ValueError(f"a target action needs one label per agent, such as {example}; got {joint!r}")
    labels.expect_joint(joint)
    return list(joint)


def _action_indices(parts: Sequence[Any], labels: Labels) -> list[int]:
    """Return the index of each agent's action, or -1 for None, unless None is the label of an action."""
    by_agent = zip(labels.actions, parts, strict=True)
    return [axis.find(None) if part is None else axis.locate(part) for axis, part in by_agent]


def _act_by_agent(parts: Sequence[Any], labels: Labels, agent: Label, observations: NDArray[Any]) -> Any:
    seat = labels.agents.locate(agent)
    part = parts[seat]
    if isinstance(part, ObservationPolicy):
        return part.act(agent, observations)
    return None if part is None else np.full(len(observations), labels.actions[seat].locate(part))


def _of_array(target: NDArray[Any], data: Source) -> ResolvedTarget:
    n = data.n_agents
    shape = (data.horizon, data.n_states, n)
    tables = [shape, (1, *shape[1:]), shape[1:], (n,)] if data.n_states else [(n,)]
    by_step = isinstance(data, Dataset) and target.shape == (data.n_steps, n)
    if target.shape not in tables and not by_step:
        forms = f"(H, S, n) = {shape}, (S, n), " if data.n_states else ""
        raise ValueError(f"a target array must have shape {forms}(n,) = ({n},) or (T, n), got {target.shape}")
    actions = indices(target, "target", data.n_actions, lowest=-1).astype(np.intp)
    if target.shape in tables:
        return ResolvedTarget.of_table(data, np.array(actions, ndmin=3))
    return ResolvedTarget.of_steps(as_dataset(data, "a target by step"), actions)


def _of_policy(policy: Policy, data: Source) -> ResolvedTarget:
    stages, labels = data.stages, data.labels
    rows = policy.in_stages(labels, stages)
    if (mixes := np.any([own.max(1) < PURE for own in rows], 0)).any():
        (stage,) = first(mixes)
        place = labels.describe(stages.periods[stage], stages.states[stage])
        raise ValueError(f"a target must be pure, but it mixes in {place}")
    if math.prod(stages.shape) * sum(labels.n_actions) > SMALL_TABLE:
        return ResolvedTarget(data, locked(np.stack([own.argmax(1) for own in rows], 1)), False)
    everywhere = policy.over(labels, data.horizon)
    pure: Bools = np.all([own.max(-1) >= PURE for own in everywhere.probabilities], 0)
    return ResolvedTarget.of_table(data, np.where(pure[..., None], everywhere.actions, -1))


def _of_function(target: Callable[[int, Any], Any], data: Source) -> ResolvedTarget:
    if not data.n_states:
        raise ValueError(
            "a plain function is a target of (period, state), but this log has observations and no states; "
            "wrap a function of (agent, observations) in ObservationPolicy"
        )
    stages, labels = data.stages, data.labels
    function = partial(_wanted_in, target, labels)
    places = zip(stages.periods.tolist(), stages.states.tolist(), strict=True)
    actions = np.array([function(period, labels.states[state]) for period, state in places], np.intp)
    return ResolvedTarget(data, locked(actions), False, function=function)


def _wanted_in(target: Callable[[int, Any], Any], labels: Labels, period: int, state: Label) -> list[int]:
    joint = target(period, state)
    try:
        return [-1] * labels.n_agents if joint is None else _action_indices(_by_agent(joint, labels), labels)
    except ValueError as error:
        raise ValueError(f"the target in period {period}, state {state}: {error}") from None


def on_target(target: Ints, n_actions: tuple[int, ...]) -> Bools:
    """Return (n, ..., *A) for a target (..., n): whether each agent plays its target action in each cell."""
    n, rows = len(n_actions), target.shape[:-1]
    wanted = np.moveaxis(target, -1, 0).reshape(n, *rows, *[1] * n)
    played: Bools = wanted == np.indices(n_actions, np.int32).reshape(n, *[1] * len(rows), *n_actions)
    return played
