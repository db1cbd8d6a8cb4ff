"""Pictures of a sweep's table: lines against one setting, or a matrix over two."""

import itertools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from poisonzoo.scripts.plots.style import LITERAL, add_legend, name_ticks, new_figure, short, whole_ticks

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

DASHES = ("-", "--", ":", "-.")
MARKERS = "ox^+sv"
SLANTED: dict[str, Any] = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"}
MAX_PANELS = 24
MAX_NAMED = 40
"""The most lines in a legend, and rows or columns that a matrix labels."""
LEARNED = ("success", "success_on_path", "welfare", "harm")


def plot_sweep(
    table: "pl.DataFrame",
    x: str,
    y: str | Sequence[str] = "cost",
    *,
    rows: str | None = None,
    panels: str | None = None,
    log: str = "",
    title: str = "",
) -> "Figure":
    """Draw the mean over seeds of `y`, one column or several, against `x`, with a panel for each value of `panels`.

    There is a line for each combination of the other settings, in a band from its least to its greatest seed. `log`
    names the axes that are logarithmic if their values are positive: "x", "y" or "xy".

    With `rows`, it is a matrix of `rows` by `x` instead, one for each of `y`. Settings are never averaged together, and
    runs without a result are left out.
    """
    ys = [y] if isinstance(y, str) else list(y)
    shown = [column for column in (panels, x, rows) if column]
    for column in (x, *shown, *ys, "seed"):
        if column not in table.columns:
            raise ValueError(f"the table has no column {column!r}; it has {', '.join(table.columns)}")
    if not ys or any(isinstance(table[column].drop_nulls().first(), str) for column in ys):
        raise ValueError(f"y must name columns of numbers, got {y!r}")
    if table.is_empty():
        raise ValueError("the table has no rows")
    others = _other_settings(table, shown, learners=any(c in LEARNED or c.startswith("return_") for c in ys))
    by_panel = [panels] if panels else []
    if rows:
        return _matrices(_split(table, by_panel + others), x, rows, ys, title)

    parts, names = _split(table, by_panel), list(_split(table, others))
    across = min(len(parts), 3)
    figure, grid = _panels(len(parts), across, 3.6, title)
    lines: dict[str, Any] = {}
    for axes, (name, part) in zip(grid, parts.items(), strict=False):
        lines |= _lines(axes, _split(part, others), names, x, ys, log)
        _label(axes, [name], x, ", ".join(ys))
    if len(lines) <= MAX_NAMED and any(lines):
        columns = math.ceil(len(lines) / (14 * math.ceil(len(grid) / across)))
        figure.set_figwidth(figure.get_figwidth() + 3 * (columns - 1))
        add_legend(figure, lines, columns)
    return figure


def _matrices(parts: dict[str, "pl.DataFrame"], x: str, rows: str, ys: list[str], title: str) -> "Figure":
    """Draw a matrix for each part and each of `ys`."""
    n_rows = min(max(part[rows].n_unique() for part in parts.values()), MAX_NAMED)
    across = len(ys) if len(ys) > 1 else min(len(parts), 3)
    figure, grid = _panels(len(parts) * len(ys), across, 1.8 + 0.3 * n_rows, title)
    for axes, (name, y) in zip(grid, itertools.product(parts, ys), strict=False):
        _matrix(axes, parts[name], x, rows, y)
        _label(axes, [y, name], x, rows)
    return figure


def _panels(wanted: int, across: int, height: float, title: str) -> tuple["Figure", list["Axes"]]:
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


def _other_settings(table: "pl.DataFrame", shown: list[str], learners: bool) -> list[str]:
    """Return the settings, which are the columns before the seed, that still tell rows apart once `shown` are fixed."""
    others: list[str] = []
    for column in table.columns[: table.columns.index("seed")]:
        known = list(dict.fromkeys([*shown, *others]))
        relevant = column not in known and (learners or not column.startswith("learner"))
        if relevant and table.n_unique([*known, column]) > table.n_unique(known):
            others.append(column)
    return others


