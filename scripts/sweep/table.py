"""A sweep's table, and the files that show it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from poisonzoo.envs.files.atomic import replacing
from poisonzoo.envs.files.tables.text import guarded
from poisonzoo.scripts.plots import plot_sweep, save_figure
from poisonzoo.scripts.sweep.grid import Grid
from poisonzoo.scripts.sweep.runs import Outcome, Run


def tabulate(grid: Grid, runs: Sequence[Run], outcomes: Mapping[str, Outcome]) -> pl.DataFrame:
    """Return a row for each of the runs' learners, in the grid's order."""
    settings = [row for run in runs for row in run.settings()]
    results = [outcomes[key] for run in runs for key in run.keys]
    stored = {entry.name: entry.key for entry in grid.measures}
    returns = dict.fromkeys((name for row in results for name in row if name.startswith("return_")), float)
    columns = {name: _setting([row.get(name) for row in settings]) for name in grid.settings}
    kinds: dict[str, Any] = grid.results | returns
    for name, kind in kinds.items():
        columns[name] = pl.Series([row.get(stored.get(name, name)) for row in results], dtype=kind)
    return pl.DataFrame(columns)


def _setting(values: list[Any]) -> pl.Series:
    """Return numbers as numbers, and anything else as text."""
    given = [value for value in values if value is not None]
    if all(type(value) is int and abs(value) < 2**63 for value in given):
        return pl.Series(values, dtype=pl.Int64)
    if all(type(value) is bool for value in given):
        return pl.Series(values, dtype=pl.Boolean)
    if all(isinstance(value, float) or (type(value) is int and abs(value) < 2**53) for value in given):
        return pl.Series(values, dtype=pl.Float64)
    return pl.Series([None if value is None else str(getattr(value, "__name__", value)) for value in values])


def paths(grid: Grid, folder: Path) -> list[Path]:
    """Return the files that `write` makes."""
    return [folder / "table.csv", *(folder / f"{name}.png" for name in grid.plots)]


def write(grid: Grid, table: pl.DataFrame, folder: Path) -> None:
    """Write the table, with no text that a spreadsheet would run, and the grid's plots."""
    sheet, *pictures = paths(grid, folder)
    inert = [guarded(column) if column.dtype == pl.String else column for column in table]
    with replacing(sheet) as temporary:
        pl.DataFrame(dict(zip(guarded(pl.Series(table.columns)), inert, strict=True))).write_csv(temporary)
    for path, plot in zip(pictures, grid.plots.values(), strict=True):
        save_figure(plot_sweep(table, title=grid.title, **plot), path)
