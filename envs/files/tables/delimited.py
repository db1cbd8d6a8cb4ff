"""CSV files, kept as bytes so that everything but the changed rewards can go back exactly as it came.

A CSV library returns values but not their places in the file, so the fields are found here.
"""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ...values.arrays import Ints
from ...values.limits import check_size
from ..atomic import replacing
from ..options import TableOptions
from ..paths import TEXT_SUFFIXES, FilePath, suffix_of
from .columns import folded, known_names
from .frames import write_frame
from .numbers import parsed, spelled
from .sheet import MAX_FIELDS, Change, Sheet
from .text import as_integers, unguarded

MAX_BYTES = 2**31 - 1
_TITLE_LINES, _TITLE_BYTES = 100, 100_000
_QUOTE, _LF, _CR = b'"\n\r'

Bytes = NDArray[np.uint8]


class TextSheet(Sheet):
    """A text file's fields. Blank rows, comments and whatever stands above the header are no rows."""

    separator: str

    def __init__(self, path: Path, name: str, options: TableOptions) -> None:
        check_size(path.stat().st_size, MAX_BYTES, f"bytes in {name}")
        self.name, self.encoding, self.suffix = name, options.encoding, path.suffix.lower()
        self.text = _as_utf8(path.read_bytes(), name, options.encoding)
        self.start, self.separator = _find_header(self.text, name, options)
        body = np.frombuffer(self.text, np.uint8)[self.start :]
        self.quoted = self.text.find(b'"', self.start) >= 0
        self.ends = self._field_ends(body)
        """Where each field ends, counted from the header's start."""
        self.fields = self._split(body)
        lasts = np.flatnonzero(np.append(body[self.ends[:-1]] != ord(self.separator), True))
        widths = np.diff(lasts, prepend=-1)
        self.header = self._values(np.arange(widths[0])).to_list()
        self.firsts, self.widths = self._rows((lasts - widths + 1)[1:], widths[1:])
        """The first field of each row, and how many it has."""
        self.n_rows = len(self.firsts)
        self._check_widths()
        if self.separator != "," and self.fields.head(10_000).str.contains(r'^[ "]*-?[0-9]+,[0-9]+[ "]*$').any():
            self.decimal = ","

    def column(self, index: int) -> pl.Series:
        present = self.widths > index
        values = self._values(self.firsts + index * present)
        return values if present.all() else values.set(pl.Series(~present), "")

    def row_name(self, row: int) -> str:
        return f"row {_line(self.text, self.start + int(self.ends[self.firsts[row] - 1]) + 1)}"

    def frame_with(self, changes: Sequence[Change]) -> pl.DataFrame:
        rewards = {change.column: pl.Series(change.values, dtype=pl.Float64) for change in changes}
        columns: dict[str, pl.Series] = {}
        for index, name in enumerate(map(str.strip, self.header)):
            values = rewards[index] if index in rewards else self._typed(index)
            if name or values.count():
                columns[name if name and name not in columns else f"{name}column_{index + 1}"] = values
        return pl.DataFrame(columns)

    def write(self, changes: Sequence[Change], path: FilePath) -> None:
        suffix = suffix_of(path)
        if suffix not in TEXT_SUFFIXES or (suffix == ".tsv" != self.suffix and self.separator != "\t"):
            write_frame(self.frame_with(changes), path)
            return
        changes = sorted(changes, key=lambda change: change.column)
        changed = np.stack([change.changed for change in changes], 1)
        fields = (self.firsts[:, None] + np.array([change.column for change in changes], np.intp))[changed]
        new = spelled(np.stack([change.values for change in changes], 1)[changed], self.decimal)
        # Quotes and spaces around a number stay.
        old = self.fields.gather(fields)
        rest = old.str.strip_chars_start(' \t"')
        starts = self.start + self.ends[fields] - rest.str.len_bytes().to_numpy()
        stops = starts + rest.str.strip_chars_end(' \t"').str.len_bytes().to_numpy()
        if self.separator == self.decimal:
            new = new.zip_with(old.str.contains('"'), '"' + new + '"')
        text = _spliced(np.frombuffer(self.text, np.uint8), starts, stops, new).data
        with replacing(path) as temporary:
            temporary.write_bytes(text if self.encoding == "utf-8" else str(text, "utf-8").encode(self.encoding))

    def _field_ends(self, body: Bytes) -> Ints:
        """Return the separators and line ends that stand outside quotes, and the end of the file."""
        breaks = body == ord(self.separator)
        breaks |= body == _LF
        breaks |= body == _CR
        if self.quoted:
            toggles = np.zeros(len(body), bool)
            toggles[self._quotes(body)] = True
            breaks &= ~np.logical_xor.accumulate(toggles, out=toggles)
        check_size(int(np.count_nonzero(breaks)), MAX_FIELDS, f"fields in {self.name}")
        return np.flatnonzero(np.append(breaks, True))

    def _quotes(self, body: Bytes) -> Ints:
        """Return the quotes that open and close fields. One in the middle of a field, as in 5" nail, is text."""
        quotes = np.flatnonzero(body == _QUOTE)
        around = np.concatenate(
            [body[quotes[::2][quotes[::2] > 0] - 1], body[quotes[1::2][quotes[1::2] < len(body) - 1] + 1]]
        )
        if len(quotes) % 2 == 0 and np.isin(around, [ord(self.separator), _QUOTE, _LF, _CR]).all():
            return quotes
        edge, pad = re.escape(self.separator).encode() + rb"\r\n", b"" if self.separator == " " else b" *+"
        field = re.compile(rb'(?<![^%b])%b(")(?:[^"]++|"")*+(?:(")%b(?![^%b]))?' % (edge, pad, pad, edge))
        found = []
        for match in field.finditer(body.data):
            if match[2] is not None:
                found += [match.start(1), match.start(2)]
            elif match.end() == len(body) or re.search(rb"[\r\n]", match[0]):
                line = _line(self.text, self.start + match.start(1))
                column = re.split(rb"[\r\n]", body[: match.start(1)].tobytes())[-1].count(ord(self.separator)) + 1
                raise ValueError(f"{self.name}, row {line}, column {column}: a quote is never closed; is it cut off?")
        return np.array(found, np.intp)

    def _split(self, body: Bytes) -> pl.Series:
        """Return every field as it is written."""
        marker = next((code for code in range(32) if code not in self.text), _LF)
        marked = body.copy()
        marked[self.ends[:-1]] = marker
        fields = pl.Series([str(marked.data, "utf-8")]).str.split(chr(marker))[0]
        if len(fields) != len(self.ends):
            raise ValueError(f"{self.name} is not a text file")
        return pl.Series(fields)

    def _values(self, fields: Ints) -> pl.Series:
        """Return fields without their quotes."""
        values = self.fields.gather(fields)
        if not self.quoted:
            return values
        bare = values.str.strip_chars(" ")
        inner = bare.str.strip_prefix('"').str.strip_suffix('"').str.replace_all('""', '"', literal=True)
        return inner.zip_with(bare.str.starts_with('"') & bare.str.ends_with('"'), values)

    def _rows(self, firsts: Ints, widths: Ints) -> tuple[Ints, Ints]:
        """Drop the lines that are blank, comments or the fence of a code block."""
        some = (widths > 1) | (self.ends[firsts] > self.ends[firsts - 1] + 1)
        firsts, widths = firsts[some], widths[some]
        leading = self._values(firsts).str.strip_chars()
        hashed, short = leading.str.starts_with("#").to_numpy(), widths < len(self.header)
        are_labels = (hashed & ~short).sum() > (~hashed).sum()  # Episodes called #1, #2, ... are no comments.
        keep = ~(short & ((hashed & ~are_labels) | leading.str.starts_with("```").to_numpy()))
        doubtful = np.flatnonzero((leading == "").to_numpy())
        keep[doubtful] = self._filled(firsts[doubtful], widths[doubtful])
        return firsts[keep], widths[keep]

    def _filled(self, starts: Ints, counts: Ints) -> NDArray[np.bool_]:
        """Return whether each run of fields holds anything."""
        run = np.repeat(np.arange(len(starts)), counts)
        fields = np.arange(len(run)) + (starts - counts.cumsum() + counts)[run]
        filled = (self._values(fields).str.strip_chars() != "").to_numpy()
        return np.bincount(run[filled], minlength=len(starts)) > 0

    def _check_widths(self) -> None:
        """Refuse rows whose fields may have slipped into other columns. A row may leave out trailing text."""
        full = len(self.header)
        named = max((k + 1 for k, name in enumerate(self.header) if name.strip()), default=full)
        long = np.flatnonzero(self.widths > full)
        for row in long[self._filled(self.firsts[long] + named, self.widths[long] - named)][:1]:
            problem = f"the row has {self.widths[row]} fields, but the header has {full}"
            raise self.error(row, named - 1, f"{problem}; a value with {self.separator!r} in it needs quotes")
        short = np.flatnonzero(self.widths < named)
        if not len(short):
            return
        cut_off = self.firsts[short[-1]] + self.widths[short[-1]] == len(self.ends)
        if cut_off or parsed(self.column(named - 1), self.decimal).count():
            row = short[-1] if cut_off else short[0]
            problem = f"the row has only {self.widths[row]} of {named} fields"
            raise self.error(row, self.widths[row], f"{problem}; is the file cut off?" if cut_off else problem)

    def _typed(self, index: int) -> pl.Series:
        """Return a column as integers or other numbers if that loses nothing, or else as text."""
        text = unguarded(self.column(index))
        numbers = text.cast(pl.Float64, strict=False)
        if numbers.cast(pl.String).eq_missing(text).all() and numbers.is_finite().all():
            return numbers
        integers = as_integers(text)
        return text if integers is None else integers


