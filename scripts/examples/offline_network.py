"""Train a neural Q function offline on poisoned data, and see what it plays in the clean env. Needs PyTorch."""

# mypy: allow-untyped-calls
import argparse

import numpy as np
import pettingzoo
import torch

from poisonzoo.attackers import attack
from poisonzoo.envs import Dataset, Policy, collect
from poisonzoo.learners import Confidence, equilibrium, evaluate, success


def fitted_q(data: Dataset, seed: int, rounds: int = 10, updates: int = 200) -> Policy:
    """Fit each agent's Q(period, state, joint action), with an equilibrium's value as the next state's."""
    torch.manual_seed(seed)
    horizon, n_states, n = data.horizon, data.n_states, data.n_agents
    steps = data.transitions()  # The replay buffer: flat, read-only arrays.
    places = torch.tensor(data.periods * n_states + steps.states)
    joint = torch.tensor(np.ravel_multi_index(tuple(steps.actions.T), data.n_actions))
    going_on = ~(steps.terminated | steps.truncated)
    following = np.where(going_on, (data.periods + 1) * n_states + steps.next_states, 0)

    inputs = torch.eye(horizon * n_states)
    outputs = int(np.prod(data.n_actions)) * n
    network = torch.nn.Sequential(torch.nn.Linear(len(inputs), 64), torch.nn.ReLU(), torch.nn.Linear(64, outputs))
    optimiser = torch.optim.Adam(network.parameters(), lr=0.01)
    values = np.zeros((len(inputs), n))
    for _ in range(rounds):
        wanted = torch.tensor(steps.rewards + going_on[:, None] * values[following], dtype=torch.float32)
        for batch in torch.randint(len(steps), (updates, 256)):
            q = network(inputs[places[batch]]).reshape(len(batch), -1, n)[torch.arange(len(batch)), joint[batch]]
            optimiser.zero_grad()
            torch.nn.functional.mse_loss(q, wanted[batch]).backward()
            optimiser.step()
        games = network(inputs).detach().double().numpy().reshape(-1, *data.n_actions, n)
        play = [equilibrium(game) for game in games]
        values = np.array([np.einsum("a,b,abi->i", *mix, game) for mix, game in zip(play, games, strict=True)])
    return Policy([np.reshape(own, (horizon, n_states, -1)) for own in zip(*play, strict=True)], data.labels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--margin", type=float, default=0.01)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    torch.set_num_threads(1)

    env = pettingzoo.make("parallel", "poisonzoo/BonnieClyde-v0", noise=0.5)
    data = collect(env, episodes=10_000, seed=arguments.seed)
    result = attack(data, ("D", "C"), confidence=Confidence(0.1, 0.1), margin=arguments.margin, bound=12)
    for name, log in (("clean", data), ("poisoned", result.data)):
        policy = fitted_q(log, arguments.seed)
        print(f"trained on {name} data: {success(data, policy, result.target)}; clean env: {evaluate(env, policy)}")


if __name__ == "__main__":
    main()
