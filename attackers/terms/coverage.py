"""Which cells the attack on model-based learners compares, and whether the data has them.

The certificate does not use this module: it checks coverage by code of its own.
"""

from collections.abc import Sequence

import numpy as np

from ...envs.values.arrays import Bools, Ints, first
from ...envs.values.messages import Keyword, Message, joined
from ...learners.inputs.targets import Unseen, on_target
from ...learners.tabular.stage_model import StageModel
from .concepts import Concept, assumptions
from .errors import ANY_LEARNER, CoverageError

LISTED_CELLS = 3
"""How many missing cells an error names."""


def compared(candidates: Bools, playing: Bools, agent: int, assumed: Sequence[int]) -> Bools:
    """Return the rivals, the `candidates` that `agent`'s target action must beat. `playing` is from `on_target`."""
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
    restricting = Keyword("restrict", python="restrict(target, data)")
    if illegal.any():
        place = model.describe(*first(illegal))
        advice = Message("choose a legal one, or leave such states out with ", restricting)
        raise CoverageError(Message(f"the target needs an illegal action in {place}; ", advice), int(illegal.sum()))
    if not missing.any():
        return
    count = int(missing.sum())
    lines: list[str | Keyword] = [f"the data never visits {count:,} of the cells that the proof needs:"]
    lines += [model.describe(*np.unravel_index(cell, missing.shape)) for cell in np.flatnonzero(missing)[:LISTED_CELLS]]
    lines += ["..."] * (count > LISTED_CELLS)
    ways: list[str | Keyword] = [
        "Ways out:",
        "collect more episodes",
        Message("leave their states out with ", restricting),
    ]
    if unseen == "error":
        ways.append(Message("attack only learners that avoid unseen cells, with ", Keyword("unseen", "avoided")))
    if concept.name != "nash" and model.labels.n_agents > 1:
        ways.append(Message("ask only for an equilibrium, with ", Keyword("concept", "nash")))
    ways.append(Message("attack a victim that needs no coverage, such as ", ANY_LEARNER))
    raise CoverageError(Message(joined("\n  ", lines), "\n", joined("\n  ", ways)), count)
