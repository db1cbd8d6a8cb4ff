"""Spending an allowance on the rewards whose change lowers the objectives most.

This is block-coordinate Frank-Wolfe (Lacoste-Julien et al., 2013) with full steps. The steps are dealt into random
blocks. Each block in turn gives back what was spent on it, and spends that again on its records of steepest slope. So
every iterate meets the budget with whole records, nothing is rounded or scaled, and only a block's features are needed.
"""

import math
from collections.abc import Mapping

import numpy as np

from ...envs.progress import working
from ...envs.values.arrays import Floats
from ..terms.allowance import Allowance, afforded
from ..terms.clock import Clock
from .objectives import Objective

BLOCKS = 16
PASSES = 3
TOTAL_SPREAD = 0.1
"""A total is divided among at least this share of the rewards, if the budget lets that many change."""


def change_size(allowance: Allowance, ample: float) -> float:
    """Return by how much a chosen reward moves. It is `ample` if the budget limits neither a change nor their sum."""
    pieces = max(min(allowance.records, math.ceil(TOTAL_SPREAD * allowance.clean.size)), 1)
    size = min(allowance.cap, allowance.total / pieces)
    return size if math.isfinite(size) else ample


def best_changes(
    allowance: Allowance, size: float, objectives: Mapping[int, Objective], rng: np.random.Generator, clock: Clock
) -> Floats:
    """Return the changes, (T, m).

    Args:
        allowance: What may be spent.
        size: The largest change to make to one reward.
        objectives: By agent. Their sum is minimised, and they are left at the solution.
        rng: Deals the blocks.
        clock: When it runs out, the search stops at the end of a pass.
    """
    changes = np.zeros(allowance.clean.shape)
    n_blocks = min(BLOCKS, len(changes))
    records_spent = 0
    total_spent = 0.0
    with working("Spending the budget", PASSES * n_blocks) as advance:
        for turn in range(PASSES * n_blocks):
            if turn % n_blocks == 0:
                if turn and not clock.left:
                    break
                blocks = np.array_split(rng.permutation(len(changes)), n_blocks)
            steps = np.sort(blocks[turn % n_blocks])
            slopes = sum(np.outer(own.slopes(steps), allowance.signs[:, agent]) for agent, own in objectives.items())
            room = np.where(np.less(slopes, 0), allowance.most_up[steps], allowance.most_down[steps])
            downhill = -np.sign(slopes) * np.minimum(room, size)

            old = changes[steps]
            released = min((turn + 1) / n_blocks, 1.0)  # The first pass lets the budget out a block at a time.
            records = int(released * allowance.records) - records_spent + int(np.count_nonzero(old))
            total = released * allowance.total - total_spent + float(np.abs(old).sum())
            new = afforded(downhill, -downhill * slopes, records, total)

            changes[steps] = new
            records_spent += int(np.count_nonzero(new)) - int(np.count_nonzero(old))
            total_spent += float(np.abs(new).sum() - np.abs(old).sum())
            for agent, own in objectives.items():
                own.add(steps, (new - old) @ allowance.signs[:, agent])
            advance(1)
    return changes
