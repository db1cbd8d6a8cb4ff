"""Plots. Each `plot_` function returns a matplotlib figure and opens no window."""

from poisonzoo.scripts.plots.costs import plot_cost
from poisonzoo.scripts.plots.coverage import plot_coverage
from poisonzoo.scripts.plots.duels import plot_belief, plot_learning_curves
from poisonzoo.scripts.plots.payoffs import plot_payoffs
from poisonzoo.scripts.plots.saving import save_figure
from poisonzoo.scripts.plots.sweeps import plot_sweep

__all__ = [
    "plot_belief",
    "plot_cost",
    "plot_coverage",
    "plot_learning_curves",
    "plot_payoffs",
    "plot_sweep",
    "save_figure",
]
