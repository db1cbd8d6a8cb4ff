"""How much of a lead the reward widths can take away within one game: the proof's side of `tight=True`.

A lead is linear in the cells' mean rewards. Each mean may be off by its width, so the lead may be off by the sum of
|coefficient| x width. The coefficients are 1 and -1 for the two cells compared and, for each later target cell, the
difference between the discounted chances of reaching it.

Where the path is not known, in a free stage or after a cell with no logged successor, it stops, and is charged all the
widths that could follow.
"""

from itertools import pairwise

import numpy as np
from scipy import sparse

from ...envs.values.arrays import Bools, Floats, Ints
from ...learners.tabular.stage_model import StageModel
from .q_bounds import greatest_q

BLOCK_ENTRIES = 2**21
"""The coefficients that are held at once: 16 MiB of them."""
FORGOTTEN = 1e-13
"""Once the rest of a path could add less than this share of what it has added, its upper bound stands in for it."""
DENSE_SHARE = 0.1
"""From this share of non-zero coefficients on, dense products are quicker than sparse ones."""


class OneGame:
    """The target's path through the estimated game. `played` and `width` are (P, *A), and `targeted` is (P,)."""

    def __init__(self, model: StageModel, played: Bools, targeted: Bools, width: Floats, discount: float) -> None:
        self._model, self._discount = model, discount
        n_stages = len(model.stages)
        played = played.reshape(n_stages, -1)
        all_widths = greatest_q(model, width, np.zeros(width.shape), played, discount).reshape(played.shape)
        self._at_most = all_widths.max(1, where=played, initial=0)
        has_successor = np.diff(model.successors.indptr) > 0
        self._cell_charge = np.where(has_successor, width.ravel(), all_widths.ravel())
        target_cells = np.arange(n_stages) * model.n_joint + played.argmax(1)
        self._stage_charge = np.where(targeted, self._cell_charge[target_cells], self._at_most)
        self._onward = sparse.csr_array(discount * model.successors[:, :-1])
        self._chain = sparse.csr_array(sparse.diags_array(targeted.astype(float)) @ self._onward[target_cells])

    def doubt(self, leaders: Ints, rivals: Ints) -> Floats:
        """Return the most that the widths take from the lead of each flat cell of `leaders` over that of `rivals`."""
        return (
            self._doubt_with_periods(leaders, rivals)
            if self._model.has_periods
            else self._doubt_pooled(leaders, rivals)
        )

    def _doubt_pooled(self, leaders: Ints, rivals: Ints) -> Floats:
        """Here there is one agent, so each leader is its stage's target cell, which the path can come back to."""
        from scipy.sparse.linalg import splu

        n_stages = self._chain.shape[0]
        visits_from = splu(sparse.csc_array(sparse.eye_array(n_stages) - self._chain.T))
        doubt = self._cell_charge[rivals]
        for block in _blocks(0, len(rivals), n_stages):
            starts = -self._onward[rivals[block]].toarray()
            starts[np.arange(len(starts)), leaders[block] // self._model.n_joint] += 1
            doubt[block] += self._stage_charge @ np.abs(visits_from.solve(starts.T))
        return doubt

    def _doubt_with_periods(self, leaders: Ints, rivals: Ints) -> Floats:
        stages = self._model.stages
        periods = [stages.of_period(period) for period in range(self._model.horizon)]
        links = [self._chain[now, following] for now, following in pairwise(periods)]
        edges = np.searchsorted(rivals, stages.edges * self._model.n_joint)
        doubt = self._cell_charge[leaders] + self._cell_charge[rivals]
        for period in range(len(links)):
            for block in _blocks(edges[period], edges[period + 1], int(np.diff(stages.edges).max())):
                difference = (self._onward[leaders[block]] - self._onward[rivals[block]])[:, periods[period + 1]]
                doubt[block] += self._followed(difference, periods[period + 1 :], links[period + 1 :])
        return doubt

    def _followed(self, difference: sparse.csr_array, periods: list[slice], links: list[sparse.csr_array]) -> Floats:
        """Return the charges along each row's path, from its `difference` of chances over the first of `periods`."""
        total = np.zeros(difference.shape[0])
        chances: sparse.csr_array | Floats = difference
        for step, stages in enumerate(periods):
            if isinstance(chances, sparse.csr_array) and chances.nnz > DENSE_SHARE * np.prod(chances.shape):
                chances = chances.toarray()
            sizes = abs(chances)
            rest = sizes @ self._at_most[stages]
            if step == len(links) or rest.max() <= FORGOTTEN * total.max():
                break
            total += sizes @ self._stage_charge[stages]
            chances = chances @ links[step]
        total += rest
        return total


def _blocks(start: int, stop: int, row_length: int) -> list[slice]:
    size = max(BLOCK_ENTRIES // row_length, 1)
    return [slice(low, min(low + size, stop)) for low in range(start, stop, size)]
