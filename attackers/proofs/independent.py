"""The proof for tabular independent learners: train them on the data, and see how far the target leads."""

import math

import numpy as np

from ...envs import Dataset
from ...envs.values.arrays import Bools, Floats, Ints
from ...learners import IndependentQ
from ...learners.inputs.resolved_target import ResolvedTarget
from ..terms.request import Goal
from .certificate import Evidence, Kept, StepPlace


def judge(data: Dataset, goal: Goal, learner: IndependentQ) -> Evidence:
    """Return the least lead of a target action over another tried action, in the own states where it was logged."""
    wanted, requested = goal.target.at_steps, goal.requested.at_steps
    teaches = _teaching_steps(data, wanted)
    judged = np.full(wanted.shape, -1)
    margin, place, scale = math.inf, None, 0.0
    comparisons = unopposed = n_kept = n_asked = 0
    for agent, (model, q) in enumerate(learner.q_values(data)):
        step_states = model.record_cells // q.shape[1]
        is_kept = np.bincount(step_states, teaches[:, agent], len(q)) > 0
        steps = np.flatnonzero(is_kept[step_states] & (wanted[:, agent] >= 0))
        judged[steps, agent] = wanted[steps, agent]
        as_requested = steps[wanted[steps, agent] == requested[steps, agent]]
        rivals = model.seen.sum(1)[np.unique(step_states[as_requested])] - 1
        comparisons += int(rivals.sum())
        unopposed += int(np.count_nonzero(rivals == 0))
        n_kept += len(rivals)
        n_asked += len(np.unique(step_states[requested[:, agent] >= 0]))
        largest_q = float(np.abs(q[model.seen]).max())
        largest_reward = float(np.abs(data.transitions().rewards[:, agent]).max())
        scale = max(scale, largest_q, largest_reward)

        target_cells, first_steps = np.unique(step_states[steps] * q.shape[1] + wanted[steps, agent], return_index=True)
        leads = _leads(q, target_cells)
        if leads.size and leads.min() < margin:
            margin = float(leads.min())
            place = StepPlace(int(steps[first_steps[leads.argmin()]]), data.labels.agents[agent])

    in_periods = data.has_periods and learner.sees == "state"
    seen = "their own observation"
    if learner.sees == "state":
        seen = "the period and the state" if in_periods else "the state"
    asked = requested >= 0
    kept_visits = int((asked & (judged == requested)).sum())
    return Evidence(
        margin=margin,
        place=place,
        comparisons=comparisons,
        unopposed=unopposed,
        scale=scale,
        depth=int(data.lengths.max()) if in_periods or learner.discount == 1 else 1 / (1 - learner.discount),
        target=ResolvedTarget.of_steps(data, judged),
        kept=Kept(n_kept / n_asked, kept_visits / int(asked.sum())),
        claim="in every kept state, each agent's target action has the greatest Q value",
        assumptions=(
            f"see {seen}, ignore the others' actions, and use the discount {learner.discount:g}",
            "run tabular Q-learning on the whole log to convergence",
            "play only actions that they tried in that state, and value at 0 a state that the log never leaves",
        ),
    )


def _leads(q: Floats, cells: Ints) -> Floats:
    """Return how far each of these flat cells of `q`, (S, A), is above the best other action of its state."""
    states, actions = np.divmod(cells, q.shape[1])
    is_other = np.arange(q.shape[1]) != actions[:, None]
    leads: Floats = q[states, actions] - q[states].max(1, where=is_other, initial=-np.inf)
    return leads


def _teaching_steps(data: Dataset, wanted: Ints) -> Bools:
    """Return where each agent played its target action, (T, n). With tied rewards, all that have a target must have."""
    complied: Bools = data.transitions().actions == wanted
    if data.tie:
        return complied & (complied | (wanted < 0)).all(1, keepdims=True)
    return complied
