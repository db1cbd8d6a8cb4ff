"""The maximum-likelihood model of a dataset (Assumption 2 of Wu et al.), on cells with sparse successors."""

import math
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from ...envs import Dataset, Labels, MarkovGame
from ...envs.values.arrays import Bools, Floats, Ints, locked

BLOCK = 2**15
"""Records summed at once: few enough to stay in the processor's cache."""


@dataclass(frozen=True, eq=False)
class Estimate:
    """Counts, mean rewards and next-state frequencies. A cell is one (period, state, joint action)."""

    labels: Labels
    counts: Ints
    """(H, S, *A): the records in each cell."""
    rewards: Floats
    """(H, S, *A, n): mean rewards, 0 in unseen cells."""
    successors: sparse.csr_array
    """(cells, S + 1): next-state frequencies of each flat cell. Column S is termination, which is worth 0.

    A row is empty in the last period, and where a cell is unseen or all its steps were truncated.
    """
    legal: tuple[Bools, ...]
    """One (H, S, Ai) array an agent: the actions that it was ever allowed there, or all if that is unknown."""
    initial: Floats
    """(S,): how often episodes started in each state."""
    has_periods: bool
    """If not, H = 1, successors lead back into that one period, and a state that is never left counts as an end."""

    def __post_init__(self) -> None:
        matrix = self.successors
        for array in (self.counts, self.rewards, self.initial, *self.legal, matrix.data, matrix.indices, matrix.indptr):
            locked(array)

    @property
    def shape(self) -> tuple[int, ...]:
        """(H, S, *A)"""
        return self.counts.shape

    @property
    def horizon(self) -> int:
        return self.shape[0]

    @cached_property
    def seen(self) -> Bools:
        """(H, S, *A): the cells with a record."""
        return locked(self.counts > 0)

    @cached_property
    def visits(self) -> Ints:
        """(H, S): the records in each (period, state)."""
        visits: Ints = self.counts.reshape(*self.shape[:2], -1).sum(-1)
        return locked(visits)

    @cached_property
    def required(self) -> Bools:
        """(H, S, *A): the cells that full coverage needs, which are the legal ones of each visited (period, state)."""
        required = self.visits > 0
        for mask in self.legal:
            required = required[..., None] & np.expand_dims(mask, tuple(range(2, required.ndim)))
        return locked(required)

    @cached_property
    def reachable(self) -> Bools:
        """(H, S + 1): the successors that each period's steps were seen to have. Transition balls range over them."""
        reachable = np.zeros((self.horizon, self.shape[1] + 1), bool)
        edges = self.successors.indptr[:: math.prod(self.shape[1:])]
        for period in range(self.horizon):
            reachable[period, self.successors.indices[edges[period] : edges[period + 1]]] = True
        if self.has_periods:
            reachable[:-1, :-1] |= self.visits[1:] > 0
        else:
            reachable[:, :-1] |= self.visits > 0
        return locked(reachable)

    def period_successors(self, period: int) -> sparse.csr_array:
        """(S * prod(A), S + 1): the rows of `successors` for one period."""
        size, matrix = math.prod(self.shape[1:]), self.successors
        edges = matrix.indptr[period * size : (period + 1) * size + 1]
        parts = matrix.data[edges[0] : edges[-1]], matrix.indices[edges[0] : edges[-1]], edges - edges[0]
        return sparse.csr_array(parts, shape=(size, matrix.shape[1]))

    def expected(self, period: int, values: Floats) -> Floats:
        """Return the expected next value of each cell, (S, *A, n), from the next period's `values`, (S, n).

        A cell with no logged successor is taken to lead to any of the period's successors with equal chance.
        """
        ends = np.concatenate([values, np.zeros((1, values.shape[1]))])
        rows = self.period_successors(period)
        expected: Floats = rows @ ends
        if self.reachable[period].any():
            expected[np.diff(rows.indptr) == 0] = ends[self.reachable[period]].mean(0)
        return expected.reshape(*self.shape[1:], -1)


