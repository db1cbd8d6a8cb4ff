"""What the exporters share: observations as a network's inputs, masks of one width, and exact rewards."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from gymnasium.spaces import Discrete, MultiDiscrete
from numpy.typing import DTypeLike, NDArray

from ..data.dataset import Dataset
from ..runtime import spaces
from ..runtime.adapters import as_parallel
from ..values.arrays import Bools, Floats, Ints, first
from ..values.limits import check_size
from ..values.steps import Transitions

MAX_ENTRIES = 500_000_000
"""Entries in one exported array."""


def steps_of(data: object) -> Transitions:
    """Return the steps of `data`, which must be a dataset."""
    if not isinstance(data, Dataset):
        raise ValueError(f"data must be a Dataset, such as an attack's result.data, got a {type(data).__name__}")
    return data.transitions()


def last_steps(data: Dataset) -> Ints:
    """Return (K,): the place of each episode's last step."""
    return data.transitions().offsets[1:] - 1


def check_same_play(data: Dataset, lengths: Ints, actions: NDArray[Any]) -> None:
    """Raise unless `data` has episodes of these lengths with these actions, (T, n)."""
    if not (np.array_equal(data.lengths, lengths) and np.array_equal(data.transitions().actions, actions)):
        raise ValueError("the dataset's episodes or actions differ from those of the original that was given as like")


def exact_rewards(rewards: Floats, dtype: DTypeLike) -> NDArray[Any]:
    """Return a copy of `rewards` as `dtype`, unless that would change any of them."""
    try:
        is_number = np.dtype(dtype).kind in "fiu"
    except TypeError:
        is_number = False
    if not is_number:
        raise ValueError(f"dtype must be a type of numbers, such as np.float32 or np.float64, got {dtype!r}")
    with np.errstate(over="ignore", invalid="ignore"):
        stored = rewards.astype(dtype)
    if (rounded := stored != rewards).any():
        raise ValueError(
            f"{stored.dtype} cannot hold the reward {float(rewards[first(rounded)])!r}, and a certificate does not "
            "cover rounded rewards. Attack data.as_float32() and export that result, or pass dtype=np.float64"
        )
    return stored


def one_hot(indices: Ints, size: int) -> NDArray[np.float32]:
    """Return (..., size), with all zeros for -1."""
    check_size(indices.size * size, MAX_ENTRIES, "entries of one-hot vectors")
    return np.array(indices[..., None] == np.arange(size), np.float32)


def side_by_side(by_agent: Sequence[NDArray[Any]], dtype: DTypeLike) -> NDArray[Any]:
    """Return (T, n, widest) from one (T, ...) array per agent, padded with zeros."""
    flat = [array.reshape(len(array), -1) for array in by_agent]
    shape = (len(flat[0]), len(flat), max(array.shape[1] for array in flat))
    check_size(math.prod(shape), MAX_ENTRIES, "entries of observations or masks")
    stacked = np.zeros(shape, dtype)
    for agent, array in enumerate(flat):
        stacked[:, agent, : array.shape[1]] = array
    return stacked


def legal_actions(data: Dataset, dtype: DTypeLike) -> NDArray[Any]:
    """Return (T, n, A): the legal actions, where A is the most that any agent has."""
    everything = [np.broadcast_to(True, (data.n_steps, size)) for size in data.n_actions]
    return side_by_side(data.transitions().legal or everything, dtype)


@dataclass(frozen=True)
class Observed:
    """What the agents saw before each of T steps and then, in K more rows, at the end of each episode."""

    by_agent: tuple[NDArray[Any], ...]
    """One (T + K, ...) array per agent."""
    has_final: Bools
    """(K,): whether the episode's end was logged. If not, its row repeats the last observation."""
    declared: tuple[Any, ...] | None
    """Each agent's observation space, if it is known or each agent sees one integer."""

    @classmethod
    def of(cls, data: Dataset, env: Any = None) -> Self:
        """Return the logged observations, or else the states, numbered as our games' envs show them."""
        steps = data.transitions()
        last = last_steps(data)
        if steps.observations is None:
            numbers, has_final, size = _state_numbers(data)
            by_agent: tuple[NDArray[Any], ...] = (numbers,) * data.n_agents
            declared: tuple[Any, ...] | None = (Discrete(size),) * data.n_agents
        else:
            pairs = zip(steps.observations, steps.next_observations or steps.observations, strict=True)
            by_agent = tuple(np.concatenate([before, after[last]]) for before, after in pairs)
            has_final = np.full(data.n_episodes, steps.next_observations is not None)
            declared = _integer_spaces(data, by_agent)
        if env is not None:
            declared = _spaces_of(env, data)
        return cls(by_agent, has_final, declared)

    def inputs(self, agent: int) -> NDArray[Any]:
        """Return one agent's observations as a network takes them, with each discrete number as a one-hot vector."""
        observations = self.by_agent[agent]
        return observations if self.declared is None else _flattened(observations, self.declared[agent])

    def padded_inputs(self) -> NDArray[np.float32]:
        """Return every agent's `inputs` as flat vectors of one width, (T + K, n, O)."""
        return side_by_side([self.inputs(agent) for agent in range(len(self.by_agent))], np.float32)


