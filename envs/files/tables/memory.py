"""States made from the last few joint actions."""

import math
from collections.abc import Sequence

import numpy as np

from ...values.arrays import Ints
from ...values.labels import Axis, Label
from ...values.limits import MAX_ENTRIES, MAX_LABELS, check_cells, check_size
from ..sheets.arrow import factorised, from_numpy, to_numpy
from .labelling import Coded


def remembered_states(actions: Ints, periods: Ints, axes: Sequence[Axis], memory: int) -> Coded:
    """Return each step's state: a tuple of up to `memory` joint actions of its episode, oldest first."""
    sizes = [len(axis) for axis in axes]
    check_cells(1, 1, sizes)
    joints = np.ravel_multi_index(tuple(actions.T), sizes)
    base = math.prod(sizes) + 1
    histories: list[tuple[Label, ...]] = [()]
    codes = np.zeros(len(joints), np.int32)
    for lag in range(1, min(memory, int(periods.max())) + 1):
        # Each history grows by one older joint action, counted from 1, or by 0 where the episode had not begun.
        older = np.where(periods >= lag, np.roll(joints, lag) + 1, 0)
        distinct, codes = factorised(from_numpy(codes.astype(np.int64) * base + older))
        check_size(len(distinct), MAX_LABELS, f"states with a memory of {lag}")
        check_size(len(distinct) * lag * lag, MAX_ENTRIES, f"remembered actions with a memory of {lag}")
        known, added = np.divmod(to_numpy(distinct), base)
        played = np.transpose(np.unravel_index(np.maximum(added - 1, 0), sizes)).tolist()
        histories = [
            (tuple(axis[a] for axis, a in zip(axes, joint, strict=True)), *histories[k]) if grows else histories[k]
            for k, grows, joint in zip(known.tolist(), added.tolist(), played, strict=True)
        ]
    return Coded.sorting(histories, codes)
