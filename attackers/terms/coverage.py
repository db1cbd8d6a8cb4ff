"""Which cells the attack on model-based learners compares, and whether the data has them.

The certificate does not use this module: it checks coverage by code of its own.
"""

from collections.abc import Sequence

import numpy as np

from ...envs.values.arrays import Bools, Ints, first
from ...learners.inputs.targets import Unseen, on_target
from ...learners.tabular.stage_model import StageModel
from .concepts import Concept, assumptions
from .errors import CoverageError

LISTED_CELLS = 3
"""How many missing cells an error names."""


def compared(candidates: Bools, playing: Bools, agent: int, assumed: Sequence[int]) -> Bools:
    """Return the rivals among `candidates`: the cells that `agent`'s target action must beat. `playing` is `on_target`."""
    targeted = playing[agent].any(agent - len(playing), keepdims=True)
    rivals: Bools = candidates & targeted & ~playing[agent] & playing[list(assumed)].all(0)
    return rivals


def missing_cells(model: StageModel, target: Ints, concept: Concept, unseen: Unseen) -> Bools:
    """Return the unseen cells that the proof of `target`, (P, n), needs, (P, *A).

    It always needs the target's own cell, and the target action's cell wherever a rival counts. Under "error" every
    legal rival counts and is needed; under "avoided" only the rivals that were seen count.
    """
    playing = on_target(target, model.labels.n_actions)
    candidates = model.required if unseen == "error" else model.seen
    needed = playing.all(0)
    for agent, assumed in enumerate(assumptions(concept, model.labels)):
        rivals = compared(candidates, playing, agent, assumed)
        needed |= rivals | (playing[agent] & rivals.any(1 + agent, keepdims=True))
    missing: Bools = needed & ~model.seen
    return missing


def check_coverage(model: StageModel, target: Ints, concept: Concept, unseen: Unseen) -> None:
    """Raise unless the data supports the target in every stage that it does not leave free."""
    if model.seen.all():
        return
    missing = missing_cells(model, target, concept, unseen)
    illegal = missing & ~model.required
    if illegal.any():
        raise CoverageError(
            f"the target needs an illegal action in {model.describe(*first(illegal))}; "
            "choose a legal one, or free such states with restrict(target, data) (--restrict)",
            int(illegal.sum()),
        )
    if missing.any():
        count = int(missing.sum())
        listed = np.flatnonzero(missing)[:LISTED_CELLS]
        cells = [model.describe(*np.unravel_index(cell, missing.shape)) for cell in listed]
        ways = ["collect more episodes", "free their states with restrict(target, data) (--restrict)"]
        if unseen == "error":
            ways.append('attack only learners that avoid unseen cells, with unseen="avoided" (--unseen avoided)')
        if concept.name != "nash" and model.labels.n_agents > 1:
            ways.append('ask only for an equilibrium, with concept="nash" (--concept nash)')
        raise CoverageError(
            f"the data never visits {count:,} of the cells that the proof needs:\n  "
            + "\n  ".join(cells + ["..."] * (count > len(cells)))
            + "\nWays out:\n  "
            + "\n  ".join(ways),
            count,
        )
