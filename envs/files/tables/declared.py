"""The column in which a new table declares what its rows cannot show: the agents' order and unplayed actions.

Without it, a target would name other seats once the table is read again, and a proof would leave out a rival action.
Its first field holds JSON, `[[agent, [action, ...]], ...]`, and its other fields are empty.
"""

import json
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from ...data.dataset import Dataset
from ...values.arrays import locked
from ...values.labels import Axis, Label, Labels
from ..packing import storable
from .columns import folded
from .sheet import Sheet

COLUMN = "poisonzoo_labels"
Declared = dict[Label, Axis]
"""Each agent's actions, with the agents in order."""


def with_declaration(frame: pl.DataFrame, data: Dataset, agents_as_read: Sequence[Label]) -> pl.DataFrame:
    """Return the new table of `data`, with the column if it needs one."""
    labels, steps = data.labels, data.transitions()
    in_order = list(map(str, agents_as_read)) == list(map(str, labels.agents))
    # A table with masks shows every action that matters.
    played = (np.bincount(own, minlength=size).all() for own, size in zip(steps.actions.T, data.n_actions, strict=True))
    if in_order and (steps.legal or all(played)):
        return frame
    pairs = list(zip(storable(labels.agents), map(storable, labels.actions), strict=True))
    field = pl.Series(COLUMN, [json.dumps(pairs, ensure_ascii=False)])
    return frame.with_columns(field.extend_constant(None, frame.height - 1))


def declared_actions(sheet: Sheet) -> Declared:
    """Return what a table declares, which is nothing if it has no such field."""
    column = next((k for k, name in enumerate(sheet.header) if folded(name) == COLUMN), None)
    if column is None:
        return {}
    fields = sheet.column(column)
    if fields.dtype != pl.String:
        return {}
    rows = (fields.str.strip_chars() != "").arg_true()
    if not len(rows):
        return {}
    try:
        agents, actions = zip(*json.loads(fields[rows[0]]), strict=True)
        labels = Labels(agents, [0], actions)
    except (TypeError, ValueError, RecursionError):
        raise sheet.error(rows[0], column, 'expected a list such as [["ann", ["C", "D"]]]') from None
    return dict(zip(labels.agents, labels.actions, strict=True))


def relabelled(data: Dataset, declared: Declared) -> Dataset:
    """Return `data` with each agent's declared actions, followed by any others that it played."""
    agents, lists, steps = Axis(declared), list(declared.values()), data.transitions()
    axes, taken, masks = [], [], []
    for i, (seat, found) in enumerate(zip(agents.find_all(data.labels.agents), data.labels.actions, strict=True)):
        known = lists[seat] if seat >= 0 else found
        axis = Axis([*known, *(action for action in found if known.find(action) < 0)])
        index = axis.find_all(found).astype(np.int32)
        axes.append(axis)
        taken.append(index[steps.actions[:, i]])
        if steps.legal:
            masks.append(np.zeros((len(steps), len(axis)), bool))
            masks[i][:, index] = steps.legal[i]
    steps = replace(steps, actions=locked(np.stack(taken, 1)), legal=tuple(map(locked, masks)) or None)
    labels = Labels(data.labels.agents, data.labels.states, axes)
    return Dataset.of_checked(labels, steps, data.tie, data.has_periods, data.state_source)
