"""What the name and the values of a column show, when nothing says what it holds."""

import re
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from ...values.arrays import Bools, Floats, Ints
from .labelling import combined, hashable_codes
from .names import ENDS, NEGATIONS, has_word, names_an_end, resemblance
from .numbers import SAMPLE_ROWS, as_floats, first_rows, flag_values, read_flags
from .sheet import Sheet

MAX_STEP_KINDS = 5
"""A column of at most this many words may say how each step ended, as with "running" and "terminated"."""
LEVEL = 1e-4
"""The chance of asking about a column of notes that has nothing to do with the rewards."""
BIN_EDGES = (0.25, 0.5, 0.75)
"""Measurements do not repeat, so they are tested in bins between these quantiles."""
MIN_REPEATS = 3
"""The F-test needs this many degrees of freedom, as a few rewards of a few sizes often fit a column by chance."""
ROUNDING = 1e-12
"""A spread of scaled rewards that is below this is 0."""
_TIMESTAMP = re.compile(r".*([0-9]{4}-[0-9]{2}-[0-9]{2}|[0-9]:[0-9]{2}|[0-9]/[0-9]+/[0-9]).*|1[0-9]{9,}(\.[0-9]*)?")
_FRACTION = re.compile(r"-?[0-9]*[.,][0-9]*[1-9][0-9]*(e[-+]?[0-9]+)?|-?[0-9]e-[0-9]+")


class Profile:
    """One column of a sheet whose steps have `width` rows each. `begins` (T,) marks the episodes' first steps."""

    def __init__(self, sheet: Sheet, index: int, width: int, begins: Bools, decimal: str) -> None:
        self.sheet = sheet
        self.index = index
        self.name = sheet.column_name(index)
        self.looks_like = resemblance(self.name)
        self._width = width
        self._begins = begins
        self._decimal = decimal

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
        """Whether the values are those of a state or an action: no times, repeating, and blank at most at the start."""
        if pa.types.is_temporal(first_rows(self.sheet, self.index, 1).type):
            return False
        if all(map(_TIMESTAMP.fullmatch, self.texts)):
            return False
        if "" in self.texts and not np.array_equal(self.codes == self.texts.index(""), self._begins):
            return False
        if self.n_distinct == 1:
            return False
        # Measurements and counters repeat now and then by chance, so they must do so often.
        never_returns = bool((np.diff(self.codes) >= 0).all())
        if self.is_fractional or never_returns:
            return 2 * self.n_distinct <= len(self.codes)
        return self.n_distinct < len(self.codes)

    @cached_property
    def numbers(self) -> Floats:
        """(T,): the number in each step's first row, or NaN."""
        return as_floats(self.sheet.column(self.index), self._decimal)[:: self._width]

    @cached_property
    def is_flag(self) -> bool:
        top = first_rows(self.sheet, self.index, SAMPLE_ROWS)
        return bool(flag_values(top).min() >= 0 and flag_values(self.sheet.column(self.index)).min() >= 0)

    @cached_property
    def end_marks(self) -> Bools:
        """(T,): the steps at which an episode would end if this column marked ends."""
        is_negated = has_word(self.name, NEGATIONS)
        if self.is_flag:
            marks = read_flags(self.sheet, self.index) != is_negated
        elif is_negated:
            return np.equal(self.numbers, 0)
        elif names_an_end(self.name) and self.n_distinct == 2:
            marks = self._factorised[1] == np.bincount(self.codes).argmin()
        elif self.looks_like is None and self.n_distinct <= MAX_STEP_KINDS:
            is_end_word = [re.fullmatch(ENDS, text.lower()) is not None for text in self.texts]
            marks = np.array(is_end_word)[self._factorised[1]]
        else:
            return np.zeros_like(self._begins)
        by_step: Bools = marks.reshape(-1, self._width).max(1)
        return by_step

    def adds_up(self, paid: Floats) -> bool:
        """Return whether the column rises by `paid` (T,) at every step, whatever it starts from in each episode."""
        goes_on = slice(None) if self._begins.all() else ~self._begins[1:]
        return bool(np.allclose(np.diff(self.numbers)[goes_on], paid[1:][goes_on]))

    def is_function_of(self, keys: Ints) -> bool:
        """Return whether `keys` (T,) decide the value, and repeat often enough for that to mean something."""
        n_keys = len(np.unique(keys))
        return 2 * n_keys <= len(keys) and n_keys == combined([keys, self.codes]).max() + 1

    def bears_on(self, rewards: Floats, cells: Ints) -> bool:
        """Return whether an F-test finds that the column tells more about `rewards` (T, n) than `cells` (T,) do."""
        levels = self.codes
        if not self.holds_labels:
            levels = np.searchsorted(np.quantile(self.numbers, BIN_EDGES), self.numbers)
        scale = np.abs(rewards).max() or 1.0
        return any(_p_value(own / scale, cells, levels) < LEVEL for own in rewards.T.astype(float))

    def respells(self, other: "Profile") -> bool:
        """Return whether this column holds what `other` does in other labels, as an action's name and number do."""
        n_pairs = combined([self.codes, other.codes]).max() + 1
        return 1 < self.n_distinct == other.n_distinct == n_pairs and not set(self.texts) & set(other.texts)


def _p_value(rewards: Floats, cells: Ints, codes: Ints) -> float:
    """Test whether `codes` explain rewards within cells, scaled to the one variance that the test assumes."""
    from scipy.special import fdtrc

    residuals = rewards - _group_means(rewards, cells)
    spread = np.sqrt(_group_means(residuals**2, cells))
    varies = spread > ROUNDING
    residuals = residuals[varies] / spread[varies]
    finer = combined([cells, codes])[varies]
    n_finer = len(np.unique(finer))
    gained = n_finer - len(np.unique(cells[varies]))
    left = len(residuals) - n_finer
    if not gained or left < MIN_REPEATS:
        return 1.0
    explained = _group_means(residuals, finer)
    unexplained = max(np.square(residuals - explained).sum(), ROUNDING)
    return float(fdtrc(gained, left, np.square(explained).sum() / gained / (unexplained / left)))


def _group_means(values: Floats, groups: Ints) -> Floats:
    """Return the mean of each value's group."""
    return np.bincount(groups, values)[groups] / np.bincount(groups)[groups]
