"""A target as a small text table.

It has one column of actions per agent, and may have `period` and `state`. Where one of those two is blank or *, the row
holds in every period or state. A row that names more beats one that names less. Blank actions leave a state free, and
so does having no row. A * leaves one agent alone.
"""

import difflib
import re

import numpy as np

from poisonzoo.envs import Labels, TableOptions
from poisonzoo.envs.files.paths import existing
from poisonzoo.envs.files.sheets.delimited import TextSheet
from poisonzoo.envs.files.sheets.sheet import Sheet
from poisonzoo.envs.files.sheets.text import folded, unguarded, without_point
from poisonzoo.envs.files.tables.names import USUAL_NAMES, suggested_role
from poisonzoo.envs.values.arrays import Ints
from poisonzoo.envs.values.labels import Axis, listing
from poisonzoo.envs.values.limits import MAX_ENTRIES, check_size

ANY = -1
"""Every period, every state, or a free choice of action."""
BLANK = -2
SIMILAR = 0.75
"""A name that is this much like one of ours, by `difflib`'s measure, is taken for a slip."""
INDEX_NAME = re.compile(r"(unnamed:_0|index|row|row_id|id)?")
"""What frames and people call the row numbers, whose values cannot be told from numbered states."""


def read_target_table(path: str, labels: Labels, horizon: int, first_period: int = 0, encoding: str = "utf-8") -> Ints:
    """Return action indices that broadcast to (H, S, n), from a table whose periods count from `first_period`."""
    sheet = TextSheet(existing(path), path, TableOptions(encoding=encoding))
    if not sheet.n_rows:
        raise ValueError(f"{path} has a header but no rows")
    period_axis = Axis(range(first_period, first_period + horizon), "period")
    period_column, state_column, *action_columns = _columns(sheet, labels, period_axis)
    periods = np.maximum(_indices(sheet, period_column, period_axis), ANY)
    states = np.maximum(_indices(sheet, state_column, labels.states), ANY)
    joints = np.stack([_indices(sheet, *own) for own in zip(action_columns, labels.actions, strict=True)], 1)
    for row in np.flatnonzero((joints == BLANK).any(1) & (joints >= 0).any(1)):
        problem = "give every agent's action, with * to leave one alone, or none to leave the state free"
        raise sheet.error(row, action_columns[joints[row].argmin()] or 0, problem)
    joints = np.maximum(joints, ANY)

    n_named = (periods != ANY).astype(int) + (states != ANY)
    shape = (horizon if (periods != ANY).any() else 1, max(labels.n_states, 1) if n_named.any() else 1)
    check_size(shape[0] * shape[1] * labels.n_agents, MAX_ENTRIES, "target actions (periods x states x agents)")
    ruling_row = np.full(shape, -1)
    for row in np.argsort(-n_named, kind="stable"):
        covered = ruling_row[_span(periods[row]), _span(states[row])]
        for rival in np.unique(covered[covered >= 0]):
            if n_named[rival] == n_named[row] and (joints[rival] != joints[row]).any():
                rows = f"{sheet.row_name(rival)} and {sheet.row_name(row)}"
                raise ValueError(f"{path}: {rows} give different actions for the same period and state")
        covered[covered < 0] = row
    return np.where(ruling_row[..., None] >= 0, joints[ruling_row], ANY)


def _span(index: int) -> slice:
    return slice(None) if index == ANY else slice(index, index + 1)


def _columns(sheet: Sheet, labels: Labels, periods: Axis) -> list[int | None]:
    """Return the columns of the period and the state, where there are any, and of each agent's action."""
    roles = [list(USUAL_NAMES["period"]), list(USUAL_NAMES["state"])]
    roles += [[f"action_{agent}", str(agent)] for agent in labels.agents]
    if labels.n_agents == 1:
        roles[-1].append("action")
    ours = [names[0] for names in roles]
    expected = f"the columns of a target are {listing(ours, 30)}"
    found: list[int | None] = [None] * len(roles)
    unknown = []
    for column, name in enumerate(map(str.strip, sheet.header)):
        alike = [role for role, names in enumerate(roles) if folded(name) in map(folded, names)]
        matches = [ours.index(name)] if name in ours else alike
        if not matches:
            unknown.append(column)
        elif len(matches) > 1 or found[matches[0]] is not None:
            raise ValueError(f"{sheet.name}: the column {name!r} is repeated; {expected}")
        else:
            found[matches[0]] = column
    lacking = [axis for axis, column in zip((periods, labels.states), found, strict=False) if column is None]
    for column in unknown:
        if _may_matter(sheet, column, ours, lacking):
            raise ValueError(f"{sheet.name}: the column {sheet.column_name(column)!r} is unknown; {expected}")
    if None in found[2:]:
        raise ValueError(f"{sheet.name} has no column {ours[found.index(None, 2)]!r}; {expected}")
    return found


def _may_matter(sheet: Sheet, column: int, ours: list[str], lacking: list[Axis]) -> bool:
    """Return whether an unknown column could say where a row holds or what is played, unlike notes or an index."""
    name = sheet.column_name(column)
    is_slip = difflib.get_close_matches(folded(name), ours, 1, SIMILAR)
    if is_slip or suggested_role(name) in ("state", "period", "action"):
        return True
    if INDEX_NAME.fullmatch(folded(name)):
        return False
    written = {unguarded(field) for field in sheet.column(column).to_pylist()} - {None, "*"}
    return any(_find(axis, text) >= 0 for axis in lacking for text in written if text)


def _find(axis: Axis, text: str) -> int:
    index = axis.find(text)
    return index if index >= 0 else axis.find(without_point(text))  # A spreadsheet may have made 1.0 of 1.


def _indices(sheet: Sheet, column: int | None, axis: Axis) -> Ints:
    """Return the index of each row's label, or ANY, or BLANK."""
    found = np.full(sheet.n_rows, BLANK)
    if column is None:
        return found
    for row, text in enumerate(map(unguarded, sheet.column(column).to_pylist())):
        if text is not None:
            found[row] = _find(axis, text)
            if found[row] == ANY and text != "*":
                choices = f"choose from {listing(axis)}" if axis else "this log has no states"
                raise sheet.error(row, column, f"{text!r} is not a known {axis.name}; {choices}")
    return found
