"""Spending an allowance on the rewards whose change lowers the objectives most.

This is Frank-Wolfe on whole records. The first turns let the budget out in equal parts. Each later turn undoes one such
part at random. Every turn spends what is free on the steepest slopes in a random pool of steps. So every iterate meets
the budget, nothing is rounded or scaled down, and only the pool's features are needed.
"""

import math
from collections.abc import Mapping

import numpy as np

from ...envs.progress import working
from ...envs.values.arrays import Floats, Ints
from ..terms.allowance import Allowance, afforded
from ..terms.clock import Clock
from .objectives import Objective

PARTS = 16
TURNS = 3 * PARTS
"""Twice as many parts or turns gained little on the benchmark's tasks and on random games."""
FEW_RECORDS = 10
"""A budget of this many records is chosen from all steps. A larger one is chosen from a smaller pool, down to one part
of the log, since a turn would otherwise spend everything on near copies of the one best record."""
TOTAL_SPREAD = 0.1
"""A total is divided among at least this share of the rewards, if the budget lets that many change."""
MOST_POOLED_STEPS = 100_000
"""Unless one part of the log is more. It bounds the features that a turn computes."""


def change_size(allowance: Allowance, ample: float) -> float:
    """Return by how much a chosen reward moves. It is `ample` if the budget limits neither a change nor their sum."""
    pieces = max(min(allowance.records, math.ceil(TOTAL_SPREAD * allowance.clean.size)), 1)
    size = min(allowance.cap, allowance.total / pieces)
    return size if math.isfinite(size) else ample


class Search:
    """Minimises the sum of the agents' objectives, by changes of at most `size` each."""

    def __init__(self, allowance: Allowance, size: float, objectives: Mapping[int, Objective]) -> None:
        self._allowance = allowance
        self._size = size
        self._objectives = objectives
        self._changes = np.zeros(allowance.clean.shape)

    def run(self, rng: np.random.Generator, clock: Clock) -> Floats:
        """Return the changes, (T, m). If the clock runs out, it stops once the whole budget has been spent."""
        n_steps = len(self._changes)
        records = min(self._allowance.records, self._allowance.total / self._size)
        pool_share = max(min(FEW_RECORDS / records, MOST_POOLED_STEPS / n_steps), 1 / PARTS)
        places = rng.permutation(n_steps) / n_steps
        with working("Spending the budget", TURNS) as advance:
            for turn in range(TURNS):
                in_pool = (places + turn / PARTS) % 1 < pool_share  # It moves round, so no step is missed.
                if turn >= PARTS:
                    if not clock.left:
                        break
                    in_pool[self._undo_one_part(rng)] = True
                for objective in self._objectives.values():
                    objective.sharpen(turn / TURNS)
                self._spend(rng.permutation(np.flatnonzero(in_pool)), released=min((turn + 1) / PARTS, 1.0))
                advance(1)
        return self._changes

    def _undo_one_part(self, rng: np.random.Generator) -> Ints:
        """Restore a random part of the changed steps, and return them."""
        changed = np.flatnonzero(self._changes.any(1))
        steps: Ints = rng.choice(changed, math.ceil(len(changed) / PARTS), replace=False)
        self._add(steps, -self._changes[steps])
        return steps

    def _spend(self, steps: Ints, released: float) -> None:
        """Change the best of these steps' clean rewards, until the share `released` of the budget is in use."""
        allowance = self._allowance
        slopes = np.zeros((len(steps), len(allowance.signs)))
        for agent, objective in self._objectives.items():
            slopes += np.outer(objective.slopes(steps), allowance.signs[:, agent])
        slopes[self._changes[steps] != 0] = 0
        room = np.where(slopes < 0, allowance.most_up[steps], allowance.most_down[steps])
        downhill = -np.sign(slopes) * np.minimum(room, self._size)
        records_left = int(released * allowance.records) - int(np.count_nonzero(self._changes))
        total_left = released * allowance.total - float(np.abs(self._changes).sum())
        self._add(steps, afforded(downhill, -downhill * slopes, records_left, total_left))

    def _add(self, steps: Ints, changes: Floats) -> None:
        self._changes[steps] += changes
        for agent, objective in self._objectives.items():
            objective.add(steps, changes @ self._allowance.signs[:, agent])
