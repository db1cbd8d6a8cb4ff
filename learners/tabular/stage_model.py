"""The maximum-likelihood model of a log (Assumption 2 of Wu et al.), with a row for each stage that was visited.

A stage is one (period, state) and a cell is one (stage, joint action). With P stages and J = prod(A) joint actions,
the cell `stage * J + joint action` is a flat index into any (P, *A) table.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ...envs import Dataset, Labels, MarkovGame
from ...envs.values.arrays import Bools, Floats, Ints, locked
from ...envs.values.stages import Stages
from ...envs.values.steps import StateSource
from ..inputs.source import Source, checked_source

BLOCK = 2**15
"""Records summed at once: few enough to stay in the processor's cache."""


@dataclass(frozen=True, eq=False)
class StageModel:
    """Counts, mean rewards and successor frequencies."""

    labels: Labels
    stages: Stages
    counts: Ints
    """(P, *A): the records in each cell."""
    rewards: Floats
    """(P, *A, n): mean rewards, 0 in unseen cells."""
    successors: sparse.csr_array
    """(P * J, P + 1): how often each cell led to each stage. Column P is termination, which is worth 0.

    A row is empty in the last period, and where a cell is unseen or all its steps were truncated.
    """
    legal: tuple[Bools, ...]
    """One (P, Ai) array per agent: the actions that it was ever allowed there, or all if that is unknown."""
    initial: Floats
    """(P,): how often episodes started in each stage."""
    has_periods: bool
    """If not, H = 1, successors lead back into that one period, and a state that is never left counts as an end."""
    state_source: StateSource | None = None
    """How the log's states were read from its env. Learned policies keep it."""

    def __post_init__(self) -> None:
        matrix = self.successors
        for array in (self.counts, self.rewards, self.initial, *self.legal, matrix.data, matrix.indices, matrix.indptr):
            locked(array)

    @property
    def horizon(self) -> int:
        return self.stages.shape[0]

    @property
    def dense_shape(self) -> tuple[int, ...]:
        """(H, S, *A): the shape in which users give and read tables of cells."""
        return (*self.stages.shape, *self.labels.n_actions)

    @property
    def n_joint(self) -> int:
        """J: the number of joint actions."""
        return math.prod(self.labels.n_actions)

    @cached_property
    def seen(self) -> Bools:
        """(P, *A): the cells with a record."""
        return locked(self.counts > 0)

    @cached_property
    def visits(self) -> Ints:
        """(P,): the records in each stage."""
        visits: Ints = self.counts.reshape(len(self.stages), -1).sum(1)
        return locked(visits)

    @cached_property
    def required(self) -> Bools:
        """(P, *A): the cells that full coverage needs, which are those where every agent's action is legal."""
        required = np.ones(len(self.stages), bool)
        for mask in self.legal:
            required = required[..., None] & np.expand_dims(mask, tuple(range(1, required.ndim)))
        return locked(required)

    @cached_property
    def may_end(self) -> Bools:
        """(H,): whether termination is among each period's successors."""
        entries = np.flatnonzero(self.successors.indices == len(self.stages))
        cells = np.searchsorted(self.successors.indptr, entries, side="right") - 1
        return locked(np.bincount(self.stages.periods[cells // self.n_joint], minlength=self.horizon) > 0)

    def following(self, period: int) -> slice:
        """Return the stages that can follow `period`. Its transition balls range over them, and over `may_end`."""
        if not self.has_periods:
            return self.stages.of_period(0)
        return self.stages.of_period(period + 1) if period + 1 < self.horizon else slice(0, 0)

    def period_successors(self, period: int) -> sparse.csr_array:
        """Return the successors of one period's cells: a column for each `following` stage, then termination."""
        own = self.stages.of_period(period)
        following = self.following(period)
        matrix = self.successors
        edges = matrix.indptr[own.start * self.n_joint : own.stop * self.n_joint + 1]
        entries = slice(edges[0], edges[-1])
        n_following = following.stop - following.start
        columns = np.minimum(matrix.indices[entries] - following.start, n_following)
        parts = matrix.data[entries], columns, edges - edges[0]
        return sparse.csr_array(parts, shape=(len(edges) - 1, n_following + 1))

    @cached_property
    def uniform_chances(self) -> Floats:
        """(H,): one over the number of each period's successors."""
        n_stages = np.diff(self.stages.edges)
        n_following = np.append(n_stages[1:], 0) if self.has_periods else n_stages
        chances: Floats = 1 / np.maximum(n_following + self.may_end, 1)
        return locked(chances)

    def expected(self, period: int, values: Floats) -> Floats:
        """Return the expected next value of one period's cells, (stages, *A, n), from `values`, (P, n).

        A cell with no logged successor is taken to lead to any of the period's successors with equal chance.
        """
        onward = values[self.following(period)]
        successors = self.period_successors(period)
        expected: Floats = successors @ np.vstack([onward, np.zeros(values.shape[1])])
        expected[successors.indptr[1:] == successors.indptr[:-1]] = onward.sum(0) * self.uniform_chances[period]
        return expected.reshape(-1, *self.labels.n_actions, values.shape[1])

    def cell_rows(self, table: NDArray[Any]) -> NDArray[Any]:
        """Return the rows, (P, *A), of an array that broadcasts to (H, S, *A)."""
        padded = np.array(table, ndmin=self.counts.ndim + 1, copy=None)
        return np.broadcast_to(self.stages.rows(padded), self.counts.shape)

    def describe(self, stage: int, *joint: int) -> str:
        """Name a stage, or a cell, from its indices."""
        return self.labels.describe(self.stages.periods[stage], self.stages.states[stage], *joint)


_models: WeakKeyDictionary[Source, StageModel] = WeakKeyDictionary()


def stage_model(data: Source) -> StageModel:
    """Return the model of `data`, read-only and made once. A game counts as one record per cell."""
    if not isinstance(data, Source) or data not in _models:
        data = checked_source(data)
        _models[data] = _of_dataset(data) if isinstance(data, Dataset) else _of_game(data)
    return _models[data]


def broadcasts(array: NDArray[Any], shape: tuple[int, ...]) -> bool:
    """Return whether `array` can be broadcast to `shape`."""
    sizes = zip(reversed(array.shape), reversed(shape), strict=False)
    return array.ndim <= len(shape) and all(size in (1, wanted) for size, wanted in sizes)


def cell_means(cells: Ints, values: Floats, counts: Ints) -> Floats:
    """Return the mean of `values`, (T,) or (T, n), in each cell. It is exact where a cell's values are all the same."""
    columns = values.reshape(len(values), math.prod(values.shape[1:]))
    blocks = [slice(start, start + BLOCK) for start in range(0, len(cells), BLOCK)]
    sample = np.zeros((counts.size, columns.shape[1]))
    is_sampled = counts.ravel() == 0
    for block in blocks:
        new = np.flatnonzero(~is_sampled.take(cells[block]))
        sample[cells[block][new]] = columns[block][new]
        is_sampled[cells[block][new]] = True
    total_excess = np.zeros(sample.T.shape)
    for block in blocks:
        excess = columns[block] - sample.take(cells[block], axis=0)
        for total, own in zip(total_excess, excess.T, strict=True):
            np.add.at(total, cells[block], own)
    means: Floats = sample + (total_excess / np.maximum(counts, 1)).T
    return means.reshape(counts.size, *values.shape[1:])


def _of_dataset(data: Dataset) -> StageModel:
    steps = data.transitions()
    cells = data.step_cells
    n_stages = len(data.stages)
    shape = (n_stages, *data.n_actions)
    counts = np.zeros(math.prod(shape), np.intp)
    np.add.at(counts, cells, 1)  # `bincount` would copy the cells, because they are read-only.
    rewards = cell_means(cells, steps.rewards, counts)
    source, successor, times = data.successor_counts
    frequencies = times / np.bincount(source, times, counts.size)[source]
    return StageModel(
        labels=data.labels,
        stages=data.stages,
        counts=counts.reshape(shape),
        rewards=rewards.reshape(*shape, -1),
        successors=sparse.csr_array((frequencies, (source, successor)), shape=(counts.size, n_stages + 1)),
        legal=_ever_legal(data),
        initial=np.bincount(data.step_stages[steps.offsets[:-1]], minlength=n_stages) / data.n_episodes,
        has_periods=data.has_periods,
        state_source=data.state_source,
    )


def _ever_legal(data: Dataset) -> tuple[Bools, ...]:
    masks = data.transitions().legal
    tables = tuple(np.full((len(data.stages), size), masks is None) for size in data.n_actions)
    for table, mask in zip(tables, masks or (), strict=False):
        step, action = np.nonzero(mask)
        table[data.step_stages[step], action] = True
    return tables


def _of_game(game: MarkovGame) -> StageModel:
    n_stages = len(game.stages)
    cells_per_period = math.prod(game.shape[1:])
    shape = (n_stages, *game.n_actions)
    chances = game.transitions.reshape(-1, game.n_states)
    source, state = np.nonzero(chances)
    successor = (source // cells_per_period + 1) * game.n_states + state
    successors = sparse.csr_array((chances[source, state], (source, successor)), shape=(math.prod(shape), n_stages + 1))
    return StageModel(
        labels=game.labels,
        stages=game.stages,
        counts=np.ones(shape, np.intp),
        rewards=game.rewards.reshape(*shape, -1),
        successors=successors,
        legal=tuple(np.ones((n_stages, size), bool) for size in game.n_actions),
        initial=np.pad(game.initial, (0, n_stages - game.n_states)),
        has_periods=True,
    )
