"""Sweeps: every combination of games, dataset sizes, widths, margins, attacks, learners and seeds, as one table."""

from poisonzoo.scripts.sweep.driver import sweep
from poisonzoo.scripts.sweep.grid import Grid
from poisonzoo.scripts.sweep.reading import read_grid, shipped

__all__ = ["Grid", "read_grid", "shipped", "sweep"]
