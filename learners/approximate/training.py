"""The training loop of `NeuralQ`: double DQN (van Hasselt, Guez and Silver, 2016) on batches drawn from the log."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ...envs import Dataset
from ...envs.progress import report
from ...envs.values.arrays import Floats, Ints
from .experience import Experience
from .features import Encoder
from .networks import Networks, QMixer, dueling_head
from .trained_network import TrainedNetwork

TARGET_PERIOD = 25
"""The backups of this many updates are computed at once, which is much quicker than one batch at a time."""
TARGET_RATE = 0.25
"""Before each period the target network moves this share of the way to the online one."""
HUBER_WIDTHS = {"huber": 1.0, "squared": torch.inf}
ILLEGAL = -1e30
"""Added to the Q values of masked actions."""


class Batch(NamedTuple):
    """B steps of n agents. Agents with fewer inputs or actions than the others are padded."""

    inputs: Tensor
    """(n, B, width)"""
    next_inputs: Tensor
    masks: Tensor
    """(n, B, A): 0 for a legal action, and otherwise `ILLEGAL`."""
    next_masks: Tensor
    actions: Tensor
    """(n, B, 1)"""
    rewards: Tensor
    """(n, B), or (1, B) for a team."""
    continues: Tensor
    """(1, B)"""


class ReplayBuffer:
    """Draws batches from a log."""

    def __init__(self, data: Dataset, as_team: bool, rng: np.random.Generator) -> None:
        self.rng = rng
        self.agents = [Experience.of(data, agent) for agent in range(data.n_agents)]
        self.encoders = [Encoder.fit(own.observations, rng) for own in self.agents]
        self.width = max(encoder.width for encoder in self.encoders)
        self.n_actions = max(data.n_actions)
        self.usable = np.flatnonzero(self.agents[0].usable)
        rewards = data.transitions().rewards
        self.rewards = rewards.mean(1, keepdims=True) if as_team else rewards

    def draw(self, size: int) -> Batch:
        """Return `size` steps, drawn with replacement."""
        steps = self.rng.choice(self.usable, size)
        inputs, masks = self._observed([steps] * len(self.agents))
        next_inputs, next_masks = self._observed([own.next_rows[steps] for own in self.agents])
        actions = torch.from_numpy(np.stack([own.actions[steps, None] for own in self.agents]))
        continues = _tensor(self.agents[0].continues[None, steps])
        return Batch(inputs, next_inputs, masks, next_masks, actions, _tensor(self.rewards[steps].T), continues)

    def _observed(self, rows_by_agent: list[Ints]) -> tuple[Tensor, Tensor]:
        shape = (len(self.agents), len(rows_by_agent[0]))
        inputs = np.zeros((*shape, self.width), np.float32)
        illegal = np.ones((*shape, self.n_actions), bool)
        for agent, (own, encoder, rows) in enumerate(zip(self.agents, self.encoders, rows_by_agent, strict=True)):
            inputs[agent, :, : encoder.width] = encoder(own.observations.take(rows, 0))
            illegal[agent, :, : own.n_actions] = ~own.legal.take(rows, 0)
        return _tensor(inputs), _tensor(illegal) * ILLEGAL


class Model(nn.Module):
    """The agents' Q networks, and how their values are mixed."""

    def __init__(self, buffer: ReplayBuffer, mixer: str | None, hidden: int, generator: torch.Generator) -> None:
        super().__init__()
        n_agents = len(buffer.agents)
        self.networks = Networks(n_agents, [buffer.width, hidden, hidden, buffer.n_actions], generator)
        self.qmix = QMixer(n_agents, buffer.width, hidden, generator) if mixer == "qmix" else None
        self.adds = mixer == "vdn"
        self.head = dueling_head(buffer.n_actions)

    def q(self, inputs: Tensor) -> Tensor:
        """Return the Q values, (n, B, A)."""
        return self.networks.forward(inputs) @ self.head

    def mixed(self, q: Tensor, inputs: Tensor) -> Tensor:
        """Return what is trained towards the rewards: each agent's `q`, (n, B), or the team's, (1, B)."""
        if self.qmix is not None:
            return self.qmix.forward(q, inputs)
        return q.sum(0, keepdim=True) if self.adds else q


