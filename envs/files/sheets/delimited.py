"""CSV files, kept as bytes so that everything but the changed rewards can go back exactly as it came."""

import codecs
import csv
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...values.arrays import Bools, Ints
from ...values.limits import check_size
from ...values.messages import Keyword, Message
from ..atomic import replacing
from ..options import TableOptions
from ..paths import TEXT_SUFFIXES, FilePath, suffix_of
from .arrow import Column, concatenated, factorised, from_numpy, from_texts, gathered, text_bytes, to_numpy
from .fields import field_edges, line_number
from .frames import polars_frame
from .numbers import float_texts, parsed, spelled
from .sheet import Change, WholeSheet
from .text import as_integers, folded, unguarded
from .writing import write_table

PADDING = b"\n\n"
"""Follows the file's text, so that its last field is closed like the others and an empty field comes after it."""
MAX_BYTES = 2**31 - 1 - len(PADDING)
HEADER_WORDS = ("action", "reward", "episode", "period", "step", "state", "next_state")
"""These, and the columns that options give for them, tell a header from a title."""
MAX_TITLE_LINES = 100
MAX_TITLE_BYTES = 100_000
SAMPLE_FIELDS = 10_000
"""This many fields show whether the file's numbers have decimal commas."""
ROWS_AT_ONCE = 100_000
"""New rewards are put in this many rows at a time, so that the new text is never all in memory."""
AROUND_A_NUMBER = ' \t"'


