"""Opponent models that are not themselves players. Any agent, ours or yours, can serve as a model too."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from ...envs.threats.agents import Agent, check_agent
from ...envs.threats.checks import check_rate
from . import rules


class Part(NamedTuple):
    """How an agent or a model is stored: its kind of node, its settings, and what it holds."""

    kind: int
    settings: dict[str, Any]
    children: Sequence[Any] = ()


@dataclass(frozen=True)
class Counts:
    """A non-strategic opponent: Dirichlet counts of its actions in each state, starting at 1.

    A state's counts are multiplied by `forgetting` before each new one is added.
    """

    forgetting: float = 1.0

    def __post_init__(self) -> None:
        check_rate("forgetting", self.forgetting)

    def _part(self) -> Part:
        return Part(rules.COUNTS, {"forgetting": self.forgetting})


@dataclass(frozen=True)
class Ally:
    """An opponent that learns as `agent` does, but is paid the reward of the learner that models it."""

    agent: "Model"

    def __post_init__(self) -> None:
        check_model("agent", self.agent)


@dataclass(frozen=True)
class TypeBelief:
    """A Dirichlet belief over opponent types: a list of models, or a mapping from names to models.

    Each step shares one count among the types by how well they have predicted lately; scores and counts are
    multiplied by `forgetting` first. The prediction is the types' average, weighted by 1 + count.
    """

    types: "Mapping[str, Model] | Sequence[Model]"
    forgetting: float = 0.98
    named: "dict[str, Model]" = field(init=False, repr=False)

    def __post_init__(self) -> None:
        check_rate("forgetting", self.forgetting)
        if not isinstance(self.types, Mapping | Sequence) or not self.types:
            raise ValueError(f"types must be a list or a mapping with at least one model, got {self.types!r}")
        object.__setattr__(self, "named", dict(self.types) if isinstance(self.types, Mapping) else _name(self.types))
        for name, model in self.named.items():
            check_model(f"type {name!r}", model)

    def _part(self) -> Part:
        return Part(rules.BELIEF, {"forgetting": self.forgetting}, list(self.named.values()))


Model: TypeAlias = Agent | Counts | Ally | TypeBelief


def _name(models: Sequence[Model]) -> dict[str, Model]:
    """Name models by their class, adding their place in the list where a class occurs twice."""
    classes = [type(model).__name__ for model in models]
    uses = Counter(classes)
    return {name if uses[name] == 1 else f"{name} {i}": models[i] for i, name in enumerate(classes)}


def check_model(name: str, model: object) -> None:
    """Refuse anything that cannot predict an opponent."""
    if not isinstance(model, Counts | Ally | TypeBelief):
        check_agent(name, model)
