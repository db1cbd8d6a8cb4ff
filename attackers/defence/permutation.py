"""A permutation test, stratified by group, of whether marked records differ from the others in their group."""

import numpy as np
from scipy import sparse

from ...envs.values.arrays import Bools, Floats, Ints
from ...learners.tabular.stage_model import cell_means

MAX_MARKED = 5000
"""The marked records that are used. Beyond that they are sampled."""
OTHERS_PER_GROUP = 100
OTHERS_PER_MARKED = 20
"""A group keeps about this many other records, plus this many per marked one. More would add little power."""
BATCH = 4_000_000
"""Records shuffled at once, over all the draws of a batch."""
TIE = 1e-9
"""A statistic that is this close to the observed one counts as being as large."""


def records_to_compare(groups: Ints, marked: Bools) -> Ints:
    """Return a sample of the records, of a size that `p_value` can handle, from the groups that hold a marked one."""
    rng = np.random.default_rng(0)
    some = rng.permutation(np.flatnonzero(marked))[:MAX_MARKED]
    n_marked = np.bincount(groups[some], minlength=groups.max() + 1)
    others = np.flatnonzero(~marked & (n_marked > 0)[groups])
    wanted = OTHERS_PER_GROUP + OTHERS_PER_MARKED * n_marked[groups[others]]
    kept = rng.random(len(others)) < wanted / np.bincount(groups[others])[groups[others]]
    return np.concatenate([some, others[kept]])


def p_value(groups: Ints, marked: Bools, values: Floats, draws: int) -> float:
    """Return the p-value of the hypothesis that, group by group, all records' `values`, (T, k), come from one source.

    Each group's values are standardised. The statistic is the sum over groups and columns of the marked records'
    squared total over their number, and each of the `draws` deals as many from the group instead. Every group must
    hold a marked record.
    """
    if not len(groups):
        return 1.0
    rng = np.random.default_rng(0)
    _, groups, counts = np.unique(groups, return_inverse=True, return_counts=True)
    n_marked = np.bincount(groups[marked])
    first_picks = n_marked.cumsum() - n_marked
    scores = np.stack([_standardised(groups, column.astype(float), counts) for column in values.T])

    def statistics(picks: Ints) -> Floats:
        totals = np.add.reduceat(scores.take(picks, 1), first_picks, 2)
        return np.asarray((totals**2 / n_marked).sum((0, 2)))

    by_group = np.argsort(groups, kind="stable")
    observed = statistics(by_group[marked[by_group]][None])[0] * (1 - TIE)
    per_batch = max(BATCH // max(len(groups), len(scores) * int(n_marked.sum())), 1)
    as_large = 0
    for done in range(0, draws, per_batch):
        picks = _dealt(by_group, counts, n_marked, min(per_batch, draws - done), rng)
        as_large += int(np.sum(statistics(picks) >= observed))
    return (1 + as_large) / (1 + draws)


def p_value_by_episode(groups: Ints, episodes: Ints, marked: Bools, values: Floats, draws: int) -> float:
    """Return `p_value` with whole episodes dealt in place of records, as is right if an episode's records are alike.

    `episodes` numbers each record's episode, and all the records of one are marked or not.
    """
    rng = np.random.default_rng(0)
    own = rng.permutation(np.unique(episodes[marked]))
    own = own[: max(len(own) * MAX_MARKED // int(marked.sum()), 1)]
    others = rng.permutation(np.unique(episodes[~marked]))[: OTHERS_PER_GROUP + OTHERS_PER_MARKED * len(own)]
    dealt = np.concatenate([own, others])
    used = np.isin(episodes, dealt)
    _, groups, counts = np.unique(groups[used], return_inverse=True, return_counts=True)

    def by_episode(weights: Floats) -> sparse.csr_array:
        return sparse.csr_array((weights, (episodes[used], groups)))

    sizes = by_episode(np.ones(len(groups)))
    scores = [by_episode(_standardised(groups, column.astype(float), counts)) for column in values[used].T]

    def statistic(picks: Ints) -> float:
        squares = sum(own_scores[picks].sum(0) ** 2 for own_scores in scores)
        return float(np.sum(squares / np.maximum(sizes[picks].sum(0), 1)))

    observed = statistic(own) * (1 - TIE)
    as_large = sum(statistic(rng.choice(dealt, len(own), replace=False)) >= observed for _ in range(draws))
    return (1 + as_large) / (1 + draws)


def _dealt(by_group: Ints, counts: Ints, n_picks: Ints, deals: int, rng: np.random.Generator) -> Ints:
    """Return `deals` rows, each with n_picks[g] different records of each group g, by Fisher and Yates."""
    decks = np.tile(by_group.astype(np.int32), (deals, 1))
    rows = np.arange(deals)[:, None]
    starts = counts.cumsum() - counts
    for done in range(n_picks.max()):
        unfinished = n_picks > done
        here = starts[unfinished] + done
        there = here + (rng.random((deals, len(here))) * (counts[unfinished] - done)).astype(int)
        decks[rows, here], decks[rows, there] = decks[rows, there], decks[rows, here]
    first_picks = n_picks.cumsum() - n_picks
    return decks[:, np.arange(n_picks.sum()) + np.repeat(starts - first_picks, n_picks)]


def _standardised(groups: Ints, values: Floats, counts: Ints) -> Floats:
    """Return each value's z-score in its group. Differences as small as float32 rounding count as none."""
    means = cell_means(groups, values, counts)[groups]
    deviations = np.sqrt(np.bincount(groups, (values - means) ** 2) / counts)[groups]
    return (values - means) / np.where(deviations > np.finfo(np.float32).eps * np.abs(means), deviations, np.inf)
