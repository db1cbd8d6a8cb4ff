"""The networks of `NeuralQ`. All agents' networks run as one batched product, with the agent as the first axis."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn

ADVANTAGE_SCALE = 0.2
"""On a mediocre log of CartPole the learned policy lasts 110 steps with 1, and all 200 with this."""
MIXER_UNITS = 32
"""As in PyMARL."""


class Networks(nn.Module):
    """Separate ReLU networks with layers of these `sizes`, from (copies, B, inputs) to (copies, B, outputs)."""

    def __init__(self, copies: int, sizes: list[int], generator: torch.Generator) -> None:
        super().__init__()
        self.layers: list[tuple[Tensor, Tensor]] = []
        for depth, (inputs, outputs) in enumerate(pairwise(sizes)):
            limit = 1 / math.sqrt(inputs)  # As in nn.Linear, which would draw from the global generator.
            weight, bias = (
                nn.Parameter(torch.empty(shape, dtype=torch.float32).uniform_(-limit, limit, generator=generator))
                for shape in ((copies, inputs, outputs), (copies, 1, outputs))
            )
            self.register_parameter(f"weight_{depth}", weight)
            self.register_parameter(f"bias_{depth}", bias)
            self.layers.append((weight, bias))

    def forward(self, inputs: Tensor) -> Tensor:
        for weight, bias in self.layers[:-1]:
            inputs = torch.baddbmm(bias, inputs, weight).relu_()
        weight, bias = self.layers[-1]
        return torch.baddbmm(bias, inputs, weight)


def dueling_head(n_actions: int) -> Tensor:
    """Return the matrix, (A, A), that keeps the mean of a network's outputs and shrinks their differences.

    As in a dueling network (Wang et al., 2016), the value that all actions share is then learned apart from their gaps.
    """
    return ADVANTAGE_SCALE * torch.eye(n_actions, dtype=torch.float32) + (1 - ADVANTAGE_SCALE) / n_actions


class QMixer(nn.Module):
    """Mixes the agents' Q values with non-negative weights, which a network computes from all their inputs."""

    def __init__(self, n_agents: int, width: int, hidden: int, generator: torch.Generator) -> None:
        super().__init__()
        self.parts = [n_agents * MIXER_UNITS, MIXER_UNITS, MIXER_UNITS, 1]
        self.hypernetwork = Networks(1, [n_agents * width, hidden, sum(self.parts)], generator)

    def forward(self, q: Tensor, inputs: Tensor) -> Tensor:
        """Return the team's value, (1, B), from `q`, (n, B), and `inputs`, (n, B, width)."""
        state = inputs.transpose(0, 1).flatten(1)[None]
        first, first_bias, second, second_bias = self.hypernetwork(state)[0].split(self.parts, 1)
        first = first.abs().unflatten(1, (len(q), MIXER_UNITS))
        units = nn.functional.elu((q.T[..., None] * first).sum(1) + first_bias)
        value: Tensor = (units * second.abs()).sum(1) + second_bias[:, 0]
        return value[None]
