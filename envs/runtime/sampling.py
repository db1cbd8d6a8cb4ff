"""Random draws that come out the same whether they are made one at a time or as arrays."""

from bisect import bisect
from functools import cached_property

import numpy as np

from ..values.arrays import Floats, Ints, count

FIRST_BLOCK = 8
"""Rows are drawn ahead in blocks that double from this size. It is small because some callers seed every episode."""
LARGEST_BLOCK = 256
"""Larger blocks make stepping no faster."""


def checked_seed(seed: object) -> int | None:
    """Return `seed` as a Python integer, or None for a fresh one."""
    return None if seed is None else count(seed, "seed", least=0)


class UniformStream:
    """Rows of `width` uniform numbers. Streams with one seed and different `stream` numbers are independent."""

    def __init__(self, seed: int | None, width: int, stream: int) -> None:
        self._seed = checked_seed(seed)
        self._width = width
        self._stream = stream
        self._block = FIRST_BLOCK
        self._drawn_ahead: list[list[float]] = []  # The next row is the last.

    @cached_property
    def _generator(self) -> np.random.Generator:
        """It is made at the first draw, so that copies of an env that has no seed do not draw the same numbers."""
        return np.random.default_rng(np.random.SeedSequence(self._seed, spawn_key=(self._stream,)))

    @cached_property
    def spare(self) -> np.random.Generator:
        """A generator from the same seed, whose draws leave this stream as it is."""
        return self._generator.spawn(1)[0]

    def next_row(self) -> list[float]:
        """Return the next row as a list."""
        if not self._drawn_ahead:
            self._drawn_ahead = self._generator.random((self._block, self._width))[::-1].tolist()
            self._block = min(2 * self._block, LARGEST_BLOCK)
        return self._drawn_ahead.pop()

    def next_rows(self, n_rows: int) -> Floats:
        """Return the next `n_rows` rows as an array."""
        rows = np.empty((n_rows, self._width))
        n_ahead = min(n_rows, len(self._drawn_ahead))
        for row in range(n_ahead):
            rows[row] = self._drawn_ahead.pop()
        self._generator.random(out=rows[n_ahead:])
        return rows


class Distributions:
    """Categorical distributions, one per row, which are sampled by inverting their cumulative probabilities."""

    def __init__(self, probabilities: Floats) -> None:
        table = probabilities.reshape(-1, probabilities.shape[-1])
        possible = table > 0
        self.sizes = possible.sum(1)
        """How many outcomes are possible in each row."""
        self._width = int(self.sizes.max(initial=1))
        columns = np.arange(self._width)
        used = columns < self.sizes[:, None]
        self.outcomes = np.zeros(used.shape, np.int32)
        """Each row's possible outcomes, padded with zeros."""
        self.outcomes[used] = np.broadcast_to(np.arange(table.shape[1], dtype=np.int32), table.shape)[possible]
        cumulative = np.zeros(used.shape)
        cumulative[used] = table[possible]
        cumulative.cumsum(1, out=cumulative)
        cumulative[columns >= self.sizes[:, None] - 1] = np.inf  # The last outcome takes what rounding leaves.
        self._cumulative = cumulative.ravel()

    def draw_one(self, row: int, uniform: float) -> int:
        """Return the outcome of one row that a uniform number picks."""
        position = row * self._width
        if self._width > 1:
            position = bisect(self._cumulative, uniform, position, position + self._width - 1)
        outcome: int = self.outcomes.item(position)
        return outcome

    def draw(self, rows: Ints, uniforms: Floats) -> Ints:
        """Return `draw_one` of each row and uniform number, by bisecting them all at once."""
        positions = rows * self._width
        span = self._width
        while span > 1:
            half = span // 2
            positions += (self._cumulative[half - 1 :].take(positions) <= uniforms) * half
            span -= half
        return self.outcomes.take(positions)
