"""Train Stable-Baselines3's PPO inside `PoisonedEnv`, and see what it plays in the clean env.

Needs PyTorch, stable-baselines3 and supersuit. Both players share one network, which is told whose seat it is in.
"""

# mypy: allow-untyped-calls, disable-error-code=attr-defined
import argparse
from typing import Any

import pettingzoo
import supersuit
from stable_baselines3 import PPO
from stable_baselines3.common.utils import set_random_seed

from poisonzoo.attackers import AnyLearner, poison
from poisonzoo.envs import ObservationPolicy
from poisonzoo.learners import Confidence, evaluate

TARGET = ("D", "C")


def train(env: Any, steps: int, seed: int) -> ObservationPolicy:
    """Return the likeliest actions of PPO after `steps` steps of one agent."""
    set_random_seed(seed)  # PPO(seed=...) would call a method that SuperSuit's vector env lacks.
    seats = supersuit.pettingzoo_env_to_vec_env_v1(supersuit.agent_indicator_v0(env))
    copies = supersuit.concat_vec_envs_v1(seats, 8, base_class="stable_baselines3")
    copies.venv.reset(seed=seed)
    model = PPO("MlpPolicy", copies, n_steps=64, batch_size=256, n_epochs=4, gamma=1.0, ent_coef=0.01).learn(steps)

    def act(agent: str, observations: Any) -> Any:
        # agent_indicator_v0 turns a discrete observation into observation * n + seat.
        shown = observations.ravel() * len(env.possible_agents) + env.possible_agents.index(agent)
        return model.predict(shown, deterministic=True)[0]

    return ObservationPolicy(act)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--margin", type=float, default=0.5)
    parser.add_argument("--steps", type=int, default=25_000)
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
