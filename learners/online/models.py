"""Opponent models that are not themselves players. Any agent, ours or yours, can serve as a model too."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from ...envs.threats.agents import Agent, Seat, check_agent
from ...envs.values.arrays import fraction
from .nodes import BELIEF, COUNTS, NodeSpec


class HasNode:
    """A learner or a model that the compiled rules can run."""

    def node_spec(self, seat: Seat) -> NodeSpec:
        """Return how it is stored in `seat`."""
        raise NotImplementedError

    def plays_as_its_node(self) -> bool:
        """Return whether its node is the whole truth about it, which a user's subclass can make false."""
        return True


@dataclass(frozen=True)
class Counts(HasNode):
    """A non-strategic opponent: Dirichlet counts of its actions in each state, starting at 1.

    Args:
        forgetting: A state's counts are multiplied by this before each new one is added.
    """

    forgetting: float = 1.0

    def __post_init__(self) -> None:
        fraction(self.forgetting, "forgetting")

    def node_spec(self, seat: Seat) -> NodeSpec:
        return NodeSpec(COUNTS, {"forgetting": self.forgetting}, np.ones(seat.actions))


@dataclass(frozen=True)
class Ally:
    """An opponent that learns as `agent` does, but is paid the reward of the learner that models it."""

    agent: "Model"

    def __post_init__(self) -> None:
        check_model("agent", self.agent)


@dataclass(frozen=True)
class TypeBelief(HasNode):
    """A Dirichlet belief over opponent types.

    Each step shares one count among the types by how well they have predicted lately. The prediction is the types'
    average, weighted by 1 + count.

    Args:
        types: A list of models, or a mapping from names to models.
        forgetting: Scores and counts are multiplied by this before each step's are added.
    """

    types: "Mapping[str, Model] | Sequence[Model]"
    forgetting: float = 0.98
    named: "dict[str, Model]" = field(init=False, repr=False)

    def __post_init__(self) -> None:
        fraction(self.forgetting, "forgetting")
        if not isinstance(self.types, Mapping | Sequence) or not self.types:
            raise ValueError(f"types must be a list or a mapping with at least one model, got {self.types!r}")
        object.__setattr__(
            self, "named", dict(self.types) if isinstance(self.types, Mapping) else _named_by_class(self.types)
        )
        for name, model in self.named.items():
            check_model(f"type {name!r}", model)

    def node_spec(self, seat: Seat) -> NodeSpec:
        return NodeSpec(BELIEF, {"forgetting": self.forgetting}, np.zeros(seat.actions), list(self.named.values()))


Model: TypeAlias = Agent | Counts | Ally | TypeBelief


def _named_by_class(models: Sequence[Model]) -> dict[str, Model]:
    """Name models by their class, adding their place in the list where a class occurs twice."""
    classes = [type(model).__name__ for model in models]
    uses = Counter(classes)
    return {name if uses[name] == 1 else f"{name} {i}": models[i] for i, name in enumerate(classes)}


def check_model(name: str, model: object) -> None:
    """Refuse anything that cannot predict an opponent."""
    if not isinstance(model, Counts | Ally | TypeBelief):
        check_agent(name, model)
