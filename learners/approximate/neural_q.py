"""Offline deep Q-learning: independent double DQN, VDN and QMIX, each with an optional CQL penalty."""

import math
from dataclasses import dataclass
from importlib.util import find_spec
from numbers import Real
from typing import Literal

from ...envs import Dataset, ObservationPolicy
from ...envs.progress import working
from ...envs.values.arrays import count, positive
from ...envs.values.messages import Keyword, Message
from ..tabular.discounting import check_discount
from .experience import check_observed, greedy_policy


@dataclass(frozen=True)
class NeuralQ:
    """Each agent has a dueling network of two hidden layers on its own observation. It needs the `torch` extra.

    Args:
        discount: From 0 to 1.
        mixer: None to train each agent on its own reward. "vdn" (Sunehag et al., 2018) trains the sum of their Q
            values, and "qmix" (Rashid et al., 2018) a monotonic mix that reads all their observations. Both train on
            the mean of the agents' rewards, which is the team's reward if there is one.
        cql: The weight of the penalty logsumexp(Q) - Q(logged action) on each agent (Kumar et al., 2020).
        updates: The number of gradient steps.
        seed: For the first weights and the batches. PyTorch's own generator is not used.
        loss: Of a TD error e: "squared" is e**2 / 2, and "huber" is that up to |e| = 1 and linear beyond.
        hidden: The units per hidden layer.
        batch_size: The steps per update.
        learning_rate: Adam's at the start. It falls linearly to zero.
    """

    discount: float
    mixer: Literal["vdn", "qmix"] | None = None
    cql: float = 0.0
    updates: int = 3000
    seed: int = 0
    loss: Literal["squared", "huber"] = "squared"
    hidden: int = 64
    batch_size: int = 128
    learning_rate: float = 0.007

    def __post_init__(self) -> None:
        check_discount(self.discount)
        if self.mixer not in (None, "vdn", "qmix"):
            raise ValueError(Message(Keyword("mixer", python="mixer"), f' must be "vdn" or "qmix", got {self.mixer!r}'))
        if self.loss not in ("squared", "huber"):
            raise ValueError(
                Message(Keyword("loss", python="loss"), f' must be "squared" or "huber", got {self.loss!r}')
            )
        if not (isinstance(self.cql, Real) and 0 <= self.cql < math.inf):
            raise ValueError(Message(Keyword("cql", python="cql"), f" must be finite and at least 0, got {self.cql!r}"))
        for name in ("updates", "hidden", "batch_size"):
            count(getattr(self, name), name)
        count(self.seed, "seed", least=0)
        positive(self.learning_rate, "learning_rate")

    def fit(self, data: Dataset) -> ObservationPolicy:
        """Return the greedy policy that is learned from a log with observations. Playing it needs no PyTorch."""
        check_observed(data, "NeuralQ")
        if self.mixer and data.tie == "zero-sum":
            raise ValueError(f"{self.mixer} learns a team's reward, but these rewards are zero-sum; use mixer=None")
        if find_spec("torch") is None:
            raise ModuleNotFoundError('NeuralQ needs PyTorch: pip install "poisonzoo[torch]"', name="torch")
        from .training import train

        with working("Training"):
            return greedy_policy(data.labels.agents, train(data, **vars(self)))
