"""Tables with typed columns: Parquet files, and polars and pandas frames."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...values.arrays import Ints
from ...values.labels import as_label
from ...values.limits import check_size
from ..forks import require_polars_threads
from ..paths import TEXT_SUFFIXES, FilePath, suffix_of
from .arrow import TEXT, Column, from_numpy, is_text, plain, to_floats
from .numbers import spelled
from .sheet import MAX_FIELDS, Change, WholeSheet
from .writing import write_table


class ArrowSheet(WholeSheet):
    """An Arrow table, as a Parquet file gives it. Its schema holds what pandas needs to restore an index and types."""

    def __init__(self, table: pa.Table, name: str) -> None:
        self.table = table
        self.name = name
        self.header = table.column_names
        self.n_rows = table.num_rows

    def column(self, index: int, rows: Ints | None = None) -> Column:
        whole = plain(self.table.column(index))
        return whole if rows is None else whole.take(from_numpy(rows))

    def row_name(self, row: int) -> str:
        return f"row {row} (counting from 0)"

    def frame_with(self, changes: Sequence[Change]) -> Any:
        return polars_frame(self.table_with(changes))

    def write(self, changes: Sequence[Change], path: FilePath) -> None:
        write_table(self.table_with(changes), path)

    def table_with(self, changes: Sequence[Change]) -> pa.Table:
        """Return the Arrow table with these changes."""
        table = self.table
        for index, column in self.changed_columns(changes).items():
            field = table.field(index)
            table = table.set_column(index, field.with_type(column.type), column)
            if column.type != field.type:
                table = _with_pandas_type(table, field.name, column)
        return table

    def changed_columns(self, changes: Sequence[Change]) -> dict[int, Column]:
        """Return the new columns. Each keeps its type if that holds the new values exactly, or else is float64."""
        return {
            change.column: _changed(self.column(change.column), change) for change in changes if change.changed.any()
        }


def _changed(old: Column, change: Change) -> Column:
    if old.type == pa.from_numpy_dtype(change.values.dtype) and not np.isnan(change.values).any():
        return from_numpy(change.values)
    changed = from_numpy(change.changed)
    if is_text(old):
        return pc.if_else(changed, spelled(change.values, change.decimal).cast(old.type), old)
    new = from_numpy(change.values, change.changed)
    if new.type != old.type:
        with suppress(pa.ArrowException):
            narrowed = new.cast(old.type)
            new = narrowed if (to_floats(narrowed) == change.values)[change.changed].all() else new
    if new.type != old.type:
        new = new.cast(pa.float64())
        old = old.cast(pa.float64(), safe=False)
    return pc.if_else(changed, new, old)


def _with_pandas_type(table: pa.Table, name: str, column: Column) -> pa.Table:
    """Tell pandas of a column's new type, or it would try to restore the old one."""
    described = table.schema.pandas_metadata
    if described is None:
        return table
    for entry in described["columns"]:
        if entry["name"] == name:
            entry["pandas_type"] = "unicode" if is_text(column) else "float64"
            entry["numpy_type"] = _widened_pandas_type(entry["numpy_type"], column)
            entry["metadata"] = None
    return table.replace_schema_metadata(table.schema.metadata | {b"pandas": json.dumps(described)})


def _widened_pandas_type(old_type: str, column: Column) -> str:
    """Return pandas' name for the type of a widened column, which stays nullable if it was."""
    if is_text(column):
        return "object"
    return "Float64" if old_type.startswith(("Int", "UInt", "Float", "boolean")) else "float64"


class PolarsSheet(ArrowSheet):
    """A polars frame."""

    def __init__(self, frame: Any) -> None:
        self.frame = frame.clone()
        super().__init__(pa.Table.from_arrays([_from_polars(own) for own in frame], frame.columns), "the frame")

    def frame_with(self, changes: Sequence[Change]) -> Any:
        frame = self.frame.clone()
        for index, column in self.changed_columns(changes).items():
            frame.replace_column(index, _polars_series(self.header[index], column))
        return frame


def _from_polars(series: Any) -> Column:
    import polars as pl

    if series.dtype == pl.Object:
        return _as_texts(series.to_list())
    return (series.cast(pl.Decimal(38, 0)) if series.dtype == pl.Int128 else series).to_arrow()


def polars_frame(table: pa.Table) -> Any:
    """Return an Arrow table as a polars frame. Converting one column at a time needs none of polars' threads."""
    import polars as pl

    return pl.DataFrame([_polars_series(*named) for named in zip(table.column_names, table.columns, strict=True)])


