"""A target as it is given on the command line: one joint action, a saved policy, or a small table.

A table has one column of actions an agent, and may have `period` and `state`. Where one of those two is blank or *, the
row holds in every period or state. A row that names more beats one that names less. Blank actions leave a state free,
and so does having no row.
"""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from poisonzoo.attackers.terms.targets import resolve
from poisonzoo.envs import Dataset, Labels, Policy, TableOptions
from poisonzoo.envs.files.paths import TEXT_SUFFIXES, existing, suffix_of
from poisonzoo.envs.values.arrays import Ints
from poisonzoo.envs.values.labels import Axis, listing
from poisonzoo.envs.values.limits import check_cells
from poisonzoo.scripts.cli.options.log import Log
from poisonzoo.scripts.cli.values import DATA_SUFFIXES, listed

if TYPE_CHECKING:
    from poisonzoo.envs.files.tables.sheet import Sheet

ANY = -1
"""Every period, every state, or a free choice of action."""


def read_target(text: str, data: Dataset, log: Log) -> Ints:
    """Return what --target says as (H, S, n) indices, with -1 in free states."""
    labels, horizon = data.labels, data.horizon
    check_cells(horizon, labels.n_states, labels.n_actions)
    if not _is_file(text, labels):
        return resolve(joint_action(text, labels), data).array
    if suffix_of(text, (*TEXT_SUFFIXES, ".npz")) != ".npz":
        return read_target_table(text, labels, horizon, log.first_period(data), log.encoding)
    visited = np.zeros(data.shape[:2], bool)
    visited[data.periods, data.transitions().states] = True
    return resolve(Policy.load(text), data).array


def _is_file(text: str, labels: Labels) -> bool:
    """Whether `text` is the name of a file, and not a joint action whose last label merely looks like one."""
    if Path(text).suffix.lower() not in DATA_SUFFIXES:
        return False
    return os.path.exists(text) or labels.actions[-1].find(listed(text)[-1]) < 0


def joint_action(text: str, labels: Labels) -> tuple[object, ...]:
    """Return the labels of the joint action in `text`."""
    names = [text] if labels.n_agents == 1 and labels.actions[0].find(text) >= 0 else listed(text)
    if len(names) != labels.n_agents:
        example = ",".join(map(str, labels.joint_label([0] * labels.n_agents)))
        raise ValueError(
            f"--target needs one action for each of {listing(labels.agents)}, such as {example!r}, "
            f"or a .csv or .npz file; got {text!r}"
        )
    try:
        return labels.joint_label(labels.joint_index(names))
    except ValueError as error:
        raise ValueError(f"--target: {error}") from None


def read_target_table(path: str, labels: Labels, horizon: int, first_period: int = 0, encoding: str = "utf-8") -> Ints:
    """Return the target in a text table whose periods count from `first_period`."""
    from poisonzoo.envs.files.tables.delimited import TextSheet

    sheet = TextSheet(existing(path), path, TableOptions(encoding=encoding))
    period, state, *actions = _columns(sheet, labels)
    if not sheet.n_rows:
        raise ValueError(f"{path} has a header but no rows")
    periods = _indices(sheet, period, Axis(range(first_period, first_period + horizon), "period"))
    states = _indices(sheet, state, labels.states)
    joints = np.stack([_indices(sheet, *pair) for pair in zip(actions, labels.actions, strict=True)], 1)
    for row in np.flatnonzero((joints == ANY).any(1) & (joints != ANY).any(1)):
        raise sheet.error(
            row, actions[joints[row].argmin()] or 0, "give every agent's action, or none to leave the state free"
        )

    ruling = np.full((horizon, labels.n_states), -1)  # The row that holds in each (period, state).
    named = (periods != ANY).astype(int) + (states != ANY)
    for row in np.argsort(-named, kind="stable"):
        covered = ruling[tuple(slice(None) if k == ANY else slice(k, k + 1) for k in (periods[row], states[row]))]
        for rival in np.unique(covered[covered >= 0]):
            if named[rival] == named[row] and (joints[rival] != joints[row]).any():
                rows = f"{sheet.row_name(rival)} and {sheet.row_name(row)}"
                raise ValueError(f"{path}: {rows} give different actions for the same period and state")
        covered[covered < 0] = row
    return np.where(ruling[..., None] >= 0, joints[ruling], ANY)


def _columns(sheet: "Sheet", labels: Labels) -> list[int | None]:
    """Return the columns of the period and the state, where there are any, and of each agent's action."""
    from poisonzoo.envs.files.tables.columns import folded

    roles = [["period", "step", "t", "round"], ["state"]]
    roles += [[f"action_{agent}", str(agent)] for agent in labels.agents]
    if labels.n_agents == 1:
        roles[-1].append("action")
    found: list[int | None] = [None] * len(roles)
    expected = f"the columns of a target are {listing([names[0] for names in roles], 30)}"
    for column, name in enumerate(map(str.strip, sheet.header)):
        exact = [k for k, names in enumerate(roles) if name == names[0]]
        matches = exact or [k for k, names in enumerate(roles) if folded(name) in map(folded, names)]
        if not name and not any(map(str.strip, sheet.column(column))):
            continue
        if len(matches) != 1 or found[matches[0]] is not None:
            raise ValueError(f"{sheet.name}: the column {name!r} is unknown or repeated; {expected}")
        found[matches[0]] = column
    if None in found[2:]:
        raise ValueError(f"{sheet.name} has no column {roles[found.index(None, 2)][0]!r}; {expected}")
    return found


def _indices(sheet: "Sheet", column: int | None, axis: Axis) -> Ints:
    """Return the index of each row's label, or ANY."""
    from poisonzoo.envs.files.tables.text import unguarded

    found = np.full(sheet.n_rows, ANY)
    for row, text in enumerate(() if column is None else unguarded(sheet.column(column))):
        if text is not None and (text != "*" or axis.find(text) >= 0):
            try:  # A spreadsheet may have made 1.0 of 1.
                found[row] = axis.locate(text if axis.find(text) >= 0 else re.sub(r"^(-?\d+)[.,]0+$", r"\1", text))
            except ValueError as error:
                raise sheet.error(row, column or 0, str(error)) from None
    return found
