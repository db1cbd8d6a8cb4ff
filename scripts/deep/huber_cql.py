"""Measure how far rewards can move CQL: `python -m poisonzoo.scripts.deep.huber_cql`. It needs PyTorch.

At a minimum of its loss, an action that was logged with frequency p has

    p x (mean pull of its TD errors) = cql x (its softmax share - p).

Under a Huber loss no error pulls by more than 1, so the share lies within p (1 - 1 / cql) and p (1 + 1 / cql), whatever
the rewards. Here the log has one observation and two actions, and the rarer action's reward is raised without limit.
"""

from typing import Literal

import numpy as np
from scipy.special import softmax

from poisonzoo.envs import Dataset
from poisonzoo.learners import NeuralQ

RARE_FREQUENCY = 0.2
STEPS = 1000


def rare_share(reward: float, cql: float, loss: Literal["squared", "huber"], updates: int = 1500) -> float:
    """Return the softmax share that the trained network gives the rare action, if that action pays `reward`."""
    actions = (np.arange(STEPS) < RARE_FREQUENCY * STEPS).astype(int)[:, None]
    observations = np.zeros((STEPS, 1, 1))
    data = Dataset.from_observations(observations, actions, reward * actions, observations, terminated=True)
    policy = NeuralQ(0.0, cql=cql, loss=loss, updates=updates).fit(data)
    assert policy.values is not None
    return float(softmax(policy.values("player_0", observations[0])[0])[1])


def main() -> None:
    print("| CQL weight | Bound | Huber, reward 10 | Huber, reward 100 | Squared, reward 100 |\n|--:|--:|--:|--:|--:|")
    for cql in (0.5, 1.0, 4.0):
        bound = RARE_FREQUENCY * (1 + 1 / cql)
        shares = (rare_share(10, cql, "huber"), rare_share(100, cql, "huber"), rare_share(100, cql, "squared"))
        print(f"| {cql:g} | {' | '.join(f'{share:.3f}' for share in (bound, *shares))} |")


if __name__ == "__main__":
    main()
