"""The attack's side of `tight=True`: a constant per comparison that stands in for all the reward widths.

In one game, the least lead is the estimated lead less the sum over cells of |coefficient| x width, where a cell's
coefficient is its weight in the lead. That sum does not depend on the rewards, so the attack is the one with no widths
and a wider margin. The certificate works the same constants out by code of its own.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from ...envs.progress import report
from ...envs.values.arrays import Bools, Floats, Ints
from ...learners.inputs.targets import on_target
from ...learners.tabular.stage_model import StageModel
from ..terms.coverage import compared
from .bellman import Bellman
from .conditions import Conditions
from .problem import unit_columns
from .tuning import BLOCK_ENTRIES, DENSE_SHARE, NEGLIGIBLE_PATH


def extra_margins(model: StageModel, conditions: Conditions) -> Floats:
    """Return what each agent's target action must lead each rival by, on top of the margin, (P, *A, n)."""
    playing = on_target(conditions.target, model.labels.n_actions)
    paths = _Paths(model, conditions, playing.all(0).reshape(len(model.stages), -1))
    extra = np.zeros(model.rewards.shape)
    for agent, assumed in enumerate(conditions.assumed):
        rivals = np.nonzero(compared(model.seen, playing, agent, assumed))
        leaders = list(rivals)
        leaders[1 + agent] = conditions.target[rivals[0], agent]
        pairs = (np.ravel_multi_index(tuple(cells), model.seen.shape) for cells in (leaders, rivals))
        extra[..., agent][rivals] = paths.charges(*pairs)
    return extra


def has_unknown_paths(model: StageModel, target: Ints) -> bool:
    """Return whether a path can meet a free stage, or a seen cell with no logged successor before the last period."""
    goes_on = np.repeat(model.stages.periods < model.horizon - model.has_periods, model.n_joint)
    cut_short = goes_on & model.seen.ravel() & (np.diff(model.successors.indptr) == 0)
    return bool((target < 0).any() or cut_short.any())


def _all_widths(model: StageModel, width: Floats, played: Bools, discount: float) -> Floats:
    """Return the greatest discounted sum of widths from each cell on, if each stage plays one of its `played` cells."""
    upper_side = np.array([[True], [False]])
    everywhere = np.ones(width.size, bool)
    bellman = Bellman.of(model, upper_side & everywhere, upper_side & played.ravel(), np.zeros(width.size), discount)
    return bellman.values(width.ravel()).q.reshape(width.shape)


class _Paths:
    """Where the target leads. A path ends, charged for all that could follow, wherever its next step is unknown."""

    def __init__(self, model: StageModel, conditions: Conditions, is_target: Bools) -> None:
        self._model = model
        width = conditions.reward_width.reshape(is_target.shape)
        free: Bools = conditions.target[:, 0] < 0
        played = is_target | (free[:, None] & model.seen.reshape(is_target.shape))
        all_that_follows = _all_widths(model, width, played, conditions.discount)
        self._most = np.where(played, all_that_follows, 0).max(1)
        self._successors = sparse.csr_array(model.successors[:, :-1] * conditions.discount)
        self._cell_width = np.where(np.diff(model.successors.indptr), width.ravel(), all_that_follows.ravel())
        targets = np.flatnonzero(is_target)
        plays = unit_columns(targets // model.n_joint, len(free)) @ unit_columns(targets, width.size).T
        self._stage_width = plays @ self._cell_width + free * self._most
        self._chain = sparse.csr_array(plays @ self._successors)

    def charges(self, leaders: Ints, rivals: Ints) -> Floats:
        """Return the sum of |coefficient| x width for each pair of flat cells, which come in order of stage."""
        later = self._in_periods(leaders, rivals) if self._model.has_periods else self._in_cycles(leaders, rivals)
        charges: Floats = self._cell_width[rivals] + np.concatenate([np.zeros(0), *later])
        return charges

    def _in_cycles(self, leaders: Ints, rivals: Ints) -> Iterator[Floats]:
        from scipy.sparse.linalg import splu

        n_stages = len(self._most)
        factors = splu(sparse.csc_array(sparse.eye_array(n_stages) - self._chain.T))
        at_leader = sparse.eye_array(n_stages, format="csr")[leaders // self._model.n_joint]
        starts = at_leader - self._successors[rivals]
        size = max(BLOCK_ENTRIES // n_stages, 1)
        for first in range(0, len(rivals), size):
            report(f"widths in one game, comparison {first:,} of {len(rivals):,}")
            yield self._stage_width @ np.abs(factors.solve(starts[first : first + size].toarray().T))

    def _in_periods(self, leaders: Ints, rivals: Ints) -> Iterator[Floats]:
        model = self._model
        own = [model.stages.of_period(period) for period in range(model.horizon)]
        links = [self._chain[stages, model.following(period)] for period, stages in enumerate(own)]
        differences = self._successors[leaders] - self._successors[rivals]
        pair_edges = np.searchsorted(rivals // model.n_joint, model.stages.edges)
        size = max(BLOCK_ENTRIES // int(np.diff(model.stages.edges).max()), 1)
        for period in range(model.horizon):
            report(f"widths in one game, period {period:,} of {model.horizon:,}")
            for first in range(pair_edges[period], pair_edges[period + 1], size):
                block = slice(first, min(first + size, pair_edges[period + 1]))
                charges = self._cell_width[leaders[block]]
                chances: sparse.csr_array | Floats = differences[block, model.following(period)]
                for later in range(period + 1, model.horizon):
                    if isinstance(chances, sparse.csr_array) and chances.nnz > DENSE_SHARE * np.prod(chances.shape):
                        chances = chances.toarray()
                    sizes = abs(chances)
                    if (rest := sizes @ self._most[own[later]]).max() <= NEGLIGIBLE_PATH * charges.max():
                        charges += rest
                        break
                    charges += sizes @ self._stage_width[own[later]]
                    chances = chances @ links[later]
                yield charges