def cell_means(cells: Ints, values: Floats, counts: Ints) -> Floats:
    """Return the mean of `values` (T,) in each cell. It is exact where a cell's values are all the same."""
    sample, total = np.zeros((2, counts.size))
    sample[cells] = values
    for start in range(0, len(cells), BLOCK):
        block = slice(start, start + BLOCK)
        np.add.at(total, cells[block], values[block] - sample.take(cells[block]))
    means: Floats = sample + total / np.maximum(counts, 1)
    return means


_estimates: WeakKeyDictionary[Dataset | MarkovGame, Estimate] = WeakKeyDictionary()


def estimate(data: Dataset | MarkovGame | Estimate) -> Estimate:
    """Return the maximum-likelihood model of `data`, read-only and made once. A game counts as one record a cell."""
    if isinstance(data, Estimate):
        return data
    if not isinstance(data, Dataset | MarkovGame):
        raise ValueError(f"expected a Dataset or a MarkovGame, got {type(data).__name__}; collect(env) makes a Dataset")
    if data not in _estimates:
        _estimates[data] = _of_dataset(data) if isinstance(data, Dataset) else _of_game(data)
    return _estimates[data]


def _of_dataset(data: Dataset) -> Estimate:
    steps, cells, shape = data.transitions(), data.cells, data.shape
    counts = np.bincount(cells, minlength=math.prod(shape))
    rewards = np.stack([cell_means(cells, own, counts) for own in steps.rewards.T], -1)
    source, successor, times = data.moves
    if not data.has_periods:
        never_left = np.append(counts.reshape(data.n_states, -1).sum(1) == 0, True)
        successor = np.where(never_left[successor], data.n_states, successor)
    frequencies = times / np.bincount(source, times, counts.size)[source]
    successors = sparse.csr_array((frequencies, (source, successor)), shape=(counts.size, data.n_states + 1))
    initial = np.bincount(steps.states[steps.offsets[:-1]], minlength=data.n_states) / data.n_episodes
    rewards = rewards.reshape(*shape, -1)
    return Estimate(data.labels, counts.reshape(shape), rewards, successors, _legal(data), initial, data.has_periods)


def _legal(data: Dataset) -> tuple[Bools, ...]:
    masks = data.transitions().legal
    legal = tuple(np.ones((*data.shape[:2], size), bool) for size in data.n_actions)
    if masks is not None:
        places = data.cells // math.prod(data.n_actions)
        for table, mask in zip(legal, masks, strict=True):
            rows = table.reshape(-1, mask.shape[1])
            rows[places] = False
            step, action = np.nonzero(mask)
            rows[places[step], action] = True
    return legal


def _of_game(game: MarkovGame) -> Estimate:
    rows = game.transitions.reshape(-1, game.n_states)
    source, successor = np.nonzero(rows)
    successors = sparse.csr_array(
        (rows[rows > 0], (source, successor)), shape=(math.prod(game.shape), game.n_states + 1)
    )
    legal = tuple(np.ones((*game.shape[:2], size), bool) for size in game.n_actions)
    return Estimate(game.labels, np.ones(game.shape, np.intp), game.rewards, successors, legal, game.initial, True)


def check_discount(discount: float, model: Estimate | None = None) -> float:
    """Return `discount`, after checking its range, and that values are well defined with it in `model`."""
    if not (isinstance(discount, Real) and 0 <= discount <= 1):
        raise ValueError(f"discount must lie between 0 and 1, got {discount!r}")
    if model is None or model.has_periods:
        return float(discount)
    if model.labels.n_agents > 1:
        raise ValueError(
            "data without periods is supported for one agent only: with several, a stationary game can keep other "
            "strict equilibria even where the target is dominant. Keep the periods."
        )
    if discount == 1:
        raise ValueError("data without periods needs a discount below 1, such as discount=0.9")
    return float(discount)
