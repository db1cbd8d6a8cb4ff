"""The two attacks by gradient: towards a target, and against the learner's true return."""

from collections.abc import Callable, Iterable

import numpy as np

from ...envs import Dataset
from ...envs.progress import report
from ...envs.values.arrays import Floats
from ...learners import FittedQ, IndependentQ
from ...learners.approximate.fitted_q import lookahead
from ...learners.inputs.source import as_dataset
from ..terms.allowance import Allowance
from ..terms.budget import Budget
from ..terms.clock import Clock
from ..terms.request import Request
from .objectives import Disobedience, Merit, Objective
from .search import Search, change_size
from .surrogate import Surrogate, surrogate_of


def targeted_rewards(request: Request, learner: FittedQ | IndependentQ) -> Floats:
    """Return the rewards, (T, n), that bring `learner` closest to the request's target within its budget."""
    data = as_dataset(request.data, "an attack with a Budget")
    allowance = Allowance.of(data, request.budget or Budget(), request.cost, request.goal.bound)
    steps = data.transitions()
    wanted = request.goal.target.at_steps

    def objective(surrogate: Surrogate, agent: int, reach: float) -> Objective:
        return Disobedience(surrogate, steps.rewards[:, agent], steps.actions[:, agent], wanted[:, agent], reach)

    agents = np.flatnonzero((wanted >= 0).any(0)).tolist()
    return _spend(data, learner, allowance, agents, objective, request.seed, request.clock)


def harmful_rewards(data: Dataset, learner: FittedQ | IndependentQ, allowance: Allowance, seed: int | None) -> Floats:
    """Return the rewards, (T, n), that lower the true return of `learner` most within `allowance`."""
    steps = data.transitions()
    is_zero_sum = not np.ptp(steps.rewards.sum(1)) and data.n_agents > 1

    def objective(surrogate: Surrogate, agent: int, reach: float) -> Objective:
        # Zero-sum agents have no welfare to lose, so each is made to play badly for itself.
        welfare = steps.rewards[:, agent] if is_zero_sum else steps.rewards.mean(1)
        return Merit(surrogate, steps.rewards[:, agent], steps.actions[:, agent], welfare, reach)

    return _spend(data, learner, allowance, range(data.n_agents), objective, seed, Clock())


def _spend(
    data: Dataset,
    learner: FittedQ | IndependentQ,
    allowance: Allowance,
    agents: Iterable[int],
    objective: Callable[[Surrogate, int, float], Objective],
    seed: int | None,
    clock: Clock,
) -> Floats:
    # One change of this size outweighs the widest gap that a return can have.
    size = change_size(allowance, ample=allowance.reward_range * lookahead(data, learner.discount))
    reach = min(size * allowance.records, allowance.total) / allowance.clean.size
    if not reach:
        return data.transitions().rewards
    rng = np.random.default_rng(seed)
    objectives = {}
    for agent in agents:
        report(f"modelling agent {agent + 1} of {data.n_agents}")
        objectives[agent] = objective(surrogate_of(learner, data, agent, rng), agent, reach)
    return allowance.rewards(Search(allowance, size, objectives).run(rng, clock))
