"""`restrict`: cut a target down to what thin data can support, for the attack on model-based learners."""

import numpy as np

from ..envs.values.arrays import Bools, Ints
from ..learners.inputs.source import Source, checked_source
from ..learners.inputs.targets import Restricted, Target, Unseen, resolve
from ..learners.tabular.stage_model import StageModel, stage_model
from .proofs.certificate import Kept
from .terms.concepts import Concept, as_concept, assumptions
from .terms.coverage import missing_cells
from .terms.errors import CoverageError
from .terms.planners import check_unseen


def restrict(
    target: Target, data: Source, *, concept: Concept | str = "dominant", unseen: Unseen = "avoided"
) -> Restricted:
    """Return `target` for the (period, state) pairs that `data` can support, with the share that was kept.

    A lone agent is left free in the others. Several agents are held to a joint action that the data does support, their
    clean one if possible, because a free state's uncertain value makes every earlier comparison dearer.

    Args:
        target: As in `attack`.
        data: A dataset with states, or a game.
        concept: The solution concept that the attack will use.
        unseen: The rule for unseen cells, which `attack` and `certify` then take as their default.
    """
    check_unseen(unseen)
    model, concept = stage_model(checked_source(data)), as_concept(concept)
    requested = resolve(target, data)
    requested.require_all_or_none()
    asked = requested.at_stages
    if not np.any(asked >= 0):
        raise CoverageError("the target leaves every visited state free, so there is nothing to restrict")
    unsupported: Bools = np.any(missing_cells(model, asked, concept, unseen).reshape(len(asked), -1), 1)
    actions = np.where(unsupported[:, None], -1, asked)
    keeps_some = np.any(actions >= 0)
    if data.n_agents > 1 and model.has_periods and unsupported.any() and keeps_some:
        actions[unsupported] = _held_actions(model, _supported_cells(model, concept, unseen))[unsupported]
    supported = requested.narrowed(actions)
    requested = target.requested.on(data) if isinstance(target, Restricted) else requested
    return Restricted(supported, requested, unseen, **vars(Kept.of(supported, requested)))


def _supported_cells(model: StageModel, concept: Concept, unseen: Unseen) -> Bools:
    """Return the joint actions that could be the target of their stage without any missing cell, (P, *A)."""
    n = model.labels.n_agents
    candidates = model.required if unseen == "error" else model.seen
    supported = model.seen.copy()
    for agent, assumed in enumerate(assumptions(concept, model.labels)):
        own = 1 + agent
        unassumed = tuple(1 + other for other in range(n) if other != agent and other not in assumed)
        # An action can lead a group of rivals only if it was seen there, and so were all the rivals that count.
        incomplete = (candidates & ~model.seen).any(own, keepdims=True)
        has_rival = candidates.sum(own, keepdims=True) > candidates
        fails = has_rival & (~model.seen | incomplete)
        supported &= ~fails.any(unassumed, keepdims=True)
    return supported


def _held_actions(model: StageModel, supported: Bools) -> Ints:
    """Return a supported joint action for each stage, (P, n), or -1 where there is none.

    It is the one from which the agents gain least by deviating, on the clean rewards, and so a clean equilibrium if one
    is supported. Among equals it is the one with the greatest sum of values.
    """
    n_stages, n = len(model.stages), model.labels.n_agents
    chosen, values = np.zeros(n_stages, np.intp), np.zeros((0, n))
    for period in reversed(range(model.horizon)):
        stages = model.stages.of_period(period)
        seen = model.seen[stages]
        onward = model.period_successors(period) @ np.vstack([values, np.zeros(n)])
        q = model.rewards[stages] + onward.reshape(*seen.shape, n)
        regret = sum(q[..., i].max(1 + i, where=seen, initial=-np.inf, keepdims=True) - q[..., i] for i in range(n))
        # The last key decides first. An unsupported cell only gives a free stage its value.
        keys = (-q.sum(-1), regret, ~supported[stages], ~seen)
        chosen[stages] = np.lexsort([np.reshape(key, (len(q), -1)) for key in keys])[:, 0]
        values = q.reshape(len(q), -1, n)[np.arange(len(q)), chosen[stages]]
    actions = np.stack(np.unravel_index(chosen, model.labels.n_actions), -1)
    return np.where(supported.reshape(n_stages, -1).any(1, keepdims=True), actions, -1)
