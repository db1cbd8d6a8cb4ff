"""How well a log covers the actions. A cell is one (period, state, joint action)."""

import math

import numpy as np

from poisonzoo.envs.values.arrays import Ints
from poisonzoo.envs.values.limits import MAX_AGENTS, MAX_ENTRIES
from poisonzoo.learners.inputs.source import Source, flat_actions


def has_cell_table(data: Source) -> bool:
    """Return whether the log has states, and few enough joint actions that its cells can be counted in a table."""
    if not data.n_states or data.n_agents > MAX_AGENTS:
        return False
    return len(data.stages) * math.prod(data.n_actions) * data.n_agents <= MAX_ENTRIES


def own_action_counts(data: Source) -> list[Ints]:
    """Return how often each agent played each of its actions. Any log has these, with or without states."""
    by_agent = zip(flat_actions(data).T, data.n_actions, strict=True)
    return [np.bincount(played, minlength=n_actions) for played, n_actions in by_agent]
