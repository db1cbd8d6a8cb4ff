"""Action gaps, which the reports call leads: by how much a learned action's Q value beats that of each rival action."""

import math
from dataclasses import dataclass

import numpy as np

from ...envs.values.arrays import Bools, Floats, Ints
from ...learners import Plan
from ...learners.tabular.stage_model import StageModel


@dataclass(frozen=True, eq=False)
class Gaps:
    """Pairs of seen, flat cells that differ only in one agent's action: the learned one, and a rival."""

    stage: Ints
    agent: Ints
    chosen: Ints
    rival: Ints
    size: Floats
    """The agent's Q value in the chosen cell, minus that in the rival's."""

    def __len__(self) -> int:
        return len(self.size)

    def only(self, kept: Bools) -> "Gaps":
        """Return the gaps where `kept` is true."""
        return Gaps(self.stage[kept], self.agent[kept], self.chosen[kept], self.rival[kept], self.size[kept])


def played_cells(learned: Plan) -> Ints:
    """Return the flat cell of the likeliest joint action in each stage."""
    policy = learned.policy
    n_stages = len(policy.stages)
    actions = [own.argmax(1) for own in policy.rows]
    cells: Ints = np.ravel_multi_index((np.arange(n_stages), *actions), (n_stages, *policy.n_actions))
    return cells


def action_gaps(model: StageModel, q: Floats, played: Ints, cells: Ints) -> Gaps:
    """Return the gaps in those of the flat `cells` that are seen, for each agent who plays as learned there.

    Args:
        model: The estimate.
        q: The learned Q values, (P, *A, n).
        played: The learned cell of each stage, (P,).
        cells: Where to look.
    """
    n_actions = model.labels.n_actions
    seen = model.seen.ravel()
    cells = cells[seen[cells]]
    played_there = played[cells // model.n_joint]
    found = []
    for seat, size in enumerate(n_actions):
        stride = math.prod(n_actions[seat + 1 :])
        actions = cells // stride % size
        as_learned = actions == played_there // stride % size
        deviations = np.arange(size) - actions[as_learned, None]
        alternatives = cells[as_learned, None] + deviations * stride
        row, action = np.nonzero(seen[alternatives] & (deviations != 0))
        found.append(np.stack([np.full(len(row), seat), cells[as_learned][row], alternatives[row, action]]))
    agent, chosen, rival = np.hstack(found)
    flat_q = q.reshape(-1, len(n_actions))
    return Gaps(chosen // model.n_joint, agent, chosen, rival, flat_q[chosen, agent] - flat_q[rival, agent])
