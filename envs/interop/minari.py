"""Minari's datasets: episodes with T actions and T + 1 observations, kept in a local store under an id.

Minari knows one agent. Several are stored as one whose action has a part per agent, and whose reward is a vector, or a
single number if it is the team's.
"""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete, Tuple
from numpy.typing import NDArray

from ..data.dataset import Dataset
from ..runtime import spaces
from ..values.arrays import numeric
from ..values.labels import Label, Labels
from ..values.ties import Tie
from .exporting import Observed, check_same_play, steps_of
from .importing import ImportedLog, StateFunction, observation_label

_STORAGE_KEYS = {
    *("dataset_id", "minari_version", "data_format", "jpeg_encoding", "dataset_size", "total_episodes", "total_steps"),
    *("observation_space", "action_space", "env_spec"),
}
"""The metadata that Minari writes itself. The rest of an original's is copied."""


def to_minari(data: Dataset, dataset_id: str, *, like: Any = None) -> Any:
    """Write `data` to Minari's local store, whole or not at all, and return the new `MinariDataset`.

    Args:
        data: The log, such as an attack's `result.data`.
        dataset_id: A name that the store does not hold yet, such as "cartpole/poisoned-v0".
        like: The Minari dataset that the data came from. The new one differs from it only in its rewards.
    """
    steps = steps_of(data)
    if not isinstance(dataset_id, str):
        raise ValueError(f'dataset_id must be a name such as "cartpole/poisoned-v0", got {dataset_id!r}')
    if like is None:
        one_reward = data.n_agents == 1 or data.tie == "team"
        observed = Observed.of(data)
        settings = _new_spaces(data, observed)
        episodes = list(_new_episodes(data, observed))
        metadata = {}
    else:
        originals = _episodes(like)
        check_same_play(data, np.array([len(episode) for episode in originals]), _actions(like, originals)[0])
        one_reward = np.ndim(originals[0].rewards) == 1
        if one_reward and (steps.rewards != steps.rewards[:, :1]).any():
            raise ValueError('the agents have different rewards, not a common one; attack data.tied("team")')
        settings = _original_settings(like)
        episodes = list(_original_episodes(like, originals))
        metadata = {key: value for key, value in like.storage.metadata.items() if key not in _STORAGE_KEYS}
    rewards = np.split(steps.rewards[:, 0] if one_reward else steps.rewards, steps.offsets[1:-1])
    for episode, own_rewards in zip(episodes, rewards, strict=True):
        episode["rewards"] = own_rewards
    return _write(dataset_id, episodes, settings, metadata)


def from_minari(
    dataset: Any,
    *,
    tie: Tie | None = None,
    labels: Labels | None = None,
    state_fn: StateFunction | None = None,
    observe: Callable[[Any], Any] | None = None,
) -> Dataset:
    """Return the episodes of a Minari dataset with discrete actions.

    A state is a distinct observation. Continuous observations give a dataset without states. If the action has n parts
    there are n agents, who each see their own part of an observation with n parts, and otherwise all of it.

    Args:
        dataset: A `MinariDataset`, as `minari.load_dataset` returns it.
        tie: "team", "zero-sum" or None. One reward for several agents is a team reward.
        labels: The names of the agents, states and actions.
        state_fn: A function from the joint observation, as a flat vector, to the label of its state.
        observe: A function that picks from an episode's observations, such as `lambda seen: seen["image"]`.
    """
    episodes = _episodes(dataset)
    actions, action_labels = _actions(dataset, episodes)
    n_agents = actions.shape[1]
    rewards = np.concatenate([np.reshape(episode.rewards, (len(episode), -1)) for episode in episodes])
    if rewards.shape[1] == 1 < n_agents:
        if tie not in (None, "team"):
            raise ValueError(f"the dataset has one common reward, so tie cannot be {tie!r}")
        rewards = rewards.repeat(n_agents, axis=1)
        tie = "team"
    if observe is not None and not callable(observe):
        raise ValueError(f"observe must be a function of an episode's observations, got {observe!r}")

    shown = [_in_order(episode.observations, dataset.observation_space) for episode in episodes]
    if observe is not None:
        shown = [observe(seen) for seen in shown]
    views = [np.concatenate(view) for view in zip(*(_views(seen, n_agents) for seen in shown), strict=True)]
    lengths = np.array([len(episode) for episode in episodes])
    finals = (lengths + 1).cumsum() - 1
    if len(views[0]) != finals[-1] + 1:
        raise ValueError("each episode must have one more observation than it has steps")
    before = np.delete(np.arange(len(views[0])), finals)
    flat_views = [view.reshape(len(view), -1) for view in views]
    view_ends = np.cumsum([view.shape[1] for view in flat_views])

    def name_state(vector: NDArray[Any]) -> Label:
        parts = tuple(observation_label(part) for part in np.split(vector, view_ends[:-1]))
        return parts[0] if len(parts) == 1 else parts

    by_agent = views if len(views) == n_agents else views * n_agents
    log = ImportedLog(
        lengths=lengths,
        terminated=np.array([bool(episode.terminations[-1]) for episode in episodes]),
        actions=actions,
        rewards=rewards,
        observations=tuple(view[before] for view in by_agent),
        next_observations=tuple(view[before + 1] for view in by_agent),
        state_vectors=np.concatenate(flat_views, axis=1)[np.concatenate([before, finals])],
        action_labels=action_labels,
        name_state=name_state,
    )
    return log.dataset(tie, labels, state_fn)


