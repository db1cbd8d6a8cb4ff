"""Rewards, periods and flags, from typed columns or from text as people write it."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...values.arrays import Bools, Floats, Ints
from ...values.messages import Keyword
from .arrow import TEXT, Column, factorised, from_numpy, is_number, is_text, to_floats, to_numpy
from .sheet import SAMPLE_ROWS, Sheet
from .text import without_point

FLAGS = dict.fromkeys(["true", "t", "yes", "y", "1"], True) | dict.fromkeys(["false", "f", "no", "n", "0", ""], False)
MISSING = ("", "na", "n/a", "nan", "null", "none")
"""How programs write a value that is not there."""
VOTERS = 2000
"""This many numbers with a mark in them, from each column, decide which mark is the decimal one."""

_NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_GROUPED = r"[-+]?[1-9][0-9]{{0,2}}(?:[{marks}][0-9]{{3}})+"
_GROUPED_WITH_FRACTION = re.compile(_GROUPED.format(marks=", '\u2019") + r"(?:\.[0-9]*)?")
_SWAPPED_MARKS = str.maketrans(",.", ".,")
_PLAIN_SIGNS = str.maketrans("\u00a0\u202f\u2009\u2212\u2013", "   --")
_ACCOUNTANTS_NEGATIVE = re.compile(r"\(([0-9][^()]*)\)|([0-9].*)-")


def as_floats(values: Column, decimal: str) -> Floats:
    """Return a column of any type as float64, with NaN where a field holds no number."""
    if is_text(values):
        return parsed(values, decimal)
    return to_floats(values) if is_number(values) else np.full(len(values), np.nan)


def read_numbers(sheet: Sheet, column: int, decimal: str) -> Floats:
    """Return `as_floats` of a column, or refuse one whose type is neither text nor a number."""
    values = sheet.column(column)
    if not (is_text(values) or is_number(values)):
        raise sheet.error(0, column, f"expected numbers, but the column holds {values.type} values")
    return as_floats(values, decimal)


def read_rewards(sheet: Sheet, columns: Sequence[int], decimal: str) -> Floats:
    """Return (rows, columns) finite numbers. They are float32 if all the columns are."""
    is_narrow = all(sheet.top(column, 1).type == pa.float32() for column in columns)
    rewards = np.empty((sheet.n_rows, len(columns)), np.float32 if is_narrow else np.float64)
    for k, column in enumerate(columns):
        numbers = read_numbers(sheet, column, decimal)
        if not (finite := np.isfinite(numbers)).all():
            row = int(finite.argmin())
            written = sheet.text(row, column)
            mark = f" (the decimal mark is {decimal!r})" if "," in written + decimal else ""
            options = {"skip_incomplete": True} if written.lower() in MISSING else {}
            raise sheet.error(row, column, complaint("reward", f"a finite number{mark}", written), **options)
        rewards[:, k] = numbers
    return rewards


def read_periods(sheet: Sheet, column: int) -> Ints:
    """Return a column of whole numbers, none negative."""
    values = sheet.column(column)
    if pa.types.is_integer(values.type) and not values.null_count:
        numbers = to_numpy(values)
    else:
        numbers = read_numbers(sheet, column, "." if sheet.separator == "," else sheet.decimal)
    with np.errstate(invalid="ignore"):
        periods = numbers.astype(np.int32)
    if not (whole := (periods == numbers) & (periods >= 0)).all():
        row = int(whole.argmin())
        rule = "a whole number that counts from 0 or 1"
        raise sheet.error(row, column, complaint("period", rule, sheet.text(row, column)))
    return periods


def plain_words(values: Column) -> list[str]:
    """Return values of any type as text in lower case, with 1.0 as 1, and null and NaN as empty text."""
    present = ["" if value is None or value != value else str(value) for value in values.to_pylist()]
    return [without_point(text.strip().lower()) for text in present]


@dataclass(frozen=True)
class Flag:
    """A column of true and false, where an empty field is false, or one that is true where it holds `mark`."""

    column: int
    mark: str | None = None

    def read(self, sheet: Sheet) -> Bools:
        """Return the flag in each row."""
        distinct, codes = factorised(sheet.column(self.column))
        words = plain_words(distinct)
        if self.mark is not None:
            is_mark: Bools = np.array(words) == without_point(self.mark.strip().lower())
            if not is_mark.any():
                raise sheet.error(0, self.column, f"no row of this column holds {self.mark!r}")
            return np.take(is_mark, codes)
        for code, word in enumerate(words):
            if word not in FLAGS:
                row = int(np.argmax(codes == code))
                raise sheet.error(row, self.column, complaint("flag", "true or false", sheet.text(row, self.column)))
        return np.array([FLAGS[word] for word in words])[codes]


def complaint(what: str, rule: str, written: str) -> str:
    """Say that a field is empty, or that it breaks a rule."""
    return f"the {what} must be {rule}, got {written!r:.60}" if written else f"the {what} is empty"


def parsed(text: Column, decimal: str) -> Floats:
    """Return the numbers in a column of text, with NaN where there is none. Thousands may be grouped."""
    if decimal == "." or not _contains(text, "."):
        with suppress(pa.ArrowInvalid):  # Arrow is quick, but it knows only the plain spelling.
            return to_floats(text if decimal == "." else pc.replace_substring(text, ",", "."))
    distinct, codes = factorised(text)
    return np.array([_number(field or "", decimal) for field in distinct.to_pylist()])[codes]


def spelled(values: Floats, decimal: str = ".") -> Column:
    """Return text that reads back as exactly `values`, and that cannot be taken for grouped thousands."""
    values = values.astype(np.float64, copy=False)
    text = float_texts(from_numpy(values))
    small = values[np.abs(values) < 1000]
    if (small.round(3) == small).any():
        text = pc.replace_substring_regex(text, r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$", r"\00")
    return text if decimal == "." else pc.replace_substring(text, ".", ",")


def float_texts(floats: Column) -> Column:
    """Return the shortest text that reads back as each float, with a point in whole numbers."""
    floats = floats.cast(pa.float64())
    has_whole_numbers = pc.any(pc.equal(floats, pc.trunc(floats))).as_py()
    text = floats.cast(TEXT)
    return pc.replace_substring_regex(text, r"^-?[0-9]+$", r"\0.0") if has_whole_numbers else text


def decimal_mark(sheet: Sheet, columns: Sequence[int]) -> str:
    """Return the mark that these columns show to be the decimal one. A value such as 1,250 alone shows nothing."""
    for n_rows in (min(SAMPLE_ROWS, sheet.n_rows), sheet.n_rows):  # The top rows usually settle it.
        places = _marked_numbers(sheet, columns, n_rows)
        last_mark = {mark: [own for own in places if re.search(f"[{mark}][0-9][^.,]*$", own)] for mark in ".,"}
        votes = {
            mark: sum(not re.fullmatch(_GROUPED.format(marks=mark), number) for number in numbers)
            for mark, numbers in last_mark.items()
        }
        if any(votes.values()):
            return max(votes, key=votes.__getitem__)
    if places and sheet.separator != ";" and not last_mark[","]:
        return "."
    used = [mark for mark, numbers in last_mark.items() if numbers]
    if not used:
        return sheet.decimal
    # Files have semicolons because their numbers have decimal commas, or else every number has the same decimals.
    if sheet.separator == ";" and (used == [","] or (used == ["."] and _all_contain(sheet, columns, "."))):
        return used[0]
    number = last_mark[used[0]][0]
    problem = f"{number!r} may have a decimal mark or grouped thousands; give the decimal mark as "
    raise sheet.error(*places[number], problem, Keyword("decimal", "."), " or ", Keyword("decimal", ","))


def _marked_numbers(sheet: Sheet, columns: Sequence[int], n_rows: int) -> dict[str, tuple[int, int]]:
    """Return numbers that are written with a point or a comma, and a row and column where each stands."""
    places: dict[str, tuple[int, int]] = {}
    for column in columns:
        if is_text(sheet.top(column, 1)):
            text = sheet.top(column, n_rows)
            for mark in ".,":
                marked = pc.indices_nonzero(pc.match_substring(text, mark))[:VOTERS]
                for row, field in zip(marked.to_pylist(), text.take(marked).to_pylist(), strict=True):
                    places.setdefault(_respelled(field), (row, column))
    return places


def _contains(text: Column, mark: str) -> bool:
    return bool(pc.any(pc.match_substring(text, mark)).as_py())


def _all_contain(sheet: Sheet, columns: Sequence[int], mark: str) -> bool:
    return all(pc.all(pc.match_substring(sheet.column(column), mark)).as_py() for column in columns)


def _respelled(field: str) -> str:
    """Write typographic signs and accountants' negatives in the plain way."""
    text = field.strip().removeprefix("'").translate(_PLAIN_SIGNS)
    negative = _ACCOUNTANTS_NEGATIVE.fullmatch(text)
    return "-" + (negative[1] or negative[2]) if negative else text


def _number(field: str, decimal: str) -> float:
    text = _respelled(field if decimal == "." else field.translate(_SWAPPED_MARKS))
    if _GROUPED_WITH_FRACTION.fullmatch(text):
        text = re.sub("[, '\u2019]", "", text)
    return float(text) if _NUMBER.fullmatch(text) else math.nan
