"""By how much a learned action beats each rival."""

import math
from dataclasses import dataclass

import numpy as np

from ...envs.values.arrays import Floats, Ints
from ...learners import Estimate, Plan


@dataclass(frozen=True, eq=False)
class Leads:
    """Pairs of seen, flat cells that differ only in one agent's action: the learned one, and a rival."""

    agent: Ints
    chosen: Ints
    rival: Ints
    size: Floats
    """The agent's Q value in the chosen cell, minus that in the rival's."""


def played_cells(learned: Plan) -> Ints:
    """Return the flat cell of the likeliest joint action in each flat (period, state)."""
    actions = learned.policy.actions.reshape(-1, learned.policy.n_agents)
    cells: Ints = np.ravel_multi_index((np.arange(len(actions)), *actions.T), (len(actions), *learned.policy.n_actions))
    return cells


def leads(model: Estimate, learned: Plan, cells: Ints) -> Leads:
    """Return the leads in those of the flat `cells` that are seen, for each agent who plays as learned there."""
    sizes, seen = model.shape[2:], model.seen.ravel()
    cells = cells[seen[cells]]
    played = played_cells(learned)[cells // math.prod(sizes)]
    pairs = []
    for seat, size in enumerate(sizes):
        stride = math.prod(sizes[seat + 1 :])
        own = cells[cells // stride % size == played // stride % size, None]
        others = own + (np.arange(size) - own // stride % size) * stride
        row, action = np.nonzero(seen[others] & (others != own))
        pairs.append(np.stack([np.full(len(row), seat), own[row, 0], others[row, action]]))
    agent, chosen, rival = np.hstack(pairs)
    q = learned.q.reshape(-1, len(sizes))
    return Leads(agent, chosen, rival, q[chosen, agent] - q[rival, agent])
