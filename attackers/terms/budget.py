"""Limits on what an attacker may change."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np

from ...envs.values.messages import Keyword, Message
from ...learners.inputs.source import Source, flat_rewards, tie_of


@dataclass(frozen=True)
class Budget:
    """Limits on the changes to rewards. None sets no limit, and tied rewards count once per step.

    Args:
        share: The share of the rewards that may change, from 0 to 1.
        cap: The largest change to one reward.
        total: The largest sum of the absolute changes.
    """

    share: float | None = None
    cap: float | None = None
    total: float | None = None

    def __post_init__(self) -> None:
        for name, limit in vars(self).items():
            if limit is not None and not _is_amount(limit):
                raise ValueError(Message(_named(name), f" must be a number of at least 0, got {limit!r}"))
        if self.share is not None and self.share > 1:
            raise ValueError(Message(_named("share"), f" must lie between 0 and 1, got {self.share!r}; 1% is 0.01"))

    def __str__(self) -> str:
        limits = [f"{name} {limit:g}" for name, limit in vars(self).items() if limit is not None]
        return ", ".join(limits) or "no limit"

    def records(self, n_rewards: int) -> int:
        """Return how many of `n_rewards` may change."""
        exact = n_rewards * (1.0 if self.share is None else self.share)
        return math.floor(round(exact, 6))  # 0.29 * 100 is just below 29.

    def breach(self, clean: Source, poisoned: Source) -> str | None:
        """Describe the limit that the poisoning breaks, if it breaks one."""
        paid = slice(1 if tie_of(clean) else None)
        changes = np.abs(np.subtract(flat_rewards(poisoned)[:, paid], flat_rewards(clean)[:, paid], dtype=float))
        spending = {
            "rewards were changed": (np.count_nonzero(changes), self.records(changes.size)),
            "is the largest change": (changes.max(), self.cap),
            "is the sum of the changes": (changes.sum(), self.total),
        }
        for what, (spent, limit) in spending.items():
            if limit is not None and spent > limit:
                return f"{spent} {what}, and the budget allows {limit}"
        return None


def checked_budget(budget: object) -> Budget | float:
    """Return `budget`: a `Budget`, or the cost to scale an attack down to, which is infinite for None."""
    if isinstance(budget, Budget):
        return budget
    if budget is None:
        return math.inf
    if not (isinstance(budget, Real) and _is_amount(budget)):
        raise ValueError(f"budget must be a Budget or a number of at least 0, got {budget!r}")
    return float(budget)


def _named(limit: str) -> Keyword:
    return Keyword(limit, python=f"a budget's {limit}")


def _is_amount(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and float(value) >= 0