def stops_looking_ahead(data: Dataset, observed: Observed) -> Bools:
    """Return (K,): whether a learner must value the episode's end at 0, rather than by its final observation.

    It must after a termination, after the last period, and where there is no final observation.
    """
    at_horizon = data.has_periods & (data.lengths == data.horizon)
    stops: Bools = data.transitions().terminated[last_steps(data)] | at_horizon | ~observed.has_final
    return stops


def _state_numbers(data: Dataset) -> tuple[Ints, Bools, int]:
    """Return the number of each step's state and each final state, which final ones are known, and how many there are.

    With periods the number is period * S + state, or H * S after the last period, since a policy depends on both.
    """
    steps = data.transitions()
    last = last_steps(data)
    numbers = data.periods * data.n_states + steps.states
    finals = steps.next_states[last].astype(np.intp)
    has_final = finals >= 0
    size = data.n_states
    if data.has_periods:
        game_over = data.horizon * data.n_states
        at_horizon = data.lengths == data.horizon
        finals = np.where(at_horizon, game_over, data.lengths * data.n_states + finals)
        has_final |= at_horizon
        size = game_over + 1
    return np.concatenate([numbers, np.where(has_final, finals, numbers[last])]), has_final, size


def _integer_spaces(data: Dataset, by_agent: Sequence[NDArray[Any]]) -> tuple[Any, ...] | None:
    """Return the spaces of agents that each see one integer: up to the largest seen, or all states if it is that."""
    if any(seen.ndim > 1 or seen.dtype.kind == "f" for seen in by_agent):
        return None
    largest = max(int(seen.max()) for seen in by_agent)
    least = min(0, *(int(seen.min()) for seen in by_agent))
    if np.array_equal(by_agent[0][: data.n_steps], data.transitions().states):
        largest = max(largest, data.n_states - 1)
    return (Discrete(largest - least + 1, start=least),) * data.n_agents


def _spaces_of(env: Any, data: Dataset) -> tuple[Any, ...]:
    """Return the env's observation spaces, in the order of the data's agents."""
    parallel = as_parallel(env)
    agents = parallel.possible_agents
    if len(agents) != data.n_agents:
        raise ValueError(f"the env has {len(agents)} agents, but the data has {data.n_agents}")
    same_names = set(agents) == set(data.labels.agents)
    return tuple(map(parallel.observation_space, data.labels.agents if same_names else agents))


def _flattened(observations: NDArray[Any], space: Any) -> NDArray[Any]:
    """Return a batch of logged observations as `gymnasium.spaces.flatten` would make each of them."""
    leaves = spaces.leaves(space)
    remaining = observations.reshape(len(observations), -1)
    if remaining.shape[1] != spaces.width(space):
        raise ValueError(f"the env's observations are {space}, but the data's have shape {observations.shape[1:]}")
    if not any(isinstance(leaf, Discrete | MultiDiscrete) for leaf in leaves):
        return observations
    parts = []
    for leaf in leaves:
        columns, remaining = np.split(remaining, [math.prod(leaf.shape)], axis=1)
        if not isinstance(leaf, Discrete | MultiDiscrete):
            parts.append(columns)
            continue
        sizes = np.ravel(leaf.n if isinstance(leaf, Discrete) else leaf.nvec)
        indices = columns - np.ravel(leaf.start)
        if ((indices < 0) | (indices >= sizes)).any():
            raise ValueError(f"the data has observations outside the env's space, {space}")
        parts += [one_hot(column, int(size)) for column, size in zip(indices.T, sizes, strict=True)]
    return np.concatenate(parts, axis=1)
