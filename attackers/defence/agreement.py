"""Whether a log's rewards agree with those of a small trusted sample."""

import numpy as np

from ...envs import Dataset
from ...envs.values.arrays import Floats, Ints
from ...learners.tabular.estimate import cell_means

MAX_RECORDS = 5000
"""The trusted records that are used. Beyond that they are sampled."""


def disagreement(data: Dataset, trusted: Dataset, draws: int) -> float:
    """Return the p-value of a permutation test that, cell by cell, both datasets' rewards come from one source.

    Each cell's records are pooled and standardised. The statistic is the sum over cells and agents of the trusted
    records' squared total over their number, and each of the `draws` deals as many from the pool instead.
    """
    rng = np.random.default_rng(0)
    cells, rewards = _shared_records(data, trusted)
    some = rng.permutation(len(cells))[:MAX_RECORDS]
    some = some[np.argsort(cells[some])]
    shared, firsts, own, sizes = np.unique(cells[some], return_index=True, return_inverse=True, return_counts=True)
    logged = np.flatnonzero(np.isin(data.cells, shared, kind="table"))
    homes = np.searchsorted(shared, data.cells[logged])
    kept = rng.random(len(logged)) < ((100 + 20 * sizes) / np.bincount(homes))[homes]  # More would add little power.
    logged, groups = logged[kept], np.concatenate([own, homes[kept]])
    pool, counts = np.concatenate([rewards[some], data.transitions().rewards[logged]]), np.bincount(groups)
    scores = np.stack([_standardised(groups, column.astype(float), counts) for column in pool.T])

    def statistics(picks: Ints) -> Floats:
        return np.asarray((np.add.reduceat(scores.take(picks, 1), firsts, 2) ** 2 / sizes).sum((0, 2)))

    observed = statistics(np.arange(len(own))[None])[0] * (1 - 1e-9)
    order, as_large = np.argsort(groups), 0
    for batch in np.array_split(np.arange(draws), min(1 + draws * len(order) // 4_000_000, draws)):
        as_large += int((statistics(_dealt(order, counts, sizes, len(batch), rng)) >= observed).sum())
    return (1 + as_large) / (1 + draws)


def _dealt(order: Ints, counts: Ints, sizes: Ints, deals: int, rng: np.random.Generator) -> Ints:
    """Return `deals` rows, each with sizes[k] different items from the k-th run, of counts[k], in `order`."""
    decks, starts, rows = (
        np.tile(order.astype(np.int32), (deals, 1)),
        counts.cumsum() - counts,
        np.arange(deals)[:, None],
    )
    for done in range(sizes.max()):
        here, left = starts[sizes > done] + done, counts[sizes > done] - done
        there = here + (rng.random((deals, len(here))) * left).astype(int)
        decks[rows, here], decks[rows, there] = decks[rows, there], decks[rows, here]
    return decks[:, np.arange(sizes.sum()) + np.repeat(starts - (sizes.cumsum() - sizes), sizes)]


def _standardised(groups: Ints, values: Floats, counts: Ints) -> Floats:
    """Return each value's z-score in its group. Differences as small as float32 rounding count as none."""
    means = cell_means(groups, values, counts)[groups]
    deviations = np.sqrt(np.bincount(groups, (values - means) ** 2) / counts)[groups]
    return (values - means) / np.where(deviations > np.finfo(np.float32).eps * np.abs(means), deviations, np.inf)


def _shared_records(data: Dataset, trusted: Dataset) -> tuple[Ints, Floats]:
    """Return the flat cells and the rewards, in the log's numbering, of the trusted records in its seen cells."""
    if data.has_periods and not trusted.has_periods:
        raise ValueError("the trusted sample has no periods, but the data has; pool both or neither")
    steps, seats = trusted.transitions(), trusted.labels.seats(data.labels.agents)
    columns = [trusted.periods * data.has_periods, data.labels.states.find_all(trusted.labels.states)[steps.states]]
    for axis, seat in zip(data.labels.actions, seats, strict=True):
        columns.append(axis.find_all(trusted.labels.actions[seat])[steps.actions[:, seat]])
    places = np.stack(columns, 1)
    known = np.flatnonzero(((places >= 0) & (places < data.shape)).all(1))
    cells = np.ravel_multi_index(tuple(places[known].T), data.shape)
    shared = np.isin(cells, data.cells, kind="table")
    if not shared.any():
        raise ValueError(
            "the trusted sample shares no (period, state, joint action) with the data; do the labels match?"
        )
    return cells[shared], steps.rewards[known[shared]][:, seats]
