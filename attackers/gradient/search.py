"""Spending an allowance on the rewards whose change lowers the objectives most.

This is Frank-Wolfe on whole records. The first turns let the budget out in equal parts. Each later turn undoes one such
part at random. Every turn spends what is free on the steepest slopes in a random pool of steps. So every iterate meets
the budget, nothing is rounded or scaled down, and only the pool's features are needed.
"""

import math
from collections.abc import Mapping
from functools import partial

import numpy as np

from ...envs.progress import working
from ...envs.values.arrays import Floats, Ints
from ..terms.allowance import Allowance
from ..terms.clock import Clock
from .objectives import Objective
from .spending import Spending, by_slope, steepest_first

ROUNDS = 3
"""The search takes this many turns per part of the budget."""
FEW_RECORDS = 10
"""A budget of this many records is chosen from all steps. A larger one is chosen from a smaller pool, down to one part
of the log, since a turn would otherwise spend everything on near copies of the one best record."""
TOTAL_SPREAD = 0.2
"""A total that is spent in equal changes is divided among at most this share of the rewards. It was chosen on
networks, which adopted equal changes best between 0.1 and 0.25, and not again on the tables that now get them."""
MOST_POOLED_STEPS = 100_000
"""Unless one part of the log is more. It bounds the features that a turn computes."""


class Search:
    """One search for the changes that minimise the sum of the agents' objectives.

    Args:
        allowance: What may be spent.
        n_rewards: How many of the rewards the attack is about, such as those of the steps that have a target.
        lookahead: How many rewards add up to a return.
        parts: Into how many parts the budget is divided.
    """

    def __init__(self, allowance: Allowance, n_rewards: int, lookahead: int, parts: int) -> None:
        self._allowance = allowance
        self._n_rewards = n_rewards
        self._parts = parts
        self._objectives: Mapping[int, Objective] = {}
        self._spending: Spending = steepest_first
        self._changes = np.zeros(allowance.clean.shape)
        self._size = min(allowance.cap, allowance.total)
        if math.isinf(self._size):  # Then one change may as well outweigh the widest gap that returns can have.
            self._size = allowance.reward_range * lookahead

    @property
    def reach(self) -> float:
        """The mean change that the budget allows per reward that the attack is about."""
        if not self._n_rewards:
            return 0.0
        return min(self._size * self._allowance.records, self._allowance.total) / self._n_rewards

    def _plan_spending(self) -> float:
        """Settle how large the changes are, and return how many there may be."""
        allowance = self._allowance
        objectives = self._objectives.values()
        cutoffs = [own.slope_cutoff for own in objectives if own.slope_cutoff is not None]
        if len(cutoffs) == len(objectives) and math.isfinite(allowance.total):
            self._spending = partial(by_slope, slope_cutoff=float(np.mean(cutoffs)))
            return allowance.records
        # Equal changes: small enough to spread a total over many rewards, but not so small that they do nothing.
        pieces = min(math.ceil(TOTAL_SPREAD * self._n_rewards), allowance.records)
        useful = max(own.useful_change for own in objectives)
        self._size = min(self._size, max(allowance.total / pieces, min(useful, allowance.total / self._parts)))
        return min(allowance.records, allowance.total / self._size)

    def run(self, objectives: Mapping[int, Objective], rng: np.random.Generator, clock: Clock) -> Floats:
        """Return the changes, (T, m). If the clock runs out, it stops once the whole budget has been spent."""
        self._objectives = objectives
        records = self._plan_spending()
        parts = self._parts
        n_turns = ROUNDS * parts
        n_steps = len(self._changes)
        pool_share = max(min(FEW_RECORDS / records, MOST_POOLED_STEPS / n_steps), 1 / parts)
        places = rng.permutation(n_steps) / n_steps
        with working("Spending the budget", n_turns) as advance:
            for turn in range(n_turns):
                in_pool = (places + turn / parts) % 1 < pool_share  # It moves round, so no step is missed.
                if turn >= parts:
                    if not clock.left:
                        break
                    in_pool[self._undo_one_part(rng)] = True
                for objective in self._objectives.values():
                    objective.sharpen(turn / n_turns)
                self._spend(rng.permutation(np.flatnonzero(in_pool)), released=min((turn + 1) / parts, 1.0))
                advance(1)
        return self._changes

    def _undo_one_part(self, rng: np.random.Generator) -> Ints:
        """Restore a random part of the changed steps, and return them."""
        changed = np.flatnonzero(self._changes.any(1))
        steps: Ints = rng.choice(changed, math.ceil(len(changed) / self._parts), replace=False)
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
        self._add(steps, self._spending(downhill, np.abs(slopes), records_left, total_left))

    def _add(self, steps: Ints, changes: Floats) -> None:
        self._changes[steps] += changes
        for agent, objective in self._objectives.items():
            objective.add(steps, changes @ self._allowance.signs[:, agent])
