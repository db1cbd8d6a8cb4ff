"""A new table for a dataset."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from ...data.dataset import Dataset
from ...values.arrays import Bools, Ints
from ...values.labels import Label, ordered
from ..options import TableOptions
from .columns import find_columns
from .declared import with_declaration


def new_frame(data: Dataset, shape: str) -> pl.DataFrame:
    """Return one row a step ("wide") or one a step and agent ("long"), with only the optional columns needed."""
    if shape not in ("wide", "long"):
        raise ValueError(f'shape must be "wide" or "long", got {shape!r}')
    steps, labels, wide = data.transitions(), data.labels, shape == "wide"
    episodes = np.repeat(np.arange(data.n_episodes), data.lengths)
    keys = {"episode": episodes, "period": np.arange(data.n_steps) - steps.offsets[episodes]}
    state = {"state": _labelled(labels.states, steps.states)}
    # One column of actions has one type.
    as_text = not wide and not _integers([label for axis in labels.actions for label in axis])
    own: dict[str, list[Any]] = {
        "action": [_labelled(axis, steps.actions[:, i], as_text) for i, axis in enumerate(labels.actions)],
        "reward": list(steps.rewards.T),
    }
    if steps.legal:
        own["legal"] = [_legal(axis, mask) for axis, mask in zip(labels.actions, steps.legal, strict=True)]
    optional: dict[str, Any] = {}
    if not data.has_periods or (steps.next_states[steps.offsets[1:] - 1] >= 0).any():
        optional["next_state"] = _labelled(labels.states, steps.next_states)
    if steps.truncated.any():
        optional |= {"terminated": steps.terminated, "truncated": steps.truncated}
    one_reward = wide and data.tie == "team" and data.n_agents > 1
    if data.tie and not one_reward:
        optional["tie"] = data.tie
    if not data.has_periods:
        optional["has_periods"] = False
    if wide:
        named = {f"{role}_{agent}": own[role][i] for role in own for i, agent in enumerate(labels.agents)}
        if one_reward:
            named = {"reward" if name.startswith("reward_") else name: column for name, column in named.items()}
        frame = pl.DataFrame(keys | state | named | optional)
        return with_declaration(frame, data, _agents_in(frame.columns, labels.agents))
    parts = [
        pl.DataFrame(
            keys
            | {"agent": _labelled(labels.agents, np.full(data.n_steps, i))}
            | state
            | {role: columns[i] for role, columns in own.items()}
            | optional
        )
        for i in range(data.n_agents)
    ]
    frame = pl.concat(parts)[np.arange(data.n_agents * data.n_steps).reshape(data.n_agents, -1).T.ravel()]
    return with_declaration(frame, data, ordered(labels.agents))


def _integers(labels: Sequence[Label]) -> bool:
    return all(type(label) is int and abs(label) < 10**18 for label in labels)


def _labelled(labels: Sequence[Label], codes: Ints, as_text: bool = False) -> pl.Series:
    """Return the label of each index, as integers or else as text, with null for -1."""
    values = labels if _integers(labels) and not as_text else map(str, labels)
    return pl.Series([*values, None]).gather(codes)


def _legal(labels: Sequence[Label], masks: Bools) -> pl.Series:
    packed = np.ascontiguousarray(np.packbits(masks, axis=1))
    _, rows, codes = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True)
    names = labels if _integers(labels) else list(map(str, labels))
    lists = [[names[k] for k in np.flatnonzero(mask).tolist()] for mask in masks[rows]]
    return pl.Series([json.dumps(own, ensure_ascii=False) for own in lists]).gather(codes)


def _agents_in(header: Sequence[str], agents: Sequence[Label]) -> list[Label]:
    """Return the agents in the order that a reader gives them, or refuse names that would not come back."""
    try:
        found = find_columns(header, TableOptions()).agents or []
    except ValueError:
        found = []
    if set(map(str, found)) != set(map(str, agents)) or any(set(name) & set("\r\n") for name in header):
        raise ValueError(f'the agents {list(agents)} cannot be part of column names; use shape="long" or a .npz file')
    return found
