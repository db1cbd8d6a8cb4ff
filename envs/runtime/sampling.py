"""Random draws that come out the same whether they are made one at a time or as arrays."""

from functools import cached_property

import numpy as np

from ..values.arrays import Floats, Ints, count


def checked_seed(seed: object) -> int | None:
    """Return `seed` as a Python integer, or None for a fresh one."""
    return None if seed is None else count(seed, "seed", least=0)


class Uniforms:
    """A stream of rows of `width` uniform numbers. Streams with one seed and different `stream`s are independent."""

    def __init__(self, seed: int | None, width: int, stream: int) -> None:
        self._generator = np.random.default_rng(np.random.SeedSequence(checked_seed(seed), spawn_key=(stream,)))
        self._width, self._block = width, 4
        self.ready: list[list[float]] = []
        """Rows drawn ahead, the next one last. Take one with `(ready or refill()).pop()`, which saves a call."""

    @cached_property
    def spare(self) -> np.random.Generator:
        """A generator from the same seed, whose draws leave this stream as it is."""
        return self._generator.spawn(1)[0]

    def refill(self) -> list[list[float]]:
        """Draw more rows ahead, few at first because some callers seed every episode, and return `ready`."""
        self._block = min(2 * self._block, 256)
        self.ready += self._generator.random((self._block, self._width))[::-1].tolist()
        return self.ready

    def take(self, rows: int) -> Floats:
        """Return the next `rows` rows as an array."""
        drawn = np.empty((rows, self._width))
        ahead = min(rows, len(self.ready))
        for row in range(ahead):
            drawn[row] = self.ready.pop()
        self._generator.random(out=drawn[ahead:])
        return drawn


class Lotteries:
    """Distributions, one a row, kept as their possible outcomes and the cumulative probabilities between them."""

    def __init__(self, probabilities: Floats) -> None:
        table = probabilities.reshape(-1, probabilities.shape[-1])
        possible = table > 0
        self.sizes = possible.sum(1)
        self.width = int(self.sizes.max(initial=1))
        used = np.arange(self.width) < self.sizes[:, None]
        self.outcomes = np.zeros(used.shape, np.int32)
        self.outcomes[used] = np.broadcast_to(np.arange(table.shape[1], dtype=np.int32), table.shape)[possible]
        self.edges = np.zeros(used.shape)
        self.edges[used] = table[possible]
        self.edges.cumsum(1, out=self.edges)
        self.edges[np.arange(self.width) >= self.sizes[:, None] - 1] = np.inf

    def row(self, row: int) -> tuple[list[int], list[float]]:
        """Return one row's outcomes and edges: a uniform u draws `outcomes[bisect(edges, u)]`."""
        return self.outcomes[row].tolist(), self.edges[row].tolist()

    def draw(self, rows: Ints, uniforms: Floats) -> Ints:
        """Return an outcome of each of `rows`, by bisecting them all at once."""
        at, span = rows * self.width, self.width
        while span > 1:
            half = span // 2
            at += (self.edges.ravel()[half - 1 :].take(at) <= uniforms) * half
            span -= half
        return self.outcomes.take(at)
