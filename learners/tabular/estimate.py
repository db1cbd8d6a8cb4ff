"""The maximum-likelihood model as users see it: tables over all periods and states, each built when first read."""

import math
from functools import cached_property

import numpy as np
from scipy import sparse

from ...envs import Dataset, MarkovGame
from ...envs.values.arrays import Bools, Floats, Ints, locked
from ...envs.values.limits import check_cells
from ..inputs.source import Source
from .stage_model import StageModel, stage_model


class Estimate:
    """Counts, mean rewards and next-state frequencies. A cell is one (period, state, joint action).

    `model` holds the same numbers with a row per visited (period, state), so it fits in memory where these may not.
    """

    def __init__(self, data: Source) -> None:
        self.data = data
        self.model = stage_model(data)
        self.labels = self.model.labels
        self.has_periods = self.model.has_periods
        self.shape = self.model.dense_shape
        """(H, S, *A)"""

    def __repr__(self) -> str:
        return f"Estimate({self.data!r})"

    @property
    def horizon(self) -> int:
        return self.shape[0]

    @cached_property
    def counts(self) -> Ints:
        """(H, S, *A): the records in each cell."""
        return locked(self.model.stages.dense(self.model.counts))

    @cached_property
    def seen(self) -> Bools:
        """(H, S, *A): the cells with a record."""
        return locked(self.counts > 0)

    @cached_property
    def rewards(self) -> Floats:
        """(H, S, *A, n): mean rewards, 0 in unseen cells."""
        return locked(self.model.stages.dense(self.model.rewards))

    @cached_property
    def visits(self) -> Ints:
        """(H, S): the records in each (period, state)."""
        return locked(self.model.stages.dense(self.model.visits))

    @cached_property
    def initial(self) -> Floats:
        """(S,): how often episodes started in each state."""
        stages = self.model.stages
        first_period = stages.of_period(0)
        initial = np.zeros(self.labels.n_states)
        initial[stages.states[first_period]] = self.model.initial[first_period]
        return locked(initial)

    @cached_property
    def legal(self) -> tuple[Bools, ...]:
        """One (H, S, Ai) array per agent: the actions that it was ever allowed there, or all if that is unknown."""
        return tuple(locked(self.model.stages.dense(own, True)) for own in self.model.legal)

    @cached_property
    def required(self) -> Bools:
        """(H, S, *A): the cells that full coverage needs, which are the legal ones of each visited (period, state)."""
        return locked(self.model.stages.dense(self.model.required))

    @cached_property
    def successors(self) -> sparse.csr_array:
        """(cells, S + 1): next-state frequencies of each flat cell. Column S is termination, which is worth 0.

        A row is empty in the last period, and where a cell is unseen or all its steps were truncated.
        """
        model = self.model
        n_states = self.labels.n_states
        check_cells(self.horizon, n_states, self.labels.n_actions)
        entries = model.successors.tocoo()
        stages, joint_actions = np.divmod(entries.row, model.n_joint)
        cells = model.stages.keys[stages] * model.n_joint + joint_actions
        states = np.append(model.stages.states, n_states)[entries.col]
        return sparse.csr_array((entries.data, (cells, states)), shape=(math.prod(self.shape), n_states + 1))

    def period_successors(self, period: int) -> sparse.csr_array:
        """(S * prod(A), S + 1): the rows of `successors` for one period."""
        size = math.prod(self.shape[1:])
        return sparse.csr_array(self.successors[period * size : (period + 1) * size])

    def expected(self, period: int, values: Floats) -> Floats:
        """Return the expected next value of each cell, (S, *A, n), from the next period's `values`, (S, n)."""
        stages = self.model.stages
        expected = np.zeros((*self.shape[1:], values.shape[1]))
        expected[stages.states[stages.of_period(period)]] = self.model.expected(period, values[stages.states])
        return expected


Modelled = Dataset | MarkovGame | Estimate
"""What a tabular learner can fit."""


def model_of(data: Modelled) -> StageModel:
    """Return the model behind a dataset, a game or an estimate."""
    return data.model if isinstance(data, Estimate) else stage_model(data)


def estimate(data: Modelled) -> Estimate:
    """Return the maximum-likelihood model of `data`. It is read-only, and a game counts as one record per cell."""
    return data if isinstance(data, Estimate) else Estimate(data)
