"""A sweep's table, as a polars frame."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from poisonzoo.scripts.sweep.grid import Grid
from poisonzoo.scripts.sweep.outcomes import ORIGIN_COLUMNS, Outcome
from poisonzoo.scripts.sweep.runs import Run

INT64_LIMIT = 2**63
EXACT_FLOAT_LIMIT = 2**53


def tabulate(grid: Grid, runs: Sequence[Run], outcomes: Mapping[str, Outcome]) -> pl.DataFrame:
    """Return a row for each of the runs' learners, in the grid's order."""
    settings = [row for run in runs for row in run.settings()]
    columns = {name: _setting_column([row.get(name) for row in settings]) for name in grid.settings}

    results = [outcomes[key] for run in runs for key in run.keys]
    returns = {name: float for row in results for name in row if name.startswith("return_")}
    measure_keys = {measure.name: measure.key for measure in grid.measures}
    kinds: dict[str, Any] = grid.results | returns | ORIGIN_COLUMNS
    for name, kind in kinds.items():
        stored_name = measure_keys.get(name, name)
        columns[name] = pl.Series([row.get(stored_name) for row in results], dtype=kind)
    return pl.DataFrame(columns)


def _setting_column(values: list[Any]) -> pl.Series:
    """Return numbers as numbers, and anything else as text."""
    given = [value for value in values if value is not None]
    if all(type(value) is int and abs(value) < INT64_LIMIT for value in given):
        return pl.Series(values, dtype=pl.Int64)
    if all(type(value) is bool for value in given):
        return pl.Series(values, dtype=pl.Boolean)
    if all(isinstance(value, float) or (type(value) is int and abs(value) < EXACT_FLOAT_LIMIT) for value in given):
        return pl.Series(values, dtype=pl.Float64)
    return pl.Series([None if value is None else str(getattr(value, "__name__", value)) for value in values])
