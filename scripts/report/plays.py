"""What a policy plays, by label."""

import numpy as np

from poisonzoo.envs import Policy
from poisonzoo.envs.values.arrays import Ints
from poisonzoo.envs.values.labels import Label
from poisonzoo.scripts.text import joint, number


def most_visited(visits: Ints, most: int | None) -> list[tuple[int, int]]:
    """Return, in order, the (period, state) pairs with the most `visits`, (H, S), and none that has no visit."""
    chosen = np.argsort(-visits, None, kind="stable")[: np.count_nonzero(visits)][:most]
    return [divmod(place, visits.shape[1]) for place in np.sort(chosen).tolist()]


def strategies(policy: Policy, period: int, state: int) -> list[dict[Label, float]]:
    """Return each agent's chance of each action that it plays. The policy must have labels."""
    assert policy.labels is not None
    return [
        {action: chance for action, chance in zip(axis, own[period, state].tolist(), strict=True) if chance > 0}
        for axis, own in zip(policy.labels.actions, policy.probabilities, strict=True)
    ]


def play(policy: Policy, period: int, state: int) -> str:
    """Return what is played, such as (D, C) or (0.5 C + 0.5 D, C)."""
    return joint(
        " + ".join(f"{number(chance, 3)} {action}" if len(own) > 1 else str(action) for action, chance in own.items())
        for own in strategies(policy, period, state)
    )
