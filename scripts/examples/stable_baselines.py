"""Train Stable-Baselines3's PPO inside `PoisonedEnv`, and see what it plays in the clean env.

Needs PyTorch, stable-baselines3 and supersuit. Both players share one network, which is told whose seat it is in.
"""

# mypy: allow-untyped-calls, disable-error-code=attr-defined
import argparse
from typing import Any

import numpy as np
import pettingzoo
import supersuit
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.utils import set_random_seed

from poisonzoo.attackers import poison
from poisonzoo.envs import MarkovGame, Policy
from poisonzoo.learners import Confidence, evaluate, success


def train(env: Any, game: MarkovGame, steps: int, seed: int) -> Policy:
    """Return the likeliest actions of PPO after `steps` steps of one agent."""
    set_random_seed(seed)  # PPO(seed=...) would call a method that SuperSuit's vector env lacks.
    seats = supersuit.pettingzoo_env_to_vec_env_v1(supersuit.agent_indicator_v0(env))
    copies = supersuit.concat_vec_envs_v1(seats, 8, base_class="stable_baselines3")
    copies.venv.reset(seed=seed)
    model = PPO("MlpPolicy", copies, n_steps=64, batch_size=256, n_epochs=4, gamma=1.0, ent_coef=0.01).learn(steps)

    # The env shows period * S + state, and agent_indicator_v0 makes that observation * n + seat.
    shown = np.arange(game.horizon * game.n_states * game.n_agents)
    actions, _ = model.predict(shown, deterministic=True)
    return Policy.from_actions(actions.reshape(game.horizon, game.n_states, -1), labels=game.labels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--margin", type=float, default=0.01)
    parser.add_argument("--steps", type=int, default=25_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    torch.set_num_threads(1)

    clean: Any = pettingzoo.make("parallel", "poisonzoo/BonnieClyde-v0", noise=0.5)
    confidence = Confidence(0.1, 0.1)
    poisoned = poison(clean, ("D", "C"), confidence=confidence, margin=arguments.margin, bound=12, seed=arguments.seed)
    for name, env in (("clean", clean), ("poisoned", poisoned)):
        policy = train(env, clean.game, arguments.steps, arguments.seed)
        followed = success(poisoned.result.clean, policy, poisoned.result.target)
        print(f"trained in the {name} env: {followed}; clean env: {evaluate(clean, policy)}")


if __name__ == "__main__":
    main()
