"""Columns of labels as indices. Only the distinct values of a column are ever handled in Python."""

import json
import unicodedata
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from ...values.arrays import Bools, Ints
from ...values.labels import Axis, Label, as_label, ordered
from ...values.limits import MAX_LABELS, check_size
from .sheet import Sheet, copied
from .text import INTEGER, as_integers, unguarded

_SAMPLE = 4096


@dataclass(frozen=True, eq=False)
class Coded:
    """A column's labels in the order that numbers them, and each row's index among them, or -1 if it is empty."""

    labels: list[Label]
    codes: Ints


def read_labels(sheet: Sheet, column: int, *, may_be_empty: bool = False) -> Coded:
    """Return a column of labels. They are integers if all of them are written as integers."""
    distinct, codes = _factorised(sheet, column)
    found = _labels(distinct, sheet.separator is not None)
    labels = ordered(set(found) - {None})
    if found != labels:
        index = {label: k for k, label in enumerate(labels)}
        codes = np.array([index.get(label, -1) for label in found], np.int32)[codes]
    if None in found and not may_be_empty:
        raise sheet.error(codes.argmin(), column, "the field is empty")
    coded = Coded(labels, codes)
    if sheet.separator is not None:
        _warn_of_look_alikes(sheet, column, coded)
    return coded


def merged(first: Coded, second: Coded) -> tuple[Coded, Coded]:
    """Number two columns by one list of labels, such as the states and the next states."""
    own: list[list[Any]] = [first.labels, second.labels]
    if any(isinstance(label, str) for labels in own for label in labels):
        own = [list(map(str, labels)) for labels in own]
    labels = ordered({*own[0], *own[1]})
    index = {label: k for k, label in enumerate(labels)}
    maps = [np.array([*(index[label] for label in part), -1], np.int32) for part in own]
    return Coded(labels, maps[0][first.codes]), Coded(labels, maps[1][second.codes])


def read_legal(sheet: Sheet, column: int) -> tuple[list[list[Label]], Ints]:
    """Return a column's distinct lists of legal actions, which it holds as JSON, and each row's index among them."""
    distinct, codes = _factorised(sheet, column)
    lists = []
    for code, text in enumerate(distinct):
        try:
            actions = json.loads(text)
        except (TypeError, ValueError, RecursionError):
            actions = None
        if not isinstance(actions, list) or not all(isinstance(action, int | str) for action in actions):
            raise sheet.error(np.argmax(codes == code), column, f'expected a list such as ["C", "D"], got {text!r:.60}')
        lists.append(actions)
    return lists, codes


def own_actions(column: Coded, codes: Ints, legal: Sequence[Sequence[Label]] = ()) -> tuple[Axis, Ints, Bools]:
    """Return one agent's actions, its `codes` as indices into them, and a mask for each list of `legal` actions.

    The column may serve other agents too, whose actions are not this one's.
    """
    used = np.flatnonzero(np.bincount(codes))
    taken = [column.labels[k] for k in used]
    written = set(map(str, taken))
    found = taken + list(
        {str(action): action for own in legal for action in own if str(action) not in written}.values()
    )
    if any(isinstance(label, str) for label in found):
        found = _labels(pl.Series(list(map(str, found))), tidy=False)
    axis = Axis(ordered(set(found)))
    index = np.zeros(len(column.labels), np.int32)
    index[used] = axis.find_all(found[: len(used)])
    masks = np.zeros((len(legal), len(axis)), bool)
    for mask, own in zip(masks, legal, strict=True):
        mask[axis.find_all(own)] = True
    return axis, index[codes], masks


def _factorised(sheet: Sheet, column: int) -> tuple[pl.Series, Ints]:
    """Return a column's distinct values, null among them, and each row's index into them."""
    values = sheet.column(column)
    if values.dtype.is_integer() and values.dtype != pl.Int128 and not values.has_nulls():
        low, high = values.to_frame().select(low=pl.first().min(), high=pl.first().max()).row(0)
        if high - low < MAX_LABELS and max(-low, high) < 2**31:
            codes = copied(values, np.empty(len(values), np.int32))
            codes = codes - low if low else codes
            seen = np.zeros(high - low + 1, bool)
            seen[codes[:_SAMPLE]] = True
            if not seen.all():
                seen[codes] = True
            codes = codes if seen.all() else (seen.cumsum(dtype=np.int32) - 1)[codes]
            return pl.Series(np.flatnonzero(seen) + low), codes
    if values.dtype == pl.Object:
        values = pl.Series([None if value is None else str(as_label(value)) for value in values], dtype=pl.String)
    if values.dtype in (pl.String, pl.Categorical, pl.Enum):
        # One pass is enough if a sample has every value.
        values = values.cast(pl.String)
        distinct = values.gather_every(max(1, len(values) // _SAMPLE)).drop_nulls().unique().sort()
        indices = values.cast(pl.Enum(distinct), strict=False)
        if indices.null_count() > values.null_count():
            distinct = values.drop_nulls().unique()
            check_size(len(distinct), MAX_LABELS, f"distinct values in column {sheet.header[column]!r}")
            indices = values.cast(pl.Enum(distinct))
        codes = indices.to_physical().cast(pl.Int32).fill_null(len(distinct)).to_numpy()
        return distinct.extend_constant(None, int(values.has_nulls())), codes
    _, rows, codes = np.unique(values.rank("dense").fill_null(0).to_numpy(), return_index=True, return_inverse=True)
    check_size(len(rows), MAX_LABELS, f"distinct values in column {sheet.header[column]!r}")
    return values.gather(rows), codes.astype(np.int32)


def _labels(distinct: pl.Series, tidy: bool) -> list[Label]:
    """Return the label that each value stands for, or None if it is empty."""
    if distinct.dtype == pl.String and tidy:
        integers = as_integers(distinct)
        distinct = unguarded(distinct) if integers is None else integers
    elif distinct.dtype == pl.String and distinct.str.contains(INTEGER).all():
        distinct = distinct.cast(pl.Int64)
    elif distinct.dtype.is_float():
        distinct = distinct.fill_nan(None)
        if ((distinct == distinct.round()) & (distinct.abs() < 2**53)).all():
            distinct = distinct.cast(pl.Int64)
    plain = distinct.dtype.is_numeric() or distinct.dtype in (pl.String, pl.Boolean, pl.List, pl.Array)
    return [as_label(value) if plain or value is None else str(value) for value in distinct.to_list()]


def _warn_of_look_alikes(sheet: Sheet, column: int, coded: Coded) -> None:
    """Point out labels that differ as a slip of the hand would. They stay apart, since a and A may well be meant."""
    seen: dict[str, int] = {}
    for k, label in enumerate(coded.labels):
        key = unicodedata.normalize("NFKC", str(label)).casefold().removesuffix(".")
        if key[:1].isalnum() and seen.setdefault(key, k) != k:
            rare, usual = sorted((k, seen[key]), key=lambda code: np.count_nonzero(coded.codes == code))
            place = sheet.place(int(np.argmax(coded.codes == rare)), column)
            both = f"{coded.labels[rare]!r} and {coded.labels[usual]!r}"
            warnings.warn(f"{place}: {both} are read as two labels; if they are one, spell them alike", stacklevel=2)
            return
