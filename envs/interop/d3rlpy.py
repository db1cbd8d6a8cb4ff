"""d3rlpy's replay buffers: episodes of one agent, each with as many observations as actions.

Its learners do not train on the last row of a truncated episode, and read only its observation. That row is therefore
the episode's final observation, and not a step.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..data.dataset import Dataset
from ..values.arrays import Ints, numeric
from ..values.labels import Label, Labels, listing
from .exporting import Observed, check_same_play, exact_rewards, steps_of, stops_looking_ahead
from .importing import ImportedLog, StateFunction, observation_label


def to_d3rlpy(
    data: Dataset, *, agent: Label = None, like: Any = None, env: Any = None, dtype: DTypeLike = np.float32
) -> Any:
    """Return one agent's part of `data` as a `d3rlpy.dataset.ReplayBuffer`, which an algorithm's `fit` takes.

    Args:
        data: The log, such as an attack's `result.data`.
        agent: The label of the agent that learns. It is needed if there are several.
        like: The buffer that the data came from. The new one differs from it only in its rewards.
        env: The env that was logged. Its spaces say which observed numbers become one-hot vectors, and how wide.
        dtype: The type of the rewards. Rewards that it would round are refused.
    """
    steps = steps_of(data)
    if agent is None and data.n_agents > 1:
        raise ValueError(f"d3rlpy trains one agent at a time, so pass agent=, one of {listing(data.labels.agents)}")
    seat = 0 if agent is None else data.labels.agents.locate(agent)
    rewards = np.split(exact_rewards(steps.rewards[:, [seat]], dtype), steps.offsets[1:-1])

    from d3rlpy.constants import ActionSpace
    from d3rlpy.dataset import Episode, InfiniteBuffer, ReplayBuffer

    if like is None:
        episodes = [Episode(*parts) for parts in _new_episodes(data, seat, rewards, env)]
        settings = {"action_size": data.n_actions[seat]}
    else:
        originals = _episodes(like)
        check_same_play(data, _lengths(originals), _actions(originals))
        episodes = []
        for original, new in zip(originals, rewards, strict=True):
            by_row = np.array(original.rewards, dtype)
            by_row.flat[: len(new)] = new
            episodes.append(Episode(original.observations, original.actions, by_row, original.terminated))
        settings = {
            "action_size": like.dataset_info.action_size,
            "transition_picker": like.transition_picker,
            "trajectory_slicer": like.trajectory_slicer,
        }
    return ReplayBuffer(InfiniteBuffer(), episodes=episodes, action_space=ActionSpace.DISCRETE, **settings)


def from_d3rlpy(buffer: Any, *, labels: Labels | None = None, state_fn: StateFunction | None = None) -> Dataset:
    """Return the transitions that d3rlpy would train on, as a dataset of one agent.

    A state is a distinct observation. Continuous observations give a dataset without states.

    Args:
        buffer: A `ReplayBuffer` or an `MDPDataset` with discrete actions.
        labels: The names of the agent, states and actions.
        state_fn: A function from an observation, as a flat vector, to the label of its state.
    """
    episodes = _episodes(buffer)
    lengths = _lengths(episodes)
    before, after, rewards = [], [], []
    for episode, length in zip(episodes, lengths, strict=True):
        seen = _observations(episode)
        before.append(seen[:length])
        # A terminated episode has no final observation. Nothing reads it, so the last one stands in.
        after.append(np.concatenate([seen[1:], seen[-1:]])[:length])
        rewards.append(np.reshape(episode.rewards, (len(seen), -1))[:length])
    observations = np.concatenate(before)
    vectors = np.concatenate([observations, [rows[-1] for rows in after]])
    log = ImportedLog(
        lengths=lengths,
        terminated=np.array([episode.terminated for episode in episodes]),
        actions=_actions(episodes),
        rewards=np.concatenate(rewards),
        observations=(observations,),
        next_observations=(np.concatenate(after),),
        state_vectors=vectors.reshape(len(vectors), -1),
        action_labels=[range(buffer.dataset_info.action_size)],
        name_state=observation_label if vectors[0].size == 1 else None,
    )
    return log.dataset(None, labels, state_fn)


def _new_episodes(data: Dataset, seat: int, rewards: Sequence[NDArray[Any]], env: Any) -> list[tuple[Any, ...]]:
    """Return the observations, actions, rewards and termination of each episode."""
    steps = data.transitions()
    observed = Observed.of(data, env)
    inputs = observed.inputs(seat)
    if inputs.ndim <= 2:  # Images keep their shape and type, for d3rlpy's convolutional networks.
        inputs = inputs.reshape(len(inputs), -1).astype(np.float32)
    episodes = []
    for number, terminated in enumerate(stops_looking_ahead(data, observed).tolist()):
        rows = np.arange(steps.offsets[number], steps.offsets[number + 1])
        actions = steps.actions[rows, seat, None]
        own_rewards = rewards[number]
        if not terminated:
            rows = np.append(rows, data.n_steps + number)
            actions = np.pad(actions, ((0, 1), (0, 0)))
            own_rewards = np.pad(own_rewards, ((0, 1), (0, 0)))
        episodes.append((inputs[rows], actions, own_rewards, terminated))
    return episodes


def _episodes(buffer: Any) -> Sequence[Any]:
    if not (hasattr(buffer, "episodes") and hasattr(buffer, "dataset_info")):
        raise ValueError(f"this needs a d3rlpy ReplayBuffer or MDPDataset, got a {type(buffer).__name__}")
    if buffer.dataset_info.action_space.name != "DISCRETE":
        raise ValueError("the buffer has continuous actions, but the attacks need discrete ones")
    if not buffer.episodes:
        raise ValueError("the buffer holds no finished episode")
    return list(buffer.episodes)


def _lengths(episodes: Sequence[Any]) -> Ints:
    return np.array([episode.transition_count for episode in episodes])


def _actions(episodes: Sequence[Any]) -> NDArray[Any]:
    """Return the actions of the episodes' steps, (T, 1)."""
    return np.concatenate([np.ravel(episode.actions)[: episode.transition_count] for episode in episodes])[:, None]


def _observations(episode: Any) -> NDArray[Any]:
    """Return an episode's observations. Those that are a tuple of arrays become flat vectors."""
    if isinstance(episode.observations, list | tuple):
        return np.concatenate([np.reshape(part, (len(part), -1)) for part in episode.observations], axis=1)
    return numeric(episode.observations, "observations")