class TextSheet(WholeSheet):
    """A text file's fields. Blank rows, comments and whatever stands above the header are no rows."""

    separator: str
    _edges: Ints
    """Where each field begins in the text."""
    _firsts: Ints
    """The first field of each row."""
    _widths: Ints
    """How many fields each row has."""

    def __init__(self, path: Path, name: str, options: TableOptions) -> None:
        check_size(path.stat().st_size, MAX_BYTES, f"bytes in {name}")
        self.name = name
        self._encoding = options.encoding
        self._suffix = path.suffix.lower()
        self._text = _as_utf8(path.read_bytes(), name, options.encoding) + PADDING
        check_size(len(self._text) - len(PADDING), MAX_BYTES, f"bytes in {name}")
        start, self.separator = _find_header(self._text, name, options)
        self._has_quotes = self._text.find(b'"', start) >= 0
        self._edges = field_edges(self._text, start, self.separator, name)
        firsts, widths = self._lines()
        self.header = self._values(np.arange(widths[0])).to_pylist()
        self._firsts, self._widths = self._rows(firsts[1:], widths[1:])
        self.n_rows = len(self._firsts)
        self._check_widths()
        sample = self._values(np.arange(min(SAMPLE_FIELDS, len(self._edges) - 1)))
        if self.separator != "," and pc.any(pc.match_substring_regex(sample, "^ *-?[0-9]+,[0-9]+ *$")).as_py():
            self.decimal = ","

    def column(self, index: int, rows: Ints | None = None) -> Column:
        chosen = slice(None) if rows is None else rows
        empty_field = len(self._edges) - 2
        return self._values(np.where(self._widths[chosen] > index, self._firsts[chosen] + index, empty_field))

    def row_name(self, row: int) -> str:
        return f"row {line_number(self._text, int(self._edges[self._firsts[row]]))}"

    def frame_with(self, changes: Sequence[Change]) -> Any:
        return polars_frame(self._table_with(changes))

    def write(self, changes: Sequence[Change], path: FilePath) -> None:
        suffix = suffix_of(path)
        needs_tabs = suffix == ".tsv" and self._suffix != ".tsv" and self.separator != "\t"
        if suffix not in TEXT_SUFFIXES or needs_tabs:
            write_table(self._table_with(changes), path)
            return
        encoder = codecs.getincrementalencoder(self._encoding)()
        with replacing(path) as temporary, temporary.open("wb") as file:
            for piece in self._pieces_with(sorted(changes, key=lambda change: change.column)):
                file.write(encoder.encode(str(piece, "utf-8")))

    def _cut_at(self, edges: Ints) -> Column:
        """Return the text between each edge and the next, without copying it."""
        buffers = [None, pa.py_buffer(edges.astype(np.int32, copy=False)), pa.py_buffer(self._text)]
        return pa.Array.from_buffers(pa.string(), len(edges) - 1, buffers)

    def _as_written(self, fields: Ints) -> Column:
        return pc.utf8_slice_codeunits(self._cut_at(self._edges).take(from_numpy(fields)), 0, -1)

    def _values(self, fields: Ints) -> Column:
        """Return fields without their quotes."""
        written = self._as_written(fields)
        if not self._has_quotes:
            return written
        bare = pc.utf8_trim(written, " ")
        inner = pc.replace_substring(pc.utf8_slice_codeunits(bare, 1, -1), '""', '"')
        return pc.if_else(pc.and_(pc.starts_with(bare, '"'), pc.ends_with(bare, '"')), inner, written)

    def _lines(self) -> tuple[Ints, Ints]:
        """Return the first field of each line that is not empty, and how many fields it has."""
        closers = np.frombuffer(self._text, np.uint8)[self._edges[1:] - 1]
        stops = np.flatnonzero(closers != ord(self.separator)).astype(np.int32) + 1
        widths = np.diff(stops, prepend=np.int32(0))
        firsts = stops - widths
        has_text = self._edges[stops] - self._edges[firsts] > 1
        return firsts[has_text], widths[has_text]

    def _rows(self, firsts: Ints, widths: Ints) -> tuple[Ints, Ints]:
        """Drop the lines that are blank, comments or the fence of a code block."""
        leading = pc.utf8_trim_whitespace(self._values(firsts))
        is_short = widths < len(self.header)
        has_hash = to_numpy(pc.starts_with(leading, "#"))
        hashes_are_labels = (has_hash & ~is_short).sum() > (~has_hash).sum()  # As in episodes #1, #2, ...
        is_remark = to_numpy(pc.starts_with(leading, "```")) | (has_hash & ~hashes_are_labels)
        is_row = ~(is_short & is_remark)
        begins_blank = np.flatnonzero(to_numpy(pc.binary_length(leading)) == 0)
        is_row[begins_blank] = self._hold_text(firsts[begins_blank], widths[begins_blank])
        return firsts[is_row], widths[is_row]

    def _hold_text(self, firsts: Ints, counts: Ints) -> Bools:
        """Return whether each run of fields holds anything."""
        run = np.repeat(np.arange(len(firsts)), counts)
        fields = np.arange(len(run)) + (firsts - counts.cumsum() + counts)[run]
        is_filled = to_numpy(pc.binary_length(pc.utf8_trim_whitespace(self._values(fields)))) > 0
        return np.bincount(run[is_filled], minlength=len(firsts)) > 0

    def _check_widths(self) -> None:
        """Refuse rows whose fields may have slipped into other columns. A row may leave out trailing text."""
        n_columns = len(self.header)
        n_named = max((k + 1 for k, name in enumerate(self.header) if name.strip()), default=n_columns)
        long = np.flatnonzero(self._widths > n_columns)
        for row in long[self._hold_text(self._firsts[long] + n_named, self._widths[long] - n_named)][:1]:
            problem = f"the row has {self._widths[row]} fields, but the header has {n_columns}"
            raise self.error(row, n_named - 1, f"{problem}; a value with {self.separator!r} in it needs quotes")
        short = np.flatnonzero(self._widths < n_named)
        if not len(short):
            return
        last_byte = self._edges[self._firsts[short[-1]] + self._widths[short[-1]]] - 1
        is_cut_off = last_byte == len(self._text) - len(PADDING)
        if is_cut_off or np.isfinite(parsed(self.column(n_named - 1), self.decimal)).any():
            row = short[-1] if is_cut_off else short[0]
            problem = f"the row has only {self._widths[row]} of {n_named} fields"
            raise self.error(row, self._widths[row], f"{problem}; is the file cut off?" if is_cut_off else problem)

    def _pieces_with(self, changes: Sequence[Change]) -> Iterator[memoryview]:
        """Yield the file's text with the new rewards, a piece at a time. `changes` are in order of column."""
        text = memoryview(self._text)[: -len(PADDING)]
        columns = np.array([change.column for change in changes])
        done = 0
        for first in range(0, self.n_rows, ROWS_AT_ONCE):
            rows = slice(first, first + ROWS_AT_ONCE)
            changed = np.stack([change.changed[rows] for change in changes], 1)
            if changed.any():
                values = np.stack([change.values[rows] for change in changes], 1)[changed]
                starts, stops, is_quoted = self._number_spans((self._firsts[rows, None] + columns)[changed])
                new = spelled(values, changes[0].decimal)
                if changes[0].decimal == self.separator:
                    new = pc.if_else(is_quoted, new, concatenated('"', new, '"'))
                spans = self._cut_at(np.concatenate([[done], np.column_stack([starts, stops]).ravel()]))
                yield text_bytes(concatenated(spans.take(from_numpy(np.arange(0, len(spans), 2))), new))
                done = stops[-1]
        yield text[done:]

    def _number_spans(self, fields: Ints) -> tuple[Ints, Ints, Column]:
        """Return where each field's number starts and stops, inside any quotes and spaces, and if it has quotes."""
        written = self._as_written(fields)
        from_number = pc.utf8_ltrim(written, AROUND_A_NUMBER)
        starts = self._edges[fields + 1] - 1 - to_numpy(pc.binary_length(from_number))
        stops = starts + to_numpy(pc.binary_length(pc.utf8_rtrim(from_number, AROUND_A_NUMBER)))
        return starts, stops, pc.match_substring(written, '"')

    def _table_with(self, changes: Sequence[Change]) -> pa.Table:
        """Return the table with typed columns, for another format."""
        rewards = {}
        for change in changes:
            numbers = np.where(change.changed, change.values, parsed(self.column(change.column), change.decimal))
            rewards[change.column] = from_numpy(numbers, ~np.isnan(numbers))
        columns: dict[str, Column] = {}
        for index, name in enumerate(map(str.strip, self.header)):
            values = rewards[index] if index in rewards else _typed(self.column(index))
            if name or values.null_count < len(values):
                columns[name if name and name not in columns else f"{name}column_{index + 1}"] = values
        return pa.Table.from_arrays(list(columns.values()), list(columns))


