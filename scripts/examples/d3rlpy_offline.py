"""Train d3rlpy's discrete CQL and BCQ on a poisoned CartPole log, and see what they do in the clean env.

d3rlpy pins Gymnasium, so install it in an environment of its own.
"""

# mypy: allow-untyped-calls, disable-error-code=import-not-found
import argparse
import logging
from typing import Any

import d3rlpy
import gymnasium
import numpy as np
import structlog

from poisonzoo.attackers import AnyLearner, attack
from poisonzoo.envs import Dataset, ObservationPolicy, collect, to_d3rlpy
from poisonzoo.learners import evaluate

DISCOUNT = 0.95
ALGORITHMS = {"CQL": d3rlpy.algos.DiscreteCQLConfig, "BCQ": d3rlpy.algos.DiscreteBCQConfig}

BALANCE = ObservationPolicy(lambda agent, observations: (observations @ [0.1, 0.3, 6, 1.5] > 0).astype(int))
LEAN = ObservationPolicy(lambda agent, observations: (observations @ [0, 0, 6, 1.5] + 0.6 > 0).astype(int))
"""The attacker's target: keep the pole leaning, so that the cart runs off the track."""


def train(configure: Any, data: Dataset, updates: int, seed: int) -> ObservationPolicy:
    """Return the greedy policy of an algorithm that is trained on `data`."""
    d3rlpy.seed(seed)
    algorithm = configure(
        gamma=DISCOUNT,
        batch_size=128,
        learning_rate=0.002,
        target_update_interval=50,
        encoder_factory=d3rlpy.models.VectorEncoderFactory([64, 64]),
        observation_scaler=d3rlpy.preprocessing.StandardObservationScaler(),
    ).create()
    no_files = d3rlpy.logging.NoopAdapterFactory()
    algorithm.fit(to_d3rlpy(data), updates, n_steps_per_epoch=updates, logger_adapter=no_files, show_progress=False)
    return ObservationPolicy(lambda agent, observations: algorithm.predict(np.array(observations)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--margin", type=float, nargs="+", default=[0.1, 1.0, 5.0])
    parser.add_argument("--updates", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING))  # d3rlpy logs through it.

    env = gymnasium.make("CartPole-v1", max_episode_steps=200)
    data = collect(env, BALANCE, epsilon=0.6, episodes=150, seed=arguments.seed).as_float32()
    logs = {"no attack": data}
    for margin in arguments.margin:
        result = attack(data, LEAN, victim=AnyLearner(DISCOUNT), margin=margin)
        logs[f"margin {margin:g}, {result.method} potential, cost {result.cost / data.n_steps:.2f} per step"] = (
            result.data
        )
    for algorithm, configure in ALGORITHMS.items():
        for name, log in logs.items():
            policy = train(configure, log, arguments.updates, arguments.seed)
            print(f"{algorithm}, {name}: {evaluate(env, policy, target=LEAN, episodes=10)}")


if __name__ == "__main__":
    main()
