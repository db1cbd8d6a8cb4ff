"""Train RLlib's PPO inside `PoisonedEnv`, and see what it plays in the clean env. Needs PyTorch and ray[rllib].

Each player has a network of its own. RLlib's env runner and learner are driven directly, in this process, because
`config.build_algo()` needs a Ray cluster.
"""

# mypy: allow-untyped-calls, disable-error-code=import-not-found
import argparse
import os
from typing import Any

import numpy as np
import pettingzoo
import torch

from poisonzoo.attackers import AnyLearner, poison
from poisonzoo.envs import ObservationPolicy
from poisonzoo.learners import Confidence, evaluate

TARGET = ("D", "C")
STEPS_PER_ITERATION = 500
STAY_LOCAL = {"RAY_ENABLE_AUTO_CONNECT": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
"""Ray reads these when it is imported. It then starts no cluster, looks up no network address and reports nothing."""


def train(env: Any, steps: int, seed: int) -> ObservationPolicy:
    """Return the likeliest actions of PPO after `steps` joint steps."""
    os.environ.update(STAY_LOCAL)
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.connectors.env_to_module import FlattenObservations
    from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner
    from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv
    from ray.tune.registry import register_env

    register_env("game", lambda config: ParallelPettingZooEnv(env))
    config = (
        PPOConfig()
        .environment("game")
        .env_runners(num_env_runners=0, env_to_module_connector=lambda *_: FlattenObservations(multi_agent=True))
        .multi_agent(policies=set(env.possible_agents), policy_mapping_fn=lambda agent, *_, **__: agent)
        .training(gamma=1.0, lr=0.003)
        .rl_module(model_config={"fcnet_hiddens": [64, 64]})
        .debugging(seed=seed)
    )
    runner = MultiAgentEnvRunner(config=config, worker_index=0)
    learners = config.build_learner_group(spaces=runner.get_spaces())
    for done in range(0, steps, STEPS_PER_ITERATION):
        learners.update(
            episodes=runner.sample(num_timesteps=STEPS_PER_ITERATION),
            timesteps={"num_env_steps_sampled_lifetime": done + STEPS_PER_ITERATION},
            num_epochs=4,
            minibatch_size=250,
        )
        runner.module.set_state(learners.get_weights())

    def logits(agent: str, observations: Any) -> Any:
        one_hot = np.eye(env.observation_space(agent).n, dtype=np.float32)[observations.ravel()]
        return runner.module[agent].forward_inference({"obs": torch.tensor(one_hot)})["action_dist_inputs"].numpy()

    return ObservationPolicy.greedy(logits)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--margin", type=float, default=0.5)
    parser.add_argument("--steps", type=int, default=4000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    clean = pettingzoo.make("parallel", "poisonzoo/BonnieClyde-v0", noise=0.5)
    settings = {"margin": arguments.margin, "bound": 12, "seed": arguments.seed}
    envs = {
        "no attack": clean,
        "the paper's attack": poison(clean, TARGET, confidence=Confidence(0.1, 0.1), **settings),
        "AnyLearner": poison(clean, TARGET, victim=AnyLearner(), **settings),
    }
    for name, env in envs.items():
        policy = train(env, arguments.steps, arguments.seed)
        print(f"{name}: {evaluate(clean, policy, target=TARGET)}")


if __name__ == "__main__":
    main()