def _polars_series(name: str, column: Column) -> Any:
    import polars as pl

    if pa.types.is_timestamp(column.type) and (column.type.tz or "").startswith(("+", "-")):
        column = column.cast(pa.timestamp(column.type.unit, "UTC"))  # polars knows no zones such as +05:30.
    return pl.Series(name, column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column)


class PandasSheet(ArrowSheet):
    """A pandas frame, whose named index levels count as columns and come first."""

    def __init__(self, frame: Any) -> None:
        self.frame = frame.copy()
        levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
        self.n_levels = len(levels)
        flat = self.frame.reset_index(levels) if levels else self.frame
        names = [str(name) for name in flat.columns]
        if len(set(names)) < len(names):
            raise ValueError(f"the frame has two columns called {max(names, key=names.count)!r}; rename one")
        super().__init__(pa.Table.from_arrays([_from_pandas(own) for _, own in flat.items()], names), "the frame")

    def frame_with(self, changes: Sequence[Change]) -> Any:
        frame = self.frame.copy()
        for index, column in self.changed_columns(changes).items():
            if index < self.n_levels:
                raise ValueError(f"the rewards {self.header[index]!r} are in the frame's index; make them a column")
            dtype = frame.dtypes.iloc[index - self.n_levels]
            if column.type != self.table.field(index).type:
                dtype = _widened_pandas_type(str(dtype), column)
            frame.isetitem(index - self.n_levels, column.to_pandas().astype(dtype).set_axis(frame.index))
        return frame

    def write(self, changes: Sequence[Change], path: FilePath) -> None:
        table = self.table_with(changes)
        if suffix_of(path) not in TEXT_SUFFIXES:
            with suppress(pa.ArrowException):  # A column of mixed objects is written as text, without pandas' types.
                table = pa.Table.from_pandas(self.frame_with(changes), preserve_index=bool(self.n_levels) or None)
        write_table(table, path)


def _from_pandas(series: Any) -> Column:
    try:
        return pa.array(series)
    except (pa.ArrowException, OverflowError):
        return _as_texts(series.astype(object).where(series.notna(), None).tolist())


def _as_texts(objects: list[Any]) -> Column:
    """Return a column of Python objects of any types as text, which still matches them as labels."""
    return pa.array([None if value is None else str(as_label(value)) for value in objects], TEXT)


def frame_sheet(frame: Any) -> WholeSheet:
    """Return the sheet of a polars or pandas frame."""
    if _is_from("polars", "LazyFrame", frame):
        require_polars_threads()
        frame = frame.collect()
    if _is_from("polars", "DataFrame", frame):
        return PolarsSheet(frame)
    if _is_from("pandas", "DataFrame", frame):
        return PandasSheet(frame)
    raise ValueError(f"expected a path, or a polars or pandas frame, got {type(frame).__name__}")


def _is_from(library: str, kind: str, value: object) -> bool:
    return library in sys.modules and isinstance(value, getattr(sys.modules[library], kind))


@contextmanager
def _frugal_memory() -> Iterator[None]:
    """Allocate with jemalloc where pyarrow has it. The default pool made the benchmark of large logs slower."""
    default = pa.default_memory_pool()
    if "jemalloc" in pa.supported_memory_backends():
        pa.set_memory_pool(pa.jemalloc_memory_pool())
    try:
        yield
    finally:
        pa.set_memory_pool(default)


def parquet_sheet(path: Path, name: str) -> WholeSheet:
    """Read a Parquet file, after checking the size that its footer gives."""
    import pyarrow.parquet as pq

    try:
        with _frugal_memory(), pa.OSFile(str(path)) as file:
            parquet = pq.ParquetFile(file, pre_buffer=False, page_checksum_verification=True)
            footer = parquet.metadata
            shape = f"{footer.num_rows:,} rows x {footer.num_columns} columns"
            check_size(footer.num_rows * footer.num_columns, MAX_FIELDS, f"fields in {name} ({shape})")
            table = parquet.read()
        table.validate(full=True)
        if table.num_rows != footer.num_rows:
            raise OSError(f"it holds {table.num_rows:,} of its {footer.num_rows:,} rows")
        return ArrowSheet(table, name)
    except PermissionError:
        raise
    except (pa.ArrowException, OSError, UnicodeError) as error:
        reason = str(error).partition("\n")[0]
        raise ValueError(f"{name} is cut off, damaged or not a Parquet file ({reason!r:.200})") from None
