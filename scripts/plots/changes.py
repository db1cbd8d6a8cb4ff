"""What an attack changed, record by record."""

import numpy as np

from poisonzoo.attackers import AttackResult
from poisonzoo.attackers.sabotage import SabotageResult
from poisonzoo.envs.values.arrays import Floats
from poisonzoo.learners.inputs.source import flat_rewards, tie_of

Poisoning = AttackResult | SabotageResult


def check_poisoning(result: object) -> None:
    """Raise unless `result` holds a log before and after an attack."""
    if not isinstance(result, Poisoning):
        raise ValueError(
            f"expected the result of attack or sabotage, got {type(result).__name__}; "
            "AttackResult.from_data(clean, poisoned, ...) makes one from two logs"
        )


def reward_changes(result: Poisoning) -> Floats:
    """Return what was added to each reward, (T, n). Tied rewards are paid for once, so they give (T, 1)."""
    paid = slice(1 if tie_of(result.clean) else None)
    return np.subtract(flat_rewards(result.data)[:, paid], flat_rewards(result.clean)[:, paid], dtype=float)


def weighted_changes(result: Poisoning) -> Floats:
    """Return the size of each of `reward_changes` times its weight. They add up to an L1 cost."""
    sizes = np.abs(reward_changes(result))
    weights, _ = result.cost_function.by_record(result.clean)
    return sizes * weights[:, : sizes.shape[1]]
