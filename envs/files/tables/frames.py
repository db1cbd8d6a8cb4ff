"""Tables with typed columns: Parquet files, and polars and pandas frames."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ...values.labels import as_label
from ...values.limits import check_size
from ..atomic import replacing
from ..paths import TABLE_SUFFIXES, TEXT_SUFFIXES, FilePath, suffix_of
from .numbers import spelled
from .sheet import MAX_FIELDS, Change, Sheet
from .text import guarded
from .trial import decodes

_POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)


class PolarsSheet(Sheet):
    """A polars frame."""

    def __init__(self, frame: pl.DataFrame, name: str) -> None:
        self.frame, self.name, self.header, self.n_rows = frame, name, frame.columns, frame.height

    def column(self, index: int) -> pl.Series:
        return self.frame.to_series(index)

    def row_name(self, row: int) -> str:
        return f"row {row} (counting from 0)"

    def changed_columns(self, changes: Sequence[Change]) -> dict[int, pl.Series]:
        """Return the new columns. Each keeps its type if that holds the new values exactly, or else is float64."""
        columns = {}
        for change in changes:
            if not change.changed.any():
                continue
            old = self.column(change.column)
            new = pl.Series(old.name, change.values)
            if old.dtype in (pl.String, pl.Categorical, pl.Enum):
                new = spelled(change.values, self.decimal).zip_with(pl.Series(change.changed), old.cast(pl.String))
            elif new.dtype != old.dtype:
                narrow = new.cast(old.dtype, strict=False).zip_with(pl.Series(change.changed), old)
                new = narrow if narrow.cast(pl.Float64).eq_missing(new).all() else new.cast(pl.Float64)
            columns[change.column] = new.alias(old.name)
        return columns

    def frame_with(self, changes: Sequence[Change]) -> Any:
        return self.frame.with_columns(self.changed_columns(changes).values())

    def write(self, changes: Sequence[Change], path: FilePath) -> None:
        write_frame(PolarsSheet.frame_with(self, changes), path)


class PandasSheet(PolarsSheet):
    """A pandas frame, whose named index levels count as columns."""

    def __init__(self, frame: Any) -> None:
        self.original = frame.copy()
        levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
        flat = self.original.reset_index(levels) if levels else self.original
        names = [str(name) for name in flat.columns]
        if len(set(names)) < len(names):
            raise ValueError(f"the frame has two columns called {max(names, key=names.count)!r}; rename one")
        self.added = len(levels)
        super().__init__(
            pl.DataFrame({name: _from_pandas(flat.iloc[:, k]) for k, name in enumerate(names)}), "the frame"
        )

    def frame_with(self, changes: Sequence[Change]) -> Any:
        frame = self.original.copy()
        for index, column in self.changed_columns(changes).items():
            if index < self.added:
                raise ValueError(f"the rewards {column.name!r} are in the frame's index; make them a column")
            frame.isetitem(index - self.added, column.to_numpy(writable=True))
        return frame


def _from_pandas(column: Any) -> pl.Series:
    """Convert one column. polars' own conversion would need pyarrow."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy())
    try:
        codes, distinct = column.factorize()
    except TypeError:  # Lists and arrays cannot be hashed.
        codes, distinct = column.map(lambda value: str(as_label(value)), na_action="ignore").factorize()
    values = [as_label(value) for value in distinct.tolist()]
    if column.dtype.kind == "O" and {type(value) for value in values} not in ({int}, {float}, {int, float}, {bool}):
        values = list(map(str, values))
    series = pl.Series([*values, None], strict=False).gather(codes)
    return series.cast(pl.Float32) if str(column.dtype) == "Float32" else series


def frame_sheet(frame: Any) -> Sheet:
    """Return the sheet of a polars or pandas frame."""
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, pl.DataFrame):
        return PolarsSheet(frame.clone(), "the frame")
    if "pandas" in sys.modules and isinstance(frame, sys.modules["pandas"].DataFrame):
        return PandasSheet(frame)
    raise ValueError(f"expected a path, or a polars or pandas frame, got {type(frame).__name__}")


def parquet_sheet(path: Path, name: str) -> Sheet:
    """Read a Parquet file, after checking the size that its footer gives."""
    try:
        scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        rows, columns = scan.select(pl.len()).collect().item(), len(scan.collect_schema())
        check_size(rows * columns, MAX_FIELDS, f"fields in {name} ({rows:,} rows x {columns} columns)")
        if not decodes(path):
            raise OSError("its pages could not be decoded")
        return PolarsSheet(scan.collect(), name)
    except PermissionError:
        raise
    except (*_POLARS_ERRORS, OSError) as error:
        raise ValueError(f"{name} is cut off, damaged or not a Parquet file ({str(error).splitlines()[0]})") from None


def write_frame(frame: pl.DataFrame, path: FilePath) -> None:
    """Write a frame as Parquet, or as CSV in which text stays text and numbers read back exactly."""
    suffix = suffix_of(path, TABLE_SUFFIXES)
    for name, dtype in frame.schema.items():
        if dtype == pl.Object or (suffix in TEXT_SUFFIXES and (dtype.is_nested() or dtype in (pl.Binary, pl.Duration))):
            raise ValueError(f"cannot write {path}: this format cannot hold the {dtype} values of column {name!r}")
    with replacing(path) as temporary:
        try:
            if suffix in TEXT_SUFFIXES:
                _for_csv(frame).write_csv(temporary, separator="\t" if suffix == ".tsv" else ",")
            else:
                frame.write_parquet(temporary)
        except _POLARS_ERRORS as error:
            raise OSError(f"cannot write {path}: {error}") from None


def _for_csv(frame: pl.DataFrame) -> pl.DataFrame:
    columns = []
    for column, name in zip(frame, guarded(pl.Series(frame.columns)), strict=True):
        if column.dtype in (pl.String, pl.Categorical, pl.Enum):
            column = guarded(column.cast(pl.String))
        elif column.dtype.is_float():
            column = column.cast(pl.Float64)
        columns.append(column.alias(name if column.name.strip()[:1] in tuple("-=+@") else column.name))
    return pl.DataFrame(columns)
