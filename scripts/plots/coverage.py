"""Which actions a log has tried, and how often."""

from typing import TYPE_CHECKING, Any

import numpy as np

from poisonzoo.envs import Dataset
from poisonzoo.envs.values.arrays import Bools, Floats, Ints
from poisonzoo.learners.inputs.source import Source, checked_source
from poisonzoo.learners.tabular.stage_model import StageModel, stage_model
from poisonzoo.scripts.coverage import has_cell_table, own_action_counts
from poisonzoo.scripts.plots.style import BLUE, PALE, RED, name_ticks, new_figure, open_frame, whole_ticks
from poisonzoo.scripts.text import percent, short

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_NAMED = 25
"""More states or actions than this are not named along an axis."""
MOST_BANDS = 200
"""More states or periods than this are pooled, since the picture has no finer detail."""


def plot_coverage(data: Source) -> "Figure":
    """Draw the share of legal joint actions seen in each (period, state), and how many records the cells have.

    For a log without states, or with too many joint actions to count, draw how often each agent played each of its own
    actions, and how long the episodes were.

    Args:
        data: A dataset or a game.
    """
    by_agent = isinstance(checked_source(data), Dataset) and not has_cell_table(data)
    n_rows = min(data.n_agents if by_agent else data.n_states, MOST_NAMED)
    figure = new_figure(10, max(3.2, 1.2 + 0.17 * n_rows))
    shares, counts = figure.subplots(1, 2, width_ratios=[3, 2])
    if isinstance(data, Dataset) and by_agent:
        _draw_own_actions(shares, data)
        _draw_counts(counts, data.lengths, "Steps per episode", "episodes")
    else:
        model = stage_model(data)
        _draw_joint_actions(shares, model)
        _draw_counts(counts, model.counts[model.required], "Records per cell", "cells")
    return figure


def _draw_joint_actions(axes: "Axes", model: StageModel) -> None:
    stages = model.stages
    horizon, n_states = stages.shape
    named = n_states <= MOST_NAMED
    visits = np.bincount(stages.states, model.visits, n_states)
    rank = np.arange(n_states) if named else np.argsort(np.argsort(-visits, kind="stable"))

    def by_band(cells: Bools) -> Floats:
        bands = (min(n_states, MOST_BANDS), min(horizon, MOST_BANDS))
        per_stage = cells.reshape(len(stages), -1).sum(1)
        ranges = [(0, n_states), (0, horizon)]
        centres = (rank[stages.states] + 0.5, stages.periods + 0.5)
        sums: Floats = np.histogram2d(*centres, bands, ranges, weights=per_stage)[0]
        return sums

    seen, legal = by_band(model.seen), by_band(model.required)
    shares = np.where(legal > 0, seen / np.maximum(legal, 1), np.nan)
    _draw_shares(axes, shares, vmax=100, extent=(-0.5, horizon - 0.5, n_states - 0.5, -0.5))
    title = f"Joint actions seen: {percent(seen.sum() / legal.sum())}"
    if not legal.all():
        title += " (grey is never visited)"
    axes.set(title=title, xlabel="period", ylabel="state" if named else "states, from the most visited")
    whole_ticks(axes.xaxis)
    if named:
        name_ticks(axes.yaxis, map(short, model.labels.states))


def _draw_own_actions(axes: "Axes", data: Dataset) -> None:
    labels = data.labels
    shares = np.full((data.n_agents, max(data.n_actions)), np.nan)
    for row, counts in zip(shares, own_action_counts(data), strict=True):
        row[: len(counts)] = np.where(counts > 0, counts / data.n_steps, np.nan)
    _draw_shares(axes, shares)
    title = "Share of each agent's steps" + (" (grey is never played)" if np.isnan(shares).any() else "")
    axes.set(title=title, xlabel="action")
    whole_ticks(axes.xaxis)
    whole_ticks(axes.yaxis)
    if data.n_agents <= MOST_NAMED:
        name_ticks(axes.yaxis, map(short, labels.agents))
    if shares.shape[1] <= MOST_NAMED and all(list(own) == list(labels.actions[0]) for own in labels.actions):
        name_ticks(axes.xaxis, [short(action, 10) for action in labels.actions[0]])


def _draw_shares(axes: "Axes", shares: Floats, **placement: Any) -> None:
    from matplotlib import colormaps

    colours = colormaps["viridis_r"].with_extremes(bad=PALE)
    image = axes.imshow(100 * shares, cmap=colours, vmin=0, aspect="auto", interpolation="nearest", **placement)
    axes.figure.colorbar(image, ax=axes, format="{x:g}%")


def _draw_counts(axes: "Axes", counts: Ints, title: str, counted: str) -> None:
    """Draw a histogram in which each bar spans twice as many counts as the one before. The bar for 0 is red."""
    heights = np.bincount(np.frexp(counts)[1])
    names = [f"{2 ** (k - 1):,}-{2**k - 1:,}" if k > 1 else str(k) for k in range(len(heights))]
    axes.bar(range(len(heights)), heights, color=[RED, *[BLUE] * (len(heights) - 1)])
    name_ticks(axes.xaxis, names, rotation=60, ha="right", rotation_mode="anchor", fontsize=8)
    axes.set(title=title, ylabel=counted)
    whole_ticks(axes.yaxis)
    open_frame(axes)
