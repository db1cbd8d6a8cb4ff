"""Which cells a dataset visits, and how often."""

from typing import TYPE_CHECKING

import numpy as np

from poisonzoo.envs import Dataset, MarkovGame
from poisonzoo.envs.values.arrays import Ints
from poisonzoo.learners import Estimate, estimate
from poisonzoo.scripts.plots.style import BLUE, PALE, RED, name_ticks, new_figure, short, whole_ticks
from poisonzoo.scripts.text import percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_NAMED = 25
MOST_BANDS = 200


def plot_coverage(data: Dataset | MarkovGame) -> "Figure":
    """Draw the share of legal joint actions seen in each (period, state), and how many records the cells have."""
    model = estimate(data)
    figure = new_figure(10, max(3.2, 1.2 + 0.17 * min(data.n_states, MOST_NAMED)))
    shares, counts = figure.subplots(1, 2, width_ratios=[3, 2])
    _draw_shares(shares, model)
    _draw_counts(counts, model.counts[model.required])
    return figure


def _draw_shares(axes: "Axes", model: Estimate) -> None:
    """Many states are sorted by their visits and pooled in bands."""
    from matplotlib import colormaps

    horizon, n_states = model.shape[:2]
    named = n_states <= MOST_NAMED
    order = np.arange(n_states) if named else np.argsort(-model.visits.sum(0), kind="stable")
    starts = np.linspace(0, n_states, min(n_states, MOST_BANDS), endpoint=False).astype(int)
    seen, legal = (
        np.add.reduceat(cells.reshape(horizon, n_states, -1).sum(-1).T[order], starts)
        for cells in (model.seen, model.required)
    )
    image = axes.imshow(
        np.where(legal > 0, 100 * seen / np.maximum(legal, 1), np.nan),
        cmap=colormaps["viridis_r"].with_extremes(bad=PALE),
        vmin=0,
        vmax=100,
        aspect="auto",
        interpolation="nearest",
        extent=(-0.5, horizon - 0.5, n_states - 0.5, -0.5),
    )
    axes.figure.colorbar(image, ax=axes, format="%.0f%%")
    title = f"Joint actions seen: {percent(seen.sum() / legal.sum())}"
    if not legal.all():
        title += " (grey is never visited)"
    axes.set(title=title, xlabel="period", ylabel="state" if named else "states, from the most visited")
    whole_ticks(axes.xaxis)
    if named:
        name_ticks(axes.yaxis, map(short, model.labels.states))


def _draw_counts(axes: "Axes", counts: Ints) -> None:
    """Each bar spans twice as many counts as the one before."""
    cells = np.bincount(np.frexp(counts)[1])
    names = [f"{2 ** (k - 1):,}-{2**k - 1:,}" if k > 1 else str(k) for k in range(len(cells))]
    axes.bar(range(len(cells)), cells, color=[RED, *[BLUE] * (len(cells) - 1)])
    name_ticks(axes.xaxis, names, rotation=60, ha="right", rotation_mode="anchor", fontsize=8)
    axes.set(title="Records in a cell", ylabel="cells")
    whole_ticks(axes.yaxis)
    axes.spines[["top", "right"]].set_visible(False)
