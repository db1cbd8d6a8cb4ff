"""Attack results as .npz archives. The cost and the certificate are not stored: they are worked out again."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..envs import Dataset, Labels
from ..envs.files.archive import read_archive, write_archive
from ..envs.files.packing import pack_dataset, pack_game, unpack_dataset, unpack_game
from ..envs.files.paths import FilePath, spare_input
from ..envs.values.arrays import expect_shape, finite
from ..learners import Confidence, estimate
from .result import AttackResult, certified
from .terms.concepts import CONCEPTS, Concept, Iterated, assumptions
from .terms.costs import Cost
from .terms.guarantee import checked_guarantee, flat_rewards

_SETTINGS = ("margin", "bound", "clip", "discount", "unseen")


@dataclass(frozen=True)
class StoredConcept:
    """A user's concept as it comes back from a file: its name, and whom each agent assumes."""

    name: str
    assumed: tuple[tuple[int, ...], ...]

    def assumes(self, agent: int, labels: Labels) -> Collection[int]:
        return self.assumed[agent]


def write_result(result: AttackResult, path: FilePath) -> None:
    """Write the clean data, the poisoned rewards and the settings."""
    is_dataset, cost = isinstance(result.clean, Dataset), result.cost_function
    spare_input(result.clean.origin.path if is_dataset else None, path)
    entries: dict[str, Any] = {
        **(pack_dataset if is_dataset else pack_game)(result.clean, "clean/"),
        **{name: getattr(result, name) for name in (*_SETTINGS, "target", "method", "lower_bound", "shifts")},
        **{f"cost/{name}": getattr(cost, name) for name in ("norm", "weights", "frozen", "spread")},
        "source": "dataset" if is_dataset else "game",
        "rewards": flat_rewards(result.data),
        "reward_width": result.confidence.reward,
        "transition_width": result.confidence.transition,
        "concept": result.concept.name,
        "assumed": [list(map(int, others)) for others in assumptions(result.concept, result.clean.labels)],
    }
    write_archive(path, "result", entries)


def read_result(path: FilePath) -> AttackResult:
    """Undo `write_result`, with all the checks of a new result."""
    with read_archive(path, "result") as entries:
        clean = unpack_dataset(entries, "clean/") if entries["source"] == "dataset" else unpack_game(entries, "clean/")
        terms = checked_guarantee(
            estimate(clean),
            np.asarray(entries["target"]),
            Confidence(entries["reward_width"], entries["transition_width"]),
            concept=_concept(entries["concept"], entries["assumed"], clean.labels),
            **{name: entries[name] for name in _SETTINGS},
        )
        cost = Cost(*(entries[f"cost/{name}"] for name in ("norm", "weights", "frozen", "spread")))
        shifts = None if entries["shifts"] is None else finite(entries["shifts"], "shifts")
        if shifts is not None:
            expect_shape(shifts, "shifts", (*clean.shape, clean.n_agents), "(H, S, *A, n)")
        method, lower_bound = str(entries["method"]), float(entries["lower_bound"])
        return certified(clean, entries["rewards"], terms, cost, method, lower_bound, shifts)


def _concept(name: str, assumed: list[list[int]], labels: Labels) -> Concept:
    stored = StoredConcept(str(name), tuple(map(tuple, assumed)))
    order = tuple(labels.agents[agent] for agent in np.argsort([len(others) for others in assumed]))
    ours = Iterated(order) if name == Iterated.name else CONCEPTS.get(name, stored)
    return ours if assumptions(ours, labels) == assumptions(stored, labels) else stored
