"""Rewards, periods and flags, from typed columns or from text as people write it."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ...values.arrays import Bools, Floats, Ints
from .sheet import Sheet, copied
from .text import without_point

_FLAGS = dict.fromkeys(["true", "t", "yes", "y", "1"], 1) | dict.fromkeys(["false", "f", "no", "n", "0", ""], 0)
_GROUPED = r"^[-+]?[1-9][0-9]{{0,2}}(?:[{marks}][0-9]{{3}})+{tail}$"


def read_rewards(sheet: Sheet, columns: Sequence[int], decimal: str | None) -> Floats:
    """Return (rows, columns) finite numbers, and note their decimal mark in the sheet. float32 stays float32."""
    held = {column: _plain(sheet, column) for column in columns}
    texts = {column: values for column, values in held.items() if values.dtype == pl.String}
    if texts:
        sheet.decimal = decimal or _decimal_mark(sheet, texts) or sheet.decimal
    narrow = all(values.dtype == pl.Float32 for values in held.values())
    rewards = np.empty((sheet.n_rows, len(columns)), np.float32 if narrow else np.float64)
    for out, (column, values) in zip(rewards.T, held.items(), strict=True):
        copied((parsed(values, sheet.decimal) if column in texts else values).cast(pl.Float64), out)
    if not np.isfinite(rewards).all():
        for column, own in zip(columns, rewards.T, strict=True):
            _expect(sheet, column, np.isfinite(own), "reward", "a finite number")
    return rewards


def read_periods(sheet: Sheet, column: int) -> Ints:
    """Return a column of whole numbers, none negative."""
    values = _plain(sheet, column)
    if values.dtype == pl.String:
        whole = values.cast(pl.Int64, strict=False)
        values = parsed(without_point(values.str.strip_chars()), ".") if whole.has_nulls() else whole
    if not (
        values.dtype.is_integer()
        and values.cast(pl.Int64, strict=False).is_between(0, 2**31 - 1).all(ignore_nulls=False)
    ):
        values = values.cast(pl.Float64)
        ok = (values.is_between(0, 2**31 - 1) & (values == values.round())).fill_null(False)
        _expect(sheet, column, ok.to_numpy(), "period", "a whole number that counts from 0 or 1")
    return copied(values, np.empty(len(values), np.int32))


def read_flags(sheet: Sheet, column: int) -> Bools:
    """Return a column of true and false. An empty field is false."""
    values = sheet.column(column)
    if values.dtype == pl.Boolean:
        return values.fill_null(False).to_numpy()
    text = _plain(sheet, column).cast(pl.String).fill_null("")
    distinct = text.unique()
    meanings = without_point(distinct.str.strip_chars().str.to_lowercase()).replace_strict(_FLAGS, default=-1)
    flags = text.replace_strict(distinct, meanings).to_numpy()
    _expect(sheet, column, flags >= 0, "flag", "true or false")
    return flags.astype(bool)


def parsed(text: pl.Series, decimal: str) -> pl.Series:
    """Return the numbers in `text`, with null where there is none. Thousands may be grouped."""
    numbers = (text if decimal == "." else text.str.replace_many([",", "."], [".", ","])).cast(pl.Float64, strict=False)
    if not numbers.has_nulls():
        return numbers
    marks, text = ("," if decimal == "." else ".") + " '\u2019", _respelled(text)
    grouped = text.str.contains(_GROUPED.format(marks=marks, tail=f"(?:[{decimal}][0-9]*)?"))
    text = text.str.replace_all(f"[{marks}]", "").zip_with(grouped, text)
    return (text if decimal == "." else text.str.replace_many([",", "."], [".", ","])).cast(pl.Float64, strict=False)


def spelled(values: Floats, decimal: str) -> pl.Series:
    """Return text that reads back as exactly `values`, and that cannot be taken for grouped thousands."""
    text = pl.Series(values, dtype=pl.Float64).cast(pl.String)
    doubtful = (np.abs(values) >= 1) & (np.abs(values) < 1000) & (np.round(values.astype(float), 3) == values)
    if doubtful.any():
        text = text.str.replace(r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$", "${0}0")
    return text if decimal == "." else text.str.replace(".", ",", literal=True)


def _respelled(text: pl.Series) -> pl.Series:
    """Write typographic signs and accountants' negatives in the plain way."""
    text = (
        text.str.strip_chars()
        .str.strip_prefix("'")
        .str.replace_all("[\u00a0\u202f\u2009]", " ")
        .str.replace("^[\u2212\u2013]", "-")
    )
    return text.str.replace(r"^\(([0-9][^()]*)\)$|^([0-9].*)-$", "-${1}${2}")


def _decimal_mark(sheet: Sheet, texts: dict[int, pl.Series]) -> str | None:
    """Return the mark that the rewards show to be decimal, if any. A value such as 1,250 alone shows nothing."""
    text = pl.concat(texts.values())
    commas = text.str.contains(",", literal=True).any()
    if not commas and sheet.separator != ";":
        return "." if text.str.contains(".", literal=True).any() else None
    text = _respelled(text.unique(maintain_order=True))
    marked = {mark: text.filter(text.str.contains(f"[0-9]*[{mark}][0-9][^.,]*$")) for mark in ".,"}
    sure = {mark: own.filter(~own.str.contains(_GROUPED.format(marks=mark, tail=""))) for mark, own in marked.items()}
    if any(map(len, sure.values())):
        return max(sure, key=lambda mark: len(sure[mark]))
    for mark, own in marked.items():
        customary = sheet.separator == ";" and (mark == "," or len(own) == len(text))
        if len(own) and (not customary or all(map(len, marked.values()))):
            column, rows = next((c, at) for c, t in texts.items() if len(at := (_respelled(t) == own[0]).arg_true()))
            fix = 'give the decimal mark as decimal="." or decimal=","'
            raise sheet.error(rows[0], column, f"{own[0]!r} may have a decimal mark or grouped thousands; {fix}")
    return next((mark for mark, own in marked.items() if len(own)), None)


def _plain(sheet: Sheet, column: int) -> pl.Series:
    """Return a column as numbers or text."""
    values = sheet.column(column)
    if values.dtype == pl.Boolean:
        return values.cast(pl.Int8)
    if values.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Null):
        return values.cast(pl.String)
    if values.dtype in (pl.Int128, pl.Decimal):
        return values.cast(pl.Float64)
    if not values.dtype.is_numeric():
        raise sheet.error(0, column, f"expected numbers, but the column holds {values.dtype} values")
    return values


def _expect(sheet: Sheet, column: int, ok: Bools, what: str, rule: str) -> None:
    if not ok.all():
        row = int(ok.argmin())
        value = sheet.column(column)[row]
        if value is None or not str(value).strip():
            raise sheet.error(row, column, f"the {what} is empty")
        mark = (
            f" (the decimal mark is {sheet.decimal!r})" if what == "reward" and "," in f"{value}{sheet.decimal}" else ""
        )
        raise sheet.error(row, column, f"the {what} must be {rule}{mark}, got {value!r:.60}")