def _text(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else "none" if value is None else short(value)


def _split(table: "pl.DataFrame", columns: list[str]) -> dict[str, "pl.DataFrame"]:
    """Return the rows for each combination of `columns`, by a name such as "greedy, margin = 0.1"."""
    if not columns:
        return {"": table}
    parts = {}
    for values, part in table.partition_by(columns, as_dict=True).items():
        pairs = [(column, value) for column, value in zip(columns, values, strict=True) if value is not None]
        words = [str(v) if c in ("game", "attack", "learner") else f"{c} = {v}" for c, v in pairs]
        parts[", ".join(words)] = part
    return parts


def _summary(part: "pl.DataFrame", by: list[str], y: str) -> "pl.DataFrame":
    """Return the mean, least and greatest finite `y` for each combination of `by`, whose columns become 0, 1..."""
    import polars as pl

    values = pl.DataFrame({str(i): part[name] for i, name in enumerate(by)} | {"y": part[y].cast(pl.Float64)})
    finite = pl.col("y").filter(pl.col("y").is_finite())
    groups = values.group_by(values.columns[:-1], maintain_order=True)
    return groups.agg(mean=finite.mean(), low=finite.min(), high=finite.max())


def _lines(
    axes: "Axes", parts: dict[str, "pl.DataFrame"], names: list[str], x: str, ys: list[str], log: str
) -> dict[str, Any]:
    """Draw a line for each part and each of `ys`, coloured by its place in `names`, and return them by label."""
    lines = {}
    given = dict.fromkeys(value for part in parts.values() for value in part[x])
    numeric = all(type(value) in (int, float) and math.isfinite(value) for value in given)
    places = {value: value if numeric else index for index, value in enumerate(given)}
    for name, part in parts.items():
        for style, y in enumerate(ys):
            summary, number = _summary(part, [x], y), names.index(name)
            at = np.array([places[value] for value in summary["0"]])
            mean, low, high = (summary[column].to_numpy()[at.argsort()] for column in ("mean", "low", "high"))
            colour, dashes = f"C{number if len(names) > 1 else style}", DASHES[(style + number // 10) % len(DASHES)]
            marker = MARKERS[(number * len(ys) + style) % len(MARKERS)]  # Lines that coincide can be told apart.
            (line,) = axes.plot(np.sort(at), mean, color=colour, linestyle=dashes, marker=marker, fillstyle="none")
            axes.fill_between(np.sort(at), low, high, color=colour, alpha=0.15, linewidth=0)
            if not np.isnan(mean).all():
                lines[name if len(ys) == 1 else ", ".join(filter(None, [name, y]))] = line
    if not lines:
        axes.text(0.5, 0.5, "no run has a result", ha="center", va="center", transform=axes.transAxes)
        axes.set(xticks=[], yticks=[])
        return lines
    if not numeric:
        name_ticks(axes.xaxis, map(_text, given), **SLANTED)
    elif "x" in log and min(given) > 0:
        axes.set_xscale("log")
    elif all(type(value) is int for value in given):
        whole_ticks(axes.xaxis)
    if "y" in log and axes.dataLim.y0 > 0:
        axes.set_yscale("log")
    axes.grid(alpha=0.25)
    return lines


def _matrix(axes: "Axes", part: "pl.DataFrame", x: str, rows: str, y: str) -> None:
    down, across = (part[column].unique(maintain_order=True).to_list() for column in (rows, x))
    means = np.full((len(down), len(across)), np.nan)
    for row, column, mean, *_ in _summary(part, [rows, x], y).iter_rows():
        means[down.index(row), across.index(column)] = mean
    low, high = np.nanmin(means, initial=0.0), np.nanmax(means, initial=1e-300)
    high = 1.0 if y.startswith("success") else high
    axes.imshow(means, cmap="Blues", vmin=low, vmax=high, aspect="auto")
    if max(means.shape) <= MAX_NAMED:
        name_ticks(axes.xaxis, map(_text, across), **SLANTED)
        name_ticks(axes.yaxis, map(_text, down))
        for (row, column), mean in np.ndenumerate(means):
            text = "none" if np.isnan(mean) else f"{mean:,.0f}" if abs(mean) >= 100 else f"{mean:.2g}"
            colour = "white" if mean > low + 0.6 * (high - low) else "black"
            axes.text(column, row, text, ha="center", va="center", color=colour, fontsize="small")
