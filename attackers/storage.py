"""Attack results as .npz archives. The cost and the certificate are not stored: they are worked out again."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..envs import Dataset, Labels
from ..envs.data.packing import pack_dataset, pack_game, unpack_dataset, unpack_game
from ..envs.files.archive import Entries, read_archive, write_archive
from ..envs.files.paths import FilePath, spare_input
from ..envs.values.arrays import Floats, expect_shape, finite, indices, locked
from ..learners.inputs.resolved_target import ResolvedTarget
from ..learners.inputs.source import Source, flat_rewards, with_flat_rewards
from ..learners.inputs.targets import resolve
from .terms.concepts import Concept, assumptions, stored_concept
from .terms.costs import Cost
from .terms.entries import under
from .terms.request import Goal
from .victims.registry import victim_class, victim_name
from .victims.victim import Victim

COST_FIELDS = ("norm", "weights", "frozen", "spread")


@dataclass(frozen=True, eq=False)
class StoredResult:
    """The parts of a result from which all the rest follows."""

    clean: Source
    data: Source
    victim: Victim
    goal: Goal
    cost: Cost
    method: str
    lower_bound: float = 0.0
    shifts: Floats | None = None


def write_result(result: StoredResult, path: FilePath) -> None:
    """Write the clean data, the poisoned rewards and the settings."""
    clean, goal = result.clean, result.goal
    spare_input(clean.origin.path if isinstance(clean, Dataset) else None, path)
    entries: dict[str, Any] = {
        **(pack_dataset(clean, "clean/") if isinstance(clean, Dataset) else pack_game(clean, "clean/")),
        **_pack_victim(result.victim, clean.labels),
        **_pack_target(goal.requested, "requested/"),
        **({} if goal.target is goal.requested else _pack_target(goal.target, "restricted/")),
        **{f"cost/{name}": getattr(result.cost, name) for name in COST_FIELDS},
        "source": "dataset" if isinstance(clean, Dataset) else "game",
        "rewards": flat_rewards(result.data),
        "margin": goal.margin,
        "bound": goal.bound,
        "method": result.method,
        "lower_bound": result.lower_bound,
        "stage_shifts": result.shifts,
    }
    write_archive(path, "result", entries)


def read_result(path: FilePath, functions: Mapping[str, Any]) -> StoredResult:
    """Undo `write_result`, with all the checks of a new result. `functions` are those that the file left out."""
    with read_archive(path, "result") as entries:
        clean: Source
        clean = unpack_dataset(entries, "clean/") if entries["source"] == "dataset" else unpack_game(entries, "clean/")
        if "victim" not in entries:
            entries = _from_version_1(entries, clean)
        requested = _unpack_target(entries, "requested/", clean)
        if "target" in functions:
            requested = _given_again(requested, resolve(functions["target"], clean))
        goal = Goal.checked(clean, requested, entries["margin"], entries["bound"])
        if "restricted/actions" in entries:
            goal = Goal(_unpack_target(entries, "restricted/", clean), requested, goal.margin, goal.bound)
        shifts = None if entries["stage_shifts"] is None else finite(entries["stage_shifts"], "shifts")
        if shifts is not None:
            expect_shape(shifts, "shifts", (len(clean.stages), *clean.n_actions, clean.n_agents), "(P, *A, n)")
        return StoredResult(
            clean=clean,
            data=with_flat_rewards(clean, entries["rewards"]),
            victim=_unpack_victim(entries, clean.labels, {k: v for k, v in functions.items() if k != "target"}),
            goal=goal,
            cost=Cost(*(entries[f"cost/{name}"] for name in COST_FIELDS)),
            method=str(entries["method"]),
            lower_bound=float(entries["lower_bound"]),
            shifts=shifts,
        )


def _pack_victim(victim: Victim, labels: Labels) -> Entries:
    entries: dict[str, Any] = {"victim": victim_name(victim), "functions": []}
    for name, value in victim.settings().items():
        if isinstance(value, Concept):
            entries[f"concept/{name}"] = [value.name, [list(map(int, own)) for own in assumptions(value, labels)]]
        elif callable(value):
            entries["functions"].append(name)
        else:
            entries[f"victim/{name}"] = value.item() if isinstance(value, np.generic) else value
    return entries


def _unpack_victim(entries: Entries, labels: Labels, functions: Mapping[str, Any]) -> Victim:
    for name in sorted(set(entries["functions"]) - functions.keys()):
        raise ValueError(f"files do not store the function {name}; pass it again: AttackResult.load(path, {name}=...)")
    for name in sorted(functions.keys() - set(entries["functions"])):
        raise ValueError(f"this result needs no {name}=")
    concepts = {
        name: stored_concept(kind, assumed, labels) for name, (kind, assumed) in under("concept/", entries).items()
    }
    return victim_class(entries["victim"]).from_settings({**under("victim/", entries), **concepts, **functions})


def _pack_target(target: ResolvedTarget, prefix: str) -> Entries:
    if target.table is not None:
        return {prefix + "table": target.table}
    return {prefix + "actions": target.actions, prefix + "per_step": target.per_step}


def _unpack_target(entries: Entries, prefix: str, clean: Source) -> ResolvedTarget:
    if prefix + "table" in entries:
        table = np.asarray(entries[prefix + "table"])
        return resolve(table[0, 0] if table.shape[:2] == (1, 1) else table, clean)
    per_step = bool(entries[prefix + "per_step"])
    actions = indices(entries[prefix + "actions"], "target", clean.n_actions, lowest=-1).astype(np.intp)
    n_rows = len(flat_rewards(clean)) if per_step else len(clean.stages)
    expect_shape(actions, "target", (n_rows, clean.n_agents), "(T or P, n)")
    return ResolvedTarget(clean, locked(actions), per_step)


def _given_again(stored: ResolvedTarget, given: ResolvedTarget) -> ResolvedTarget:
    if not np.array_equal(stored.at_steps, given.at_steps):
        raise ValueError("target= is not the target of this result: they differ at some logged steps")
    return given


def _from_version_1(entries: Entries, clean: Source) -> Entries:
    """Return the entries of a version 1 result in today's form. Its victim was always the model-based learners."""
    settings = ("discount", "unseen", "clip", "reward_width", "transition_width")
    shifts = entries["shifts"]
    return {
        **entries,
        **{f"victim/{name}": entries[name] for name in settings},
        "victim": "model-based",
        "functions": [],
        "concept/concept": [entries["concept"], entries["assumed"]],
        "requested/table": entries["target"],
        "stage_shifts": None if shifts is None else clean.stages.rows(np.asarray(shifts)),
    }
