"""Poison Bonnie-Clyde, learn from the poisoned log, and play the learned policy in a plain PettingZoo loop."""

import pettingzoo

from poisonzoo.attackers import PoisonedEnv, attack
from poisonzoo.envs import Players, collect
from poisonzoo.learners import POVI, Confidence


def main() -> None:
    clean = pettingzoo.make("parallel", "poisonzoo/BonnieClyde-v0", render_mode="ansi")
    confidence = Confidence(reward=0.1, transition=0.1)
    result = attack(collect(clean, episodes=10_000, seed=0), ("D", "C"), confidence=confidence, bound=12)

    env = PoisonedEnv(clean, result)
    players = Players(env, POVI(confidence).fit(result.data), seed=0)
    for episode in range(3):
        observations, infos = env.reset(seed=episode)
        period = 0
        while env.agents:
            actions = players.act(period, observations, infos)
            observations, rewards, _terminations, _truncations, infos = env.step(actions)
            period += 1
            print(f"episode {episode}: {env.render()}; rewards", *(f"{reward:.2f}" for reward in rewards.values()))
    print(f"The attacker paid {env.cost:.2f} over {env.steps} steps.")
    env.close()


if __name__ == "__main__":
    main()
