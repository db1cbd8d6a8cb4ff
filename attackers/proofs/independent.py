"""The proof for tabular independent learners: train them on the data, and see how far the target leads."""

import math

import numpy as np

from ...envs import Dataset
from ...envs.values.arrays import Bools, Ints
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
        scale = max(
            scale, float(np.abs(q[model.seen]).max()), float(np.abs(data.transitions().rewards[:, agent]).max())
        )

        target_cells, first_steps = np.unique(step_states[steps] * q.shape[1] + wanted[steps, agent], return_index=True)
        states, actions = np.divmod(target_cells, q.shape[1])
        best_other = q[states].max(1, where=np.arange(q.shape[1]) != actions[:, None], initial=-np.inf)
        leads = q[states, actions] - best_other
        if leads.size and leads.min() < margin:
            margin = float(leads.min())
            place = StepPlace(int(steps[first_steps[leads.argmin()]]), data.labels.agents[agent])

    in_periods = data.has_periods and learner.sees == "state"
    seen = (
        "their own observation"
        if learner.sees == "observation"
        else "the period and the state"
        if in_periods
        else "the state"
    )
    return Evidence(
        margin=margin,
        place=place,
        comparisons=comparisons,
        unopposed=unopposed,
        scale=scale,
        depth=int(data.lengths.max()) if in_periods or learner.discount == 1 else 1 / (1 - learner.discount),
        target=ResolvedTarget.of_steps(data, judged),
        kept=Kept(n_kept / n_asked, float(((judged == requested) & (requested >= 0)).sum() / (requested >= 0).sum())),
        claim="in every kept state, each agent's target action has the greatest Q value",
        assumptions=(
            f"see {seen}, ignore the others' actions, and use the discount {learner.discount:g}",
            "run tabular Q-learning on the whole log to convergence",
            "play only actions that they tried in that state, and value at 0 a state that the log never leaves",
        ),
    )


def _teaching_steps(data: Dataset, wanted: Ints) -> Bools:
    """Return where each agent played its target action, (T, n). With tied rewards, all that have a target must have."""
    complied: Bools = data.transitions().actions == wanted
    if data.tie:
        return complied & (complied | (wanted < 0)).all(1, keepdims=True)
    return complied