def _typed(fields: Column) -> Column:
    """Return a column as integers or other numbers if that loses nothing, or else as text. Blank fields are null."""
    distinct, codes = factorised(fields)
    written = distinct.to_pylist()
    texts = [unguarded(field) for field in written]
    is_filled = np.array([text is not None for text in texts])
    values = from_texts([text or "" for text in texts])
    numbers = parsed(distinct, ".")
    integers = as_integers(written)
    shortest = zip(texts, float_texts(from_numpy(numbers)).to_pylist(), numbers.tolist(), strict=True)
    if all(text is None or (text in (ours, repr(number)) and math.isfinite(number)) for text, ours, number in shortest):
        values = from_numpy(numbers)
    elif integers is not None:
        values = from_numpy(np.array([integer or 0 for integer in integers], np.int64))
    return gathered(values, np.where(is_filled[codes], codes, -1))


def _as_utf8(raw: bytes, name: str, encoding: str) -> bytes:
    try:
        return raw.decode(encoding).encode()
    except LookupError:
        raise ValueError(f"{encoding!r} is not a known text encoding") from None
    except UnicodeError as error:
        row = line_number(raw, getattr(error, "start", 0))
        problem = f"{name}, row {row}: the text is not {encoding}; save it as CSV UTF-8, or give "
        raise ValueError(Message(problem, Keyword("encoding"), ', such as "cp1252" or "utf-16"')) from None


def _find_header(text: bytes, name: str, options: TableOptions) -> tuple[int, str]:
    """Return where the header starts, and its separator: the line and choice that show most of our columns."""
    start = len(codecs.BOM_UTF8) if text.startswith(codecs.BOM_UTF8) else 0
    given = [folded(name).strip("_") for role in HEADER_WORDS for name in options.columns(role)]
    pattern = f"(?:{'|'.join(map(re.escape, [*given, *HEADER_WORDS]))})"
    scores: dict[tuple[int, str], tuple[int, int]] = {}
    for raw in text[start : start + MAX_TITLE_BYTES].splitlines(keepends=True)[:MAX_TITLE_LINES]:
        line = raw.decode(errors="replace").strip("\r\n")
        if line.strip() and (not scores or re.search(pattern, folded(line))):
            for separator in options.separator or ",;\t|":
                names = next(csv.reader([line], delimiter=separator))
                n_known = sum(bool(re.match(rf"{pattern}s?(?![a-z])", folded(name))) for name in names)
                scores[start, separator] = (n_known, len(names))
        start += len(raw)
    if not scores:
        raise ValueError(f"{name} is empty")
    return max(scores, key=scores.__getitem__)
