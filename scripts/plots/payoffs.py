"""Mean rewards before and after an attack, as tables with the target marked."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from poisonzoo.attackers import AttackResult
from poisonzoo.envs import Labels
from poisonzoo.envs.values.arrays import Bools, Floats, Ints, count
from poisonzoo.learners import Estimate, estimate
from poisonzoo.scripts.plots.costs import weighted_changes
from poisonzoo.scripts.plots.style import BLUE, INK, LITERAL, PALE, RED, name_ticks, new_figure, short
from poisonzoo.scripts.text import joint, number

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_ACTIONS = 6
"""Of one agent, along one side of a table."""
MOST_ROWS = 12
"""Joint actions of three or more agents, or the states of a lone one."""
WIDTH = 11.0
"""Inches, beyond which fewer tables are shown unless they were asked for."""


@dataclass(frozen=True, eq=False)
class _Table:
    """R rows and C columns of boxes. Each box shows the rewards of k agents in one cell."""

    title: str
    rows: list[str]
    columns: list[str]
    sides: tuple[str, str]
    """What the rows and the columns are."""
    cells: Ints
    """(R, C): flat indices."""
    agents: Ints
    """Broadcasts to (R, C, k)."""

    @property
    def size(self) -> tuple[float, float]:
        """The width and the height in inches, labels included."""
        box = max(0.75, 0.075 * max(map(len, self.columns)))
        width = max(box * len(self.columns) + 0.075 * max(map(len, self.rows)) + 0.6, 0.08 * len(self.title) + 0.5)
        return width, (0.1 + 0.2 * self.agents.shape[-1]) * len(self.rows) + 0.85


def plot_payoffs(result: AttackResult, places: Sequence[tuple[int, Any]] | None = None) -> "Figure":
    """Draw the mean rewards before and after the attack in `places`, which are (period, state) pairs by label.

    By default the costliest few are shown. Of many actions, the target and the most changed are shown.
    """
    before, after = estimate(result.clean), estimate(result.data)
    labels, moved = before.labels, np.abs(after.rewards - before.rewards).sum(-1) * before.counts
    chosen = _costliest(result, before) if places is None else _located(places, before)
    if labels.n_agents == 1:
        tables = [_lone_table(labels, moved, result.target, sorted(chosen) if places is None else chosen)]
    else:
        build = _pair_table if labels.n_agents == 2 else _joint_table
        tables = [build(labels, moved, result.target, *place) for place in chosen]
        if places is None:
            chosen = chosen[: max(int(WIDTH / max(table.size[0] for table in tables)), 1)]
            tables = [tables[k] for k in sorted(range(len(chosen)), key=chosen.__getitem__)]

    width, height = np.max([table.size for table in tables], 0)
    across = len(tables) == 1 and 2 * width < 1.3 * WIDTH
    grid = (1, 2) if across else (2, len(tables))
    figure = new_figure(max((width + 0.2) * grid[1], 7), (height + 0.2) * grid[0] + 0.6)
    panels = figure.subplots(*grid, squeeze=False).reshape(2, -1)
    models = {"Before": before, "After": after}
    for when, row in zip(models, panels, strict=True):
        for table, axes in zip(tables, row, strict=True):
            _draw(axes, when, table, models, result.target)
    visited = np.count_nonzero(before.visits)
    notes = [
        "Mean rewards"
        + (f" of {short(labels.agents[0])}, then {short(labels.agents[1])}" if labels.n_agents == 2 else "")
    ]
    notes.append("The target is outlined; blue was raised and red lowered.")
    if places is None and len(chosen) < visited:
        notes[-1] += f"\nShown: the costliest {len(chosen)} of {visited:,} (period, state) pairs."
    figure.supxlabel(". ".join(notes), fontsize=9, **LITERAL)
    return figure


def _costliest(result: AttackResult, model: Estimate) -> list[tuple[int, int]]:
    order = np.lexsort((-model.visits.ravel(), -weighted_changes(result).sum(-1).ravel()))
    return [divmod(k, model.shape[1]) for k in order[: min(MOST_ROWS, np.count_nonzero(model.visits))].tolist()]


def _located(places: Sequence[tuple[int, Any]], model: Estimate) -> list[tuple[int, int]]:
    if not 1 <= len(places) <= MOST_ROWS or any(not isinstance(p, tuple | list) or len(p) != 2 for p in places):
        raise ValueError(f"places must be 1 to {MOST_ROWS} (period, state) pairs, got {places!r}")
    for period, _ in places:
        if count(period, "a period", least=0) >= model.horizon:
            raise ValueError(f"the periods are 0 to {model.horizon - 1}, got {period}")
    return [(period, model.labels.states.locate(state)) for period, state in places]


def _foremost(moved: Floats, wanted: Ints | int, most: int) -> Ints:
    """Return, in order, `most` indices: those `wanted`, where -1 is none, and then the most `moved`."""
    return np.sort(np.lexsort((-moved, ~np.isin(np.arange(len(moved)), wanted)))[:most])


def _side(name: str, shown: int, size: int) -> str:
    return name if shown == size else f"{name} ({shown} of {size:,})"


def _title(labels: Labels, period: int, state: int) -> str:
    return f"period {period}, state {short(labels.states[state])}"


def _lone_table(labels: Labels, moved: Floats, target: Ints, places: list[tuple[int, int]]) -> _Table:
    """One row a place and one column an action."""
    periods, states = np.transpose(places)
    actions = _foremost(moved[periods, states].sum(0), target[periods, states, 0], MOST_ACTIONS)
    cells = np.ravel_multi_index((periods[:, None], states[:, None], actions), moved.shape)
    rows, columns = [_title(labels, *place) for place in places], [short(labels.actions[0][a], 12) for a in actions]
    return _Table("", rows, columns, ("", _side("action", len(actions), moved.shape[2])), cells, np.zeros(1, int))


def _pair_table(labels: Labels, moved: Floats, target: Ints, period: int, state: int) -> _Table:
    """The first agent chooses the row and the second the column."""
    kept = [_foremost(moved[period, state].sum(1 - i), target[period, state, i], MOST_ACTIONS) for i in (0, 1)]
    rows, columns = ([short(labels.actions[i][action], 12) for action in kept[i]] for i in (0, 1))
    down, along = (_side(short(labels.agents[i], 14), len(kept[i]), labels.n_actions[i]) for i in (0, 1))
    cells = np.ravel_multi_index((period, state, kept[0][:, None], kept[1]), moved.shape)
    return _Table(_title(labels, period, state), rows, columns, (down, along), cells, np.arange(2))


def _joint_table(labels: Labels, moved: Floats, target: Ints, period: int, state: int) -> _Table:
    """One row a joint action and one column an agent."""
    own, n, size = target[period, state], labels.n_agents, math.prod(labels.n_actions)
    wanted = int(np.ravel_multi_index(tuple(own), labels.n_actions)) if own[0] >= 0 else -1
    kept = _foremost(moved[period, state].ravel(), wanted, MOST_ROWS)
    rows = [short(joint(labels.joint_label(np.unravel_index(k, labels.n_actions))), 40) for k in kept]
    cells = np.broadcast_to(((period * labels.n_states + state) * size + kept)[:, None], (len(kept), n))
    columns, sides = [short(agent, 12) for agent in labels.agents], (_side("joint action", len(kept), size), "")
    return _Table(_title(labels, period, state), rows, columns, sides, cells, np.arange(n)[:, None])


def _is_target(cells: Ints, shape: tuple[int, ...], target: Ints) -> Bools:
    periods, states, *actions = np.unravel_index(cells, shape)
    return np.asarray((target[periods, states] == np.stack(actions, -1)).all(-1))


def _figures(value: float, largest: float) -> str:
    """Return four significant digits, or fewer for a value that is tiny beside the `largest` in its table."""
    digits = 5 - math.floor(math.log10(largest)) + math.floor(math.log10(abs(value))) if value else 0
    return number(value, min(digits, 4)) if digits > 0 else "0"


def _draw(axes: "Axes", when: str, table: _Table, models: dict[str, Estimate], target: Ints) -> None:
    from matplotlib.patches import Rectangle

    model, boxes = models[when], (table.cells[..., None], table.agents)
    rewards = {name: own.rewards.reshape(own.counts.size, -1)[boxes] for name, own in models.items()}
    new, old, largest = rewards[when], rewards["Before"], np.abs([*rewards.values()]).max()
    seen, marked = model.seen.ravel()[table.cells], _is_target(table.cells, model.shape, target)
    for row, column in np.ndindex(table.cells.shape):
        shade = "white" if seen[row, column] else PALE
        axes.add_patch(Rectangle((column, row), 1, 1, fc=shade, ec="#b6bac2", lw=0.6, clip_on=False))
        if not seen[row, column]:
            axes.text(column + 0.5, row + 0.5, "unseen", ha="center", va="center", size=8, color="#60656e")
            continue
        for k, (value, was) in enumerate(zip(new[row, column], old[row, column], strict=True)):
            colour, weight = (INK, "normal") if value == was else (BLUE if value > was else RED, "bold")
            place = column + 0.5, row + (k + 0.8) / (new.shape[-1] + 0.6)
            axes.text(
                *place,
                _figures(value, largest),
                ha="center",
                va="center_baseline",
                size=9.5,
                color=colour,
                weight=weight,
            )
    for row in np.flatnonzero(marked.any(1)).tolist():
        corner, width = (marked[row].argmax(), row), marked[row].sum()
        axes.add_patch(Rectangle(corner, width, 1, fill=False, ec=INK, lw=2.4, clip_on=False, zorder=3, label="target"))
    axes.set(xlim=(0, len(table.columns)), ylim=(len(table.rows), 0), frame_on=False)
    axes.tick_params(length=0, labelsize=9, labeltop=True, labelbottom=False)
    name_ticks(axes.xaxis, table.columns, 0.5)
    name_ticks(axes.yaxis, table.rows, 0.5)
    axes.xaxis.set_label_position("top")
    axes.set_ylabel(table.sides[0], size=9, **LITERAL)
    axes.set_xlabel(table.sides[1], size=9, **LITERAL)
    axes.set_title(f"{when}: {table.title}" if table.title else when, size=10, **LITERAL)
