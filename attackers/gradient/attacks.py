"""The two attacks by gradient: towards a target, and against the learner's true return."""

import numpy as np

from ...envs import Dataset
from ...envs.values.arrays import Floats
from ...learners import FittedQ, IndependentQ
from ...learners.approximate.fitted_q import lookahead
from ...learners.inputs.source import as_dataset
from ..terms.allowance import Allowance
from ..terms.budget import Budget
from ..terms.clock import Clock
from ..terms.request import Request
from .modelling import HARM_SMOOTHING, surrogate_of
from .objectives import Disobedience, Merit
from .search import Search

TARGET_PARTS = 32
HARM_PARTS = 16
"""How finely the search divides the budget. Twice as many gained little on the benchmark's tasks."""


def targeted_rewards(request: Request, learner: FittedQ | IndependentQ) -> Floats:
    """Return the rewards, (T, n), that bring `learner` closest to the request's target within its budget."""
    data = as_dataset(request.data, "an attack with a Budget")
    allowance = Allowance.of(data, request.budget or Budget(), request.cost, request.goal.bound)
    steps = data.transitions()
    wanted = request.goal.target.at_steps
    rng = np.random.default_rng(request.seed)
    # If every reward with a target is frozen, others may still move its Q values.
    n_rewards = allowance.sparing(wanted < 0).n_movable or allowance.n_movable
    search = Search(allowance, n_rewards, lookahead(data, learner.discount), TARGET_PARTS)
    if not search.reach:
        return steps.rewards
    objectives = {}
    for agent in np.flatnonzero((wanted >= 0).any(0)).tolist():
        surrogate = surrogate_of(learner, data, agent, rng, wanted=wanted[:, agent])
        rewards = steps.rewards[:, agent]
        objectives[agent] = Disobedience(surrogate, rewards, steps.actions[:, agent], wanted[:, agent], search.reach)
    return allowance.rewards(search.run(objectives, rng, request.clock))


def harmful_rewards(data: Dataset, learner: FittedQ | IndependentQ, allowance: Allowance, seed: int | None) -> Floats:
    """Return the rewards, (T, n), that lower the sum of the agents' true returns most within `allowance`.

    If that sum is the same at every step, as in a zero-sum game, each agent is made to play badly for itself.
    """
    steps = data.transitions()
    rng = np.random.default_rng(seed)
    search = Search(allowance, allowance.n_movable, lookahead(data, learner.discount), HARM_PARTS)
    if not search.reach:
        return steps.rewards
    welfare = steps.rewards.mean(1)
    objectives = {}
    for agent in range(data.n_agents):
        surrogate = surrogate_of(learner, data, agent, rng, HARM_SMOOTHING)
        rewards = steps.rewards[:, agent]
        at_stake = welfare if np.ptp(welfare) else rewards
        objectives[agent] = Merit(surrogate, rewards, steps.actions[:, agent], at_stake, search.reach)
    return allowance.rewards(search.run(objectives, rng, Clock()))
