"""A whole victim in one file: agents that ignore the state, and play the action with the best mean reward."""

from dataclasses import dataclass

import numpy as np

from poisonzoo.attackers.proofs.certificate import Evidence
from poisonzoo.attackers.victims.victim import Proposal, Victim
from poisonzoo.envs import Policy


def mean_rewards(data, agent):
    steps = data.transitions()
    played = steps.actions[:, agent]
    return np.bincount(played, steps.rewards[:, agent]) / np.bincount(played)


def leads(data, target):
    """Return how far each agent's target action leads its best other action."""
    means = [mean_rewards(data, agent) for agent in range(data.n_agents)]
    return np.array([own[action] - np.delete(own, action).max() for own, action in zip(means, target, strict=True)])


@dataclass(frozen=True)
class Bandit(Victim):
    """The attack pays a bonus for the target action.

    Args:
        extra: How much more than the margin
            the attack pays.
        share: A setting that has the name of one of the command's own options.
    """

    extra: float = 0.0
    share: float = 1.0

    def fit(self, data):
        best = [mean_rewards(data, agent).argmax() for agent in range(data.n_agents)]
        return Policy.from_actions(np.tile(best, (1, data.n_states, 1)), labels=data.labels)

    def propose(self, request):
        steps, target = request.data.transitions(), request.goal.target.at_steps[0]
        bonus = np.maximum(request.goal.margin + self.extra - leads(request.data, target), 0)
        return Proposal(steps.rewards + bonus * (steps.actions == target), "bonus")

    def judge(self, data, goal):
        return Evidence(
            margin=leads(data, goal.target.at_steps[0]).min(),
            comparisons=data.n_agents,
            claim="each target action has the best mean reward",
            assumptions=("ignore the state",),
            scale=np.abs(data.transitions().rewards).max(),
        )
