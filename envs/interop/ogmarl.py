"""OG-MARL's experience: a nested dict of (B, T, ...) arrays in which episodes lie end to end along T.

It stores no final observations. Its learners value the step in row t by row t + 1 unless `terminals` is set, and read
`truncations` only to reset their memory.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..data.dataset import Dataset
from ..values.arrays import Bools, Ints, first
from ..values.labels import Labels
from ..values.ties import Tie
from .exporting import Observed, check_same_play, exact_rewards, last_steps, legal_actions, one_hot, steps_of
from .importing import Arrays, ImportedLog, StateFunction, entry


def to_ogmarl(
    data: Dataset, *, like: Arrays | None = None, env: Any = None, dtype: DTypeLike = np.float32
) -> dict[str, Any]:
    """Return `data` as OG-MARL experience with B = 1.

    Args:
        data: The log, such as an attack's `result.data`.
        like: The experience that the data came from. It is returned with only its rewards replaced.
        env: The env that was logged. Its spaces say which observed numbers become one-hot vectors, and how wide.
        dtype: The type of the rewards. Rewards that it would round are refused.
    """
    steps = steps_of(data)
    rewards = exact_rewards(steps.rewards, dtype)
    if like is not None:
        actions = entry(like, "actions", "B, T, N")
        check_same_play(data, _lengths(_last_steps(like, actions.shape)), _flat(actions))
        return {**like, "rewards": rewards.reshape(actions.shape)}

    observed = Observed.of(data, env)
    observations, finals = np.split(observed.padded_inputs(), [data.n_steps])
    terminals = np.zeros(data.n_steps, bool)
    terminals[last_steps(data)] = True
    if not data.has_periods and data.n_steps == data.n_episodes:
        # Loose transitions count as episodes of one step, but a row may start where the one before it led.
        leads_to_next_row = observed.has_final[:-1] & (finals[:-1] == observations[1:]).all(axis=(1, 2))
        terminals[:-1] = steps.terminated[:-1] | ~leads_to_next_row
    states = one_hot(steps.states, data.n_states) if data.has_states else observations.reshape(data.n_steps, -1)
    return {
        "observations": observations[None],
        "actions": steps.actions[None].copy(),
        "rewards": rewards[None],
        "terminals": _for_each_agent(terminals, data.n_agents),
        "truncations": _for_each_agent(steps.truncated, data.n_agents),
        "infos": {"legals": legal_actions(data, np.float32)[None], "state": states[None].copy()},
    }


def from_ogmarl(
    experience: Arrays,
    *,
    tie: Tie | Literal["ask"] | None = "ask",
    labels: Labels | None = None,
    state_fn: StateFunction | None = None,
) -> Dataset:
    """Return the dataset in OG-MARL experience.

    A state is a distinct `infos["state"]`, or a distinct joint observation if there is none. Continuous vectors give
    a dataset without states, in which an episode's last step leads where OG-MARL's learners take it to lead.

    Args:
        experience: The nested dict of (B, T, ...) arrays.
        tie: "team", "zero-sum" or None. It must be given if the agents' rewards are always equal, because the layout
            does not say whether they share one.
        labels: The names of the agents, states and actions.
        state_fn: A function from a state vector to the label of its state.
    """
    actions = entry(experience, "actions", "B, T, N")
    last = _last_steps(experience, actions.shape)
    rewards = _flat(entry(experience, "rewards", "B, T, N", actions.shape))
    observations = _flat(entry(experience, "observations", "B, T, N, O", actions.shape))
    infos = experience.get("infos", {})
    if not isinstance(infos, Mapping | None):
        raise ValueError(f'infos must be a dict, which may hold "state" and "legals", got a {type(infos).__name__}')
    states = observations.reshape(len(observations), -1)
    if infos and "state" in infos:
        states = _flat(entry(infos, "state", "B, T, S", actions.shape[:2]))
    legal = _flat(entry(infos, "legals", "B, T, N, A", actions.shape)) if infos and "legals" in infos else None
    terminals, truncations = (np.array(_flat(flags)[last].all(1)) for flags in _flags(experience, actions.shape))
    log = ImportedLog(
        lengths=_lengths(last),
        terminated=terminals & ~truncations,
        actions=_flat(actions),
        rewards=rewards,
        observations=tuple(observations.swapaxes(0, 1)),
        next_observations=None,
        state_vectors=states,
        legal=legal,
    )
    if not log.has_states(labels, state_fn):
        next_rows = np.roll(observations, -1, axis=0)
        log = replace(log, terminated=terminals, next_observations=tuple(next_rows.swapaxes(0, 1)))
    return log.dataset(_declared_tie(tie, rewards), labels, state_fn)


def _declared_tie(tie: Tie | Literal["ask"] | None, rewards: NDArray[Any]) -> Tie | None:
    if tie != "ask":
        return tie
    if rewards.shape[1] > 1 and (rewards == rewards[:, :1]).all():
        raise ValueError(
            'the agents\' rewards are always equal. Pass tie="team" if they share one reward, which an attack must '
            "keep shared, or tie=None if each has its own"
        )
    return None


def _flags(experience: Arrays, shape: tuple[int, ...]) -> list[Bools]:
    return [entry(experience, key, "B, T, N", shape) != 0 for key in ("terminals", "truncations")]


def _last_steps(experience: Arrays, shape: tuple[int, ...]) -> Ints:
    """Return the flat place of each episode's last step. The end of a row ends an episode too."""
    if not isinstance(experience, Mapping):
        raise ValueError(f"OG-MARL experience is a dict of arrays, got a {type(experience).__name__}")
    done = np.logical_or(*_flags(experience, shape))
    ends = np.array(done.all(2))
    if (early := done.any(2) & ~ends).any():
        raise ValueError(f"at (B, T) = {first(early)} an agent is done before the others, which is not supported")
    _check_batch_first(ends)
    ends[:, -1] = True
    return np.flatnonzero(ends)


def _check_batch_first(ends: Bools) -> None:
    """Refuse (B, T) end flags whose rows stop in mid-episode while the first axis looks like time."""
    n_rows, n_columns = ends.shape
    first_axis_ends_episodes = n_rows > 1 and ends[-1].all()
    if not ends[:, -1].all() and (n_rows > n_columns or first_axis_ends_episodes):
        raise ValueError(
            f"the axes must be (B, T, N): batch, time, agent. These arrays seem to be stored time first, as they would "
            f"be {n_rows:,} rows of {n_columns:,} steps that stop in mid-episode. Swap their first two axes; or, if "
            "they are batch first, set truncations in the last step of each row"
        )


def _lengths(last: Ints) -> Ints:
    return np.diff(last, prepend=-1)


def _for_each_agent(flags: Bools, n_agents: int) -> NDArray[np.float32]:
    return np.repeat(flags[None, :, None], n_agents, axis=2).astype(np.float32)


def _flat(array: NDArray[Any]) -> NDArray[Any]:
    """Return a (B, T, ...) array as (B * T, ...)."""
    return array.reshape(-1, *array.shape[2:])