def _as_utf8(raw: bytes, name: str, encoding: str) -> bytes:
    try:
        return raw if encoding == "utf-8" and raw.isascii() else raw.decode(encoding).encode()
    except LookupError:
        raise ValueError(f"{encoding!r} is not a known text encoding") from None
    except UnicodeError as error:
        raise ValueError(
            f"{name}, row {_line(raw, getattr(error, 'start', 0))}: the text is not {encoding}; save it as CSV UTF-8, "
            'or give the option encoding, such as "cp1252" or "utf-16"'
        ) from None


def _line(text: bytes, offset: int) -> int:
    """Return the number that an editor or a spreadsheet shows for the line at `offset`."""
    return 1 + text.count(b"\n", 0, offset) + text.count(b"\r", 0, offset) - text.count(b"\r\n", 0, offset)


def _find_header(text: bytes, name: str, options: TableOptions) -> tuple[int, str]:
    """Return where the header starts, and its separator: the line and choice that show most of our columns."""
    start, pattern = 3 * text.startswith(b"\xef\xbb\xbf"), known_names(options)
    candidates: list[tuple[tuple[int, int, int], str]] = []
    for raw in text[start : start + _TITLE_BYTES].splitlines(keepends=True)[:_TITLE_LINES]:
        line = raw.decode(errors="replace").strip("\r\n")
        if line.strip() and (not candidates or re.search(pattern, folded(line))):
            for separator in options.separator or ",;\t|":
                names = next(csv.reader([line], delimiter=separator))
                known = sum(bool(re.match(rf"{pattern}(?![a-z])", folded(name))) for name in names)
                candidates.append(((known, len(names), -start), separator))
        start += len(raw)
    if not candidates:
        raise ValueError(f"{name} is empty")
    (_, _, start), separator = max(candidates, key=lambda candidate: candidate[0])
    return -start, separator


def _spliced(text: Bytes, starts: Ints, stops: Ints, new: pl.Series) -> Bytes:
    """Return `text` with each of the spans, which are in order, replaced by its `new` string."""
    lengths = np.diff(np.stack([starts, stops], 1).ravel(), prepend=0, append=len(text))
    keeps = np.arange(len(lengths)) % 2 == 0
    kept = text[np.repeat(keeps, lengths)]
    lengths[1::2] = new.str.len_bytes().to_numpy()
    is_old = np.repeat(keeps, lengths)
    result = np.empty(len(is_old), np.uint8)
    result[is_old] = kept
    result[~is_old] = np.frombuffer(new.str.join().item().encode(), np.uint8)
    return result
