"""What the name and the values of a column show, when nothing says what it holds."""

import re
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from ...values.arrays import Bools, Floats, Ints
from .arrow import is_number, is_text
from .labelling import combined, hashable_codes
from .names import (
    ENDS,
    NEGATIONS,
    has_word,
    resemblance,
)
from .numbers import SAMPLE_ROWS, first_rows, flag_values, read_flags, read_numbers
from .sheet import Sheet

MAX_STEP_KINDS = 5
"""A column of at most this many words may say how each step ended, as with "running" and "terminated"."""
LEVEL = 1e-4
"""The chance of asking about a column of notes that has nothing to do with the rewards."""
ROUNDING = 1e-12
"""A sum of squares of scaled rewards that is below this is 0."""
_TIMESTAMP = re.compile(r".*([0-9]{4}-[0-9]{2}-[0-9]{2}|[0-9]:[0-9]{2}|[0-9]/[0-9]+/[0-9]).*|1[0-9]{9,}(\.[0-9]*)?")
_FRACTION = re.compile(r"-?[0-9]*[.,][0-9]*[1-9][0-9]*(e[-+]?[0-9]+)?|-?[0-9]e-[0-9]+")


class Profile:
    """One column of a sheet whose steps have `width` rows each. `begins` (T,) marks the episodes' first steps."""

    def __init__(self, sheet: Sheet, index: int, width: int, begins: Bools) -> None:
        self.sheet = sheet
        self.index = index
        self.name = sheet.column_name(index)
        self.looks_like = resemblance(self.name)
        self._width = width
        self._begins = begins

    @cached_property
    def _factorised(self) -> tuple[Any, Ints]:
        return hashable_codes(self.sheet.column(self.index))

    @property
    def n_distinct(self) -> int:
        return len(self._factorised[0])

    @property
    def codes(self) -> Ints:
        """(T,): the value in each step's first row."""
        return self._factorised[1][:: self._width]

    @cached_property
    def texts(self) -> list[str]:
        """Some of the distinct values."""
        values = self._factorised[0][:SAMPLE_ROWS].to_pylist()
        return ["" if value is None or value != value else str(value).strip() for value in values]  # NaN is blank.

    @property
    def is_fractional(self) -> bool:
        return any(_FRACTION.fullmatch(text) for text in self.texts)

    @property
    def varies_within_episodes(self) -> bool:
        return bool(((self.codes != np.roll(self.codes, 1)) & ~self._begins).any())

    @property
    def differs_between_agents(self) -> bool:
        by_step = self._factorised[1].reshape(-1, self._width)
        return bool((by_step != by_step[:, :1]).any())

    @cached_property
    def holds_labels(self) -> bool:
        """Whether the values are those of a state or an action: never blank, no times, and repeating."""
        if pa.types.is_temporal(first_rows(self.sheet, self.index, 1).type):
            return False
        if "" in self.texts or all(map(_TIMESTAMP.fullmatch, self.texts)):
            return False
        if self.n_distinct == 1 or self.differs_between_agents:
            return False
        # Measurements and counters repeat now and then by chance, so they must do so often.
        never_returns = bool((np.diff(self.codes) >= 0).all())
        if self.is_fractional or never_returns:
            return 2 * self.n_distinct <= len(self.codes)
        return self.n_distinct < len(self.codes)

    @cached_property
    def end_marks(self) -> Bools | None:
        """(T,): the steps at which an episode would end if this column marked ends, or None if it cannot mark any."""
        top = first_rows(self.sheet, self.index, SAMPLE_ROWS)
        if has_word(self.name, NEGATIONS) and (is_number(top) or is_text(top)) and not self.is_flag:
            marks = read_numbers(self.sheet, self.index, self.sheet.decimal) == 0
        elif self.is_flag:
            marks = read_flags(self.sheet, self.index) != has_word(self.name, NEGATIONS)
        elif is_text(top) and self.looks_like is None and self.n_distinct <= MAX_STEP_KINDS:
            is_end_word = [re.fullmatch(ENDS, text.lower()) is not None for text in self.texts]
            marks = np.array(is_end_word)[self._factorised[1]]
        else:
            return None
        by_step: Bools = marks.reshape(-1, self._width).max(1)
        return by_step if by_step.any() else None

    @cached_property
    def is_flag(self) -> bool:
        top = first_rows(self.sheet, self.index, SAMPLE_ROWS)
        return bool(flag_values(top).min() >= 0 and flag_values(self.sheet.column(self.index)).min() >= 0)

    def is_function_of(self, keys: Ints) -> bool:
        """Return whether `keys` (T,) decide the value, and repeat often enough for that to mean something."""
        n_keys = len(np.unique(keys))
        return 2 * n_keys <= len(keys) and n_keys == combined([keys, self.codes]).max() + 1

    def bears_on(self, rewards: Floats, cells: Ints) -> bool:
        """Return whether an F-test finds that the column tells more about `rewards` (T, n) than `cells` (T,) do."""
        from scipy.special import fdtrc

        finer = combined([cells, self.codes])
        gained = finer.max() + 1 - len(np.unique(cells))
        left = len(cells) - finer.max() - 1
        if not (gained and left and rewards.any()):
            return False
        for own in rewards.T.astype(float) / np.abs(rewards).max():
            before = _unexplained(own, cells)
            after = max(_unexplained(own, finer), ROUNDING**2)
            if before > ROUNDING and fdtrc(gained, left, (before - after) / gained / (after / left)) < LEVEL:
                return True
        return False

    def respells(self, other: "Profile") -> bool:
        """Return whether this column holds what `other` does in other labels, as an action's name and number do."""
        n_pairs = combined([self.codes, other.codes]).max() + 1
        return 1 < self.n_distinct == other.n_distinct == n_pairs and not set(self.texts) & set(other.texts)


def _unexplained(values: Floats, groups: Ints) -> float:
    """Return the sum of squares about each group's mean."""
    means = np.bincount(groups, values) / np.maximum(np.bincount(groups), 1)
    return float(np.square(values - means[groups]).sum())
