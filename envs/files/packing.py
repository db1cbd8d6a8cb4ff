"""Datasets, games and policies as the entries of an archive. A `prefix` lets one archive hold several."""

from collections.abc import Iterable
from dataclasses import fields
from typing import Any, get_args

import numpy as np

from ..data.dataset import Dataset
from ..data.game import MarkovGame, Setting
from ..data.policy import Policy
from ..values.arrays import finite, indices, positive
from ..values.labels import Label, Labels, as_label
from ..values.limits import MAX_LABELS, MAX_REWARDS, check_size
from ..values.steps import StateSource
from .archive import Entries

_PER_AGENT = ("observations", "next_observations", "legal")


def storable(labels: Iterable[Label]) -> list[Any]:
    """Return labels as JSON values. One that JSON cannot hold becomes its text, which still matches it."""

    def plain(label: Label) -> bool:
        return (
            all(map(plain, label)) if isinstance(label, tuple) else type(label) in (int, str, float, bool, type(None))
        )

    return [label if plain(label) else str(label) for label in labels]


def pack_labels(labels: Labels) -> list[Any]:
    """Return `labels` as one JSON value."""
    return [storable(labels.agents), storable(labels.states), [storable(own) for own in labels.actions]]


def unpack_labels(value: Any) -> Labels:
    """Undo `pack_labels`."""
    agents, states, actions = value
    check_size(max(map(len, [agents, states, *actions])), MAX_LABELS, "labels on one axis")
    return Labels(agents, states, actions)


def pack_dataset(data: Dataset, prefix: str = "") -> Entries:
    """Return all of `data` but a `state_fn` and the table that it was read from."""
    steps, source = data.transitions(), data.state_source
    last = steps.offsets[1:] - 1
    entries = {
        "labels": pack_labels(data.labels),
        "tie": data.tie,
        "has_periods": data.has_periods,
        "state_source": source and [source.kind, source.memory],
        "lengths": data.lengths,
        "states": steps.states,
        "actions": steps.actions,
        "rewards": steps.rewards,
        "terminated": steps.terminated[last],
        "final_states": steps.next_states[last],
    }
    for name in _PER_AGENT:
        entries |= {f"{name}/{i}": own for i, own in enumerate(getattr(steps, name) or ())}
    return _under(prefix, entries)


def unpack_dataset(entries: Entries, prefix: str = "") -> Dataset:
    """Undo `pack_dataset`, with all the checks of a new dataset."""
    labels, source = unpack_labels(entries[prefix + "labels"]), entries[prefix + "state_source"]
    if source is not None:
        kind, memory = source
        if kind not in get_args(StateSource.__annotations__["kind"]):
            raise ValueError(f"{kind!r} is not a source of states")
        source = StateSource(kind, memory=int(indices(memory, "memory", MAX_REWARDS)))
    names = ("lengths", "actions", "rewards", "terminated", "final_states", "tie")
    parts = {name: entries[prefix + name] for name in names}
    parts["states"] = entries[prefix + "states"] if labels.n_states else None
    for name in _PER_AGENT:
        if f"{prefix}{name}/0" in entries:
            parts[name] = tuple(entries[f"{prefix}{name}/{i}"] for i in range(labels.n_agents))
    data = Dataset.from_episodes(**parts, labels=labels, state_source=source)
    return data if entries[prefix + "has_periods"] else data.pooled()


def pack_game(game: MarkovGame, prefix: str = "") -> Entries:
    """Return all of `game`."""
    entries = {name: getattr(game, name) for name in ("rewards", "transitions", "initial", "noise")}
    entries["labels"] = pack_labels(game.labels)
    if game.setting:
        numbers = (field.name for field in fields(Setting) if field.name != "target")
        entries |= {f"setting/{name}": np.asarray(getattr(game.setting, name), np.float64) for name in numbers}
        entries["setting/target"] = storable(game.setting.target)
    return _under(prefix, entries)


def unpack_game(entries: Entries, prefix: str = "") -> MarkovGame:
    """Undo `pack_game`."""
    setting = None
    if prefix + "setting/target" in entries:
        target, reward, transition, margin, bound = (entries[f"{prefix}setting/{f.name}"] for f in fields(Setting))
        widths = (finite(width, "a width") if np.ndim(width) else float(width) for width in (reward, transition))
        limit = positive(float(bound), "bound", or_infinite=True)
        setting = Setting(tuple(map(as_label, target)), next(widths), next(widths), float(margin), limit)
    parts = {name: entries[prefix + name] for name in ("rewards", "transitions", "initial", "noise")}
    return MarkovGame(**parts, labels=unpack_labels(entries[prefix + "labels"]), setting=setting)


def pack_policy(policy: Policy, prefix: str = "") -> Entries:
    """Return all of `policy`."""
    tables = {f"probabilities/{i}": own for i, own in enumerate(policy.probabilities)}
    return _under(
        prefix, {"n_agents": policy.n_agents, "labels": policy.labels and pack_labels(policy.labels), **tables}
    )


def unpack_policy(entries: Entries, prefix: str = "") -> Policy:
    """Undo `pack_policy`."""
    tables = [entries[f"{prefix}probabilities/{i}"] for i in range(entries[prefix + "n_agents"])]
    labels = entries[prefix + "labels"]
    return Policy(tables, None if labels is None else unpack_labels(labels))


def _under(prefix: str, entries: Entries) -> Entries:
    return {prefix + key: value for key, value in entries.items()}
