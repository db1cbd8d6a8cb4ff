"""A new table for a log."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ...values.arrays import Bools, Ints
from ...values.labels import Label
from ...values.limits import check_size
from ...values.steps import LogParts
from ...values.validation import check_observations
from ..options import TableOptions
from ..sheets.arrow import Column, from_numpy, from_texts, gathered
from ..sheets.frames import ArrowSheet
from ..sheets.sheet import MAX_FIELDS
from .columns import find_columns
from .declared import COLUMN, declaring_column
from .header import Header

Named = dict[str, Column]
MAX_INTEGER_LABEL = 10**18
"""Larger integers are written as text, since they would not be read back as integers."""


def new_table(log: LogParts, shape: str) -> pa.Table:
    """Return one row per step ("wide") or per step and agent ("long"), with only the optional columns needed."""
    if shape not in ("wide", "long"):
        raise ValueError(f'shape must be "wide" or "long", got {shape!r}')
    if log.steps.observations:
        check_observations(log.steps, log.labels)
        n_numbers = sum(own.size for own in (*log.steps.observations, *(log.steps.next_observations or ())))
        check_size(n_numbers, MAX_FIELDS, "observed numbers for a table, where a .npz file holds more")
    table = _wide_table(log) if shape == "wide" else _long_table(log)
    if shape == "wide":
        _check_names(table, log)
    return table.append_column(COLUMN, declaring_column(log, table.num_rows))


def _wide_table(log: LogParts) -> pa.Table:
    steps, labels = log.steps, log.labels
    has_one_reward = log.tie == "team" and labels.n_agents > 1
    seats = list(enumerate(labels.agents))
    columns = _keys(log) | _states(log)
    columns |= {f"action_{agent}": _labelled(labels.actions[i], steps.actions[:, i]) for i, agent in seats}
    if has_one_reward:
        columns["reward"] = from_numpy(steps.rewards[:, 0])
    else:
        columns |= {f"reward_{agent}": from_numpy(steps.rewards[:, i]) for i, agent in seats}
    if steps.legal:
        columns |= {f"legal_{agent}": _legal(labels.actions[i], steps.legal[i]) for i, agent in seats}
    columns |= _optional(log, with_tie=not has_one_reward)
    for word, arrays in _observed(log).items():
        for agent, own in zip(labels.agents, arrays, strict=True):
            columns |= _numbered(f"{word}_{agent}", own) if own.ndim > 1 else {f"{word}_{agent}": from_numpy(own)}
    return _table(columns)


def _long_table(log: LogParts) -> pa.Table:
    steps, labels = log.steps, log.labels
    n_steps = len(steps)
    # A column has one type, which must hold the values of every agent.
    actions_as_text = not all(map(_are_integers, labels.actions))
    keys, states, optional = _keys(log), _states(log), _optional(log, with_tie=True)
    parts = []
    for i, actions in enumerate(labels.actions):
        columns = keys | {"agent": _labelled(labels.agents, np.full(n_steps, i))} | states
        columns["action"] = _labelled(actions, steps.actions[:, i], actions_as_text)
        columns["reward"] = from_numpy(steps.rewards[:, i])
        if steps.legal:
            columns["legal"] = _legal(actions, steps.legal[i])
        columns |= optional
        for word, arrays in _observed(log).items():
            dtype = np.result_type(*arrays)
            padding = pa.nulls(n_steps, pa.from_numpy_dtype(dtype))
            columns |= {f"{word}_{k}": padding for k in range(max(own[0].size for own in arrays))}
            columns |= _numbered(word, arrays[i].astype(dtype, copy=False))
        parts.append(_table(columns))
    by_step = np.arange(labels.n_agents * n_steps).reshape(labels.n_agents, n_steps).T.ravel()
    return pa.concat_tables(parts).take(from_numpy(by_step))


def _table(columns: Named) -> pa.Table:
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def _keys(log: LogParts) -> Named:
    offsets = log.steps.offsets
    episodes = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    return {"episode": from_numpy(episodes), "period": from_numpy(np.arange(len(episodes)) - offsets[episodes])}


def _states(log: LogParts) -> Named:
    return {"state": _labelled(log.labels.states, log.steps.states)} if log.labels.states else {}


def _optional(log: LogParts, with_tie: bool) -> Named:
    steps = log.steps
    columns = {}
    knows_final_states = (steps.next_states[steps.offsets[1:] - 1] >= 0).any()
    if log.labels.states and (knows_final_states or not log.has_periods):
        columns["next_state"] = _labelled(log.labels.states, steps.next_states)
    if steps.truncated.any():
        columns["terminated"] = from_numpy(steps.terminated)
        columns["truncated"] = from_numpy(steps.truncated)
    if log.tie and with_tie:
        columns["tie"] = _labelled([log.tie], np.zeros(len(steps), np.int8))
    if log.labels.states and not log.has_periods:
        columns["has_periods"] = from_numpy(np.zeros(len(steps), bool))
    return columns


def _observed(log: LogParts) -> dict[str, tuple[NDArray[Any], ...]]:
    both = {"obs": log.steps.observations, "next_obs": log.steps.next_observations}
    return {word: arrays for word, arrays in both.items() if arrays and log.steps.observations}


def _numbered(name: str, observations: NDArray[Any]) -> Named:
    entries = observations.reshape(len(observations), -1).T
    return {f"{name}_{k}": from_numpy(entry) for k, entry in enumerate(entries)}


def _are_integers(labels: Sequence[Label]) -> bool:
    return all(type(label) is int and abs(label) < MAX_INTEGER_LABEL for label in labels)


def _labelled(labels: Sequence[Label], codes: Ints, as_text: bool = False) -> Column:
    """Return the label of each index, as integers or else as text, with null for -1."""
    if _are_integers(labels) and not as_text:
        return gathered(from_numpy(np.array(labels, np.int64)), codes)
    return gathered(from_texts(list(map(str, labels))), codes)


def _legal(actions: Sequence[Label], masks: Bools) -> Column:
    packed = np.ascontiguousarray(np.packbits(masks, axis=1))
    _, rows, codes = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True)
    names = actions if _are_integers(actions) else list(map(str, actions))
    lists = [[names[k] for k in np.flatnonzero(mask).tolist()] for mask in masks[rows]]
    return gathered(from_texts([json.dumps(own, ensure_ascii=False) for own in lists]), codes)


def _check_names(table: pa.Table, log: LogParts) -> None:
    """Refuse agents whose columns a reader would not find again."""
    agents = list(log.labels.agents)
    widths = [own[0].size for own in log.steps.observations or ()]
    try:
        columns = find_columns(Header(ArrowSheet(table.slice(0, 1), "the table"), TableOptions()), agents)
        come_back = columns.by_agent.agents == agents and list(map(len, columns.observations)) == widths
    except ValueError:
        come_back = False
    if not come_back or any(set(name) & set("\r\n") for name in table.column_names):
        raise ValueError(f'the agents {agents} cannot be part of column names; use shape="long" or a .npz file')
