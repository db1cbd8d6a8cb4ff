"""States made from the last few joint actions."""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl

from ...values.arrays import Ints
from ...values.labels import Axis, Label, ordered
from ...values.limits import MAX_ENTRIES, MAX_LABELS, check_cells, check_size
from .labelling import Coded


def remembered_states(actions: Ints, lengths: Ints, axes: Sequence[Axis], memory: int) -> Coded:
    """Return each step's state: a tuple of up to `memory` joint actions of its episode, oldest first."""
    sizes = [len(axis) for axis in axes]
    check_cells(1, 1, sizes)
    joint, base = np.ravel_multi_index(tuple(actions.T), sizes), math.prod(sizes) + 1
    periods = np.arange(len(joint)) - np.repeat(lengths.cumsum() - lengths, lengths)
    histories: list[tuple[Label, ...]] = [()]
    codes = np.zeros(len(joint), np.int64)
    for lag in range(1, min(memory, int(lengths.max()) - 1) + 1):
        # Each history grows by one older joint action, or by 0 where the episode had not begun.
        keys = pl.Series(codes * base + np.where(periods >= lag, np.roll(joint, lag) + 1, 0))
        distinct = keys.unique()
        check_size(len(distinct), MAX_LABELS, f"states with a memory of {lag}")
        check_size(len(distinct) * lag * lag, MAX_ENTRIES, f"remembered actions with a memory of {lag}")
        codes = keys.replace_strict(distinct, np.arange(len(distinct))).to_numpy()
        known, older = np.divmod(distinct.to_numpy(), base)
        played = np.transpose(np.unravel_index(np.maximum(older - 1, 0), sizes)).tolist()
        histories = [
            (tuple(axis[a] for axis, a in zip(axes, own, strict=True)), *histories[k]) if grows else histories[k]
            for k, grows, own in zip(known.tolist(), older.tolist(), played, strict=True)
        ]
    labels = ordered(histories)
    return Coded(labels, Axis(labels).find_all(histories)[codes])
