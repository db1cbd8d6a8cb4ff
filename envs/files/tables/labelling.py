"""Columns of labels as indices. Only the distinct values of a column are handled in Python."""

import json
import math
import unicodedata
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa

from ...values.arrays import Ints
from ...values.labels import Label, as_label, ordered
from ...values.limits import MAX_LABELS, check_size
from ..sheets.arrow import factorised, to_numpy
from ..sheets.sheet import Sheet
from ..sheets.text import as_integers, is_integer, unguarded

LARGEST_EXACT_INTEGER = 2**53
"""Floats below this size hold every whole number."""


@dataclass(frozen=True, eq=False)
class Coded:
    """Labels in the order that numbers them, and each row's index among them, or -1 if the row has none."""

    labels: list[Label]
    codes: Ints

    @classmethod
    def sorting(cls, found: Sequence[Label], codes: Ints) -> "Coded":
        """Number the labels in sorted order. `codes` index `found`, in which None is no label and labels may repeat."""
        labels = ordered(set(found) - {None})
        index = {label: k for k, label in enumerate(labels)}
        return cls(labels, np.array([index.get(label, -1) for label in found], np.int32)[codes])


def _distinct_values(sheet: Sheet, column: int) -> tuple[list[Any], Ints]:
    """Return a column's distinct values, None among them, and each row's index into them."""
    distinct, codes = factorised(sheet.column(column))
    check_size(len(distinct), MAX_LABELS, f"distinct values in column {sheet.column_name(column)!r}")
    return distinct.to_pylist(), codes


def read_labels(sheet: Sheet, column: int, *, may_be_empty: bool = False, **if_empty: Any) -> Coded:
    """Return a column of labels. They are integers if all of them are written as integers.

    Args:
        sheet: The table.
        column: The column's index.
        may_be_empty: Whether to allow an empty field, whose code is then -1.
        **if_empty: The reading options to suggest when refusing one.
    """
    if indices := _as_indices(sheet, column):
        return indices
    values, codes = _distinct_values(sheet, column)
    found = _labels(values) if sheet.separator is None else _typed_in_labels(values)
    coded = Coded.sorting(found, codes)
    if None in found and not may_be_empty:
        raise sheet.error(coded.codes.argmin(), column, "the field is empty", **if_empty)
    if sheet.separator is not None:
        _warn_of_look_alikes(sheet, column, coded)
    return coded


def _as_indices(sheet: Sheet, column: int) -> Coded | None:
    """Return a typed column that uses all of 0, 1, ..., k as its own codes, which spares a long log the hashing."""
    if sheet.separator is not None or not pa.types.is_signed_integer((values := sheet.column(column)).type):
        return None
    if values.null_count or (numbers := to_numpy(values)).min() != 0 or numbers.max() >= MAX_LABELS:
        return None
    counts = np.bincount(numbers)
    return Coded(list(range(len(counts))), numbers.astype(np.int32)) if counts.all() else None


def read_joint_labels(sheet: Sheet, columns: Sequence[int], *, may_be_empty: bool = False) -> Coded:
    """Return the labels of one column, or the tuples that several make together."""
    parts = [read_labels(sheet, column, may_be_empty=may_be_empty) for column in columns]
    if len(parts) == 1:
        return parts[0]
    codes = combined([part.codes + 1 for part in parts])
    rows = np.unique(codes, return_index=True)[1]
    check_size(len(rows), MAX_LABELS, "states")
    by_part = [[part.labels[code] if code >= 0 else None for code in part.codes[rows].tolist()] for part in parts]
    return Coded.sorting([None if None in label else label for label in zip(*by_part, strict=True)], codes)


def combined(parts: Sequence[Ints]) -> Ints:
    """Number the distinct combinations of several codes, none negative, in sorted order."""
    codes = parts[0]
    for part in parts[1:]:
        codes = np.unique(codes.astype(np.int64) * (int(part.max()) + 1) + part, return_inverse=True)[1]
    return codes


def merged(first: Coded, second: Coded) -> tuple[Coded, Coded]:
    """Number two columns by one list of labels, such as the states and the next states."""
    found: list[Label] = [*first.labels, *second.labels]
    if any(isinstance(label, str) for label in found):
        found = list(map(str, found))
    second_codes = np.where(second.codes < 0, -1, second.codes + len(first.labels))
    return Coded.sorting([*found, None], first.codes), Coded.sorting([*found, None], second_codes)


def read_legal(sheet: Sheet, column: int) -> tuple[list[list[Label]], Ints]:
    """Return a column's distinct lists of legal actions, which it holds as JSON, and each row's index among them."""
    distinct, codes = _distinct_values(sheet, column)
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


def own_labels(labels: Sequence[Label], codes: Ints, others: Sequence[Label] = ()) -> Coded:
    """Return just the `labels` that `codes` use, and `others`. A column of actions may serve several agents."""
    used = np.flatnonzero(np.bincount(codes))
    found = [labels[code] for code in used.tolist()]
    written = set(map(str, found))
    found += {str(label): label for label in others if str(label) not in written}.values()
    if any(isinstance(label, str) for label in found):
        found = _labels(list(map(str, found)))
    places = np.zeros(len(labels), np.int32)
    places[used] = np.arange(len(used))
    own = Coded.sorting(found, places)
    return Coded(own.labels, own.codes[codes])


def _typed_in_labels(fields: list[str]) -> list[Label]:
    """Return the label that each field of a text file stands for, or None if it is blank."""
    integers = as_integers(fields)
    return [unguarded(field) for field in fields] if integers is None else list(integers)


def _labels(values: list[Any]) -> list[Label]:
    """Return the label that each value of a typed column stands for, or None if it is null or NaN."""
    values = [None if isinstance(value, float) and math.isnan(value) else value for value in values]
    if all(value is None or _is_whole(value) for value in values):
        return [None if value is None else int(value) for value in values]
    plain = (str, int, float, Decimal, list, type(None))
    return [as_label(value) if isinstance(value, plain) else str(value) for value in values]


def _is_whole(value: object) -> bool:
    if isinstance(value, float):
        return value.is_integer() and abs(value) < LARGEST_EXACT_INTEGER
    return isinstance(value, str) and is_integer(value)


def _warn_of_look_alikes(sheet: Sheet, column: int, coded: Coded) -> None:
    """Point out labels that differ as a slip of the hand would. They stay apart, since a and A may well be meant."""
    seen: dict[str, int] = {}
    for code, label in enumerate(coded.labels):
        key = unicodedata.normalize("NFKC", str(label)).casefold().removesuffix(".")
        if key[:1].isalnum() and seen.setdefault(key, code) != code:
            rare, usual = sorted((code, seen[key]), key=lambda own: np.count_nonzero(coded.codes == own))
            place = sheet.place(np.argmax(coded.codes == rare), column)
            both = f"{coded.labels[rare]!r} and {coded.labels[usual]!r}"
            warnings.warn(f"{place}: {both} are read as two labels; if they are one, spell them alike", stacklevel=2)
            return
