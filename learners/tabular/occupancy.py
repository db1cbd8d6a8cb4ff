"""Where play goes in an estimated model. `play`, (P, J), is the chance of each joint action in each stage."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from ...envs.values.arrays import Floats, Ints
from ..equilibria.profiles import joint
from .discounting import DiscountedSums
from .stage_model import StageModel


def seen_play(model: StageModel, strategies: Sequence[Floats]) -> tuple[Floats, Floats]:
    """Return the play of `strategies`, one (P, Ai) array per agent, and its chance of keeping to seen cells, (P,).

    The data says nothing of an unseen cell, so the logged play of that stage stands in for it.
    """
    counts = model.counts.reshape(len(model.stages), -1)
    chances = joint(strategies)
    unseen_chance = chances.sum(1, where=counts == 0)
    play = np.where(counts > 0, chances, 0)
    play += (unseen_chance / model.visits)[:, None] * counts
    return play, 1 - unseen_chance


@dataclass(frozen=True, eq=False)
class Moves:
    """Where each of B cells, or mixtures of the cells of one stage, leads.

    A cell with no logged successor leads to all of its period's successors with equal chance, as in
    `StageModel.expected`. That would fill a row of the matrix, so it is kept apart.
    """

    model: StageModel
    logged: sparse.csr_array
    """(B, P): the chance of each next stage, through logged successors."""
    to_each: Floats
    """(B,): the further chance of each stage of the next period."""
    next_periods: Ints
    """(B,)"""

    @classmethod
    def of_cells(cls, model: StageModel, cells: Ints) -> Self:
        """Return the moves from these flat cells."""
        successors = model.successors[cells]
        periods = model.stages.periods[cells // model.n_joint]
        never_logged = np.diff(successors.indptr) == 0
        to_each = never_logged * model.uniform_chances[periods]
        return cls(model, sparse.csr_array(successors[:, :-1]), to_each, periods + model.has_periods)

    @classmethod
    def of_play(cls, model: StageModel, play: Floats) -> Self:
        """Return the moves from each stage."""
        cells = np.flatnonzero(play)
        places = (cells // model.n_joint, np.arange(len(cells)))
        mixture = sparse.csr_array((play.ravel()[cells], places), shape=(len(play), len(cells)))
        from_cells = cls.of_cells(model, cells)
        logged = sparse.csr_array(mixture @ from_cells.logged)
        return cls(model, logged, mixture @ from_cells.to_each, model.stages.periods + model.has_periods)

    def expected(self, values: Floats) -> Floats:
        """Return the expected value of the next stage, (B,), from `values`, (P,)."""
        period_totals = np.bincount(self.model.stages.periods, values, self.model.horizon + 1)
        expected: Floats = self.logged @ values + self.to_each * period_totals[self.next_periods]
        return expected

    def dense(self) -> Floats:
        """Return the whole chance of each next stage, (B, P)."""
        can_follow = self.next_periods[:, None] == self.model.stages.periods
        chances: Floats = self.logged.toarray() + self.to_each[:, None] * can_follow
        return chances


class Chain:
    """The discounted Markov chain in which `moves` lead from each stage of their model to the next."""

    def __init__(self, moves: Moves, discount: float) -> None:
        self.model = moves.model
        self.moves = moves
        self.discount = discount

    def of_period(self, period: int) -> sparse.csr_array:
        """Return the logged moves from one period's stages to those that follow."""
        return sparse.csr_array(self.moves.logged[self.model.stages.of_period(period), self.model.following(period)])

    def visits(self, arrivals: Floats) -> Floats:
        """Return the discounted visits to each stage that follow from `arrivals`, both (P, k)."""
        model = self.model
        if not model.has_periods:
            return self._stationary(self._forward, arrivals, np.ones(len(arrivals)), self.moves.to_each)
        visits = arrivals.copy()
        for period in range(model.horizon - 1):
            now = model.stages.of_period(period)
            inflow = self.of_period(period).T @ visits[now] + self.moves.to_each[now] @ visits[now]
            visits[model.following(period)] += self.discount * inflow
        return visits

    def stationary_values(self, rewards: Floats) -> Floats:
        """Return the discounted sum of `rewards` from each stage, both (P, k), in a model without periods."""
        return self._stationary(self._backward, rewards, self.moves.to_each, np.ones(len(rewards)))

    @cached_property
    def _backward(self) -> DiscountedSums:
        return DiscountedSums(self.moves.logged, self.discount)

    @cached_property
    def _forward(self) -> DiscountedSums:
        return DiscountedSums(sparse.csr_array(self.moves.logged.T), self.discount)

    def _stationary(self, sums: DiscountedSums, terms: Floats, column: Floats, row: Floats) -> Floats:
        """Return the sums of `terms` once outer(column, row) is added to the moves, by Sherman and Morrison."""
        plain = sums.of(terms)
        if not self.moves.to_each.any():
            return plain
        response = sums.of(self.discount * column)
        return plain + np.outer(response, row @ plain) / (1 - row @ response)


def occupancy(model: StageModel, play: Floats, discount: float) -> Floats:
    """Return an episode's expected, discounted visits to each stage under `play`, (P,)."""
    return Chain(Moves.of_play(model, play), discount).visits(model.initial[:, None])[:, 0]
