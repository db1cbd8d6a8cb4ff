"""Choosing the surrogate of a learner."""

import numpy as np

from ...envs import Dataset
from ...envs.progress import report
from ...envs.values.arrays import Floats, Ints
from ...learners import FittedQ, IndependentQ
from ...learners.approximate.experience import check_observed
from ...learners.approximate.fitted_q import lookahead
from ...learners.tabular.independent_model import own_models
from .feature_surrogate import FeatureSurrogate
from .surrogate import Surrogate
from .table_surrogate import TableSurrogate

HARM_SMOOTHING = 5.0
"""Sabotage uses this multiple of the ridge, since what a few records do to a smooth model also happens to a network."""


def surrogate_of(
    learner: FittedQ | IndependentQ,
    data: Dataset,
    agent: int,
    rng: np.random.Generator,
    smoothing: float = 1.0,
    wanted: Ints | None = None,
) -> Surrogate:
    """Return the stand-in for the agent with this index.

    One that stands in for a network has its ridge multiplied by `smoothing`, and can tell apart the steps at which
    different actions are `wanted`, (T,).
    """
    report(f"modelling agent {agent + 1} of {data.n_agents}")
    if isinstance(learner, FittedQ):
        check_observed(data, "FittedQ")
        return FeatureSurrogate(learner, data, agent, rng, smoothing, wanted)
    model = own_models(data, learner.sees)[agent]
    n_backups = lookahead(data, learner.discount)
    if model.states.has_periods:
        n_backups = min(n_backups, data.horizon)
    return TableSurrogate(model, learner.discount, n_backups)


def logged_q_values(learner: FittedQ | IndependentQ, data: Dataset, agent: int, rng: np.random.Generator) -> Floats:
    """Return an agent's Q values under the policy that made the log, (A, T), with NaN for an action not allowed."""
    surrogate = surrogate_of(learner, data, agent, rng, HARM_SMOOTHING)
    steps = data.transitions()
    moments = surrogate.moments(np.arange(len(steps)), steps.rewards[:, agent])
    backups = surrogate.backups(surrogate.tally(steps.actions[:, agent]))
    return surrogate.at_steps(surrogate.weights(moments, backups))