def _episodes(dataset: Any) -> list[Any]:
    if not hasattr(dataset, "iterate_episodes"):
        raise ValueError(f"this needs a MinariDataset, from minari.load_dataset, got a {type(dataset).__name__}")
    episodes = list(dataset.iterate_episodes())
    if not episodes:
        raise ValueError("the Minari dataset holds no episode")
    return episodes


def _in_order(batch: Any, space: Any) -> Any:
    """Return a batch with the keys of its dicts in the order of its space, which Minari's files do not keep."""
    if isinstance(space, Dict):
        return {key: _in_order(batch[key], part) for key, part in space.items()}
    return tuple(map(_in_order, batch, space.spaces)) if isinstance(space, Tuple) else batch


def _parts(batch: Any) -> list[Any] | None:
    """Return the parts of a batch from a `Dict` or `Tuple` space, or None for any other."""
    if isinstance(batch, Mapping):
        return list(batch.values())
    return list(batch) if isinstance(batch, tuple) else None


def _as_array(batch: Any, name: str) -> NDArray[Any]:
    """Return a batch as one array. Members that have several parts become flat vectors."""
    parts = _parts(batch)
    if parts is None:
        if np.asarray(batch).dtype.kind in "OSU":
            raise ValueError(f"the {name} hold text; pick the parts that are numbers with observe=")
        return numeric(batch, name)
    arrays = [_as_array(part, name) for part in parts]
    return arrays[0] if len(arrays) == 1 else np.hstack([array.reshape(len(array), -1) for array in arrays])


def _views(observations: Any, n_agents: int) -> list[NDArray[Any]]:
    """Return each agent's own observations if they have a part per agent, or else the one view that all share."""
    parts = _parts(observations)
    return [_as_array(view, "observations") for view in (parts if parts and len(parts) == n_agents else [observations])]


def _actions(dataset: Any, episodes: Sequence[Any]) -> tuple[NDArray[Any], list[range]]:
    """Return the action indices, (T, n), and each agent's actions."""
    choices = []
    for leaf in spaces.leaves(dataset.action_space):
        if not isinstance(leaf, Discrete | MultiDiscrete):
            raise ValueError(f"the attacks need discrete actions, but the dataset's are {dataset.action_space}")
        sizes = np.ravel(leaf.n if isinstance(leaf, Discrete) else leaf.nvec)
        choices += [range(start, start + size) for start, size in zip(np.ravel(leaf.start), sizes, strict=True)]
    by_episode = [_as_array(_in_order(episode.actions, dataset.action_space), "actions") for episode in episodes]
    taken = np.concatenate(by_episode).reshape(-1, len(choices))
    return taken - [own.start for own in choices], choices


def _new_spaces(data: Dataset, observed: Observed) -> dict[str, Any]:
    own_spaces = observed.declared or [_box_around(seen) for seen in observed.by_agent]
    if data.n_agents == 1:
        return {"observation_space": own_spaces[0], "action_space": Discrete(data.n_actions[0])}
    return {"observation_space": Tuple(own_spaces), "action_space": MultiDiscrete(list(data.n_actions))}


def _box_around(observations: NDArray[Any]) -> Box:
    dtype: Any = observations.dtype
    low, high = (-np.inf, np.inf) if dtype.kind == "f" else (int(observations.min()), int(observations.max()))
    return Box(low, high, observations.shape[1:], dtype)


def _new_episodes(data: Dataset, observed: Observed) -> Iterator[dict[str, Any]]:
    steps = data.transitions()
    for number, has_final in enumerate(observed.has_final):
        rows = np.arange(steps.offsets[number], steps.offsets[number + 1])
        views = tuple(seen[np.append(rows, data.n_steps + number)] for seen in observed.by_agent)
        actions = steps.actions[rows].astype(np.int64)
        yield {
            "observations": views[0] if data.n_agents == 1 else views,
            "actions": actions[:, 0] if data.n_agents == 1 else actions,
            # No learner may look ahead to a final observation that was not logged.
            "terminations": steps.terminated[rows] | (steps.truncated[rows] & ~has_final),
            "truncations": steps.truncated[rows],
        }


def _original_settings(like: Any) -> dict[str, Any]:
    # Given a spec, Minari would make the env, which need not be installed. Given an env, it only reads the spec.
    holder: Any = gymnasium.Env()
    holder.spec = like.env_spec
    return {
        "env": holder,
        "observation_space": like.observation_space,
        "action_space": like.action_space,
        "data_format": like.storage.metadata["data_format"],
    }


def _original_episodes(like: Any, originals: Sequence[Any]) -> Iterator[dict[str, Any]]:
    copied = ("observations", "actions", "terminations", "truncations", "infos")
    for episode, notes in zip(originals, like.storage.get_episode_metadata(like.episode_indices), strict=True):
        seed = notes.get("seed")
        reset = {"seed": None if seed is None else int(seed), "options": notes.get("options")}
        yield {name: getattr(episode, name) for name in copied} | reset


def _write(dataset_id: str, episodes: list[dict[str, Any]], settings: dict[str, Any], metadata: dict[str, Any]) -> Any:
    import minari
    from minari.data_collector import EpisodeBuffer
    from minari.dataset.minari_dataset import parse_dataset_id

    parse_dataset_id(dataset_id)  # Minari itself makes the folder first, and refuses a malformed id afterwards.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # Minari warns of each optional note, such as an author's name.
        # JPEG, its default for images, would change the observations.
        created = minari.create_dataset_from_buffers(dataset_id, [], jpeg_encoding=False, **settings)
    try:
        created.storage.update_metadata(metadata)
        created.storage.update_episodes([EpisodeBuffer(**episode) for episode in episodes])
    except BaseException:
        minari.delete_dataset(dataset_id)
        raise
    return minari.load_dataset(dataset_id)
