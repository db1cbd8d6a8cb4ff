"""What the values of a column show, when nothing says what it holds."""

import re
from enum import Enum, auto
from functools import cached_property

import numpy as np
import pyarrow as pa

from ...values.arrays import Bools, Floats, Ints
from ..sheets.arrow import Column, factorised
from ..sheets.numbers import FLAGS, MISSING, as_floats, plain_words
from ..sheets.sheet import SAMPLE_ROWS, Sheet
from .labelling import combined
from .names import BROADER_ROLES, END_FLAGS, resemblance, suggested_role
from .observations import holds_lists

MIN_LEVELS = 8
"""A column with no more distinct values than this holds labels, if any of them repeats."""
SELDOM_REPEATED = 0.75
"""With more, it may hold free text or measurements, if it has this many distinct values per step."""
MAX_LEVELS = 20
"""With more than this, numbers may be measurements however often they repeat."""
MIN_MILLISECONDS = 100
"""Whole numbers may be reaction times if none is smaller, whereas numbered states begin near 0."""
SLIP_SHARE = 0.05
"""This share of the smallest numbers does not count, as a log of reaction times has slips and codes such as -1."""
MAX_END_WORDS = 5
"""A column of at most this many words may say how each step ended, as with "running" and "terminated"."""
_TIMESTAMP = re.compile(r".*([0-9]{4}-[0-9]{2}-[0-9]{2}|[0-9]:[0-9]{2}|[0-9]/[0-9]+/[0-9]).*|1[0-9]{9,}(\.[0-9]*)?")
_PHRASE = re.compile(r"[^\W\d_] +\w")


class Kind(Enum):
    """The kinds of values that a column can hold."""

    CONSTANT = auto()
    RECORD = auto()
    """Timestamps, row numbers, identifiers and free text."""
    MEASUREMENT = auto()
    """Many positive numbers, such as reaction times."""
    COORDINATES = auto()
    """Many lists, or many fractions of either sign."""
    LABELS = auto()


