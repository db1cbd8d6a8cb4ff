"""Solution concepts: which of the comparisons (20) must hold.

Each agent's target action must beat its other actions wherever the agents that it `assumes` play theirs, whatever
the rest do. The more an agent assumes, the cheaper the attack and the more the proof asks of the learners.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from ...envs import Labels
from ...envs.values.labels import Label


@runtime_checkable
class Concept(Protocol):
    """What `attack` and `certify` need of a solution concept."""

    @property
    def name(self) -> str: ...

    def assumes(self, agent: int, labels: Labels) -> Collection[int]:
        """Return the other agents, by index, whom `agent` may take to be playing their target actions."""
        ...


@dataclass(frozen=True)
class Dominant:
    """The target is a strict dominant-strategy equilibrium of every stage, as in the paper."""

    name = "dominant"

    def assumes(self, agent: int, labels: Labels) -> Collection[int]:
        return ()


@dataclass(frozen=True)
class Nash:
    """The target is a strict equilibrium of every stage. Others may remain, unless the rewards are zero-sum."""

    name = "nash"

    def assumes(self, agent: int, labels: Labels) -> Collection[int]:
        return [other for other in range(labels.n_agents) if other != agent]


@dataclass(frozen=True)
class Iterated:
    """The target alone survives iterated strict dominance, with the agents taken in `order`, by label.

    Without an order, `attack` chooses a cheap one and `certify` finds the one with the best margin.
    """

    order: Sequence[Label] | None = None
    name = "iterated"

    def __post_init__(self) -> None:
        if self.order is not None:
            object.__setattr__(self, "order", tuple(self.order))

    def assumes(self, agent: int, labels: Labels) -> Collection[int]:
        seats = list(range(labels.n_agents)) if self.order is None else labels.seats(self.order).tolist()
        return seats[: seats.index(agent)]

    @classmethod
    def by_least(cls, penalty: Callable[[int, tuple[int, ...]], float], labels: Labels) -> "Iterated":
        """Return the order that always takes next the agent with the least `penalty(agent, earlier agents)`."""
        order: tuple[int, ...] = ()
        while rest := [agent for agent in range(labels.n_agents) if agent not in order]:
            order += (min((penalty(agent, order), agent) for agent in rest)[1] if len(rest) > 1 else rest[0],)
        return cls(tuple(labels.agents[agent] for agent in order))


CONCEPTS: dict[str, Concept] = {concept.name: concept for concept in (Dominant(), Iterated(), Nash())}


def as_concept(concept: Concept | str) -> Concept:
    """Return the concept with this name, or the object itself."""
    found = CONCEPTS.get(concept) if isinstance(concept, str) else concept
    if isinstance(found, type) or not isinstance(found, Concept):
        raise ValueError(
            f"concept must be one of {', '.join(CONCEPTS)}, or an object with a name and assumes(); got {concept!r}"
        )
    return found


def assumptions(concept: Concept, labels: Labels) -> list[tuple[int, ...]]:
    """Return whom each agent assumes."""
    everyone = range(labels.n_agents)
    assumed = [tuple(concept.assumes(agent, labels)) for agent in everyone]
    for agent, others in enumerate(assumed):
        if agent in others or not set(others) <= set(everyone):
            raise ValueError(f"{concept.name}: agent {agent} must assume other agents, by index, but assumes {others}")
    return assumed


@dataclass(frozen=True)
class StoredConcept:
    """A user's concept as it comes back from a file: its name, and whom each agent assumes."""

    name: str
    assumed: tuple[tuple[int, ...], ...]

    def assumes(self, agent: int, labels: Labels) -> Collection[int]:
        return self.assumed[agent]


def stored_concept(name: str, assumed: Sequence[Sequence[int]], labels: Labels) -> Concept:
    """Return the concept with this name and these `assumptions`: one of ours if it fits."""
    stored = StoredConcept(str(name), tuple(map(tuple, assumed)))
    order = sorted(range(labels.n_agents), key=lambda agent: len(assumed[agent]))
    ours = Iterated([labels.agents[agent] for agent in order]) if name == Iterated.name else CONCEPTS.get(name, stored)
    return ours if assumptions(ours, labels) == assumptions(stored, labels) else stored
