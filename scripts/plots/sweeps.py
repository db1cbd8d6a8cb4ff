"""Pictures of a sweep's table: lines against one column, or a matrix over two settings."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from poisonzoo.scripts.plots.style import LITERAL, add_legend, name_ticks, new_figure, open_frame
from poisonzoo.scripts.plots.sweep_groups import (
    BANDS,
    NAME_COLUMNS,
    Summary,
    settings_of,
    split,
    tick_text,
    varying,
    why_empty,
)
from poisonzoo.scripts.plots.sweep_lines import SLANTED, Lines
from poisonzoo.scripts.text import short

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

LOG_AXES = ("", "x", "y", "xy")
MAX_PANELS = 24
MAX_NAMED = 40
"""The most lines in a legend, and rows or columns that a matrix labels."""
SHARES = ("success", "success_on_path", "on_target")
LEARNED = (*SHARES, "welfare", "harm", "clean_welfare")
"""The columns that depend on the learner, as each agent's return does."""
LEGEND_LINES_PER_PANEL = 14
DARK_SHARE = 0.6
"""Above this share of a matrix's range, a cell is dark enough for white text."""

Columns = str | Sequence[str]


def plot_sweep(
    table: "pl.DataFrame",
    x: str,
    y: Columns = "cost",
    *,
    rows: str | None = None,
    panels: Columns | None = None,
    along: Columns | None = None,
    where: Mapping[str, Any] | None = None,
    levels: Columns = (),
    band: str = "range",
    log: str = "",
    title: str = "",
) -> "Figure":
    """Draw the mean over seeds of `y` against `x`, with a line for each combination of the other settings.

    Settings are never averaged together. Runs without a result are left out, and a cross marks an x that has none.

    Args:
        table: What `sweep` returned.
        x: A setting, or a result such as "cost", of which the mean over seeds is drawn.
        y: One column of results, or several.
        rows: A setting. With it, each of `y` is drawn as a matrix of `rows` by `x` instead.
        panels: One setting or several, with a panel for each combination.
        along: If `x` is a result, the settings that change along a line. By default they are the margin and the
            attacks' varied numbers.
        where: For some settings, the value or the list of values to show.
        levels: Columns whose mean is drawn as a horizontal line, such as "clean_welfare".
        band: "range" shades from the least seed to the greatest; "interval" draws bars for Student's 95% interval.
        log: The axes that are logarithmic if their values are positive: "x", "y" or "xy".
        title: The picture's title.
    """
    ys = _listed(y)
    by_panel = _listed(panels)
    _check_columns(table, [x, *_listed(rows), *by_panel, *_listed(along), *(where or {})], [*ys, *_listed(levels)])
    if not ys:
        raise ValueError(f"y must name columns of numbers, got {y!r}")
    if band not in BANDS or log not in LOG_AXES:
        raise ValueError(f"band must be one of {BANDS} and log one of {LOG_AXES}, got {band!r} and {log!r}")
    table = _selected(table, where or {})

    settings = settings_of(table)
    if not any(column in LEARNED or column.startswith("return_") for column in (x, *ys)):
        settings = [setting for setting in settings if not setting.startswith("learner")]
    if rows:
        others = varying(table, settings, [*by_panel, x, rows])
        return _matrices(split(table, by_panel + others), x, rows, ys, title)

    steps = _along(table, x, along)
    # A name's own options need no lines of their own. A number may mean something else to each game or attack.
    fixed = [*by_panel, x] if x in NAME_COLUMNS else by_panel
    others = varying(table, [setting for setting in settings if setting not in steps], fixed)
    lines = Lines(x, ys, steps, others, list(split(table, others)), _listed(levels), band, log)
    return _line_panels(split(table, by_panel), lines, title)