class Profile:
    """One column of a sheet whose T steps have `width` rows each. It is read no further than the questions need."""

    def __init__(self, sheet: Sheet, index: int, width: int = 1) -> None:
        self.index = index
        self.name = sheet.column_name(index)
        self.named_like = suggested_role(self.name)
        self.role = BROADER_ROLES.get(self.named_like, self.named_like)
        self._sheet = sheet
        self._width = width

    @cached_property
    def _factorised(self) -> tuple[Column, Ints]:
        return factorised(self._sheet.column(self.index))

    @cached_property
    def _top(self) -> Column:
        return self._sheet.top(self.index)

    @cached_property
    def top_words(self) -> set[str]:
        """The values in the first rows, which rule most columns out of most roles."""
        return set(self._as_words(factorised(self._top)[0])) - {""}

    @cached_property
    def words(self) -> list[str]:
        """The first distinct values, in the order of their codes."""
        return self._as_words(self._factorised[0][:SAMPLE_ROWS])

    @staticmethod
    def _as_words(values: Column) -> list[str]:
        return [] if pa.types.is_temporal(values.type) else plain_words(values)

    @property
    def n_distinct(self) -> int:
        return len(self._factorised[0])

    @property
    def by_seat(self) -> Ints:
        """(T, width): each field's code. Codes count the values as they first occur."""
        return self._factorised[1].reshape(-1, self._width)

    @property
    def codes(self) -> Ints:
        """(T,): the code in each step's first row."""
        return self.by_seat[:, 0]

    @cached_property
    def numbers(self) -> Floats:
        """(T,): the number in each step's first row, or NaN."""
        return as_floats(self._factorised[0], self._sheet.decimal)[self.codes]

    def holds(self, word: str) -> Bools:
        """Return (T,): whether any row of each step holds one of the `words`."""
        is_word = np.zeros(self.n_distinct, bool)
        is_word[: len(self.words)] = [own == word for own in self.words]
        found: Bools = is_word[self.by_seat].max(1)
        return found

    @cached_property
    def kind(self) -> Kind:
        if self.n_distinct == 1 < len(self.codes):
            return Kind.CONSTANT
        if self.holds_timestamps:
            return Kind.RECORD
        n_levels = np.count_nonzero(np.bincount(self.codes))
        repeats = n_levels < len(self.codes)
        is_varied = n_levels > np.clip(SELDOM_REPEATED * len(self.codes), MIN_LEVELS, MAX_LEVELS)
        if repeats and not is_varied:
            return Kind.LABELS
        if self.is_numeric:
            numbers = self.numbers[np.isfinite(self.numbers)]
            least = np.quantile(numbers, SLIP_SHARE)
            if not self.is_fractional and least < MIN_MILLISECONDS:
                return Kind.LABELS if repeats else Kind.RECORD
            if (np.diff(numbers) > 0).all():
                return Kind.RECORD
            return Kind.MEASUREMENT if least >= 0 else Kind.COORDINATES
        if n_levels <= SELDOM_REPEATED * len(self.codes):
            return Kind.LABELS
        if holds_lists(self._top):
            return Kind.COORDINATES
        return Kind.LABELS if repeats and not self.has_phrases else Kind.RECORD

    @cached_property
    def _top_numbers(self) -> Floats:
        return as_floats(factorised(self._top)[0], self._sheet.decimal)

    @property
    def is_numeric(self) -> bool:
        return 0 < len(self.top_words - set(MISSING)) <= int(np.isfinite(self._top_numbers).sum())

    @property
    def is_fractional(self) -> bool:
        return bool((self._top_numbers > np.floor(self._top_numbers)).any())

    @property
    def holds_timestamps(self) -> bool:
        return all(_TIMESTAMP.fullmatch(word) for word in self.words if word)

    @property
    def has_phrases(self) -> bool:
        return any(map(_PHRASE.search, self.top_words))

    @property
    def is_flag(self) -> bool:
        return bool(self.top_words <= FLAGS.keys() and self.words and set(self.words) <= FLAGS.keys())

    @property
    def may_be_flag(self) -> bool:
        """Whether there are few enough values to say how each step ended, and they are no dates."""
        return len(self.top_words) <= MAX_END_WORDS and self.n_distinct <= MAX_END_WORDS and not self.holds_timestamps

    @property
    def is_shared(self) -> bool:
        """Whether the rows of a step always agree."""
        return bool((self.by_seat == self.by_seat[:, :1]).all())

    @property
    def takes_turns(self) -> bool:
        """Whether the values go round in one order, as the agents of a step do."""
        return self.kind is Kind.LABELS and np.array_equal(self.codes, np.arange(len(self.codes)) % self.n_distinct)

    @property
    def never_returns(self) -> bool:
        """Whether each value fills one run of steps, as an episode's number does."""
        return self.kind is Kind.LABELS and not self.is_fractional and bool((np.diff(self.codes) >= 0).all())

    @property
    def is_balanced(self) -> bool:
        """Whether all values are equally frequent, as agents are, or envs that run side by side."""
        return not np.ptp(np.bincount(self.codes))

    def end_mark(self, may_end: Bools) -> str | None:
        """Return the likeliest value to mark the ends of episodes, among those that occur only where `may_end` (T,)."""
        if not self.may_be_flag:
            return None
        is_one_note = "" in self.words and self.has_phrases
        is_two_valued = self.is_flag or (self.n_distinct == 2 and not is_one_note)
        words = [word for word in self.words if word and (is_two_valued or resemblance(word) in END_FLAGS)]
        marks = {word: self.holds(word) for word in words}

        def evidence(word: str) -> tuple[int, bool]:
            """An end is usually marked by a word that says so, in the last step, and in fewer than half the steps."""
            says_so = FLAGS.get(word, False) or resemblance(word) in END_FLAGS
            is_rare = bool(marks[word].mean() < 0.5)
            return says_so * (2 if self.named_like in END_FLAGS else 1) + int(marks[word][-1]) + is_rare, is_rare

        return max((word for word in words if not (marks[word] & ~may_end).any()), key=evidence, default=None)

    def as_flag(self, mark: str) -> str:
        """Return the option that reads this column as a flag that is true where it holds `mark`."""
        return self.name if self.is_flag and FLAGS[mark] else f"{self.name}={mark}"

    def respells(self, other: "Profile") -> bool:
        """Return whether this column holds what `other` does in other labels, as an action's name and number do."""
        n_pairs = combined([self.codes, other.codes]).max() + 1
        return 1 < self.n_distinct == other.n_distinct == n_pairs and not self.top_words & other.top_words