def train(
    data: Dataset,
    *,
    discount: float,
    mixer: str | None,
    cql: float,
    updates: int,
    seed: int,
    loss: str,
    hidden: int,
    batch_size: int,
    learning_rate: float,
) -> list[TrainedNetwork]:
    """Return each agent's Q function. `NeuralQ` describes the arguments."""
    rng = np.random.default_rng(seed)
    buffer = ReplayBuffer(data, mixer is not None, rng)
    with _one_thread(), torch.enable_grad():
        online = Model(buffer, mixer, hidden, torch.Generator().manual_seed(int(rng.integers(2**63))))
        optimiser = torch.optim.Adam(online.parameters(), learning_rate, fused=True)
        target = copy.deepcopy(online)
        for done in range(0, updates, TARGET_PERIOD):
            if done % (20 * TARGET_PERIOD) == 0:
                report(f"update {done:,} of {updates:,}")
            optimiser.param_groups[0]["lr"] = learning_rate * (1 - done / updates)
            drawn = buffer.draw(batch_size * min(TARGET_PERIOD, updates - done))
            with torch.no_grad():
                for slow, fast in zip(target.parameters(), online.parameters(), strict=True):
                    slow.lerp_(fast, TARGET_RATE)
                backups = _backups(online, target, drawn, discount)
            columns = (drawn.inputs, drawn.masks, drawn.actions, backups)
            for inputs, masks, actions, wanted in zip(
                *(torch.split(whole, batch_size, 1) for whole in columns), strict=True
            ):
                q = online.q(inputs)
                values = online.mixed(q.gather(2, actions)[..., 0], inputs)
                # Both terms are sums over the batch. Adam does not depend on the scale.
                total = nn.functional.huber_loss(values, wanted, reduction="sum", delta=HUBER_WIDTHS[loss])
                if cql:
                    total = total + cql * _cql_penalty(q + masks, actions)
                optimiser.zero_grad()
                total.backward()  # type: ignore[no-untyped-call]
                optimiser.step()
    return [_exported(online, buffer, agent) for agent in range(data.n_agents)]


def _backups(online: Model, target: Model, batch: Batch, discount: float) -> Tensor:
    """Return reward + discount x the target network's value of the next action that the online network prefers."""
    next_actions = (online.q(batch.next_inputs) + batch.next_masks).argmax(2, keepdim=True)
    next_q = target.q(batch.next_inputs).gather(2, next_actions)[..., 0]
    return batch.rewards + discount * batch.continues * target.mixed(next_q, batch.next_inputs)


def _cql_penalty(q: Tensor, actions: Tensor) -> Tensor:
    """Return the sum of logsumexp(Q) - Q(logged action), which is the cross-entropy of softmax(Q)."""
    return nn.functional.cross_entropy(q.transpose(1, 2), actions[..., 0], reduction="sum")


def _exported(model: Model, buffer: ReplayBuffer, agent: int) -> TrainedNetwork:
    """Return one agent's network without its padding."""
    layers: list[tuple[Floats, Floats]] = [
        (weight[agent].detach().double().numpy(), bias[agent].detach().double().numpy())
        for weight, bias in model.networks.layers
    ]
    if not all(np.isfinite(weight).all() for weight, _ in layers):
        raise ValueError("training diverged; rescale the rewards, or lower learning_rate")
    encoder, n_actions = buffer.encoders[agent], buffer.agents[agent].n_actions
    (first, first_bias), middle, (last, last_bias) = layers
    head = model.head[:, :n_actions].numpy()
    return TrainedNetwork(encoder, [(first[: encoder.width], first_bias), middle, (last @ head, last_bias @ head)])


def _tensor(array: NDArray[Any]) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(array, np.float32))


@contextmanager
def _one_thread() -> Iterator[None]:
    """Networks this small train fastest on one thread, which also keeps the result from depending on the cores."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
