"""Upper limits on how fast a change of rewards can close each action gap, with which `radius` skips most gaps.

A cell's rate is how much of a gap it closes per unit of cost: the size of the gap's slope in its mean, over its count.
That slope is the cell's discounted visits after the chosen action, minus those after the rival. Neither is negative,
so the larger of the two limits it.
"""

import numpy as np

from ...envs.values.arrays import Floats, Ints
from ...learners.tabular.occupancy import Chain, Moves
from .gaps import Gaps


def limits_with_periods(chain: Chain, played: Ints, gaps: Gaps) -> Floats:
    """Return a number for each gap that no cell's rate exceeds, in one pass backwards through the periods.

    Args:
        chain: The moves from the played cells.
        played: The learned cell of each stage, (P,).
        gaps: The gaps to limit.
    """
    model = chain.model
    counts = model.counts.ravel()
    from_stage = 1 / counts[played]  # It becomes a limit on any one cell's visits over its count, from each stage.
    for period in reversed(range(model.horizon - 1)):
        now = model.stages.of_period(period)
        onward = from_stage[model.following(period)]
        later = chain.of_period(period) @ onward + chain.moves.to_each[now] * onward.sum()
        from_stage[now] = np.maximum(from_stage[now], chain.discount * later)
    after_rival = chain.discount * Moves.of_cells(model, gaps.rival).expected(from_stage)
    return np.asarray(np.max([from_stage[gaps.stage], after_rival, 1 / counts[gaps.rival]], 0))


def limits_without_periods(chain: Chain, played: Ints, gaps: Gaps, n_groups: int, batch: int) -> Floats:
    """Return a number for each gap that no cell's rate exceeds, from one linear solve per group of played cells.

    The visits to a whole group limit those to each member. In a chain that mixes, the other members add about
    1 / (n_groups * (1 - discount)) visits, however many states there are.

    Args:
        chain: The moves from the played cells.
        played: The learned cell of each stage, (P,).
        gaps: The gaps to limit.
        n_groups: More groups take longer, and give tighter limits.
        batch: The groups to solve for at once.
    """
    counts = chain.model.counts.ravel()
    rate_per_visit = 1 / counts[played]
    group_of_stage = _groups(chain, rate_per_visit, n_groups)
    group_sizes = np.bincount(group_of_stage)
    rival_moves = Moves.of_cells(chain.model, gaps.rival)
    limits: Floats = 1 / counts[gaps.rival]
    for start in range(0, len(group_sizes), batch):
        groups = np.arange(start, min(start + batch, len(group_sizes)))
        sums = chain.stationary_values(rate_per_visit[:, None] * (group_of_stage[:, None] == groups))
        for group, from_stage in zip(groups, sums.T, strict=True):
            after_chosen = from_stage[gaps.stage]
            after_rival = chain.discount * rival_moves.expected(from_stage)
            alone = group_sizes[group] == 1
            limit = np.abs(after_chosen - after_rival) if alone else np.maximum(after_chosen, after_rival)
            limits = np.maximum(limits, limit)
    return limits


def _groups(chain: Chain, rate_per_visit: Floats, n_groups: int) -> Ints:
    """Return the group of each stage.

    A stage that is often reached or rarely logged would loosen the limits of many gaps. So a quarter of the groups hold
    one such stage each, for which the rate is exact. The rest are dealt at random, so that neighbours seldom meet.
    """
    n_stages = len(rate_per_visit)
    n_alone = min(n_groups // 4, n_stages)
    influence = chain.visits(np.ones((n_stages, 1)))[:, 0] * rate_per_visit
    alone, others = np.split(np.argsort(-influence), [n_alone])
    groups = np.empty(n_stages, np.intp)
    groups[alone] = np.arange(n_alone)
    groups[others] = n_alone + np.random.default_rng(n_groups).permutation(len(others)) % (n_groups - n_alone)
    return groups
