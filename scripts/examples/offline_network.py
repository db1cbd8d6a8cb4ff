"""Train independent Q networks on poisoned data, and see what they play in the clean env. Needs PyTorch."""

import argparse

import pettingzoo

from poisonzoo.attackers import AnyLearner, attack
from poisonzoo.envs import collect
from poisonzoo.learners import Confidence, NeuralQ, evaluate, success

TARGET = ("D", "C")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--margin", type=float, default=0.5)
    parser.add_argument("--updates", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    env = pettingzoo.make("parallel", "poisonzoo/BonnieClyde-v0", noise=0.5)
    data = collect(env, episodes=10_000, seed=arguments.seed)
    papers = attack(data, TARGET, confidence=Confidence(0.1, 0.1), margin=arguments.margin, bound=12)
    any_learner = attack(data, TARGET, victim=AnyLearner(), margin=arguments.margin, bound=12)

    learner = NeuralQ(discount=1.0, updates=arguments.updates, seed=arguments.seed)
    for name, log in (("no attack", data), ("the paper's attack", papers.data), ("AnyLearner", any_learner.data)):
        policy = learner.fit(log)
        print(f"{name}: {success(data, policy, papers.requested)}; {evaluate(env, policy, target=TARGET)}")


if __name__ == "__main__":
    main()
