"""One panel of lines from a sweep's table."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from poisonzoo.scripts.plots.style import INK, LITERAL, name_ticks, whole_ticks
from poisonzoo.scripts.plots.sweep_groups import Summary, deciding, split, tick_text, why_empty

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

N_COLOURS = 10
DASHES = ("-", "--", ":", "-.")
MARKERS = "ox^+sv"
"""Lines that coincide can be told apart by these."""
SLANTED: dict[str, Any] = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"}
MARK_HEIGHT = 0.04
"""The share of a panel's height that each mark of a missing point takes."""
MAX_STACKED_MARKS = 10
SHORT_LOG_AXIS = 100
"""An axis whose ends differ by a smaller factor may hold too few powers of ten to be read."""


@dataclass(frozen=True)
class Lines:
    """What all panels of lines in a picture share. `plot_sweep` describes the fields that it takes."""

    x: str
    ys: Sequence[str]
    along: Sequence[str]
    """The settings that tell a line's points apart. It is just `x` if that is a setting."""
    by: Sequence[str]
    """The settings that tell lines apart."""
    names: Sequence[str]
    """Every line's name, so that a line has one colour in all panels."""
    levels: Sequence[str]
    band: str
    log: str

    def draw(self, axes: "Axes", table: "pl.DataFrame") -> dict[str, Any]:
        """Draw a line for each combination of `by` and each of `ys`, and return them by their label."""
        categories = self._categories(table)
        drawn = {}
        missing: dict[float, list[tuple[Any, str]]] = {}
        for name, rows in split(table, self.by).items():
            points = self._points(rows, categories)
            places = [place for place, _ in points]
            for y_number, y in enumerate(self.ys):
                style = self._style(self.names.index(name), y_number)
                summaries = [Summary.of(point, y, self.band) for _, point in points]
                means = [summary.mean for summary in summaries]
                (line,) = axes.plot(places, means, fillstyle="none", **style)
                self._draw_band(axes, places, summaries, style["color"])
                drawn[name if len(self.ys) == 1 else ", ".join(filter(None, [name, y]))] = line
                for (place, point), mean in zip(points, means, strict=True):
                    if math.isnan(mean):
                        missing.setdefault(place, []).append((style["color"], why_empty(point)))
        if not any(np.isfinite(line.get_ydata()).any() for line in drawn.values()):
            axes.text(0.5, 0.5, "no run has a result", ha="center", va="center", transform=axes.transAxes)
            axes.set(xticks=[], yticks=[])
            return {}
        _mark_missing(axes, missing)
        drawn |= self._draw_levels(axes, table)
        self._scale(axes, table, categories)
        return drawn

    def _categories(self, table: "pl.DataFrame") -> list[Any] | None:
        """Return the values of `x`, if they have no places on a number line."""
        if self.x not in self.along:
            return None
        values = list(dict.fromkeys(table[self.x]))
        return None if all(type(value) in (int, float) and math.isfinite(value) for value in values) else values

    def _points(self, rows: "pl.DataFrame", categories: list[Any] | None) -> list[tuple[float, "pl.DataFrame"]]:
        """Return the place and the rows of each point of a line, from left to right."""
        points = []
        for point in rows.partition_by(list(self.along)) if self.along else [rows]:
            if self.x in self.along:
                value = point[self.x][0]
                points.append((categories.index(value) if categories else value, point))
            elif math.isfinite(mean := Summary.of(point, self.x).mean):
                points.append((mean, point))
        return sorted(points, key=lambda placed: placed[0])

    def _style(self, line_number: int, y_number: int) -> dict[str, Any]:
        return {
            "color": f"C{line_number if len(self.names) > 1 else y_number}",
            "linestyle": DASHES[(y_number + line_number // N_COLOURS) % len(DASHES)],
            "marker": MARKERS[(line_number * len(self.ys) + y_number) % len(MARKERS)],
        }

    def _draw_band(self, axes: "Axes", places: list[float], summaries: list[Summary], colour: str) -> None:
        lows = [summary.low for summary in summaries]
        highs = [summary.high for summary in summaries]
        if self.band == "interval":
            axes.vlines(places, lows, highs, color=colour, alpha=0.5, linewidth=1)
        else:
            axes.fill_between(places, lows, highs, color=colour, alpha=0.15, linewidth=0)

    def _draw_levels(self, axes: "Axes", table: "pl.DataFrame") -> dict[str, Any]:
        """Draw a level for each combination of the settings that the column depends on."""
        drawn: dict[str, Any] = {}
        for column in self.levels:
            rows = table.drop_nulls(column)
            for name, part in split(rows, deciding(rows, column)).items():
                dashes = DASHES[1:][len(drawn) % len(DASHES[1:])]
                level = axes.axhline(Summary.of(part, column).mean, color=INK, linestyle=dashes, linewidth=0.8)
                drawn[", ".join(filter(None, [column, name]))] = level
        return drawn

    def _scale(self, axes: "Axes", table: "pl.DataFrame", categories: list[Any] | None) -> None:
        if categories:
            name_ticks(axes.xaxis, map(tick_text, categories), **SLANTED)
        elif "x" in self.log and axes.dataLim.x0 > 0:
            axes.set_xscale("log")
            _plain_log_ticks(axes.xaxis)
        elif table[self.x].dtype.is_integer():
            whole_ticks(axes.xaxis)
        if "y" in self.log and axes.dataLim.y0 > 0:
            axes.set_yscale("log")
            _plain_log_ticks(axes.yaxis)
        axes.grid(alpha=0.25)


def _plain_log_ticks(axis: "Axis") -> None:
    """Label a logarithmic axis 0.1, 0.2, 0.5 and so on, since matplotlib's own labels overlap on a short one."""
    from matplotlib.ticker import LogLocator, NullFormatter

    low, high = axis.get_data_interval()
    if high / low < SHORT_LOG_AXIS:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter("{x:,g}")
        axis.set_minor_formatter(NullFormatter())


def _mark_missing(axes: "Axes", missing: dict[float, list[tuple[Any, str]]]) -> None:
    """At the foot of each x where lines have no point, draw a cross in each one's colour, and say why."""
    at_foot = axes.get_xaxis_transform()
    for place, marks in missing.items():
        colours = list(dict.fromkeys(colour for colour, _ in marks))[:MAX_STACKED_MARKS]
        heights = MARK_HEIGHT * np.arange(1, len(colours) + 1)
        axes.scatter([place] * len(colours), heights, c=colours, marker="X", linewidths=0, transform=at_foot)
        reasons = ", ".join(dict.fromkeys(reason for _, reason in marks))
        style: dict[str, Any] = {"rotation": 90, "ha": "center", "va": "bottom", "fontsize": "small"}
        axes.text(place, heights[-1] + MARK_HEIGHT, reasons, transform=at_foot, **style, **LITERAL)
        axes.update_datalim([(place, 0)], updatey=False)
    axes.autoscale_view()
