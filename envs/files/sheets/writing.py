"""Writing an Arrow table as Parquet, or as CSV in which text stays text and numbers read back exactly."""

from pathlib import Path

import pyarrow as pa

from ..atomic import replacing
from ..paths import TABLE_SUFFIXES, TEXT_SUFFIXES, FilePath, suffix_of
from .arrow import Column, concatenated, factorised, from_numpy, from_texts, is_number, is_text, plain, text_bytes
from .numbers import float_texts
from .text import FORMULA_STARTS, inert, inert_labels

FIELDS_AT_ONCE = 1_000_000
"""A CSV file is written in pieces of this many fields, so that its text is never all in memory."""


def write_table(table: pa.Table, path: FilePath) -> None:
    """Write a table in the format that the name gives, whole or not at all."""
    suffix = suffix_of(path, TABLE_SUFFIXES)
    for field in table.schema if suffix in TEXT_SUFFIXES else ():
        if pa.types.is_nested(field.type) or pa.types.is_duration(field.type) or "binary" in str(field.type):
            raise ValueError(f"cannot write {path}: text cannot hold the {field.type} values of column {field.name!r}")
    with replacing(path) as temporary:
        try:
            if suffix in TEXT_SUFFIXES:
                _write_text(table, temporary, "\t" if suffix == ".tsv" else ",")
            else:
                _write_parquet(table, temporary)
        except pa.ArrowException as error:
            raise ValueError(f"cannot write {path}: {error}") from None


def _write_parquet(table: pa.Table, path: Path) -> None:
    import pyarrow.parquet as pq

    # Dictionaries, the default for every column, take twice as long for numbers and make them no smaller.
    texts = [name for name, column in zip(table.column_names, table.columns, strict=True) if not is_number(column)]
    encodings = {field.name: "DELTA_BINARY_PACKED" for field in table.schema if pa.types.is_integer(field.type)}
    with pa.OSFile(str(path), "wb") as file:
        pq.write_table(table, file, use_dictionary=texts, column_encoding=encodings, write_page_checksum=True)


def _write_text(table: pa.Table, path: Path, separator: str) -> None:
    names = [inert(name) if name.strip().startswith(FORMULA_STARTS) else name for name in table.column_names]
    columns = [_inert_column(plain(column), separator) for column in table.columns]
    rows_at_once = 1 + FIELDS_AT_ONCE // len(columns)
    with path.open("wb") as file:
        file.write((separator.join(_quoted(name, separator) for name in names) + "\n").encode())
        for start in range(0, table.num_rows, rows_at_once):
            pieces = [column.slice(start, rows_at_once) for column in columns]
            *fields, last = [float_texts(own) if pa.types.is_floating(own.type) else own for own in pieces]
            file.write(text_bytes(concatenated(*fields, concatenated(last, "\n"), separator=separator)))


def _inert_column(column: Column, separator: str) -> Column:
    """Return a column with its text guarded and quoted, which is done once per distinct value."""
    if not is_text(column):
        return column
    distinct, codes = factorised(column)
    texts = distinct.to_pylist()
    guarded = iter(inert_labels([text for text in texts if text is not None]))
    fields = ["" if text is None else _quoted(next(guarded), separator) for text in texts]
    return pa.DictionaryArray.from_arrays(from_numpy(codes), from_texts(fields))


def _quoted(text: str, separator: str) -> str:
    needs_quotes = any(mark in text for mark in (separator, '"', "\n", "\r"))
    return '"' + text.replace('"', '""') + '"' if needs_quotes else text
