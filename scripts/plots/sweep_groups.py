"""Which rows of a sweep's table make one panel, one line or one point. Only seeds are ever averaged."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from poisonzoo.learners.intervals import student_interval
from poisonzoo.scripts.text import short

if TYPE_CHECKING:
    import polars as pl

BANDS = ("range", "interval")
NAME_COLUMNS = ("game", "attack", "learner")
"""The settings whose values need no column name beside them."""


@dataclass(frozen=True)
class Summary:
    """One column over the seeds that have a finite value in it. Each number is NaN if none has."""

    mean: float
    low: float
    high: float

    @classmethod
    def of(cls, rows: "pl.DataFrame", column: str, band: str = "range") -> Self:
        """Summarise `rows`. Those of one seed, which repeat an attack's figure for each learner, count once."""
        seeds = rows["seed"].to_numpy()
        values = rows[column].cast(float).to_numpy()
        is_finite = np.isfinite(values)
        if not is_finite.any():
            return cls(np.nan, np.nan, np.nan)
        _, seed_of_row = np.unique(seeds[is_finite], return_inverse=True)
        by_seed = np.bincount(seed_of_row, values[is_finite]) / np.bincount(seed_of_row)
        if band == "interval" and len(by_seed) > 1:
            return cls(by_seed.mean(), *student_interval(by_seed))
        return cls(by_seed.mean(), by_seed.min(), by_seed.max())


def settings_of(table: "pl.DataFrame") -> list[str]:
    """Return the settings other than the seed, which are the columns before it."""
    return table.columns[: table.columns.index("seed")]


def varying(table: "pl.DataFrame", candidates: Sequence[str], fixed: Sequence[str]) -> list[str]:
    """Return those of the `candidates` that still tell rows apart once `fixed`, and the earlier ones, are fixed."""
    found: list[str] = []
    for column in candidates:
        known = list(dict.fromkeys([*fixed, *found]))
        if column not in known and table.n_unique([*known, column]) > (table.n_unique(known) if known else 1):
            found.append(column)
    return found


def deciding(table: "pl.DataFrame", column: str) -> list[str]:
    """Return a few settings that, with the seed, decide the value of `column`."""
    needed = settings_of(table)
    for setting in reversed(settings_of(table)):
        others = [other for other in needed if other != setting]
        if not varying(table, [column], [*others, "seed"]):
            needed = others
    return needed


def split(table: "pl.DataFrame", columns: Sequence[str]) -> dict[str, "pl.DataFrame"]:
    """Return the rows for each combination of `columns`, by a name such as "greedy, margin = 0.1"."""
    if not columns:
        return {"": table}
    parts = {}
    for values, part in table.partition_by(list(columns), as_dict=True).items():
        given = [(column, value) for column, value in zip(columns, values, strict=True) if value is not None]
        words = [str(value) if column in NAME_COLUMNS else f"{column} = {value}" for column, value in given]
        parts[", ".join(words)] = part
    return parts


def why_empty(rows: "pl.DataFrame") -> str:
    """Return a word for rows that have no result: their status, if they share one."""
    statuses = set(rows["status"]) - {"ok"} if "status" in rows.columns else set()
    return short(statuses.pop()) if len(statuses) == 1 else "none"


def tick_text(value: Any) -> str:
    """Return a setting's value as a tick shows it."""
    if value is None:
        return "none"
    return f"{value:g}" if isinstance(value, float) else short(value)
