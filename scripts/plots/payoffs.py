"""Mean rewards before and after an attack, as tables with the target marked."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from poisonzoo.envs.values.arrays import Floats, count
from poisonzoo.learners.inputs.source import Source, flat_stages
from poisonzoo.scripts.plots.changes import Poisoning, check_poisoning, weighted_changes
from poisonzoo.scripts.plots.payoff_tables import (
    MOST_ROWS,
    PayoffTable,
    Records,
    joint_table,
    lone_table,
    own_table,
    pair_table,
)
from poisonzoo.scripts.plots.style import BLUE, GREY, INK, LITERAL, PALE, RED, name_ticks, new_figure, text_width
from poisonzoo.scripts.text import number, short

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

WHEN = ("Before", "After")
PAGE_WIDTH = 12.0
"""Inches, beyond which fewer tables are shown unless they were asked for."""
BOX_WIDTH = 0.75
"""Inches that hold a number of four digits."""
LABEL_POINTS = 9
TITLE_POINTS = 10


def plot_payoffs(result: Poisoning, places: Sequence[tuple[int, Any]] | None = None) -> "Figure":
    """Draw the mean rewards before and after the attack. Of many actions, the target and the most changed are shown.

    Args:
        result: What `attack` or `sabotage` returned.
        places: Visited (period, state) pairs, with states by label. The default is the costliest few. A log without
            states has none, and each agent's rewards are then shown by its own action.
    """
    check_poisoning(result)
    data = result.clean
    if places is not None:
        return _figure(_stage_tables(result, _located(places, data)), _what(data))
    if not data.n_states:
        return _figure_by_agent(result)
    stages = _costliest(result)
    if data.n_agents > 1:
        stages = stages[: _how_many_fit(_stage_tables(result, stages))]
    left_out = f"Shown: the costliest {len(stages)} of {len(data.stages):,} (period, state) pairs."
    return _figure(_stage_tables(result, sorted(stages)), _what(data), left_out * (len(stages) < len(data.stages)))


def _figure_by_agent(result: Poisoning) -> "Figure":
    records, n_agents = Records.of(result, slice(None)), result.clean.n_agents
    costs = np.broadcast_to(weighted_changes(result).sum(0), n_agents)
    tables = {agent: own_table(agent, records) for agent in np.argsort(-costs, kind="stable")[:MOST_ROWS].tolist()}
    shown = sorted(list(tables)[: _how_many_fit(list(tables.values()))])
    left_out = f"Shown: the costliest {len(shown)} of {n_agents} agents." if len(shown) < n_agents else ""
    return _figure([tables[agent] for agent in shown], "Mean rewards", left_out)


def _what(data: Source) -> str:
    agents = data.labels.agents
    return f"Mean rewards of {short(agents[0])}, then {short(agents[1])}" if len(agents) == 2 else "Mean rewards"


def _costliest(result: Poisoning) -> list[int]:
    """Return the rows of the costliest stages. Of those that cost the same, the most visited come first."""
    stages = flat_stages(result.clean)
    costs = np.bincount(stages, weighted_changes(result).sum(1))
    order: list[int] = np.lexsort((-np.bincount(stages), -costs))[:MOST_ROWS].tolist()
    return order


def _located(places: Sequence[tuple[int, Any]], data: Source) -> list[int]:
    """Return the rows of the stages that a user has named."""
    are_pairs = isinstance(places, Sequence) and all(isinstance(own, tuple | list) and len(own) == 2 for own in places)
    if not (are_pairs and 1 <= len(places) <= MOST_ROWS):
        raise ValueError(f"places must be 1 to {MOST_ROWS} (period, state) pairs, got {places!r}")
    stages, rows = data.stages, []
    for period, state in places:
        if count(period, "a period", least=0) >= data.horizon:
            raise ValueError(f"the periods are 0 to {data.horizon - 1}, got {period}")
        (row,) = stages.find(np.array([period]), np.array([data.labels.states.locate(state)])).tolist()
        if row < 0:
            raise ValueError(f"the log never visits the state {state!r} in period {period}")
        rows.append(row)
    return rows


def _stage_tables(result: Poisoning, rows: list[int]) -> list[PayoffTable]:
    data = result.clean
    record_stages, places = flat_stages(data), []
    for row in rows:
        title = f"period {data.stages.periods[row]}, state {short(data.labels.states[data.stages.states[row]])}"
        places.append((title, Records.of(result, record_stages == row)))
    if data.n_agents == 1:
        return [lone_table(places)]
    table = pair_table if data.n_agents == 2 else joint_table
    return [table(title, records) for title, records in places]


def _inches(table: PayoffTable) -> tuple[float, float]:
    """Return the width and the height of a table, with its labels and its title."""
    box = max(BOX_WIDTH, text_width(table.columns, LABEL_POINTS) + 0.1)
    title = text_width([f"{WHEN[0]}: {table.title}"], TITLE_POINTS)  # It is centred over the boxes alone.
    width = max(box * len(table.columns), title) + text_width(table.rows, LABEL_POINTS) + 0.6
    row_height = 0.1 + 0.2 * table.means.shape[-1]
    return width, row_height * len(table.rows) + 0.85


def _how_many_fit(tables: list[PayoffTable]) -> int:
    return max(int(PAGE_WIDTH / max(_inches(table)[0] for table in tables)), 1)


def _figure(tables: list[PayoffTable], what: str, left_out: str = "") -> "Figure":
    """Draw the tables before the attack above those after it, or side by side if there is one that is narrow."""
    width, height = np.max([_inches(table) for table in tables], 0)
    side_by_side = len(tables) == 1 and 2 * width < 1.2 * PAGE_WIDTH
    n_rows, n_columns = (1, 2) if side_by_side else (2, len(tables))
    outlined = "The target is outlined; blue" if any(table.on_target.any() for table in tables) else "Blue"
    notes = [f"{what}. {outlined} was raised and red lowered.", *filter(None, [left_out])]
    least_width = text_width(notes, LABEL_POINTS) + 0.4
    figure = new_figure(max((width + 0.2) * n_columns, least_width, 7), (height + 0.2) * n_rows + 0.6)
    panels = figure.subplots(n_rows, n_columns, squeeze=False).reshape(len(WHEN), -1)
    for when, row in enumerate(panels):
        for table, axes in zip(tables, row, strict=True):
            _draw_boxes(axes, table, when)
            _label(axes, table, WHEN[when])
    figure.supxlabel("\n".join(notes), fontsize=LABEL_POINTS, **LITERAL)
    return figure


def _draw_boxes(axes: "Axes", table: PayoffTable, when: int) -> None:
    from matplotlib.patches import Rectangle

    largest = np.abs(np.nan_to_num(table.means)).max()
    for row, column in np.ndindex(table.on_target.shape):
        before, shown = table.means[row, column, 0], table.means[row, column, when]
        is_seen = not np.isnan(shown).any()
        shade = "white" if is_seen else PALE
        axes.add_patch(Rectangle((column, row), 1, 1, fc=shade, ec="#b6bac2", lw=0.6, clip_on=False))
        if is_seen:
            _write_rewards(axes, (column, row), shown, before, largest)
        else:
            axes.text(column + 0.5, row + 0.5, "unseen", ha="center", va="center", size=8, color=GREY)
    for row, marks in enumerate(table.on_target):
        for is_marked, run in groupby(range(len(marks)), marks.__getitem__):
            if is_marked:
                columns = list(run)
                outline = Rectangle((columns[0], row), len(columns), 1, fill=False, ec=INK, lw=2.4, label="target")
                axes.add_patch(outline).set(clip_on=False, zorder=3)


def _write_rewards(axes: "Axes", corner: tuple[int, int], rewards: Floats, before: Floats, largest: float) -> None:
    """Write one box's rewards, one below another, in bold and in colour where they have changed."""
    for line, (reward, was) in enumerate(zip(rewards, before, strict=True)):
        axes.text(
            corner[0] + 0.5,
            corner[1] + (line + 0.8) / (len(rewards) + 0.6),
            _rounded(reward, largest),
            ha="center",
            va="center_baseline",
            size=9.5,
            color=INK if reward == was else BLUE if reward > was else RED,
            weight="normal" if reward == was else "bold",
        )


def _rounded(value: float, largest: float) -> str:
    """Return four significant digits, or fewer for a value that is tiny beside the `largest` in its table."""
    if not value:
        return "0"
    orders_below_largest = math.floor(math.log10(largest)) - math.floor(math.log10(abs(value)))
    digits = min(5 - orders_below_largest, 4)
    if "e" in number(value, max(digits, 1)):
        digits = min(digits, 2)  # The exponent takes the room of the others.
    return number(value, digits) if digits > 0 else "0"


def _label(axes: "Axes", table: PayoffTable, when: str) -> None:
    axes.set(xlim=(0, len(table.columns)), ylim=(len(table.rows), 0), frame_on=False)
    axes.tick_params(length=0, labelsize=LABEL_POINTS, labeltop=True, labelbottom=False)
    name_ticks(axes.xaxis, table.columns, 0.5)
    name_ticks(axes.yaxis, table.rows, 0.5)
    axes.xaxis.set_label_position("top")
    axes.set_ylabel(table.row_heading, size=LABEL_POINTS, **LITERAL)
    axes.set_xlabel(table.column_heading, size=LABEL_POINTS, **LITERAL)
    axes.set_title(f"{when}: {table.title}" if table.title else when, size=TITLE_POINTS, **LITERAL)