def _listed(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if isinstance(given, list | tuple) else [given]


def _check_columns(table: "pl.DataFrame", any_kind: list[str], numeric: list[str]) -> None:
    if not hasattr(table, "partition_by"):
        raise ValueError(f"table must be a polars frame, as sweep returns, got {type(table).__name__}")
    for column in (*any_kind, *numeric, "seed"):
        if column not in table.columns:
            raise ValueError(f"the table has no column {column!r}; it has {', '.join(table.columns)}")
    for column in numeric:
        if _is_text(table, column):
            raise ValueError(f"y and levels must name columns of numbers, got {column!r}")


def _is_text(table: "pl.DataFrame", column: str) -> bool:
    return isinstance(table[column].drop_nulls().first(), str)


def _selected(table: "pl.DataFrame", where: Mapping[str, Any]) -> "pl.DataFrame":
    for column, wanted in where.items():
        table = table.filter(np.array([value in _listed(wanted) for value in table[column]], bool))
    if table.is_empty():
        raise ValueError(f"the table has no rows where {dict(where)}" if where else "the table has no rows")
    return table


def _along(table: "pl.DataFrame", x: str, given: Columns | None) -> list[str]:
    """Return the settings that tell the points of a line apart."""
    settings = settings_of(table)
    if x in (*settings, "seed") or _is_text(table, x):
        return [x]
    if given is not None:
        return _listed(given)
    sizes = [setting for setting in settings if setting == "margin" or setting.startswith("attack_")]
    return [setting for setting in sizes if table[setting].dtype.is_numeric()]


def _line_panels(parts: dict[str, "pl.DataFrame"], lines: Lines, title: str) -> "Figure":
    across = 2 if len(parts) == 4 else min(len(parts), 3)
    figure, panels = _new_panels(len(parts), across, 3.6, title)
    named: dict[str, Any] = {}
    for axes, (name, part) in zip(panels, parts.items(), strict=False):
        named |= lines.draw(axes, part)
        open_frame(axes)
        _label(axes, [name], lines.x, ", ".join(lines.ys))
    named.pop("", None)
    if 0 < len(named) <= MAX_NAMED:
        down = math.ceil(len(panels) / across)
        n_columns = math.ceil(len(named) / (LEGEND_LINES_PER_PANEL * down))
        figure.set_figwidth(figure.get_figwidth() + 3 * (n_columns - 1))
        add_legend(figure, named, n_columns)
    return figure


def _matrices(parts: dict[str, "pl.DataFrame"], x: str, rows: str, ys: list[str], title: str) -> "Figure":
    """Draw a matrix for each part and each of `ys`."""
    n_rows = min(max(part[rows].n_unique() for part in parts.values()), MAX_NAMED)
    across = len(ys) if len(ys) > 1 else min(len(parts), 3)
    figure, panels = _new_panels(len(parts) * len(ys), across, 1.8 + 0.3 * n_rows, title)
    for axes, (name, y) in zip(panels, itertools.product(parts, ys), strict=False):
        _draw_matrix(axes, parts[name], x, rows, y)
        _label(axes, [y, name], x, rows)
    return figure


def _draw_matrix(axes: "Axes", part: "pl.DataFrame", x: str, rows: str, y: str) -> None:
    down = part[rows].unique(maintain_order=True).to_list()
    across = part[x].unique(maintain_order=True).to_list()
    cells = {(down.index(cell[rows][0]), across.index(cell[x][0])): cell for cell in part.partition_by([rows, x])}
    means = np.full((len(down), len(across)), np.nan)
    for place, cell in cells.items():
        means[place] = Summary.of(cell, y).mean
    low = np.nanmin(means, initial=0.0)
    high = 1.0 if y in SHARES else np.nanmax(means, initial=np.finfo(float).tiny)
    axes.imshow(means, cmap="Blues", vmin=low, vmax=high, aspect="auto")
    if max(means.shape) > MAX_NAMED:
        return
    name_ticks(axes.xaxis, map(tick_text, across), **SLANTED)
    name_ticks(axes.yaxis, map(tick_text, down))
    for (row, column), cell in cells.items():
        mean = means[row, column]
        text = why_empty(cell) if np.isnan(mean) else _cell_text(mean)
        colour = "white" if mean > low + DARK_SHARE * (high - low) else "black"
        axes.text(column, row, text, ha="center", va="center", color=colour, fontsize="small", **LITERAL)


def _cell_text(mean: float) -> str:
    return f"{mean:,.0f}" if abs(mean) >= 10 else f"{mean:.2f}" if abs(mean) >= 0.01 else f"{mean:.1g}"


def _new_panels(wanted: int, across: int, height: float, title: str) -> tuple["Figure", list["Axes"]]:
    """Return a figure and its panels, each `height` inches high: as many as are `wanted`, up to the limit."""
    shown = min(wanted, MAX_PANELS)
    if shown < wanted:
        title = f"{title} (the first {shown} of {wanted} panels)"
    down = math.ceil(shown / across)
    figure = new_figure(2.8 + 4.4 * across, 0.4 + height * down, title)
    return figure, [figure.add_subplot(down, across, index + 1) for index in range(shown)]


def _label(axes: "Axes", title: list[str], x: str, y: str) -> None:
    axes.set_title("\n".join(short(line, 60) for line in title if line), fontsize="medium", **LITERAL)
    axes.set_xlabel(short(x, 50), **LITERAL)
    axes.set_ylabel(short(y, 50), **LITERAL)
