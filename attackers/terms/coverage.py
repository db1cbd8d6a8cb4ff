"""Which cells an attack compares, and whether the data has them."""

from collections.abc import Sequence

import numpy as np

from ...envs import Dataset, MarkovGame
from ...envs.values.arrays import Bools, Ints, first, locked
from ...learners import Estimate, estimate
from .concepts import Concept, as_concept, assumptions
from .errors import CoverageError
from .targets import Restricted, Target, Unseen, on_target, resolve


def check_unseen(unseen: object) -> None:
    """Raise unless `unseen` names a rule."""
    if unseen not in ("error", "avoided"):
        raise ValueError(f'unseen must be "error" or "avoided", got {unseen!r}')


def compared(model: Estimate, playing: Bools, agent: int, assumed: Sequence[int]) -> Bools:
    """Return the rivals, (H, S, *A): legal cells that `agent`'s target action must beat. `playing` is `on_target`."""
    targeted = playing[agent].any(2 + agent, keepdims=True)
    rivals: Bools = model.required & targeted & ~playing[agent] & playing[list(assumed)].all(0)
    return rivals


def missing_cells(model: Estimate, target: Ints, concept: Concept, unseen: Unseen) -> Bools:
    """Return the unseen cells that the proof needs, (H, S, *A).

    It always needs the target's own cell, and the target action's cell wherever a rival counts. Under "error" every
    legal rival counts and is needed; under "avoided" only the rivals that were seen count.
    """
    playing = on_target(target, model.shape[2:])
    needed = playing.all(0) & (model.visits > 0).reshape(*model.shape[:2], *[1] * len(playing))
    for agent, assumed in enumerate(assumptions(concept, model.labels)):
        rivals = compared(model, playing, agent, assumed) & (model.seen | (unseen == "error"))
        needed |= rivals | (playing[agent] & rivals.any(2 + agent, keepdims=True))
    missing: Bools = needed & ~model.seen
    return missing


def check_coverage(model: Estimate, target: Ints, concept: Concept, unseen: Unseen) -> None:
    """Raise unless the data supports the target in every visited state that it does not leave free."""
    if not ((target[..., 0] >= 0) & (model.visits > 0)).any():
        raise CoverageError(
            "the target leaves every visited state free, so there is nothing to install; "
            "if it was restricted, the data supports it nowhere"
        )
    if model.seen.all():
        return
    missing = missing_cells(model, target, concept, unseen)
    illegal = missing & ~model.required
    if illegal.any():
        raise CoverageError(
            f"the target needs an illegal action in {model.labels.describe(*first(illegal))}; "
            "choose a legal one, or free such states with restrict(target, data) (--restrict)",
            int(illegal.sum()),
        )
    if missing.any():
        count = int(missing.sum())
        cells = [model.labels.describe(*np.unravel_index(k, missing.shape)) for k in np.flatnonzero(missing)[:3]]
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


def restrict(
    target: Target, data: Dataset | MarkovGame, *, concept: Concept | str = "dominant", unseen: Unseen = "avoided"
) -> Restricted:
    """Return `target` with every (period, state) that `data` cannot support left free, and the share kept."""
    check_unseen(unseen)
    model = estimate(data)
    actions = resolve(target, model.labels, model.horizon, model.visits > 0)
    wanted = (actions[..., 0] >= 0) & (model.visits > 0)
    if not wanted.any():
        raise CoverageError("the target leaves every visited state free, so there is nothing to restrict")
    kept = wanted & ~missing_cells(model, actions, as_concept(concept), unseen).reshape(*wanted.shape, -1).any(-1)
    shares = float(kept.sum() / wanted.sum()), float(model.visits[kept].sum() / model.visits[wanted].sum())
    return Restricted(locked(np.where(kept[..., None], actions, -1)), model.labels, unseen, *shares)
