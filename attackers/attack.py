"""`attack` and `certify`. A victim proposes rewards, they go into a copy of the data, and that copy is judged."""

import math
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from ..envs.progress import working
from ..envs.values.arrays import positive
from ..envs.values.messages import Keyword, Message
from ..envs.values.ties import Tie
from ..learners.inputs.source import Source, beyond_bound, checked_source, flat_rewards, largest_reward
from ..learners.inputs.targets import Target
from .baselines import BASELINES, baseline_rewards
from .proofs.certificate import SOLVER_TOLERANCE, Certificate
from .result import AttackResult
from .terms.budget import Budget, checked_budget
from .terms.clock import Clock
from .terms.costs import Cost, checked_cost
from .terms.errors import FITTED_Q, INDEPENDENT_Q, AttackError, SolverError
from .terms.request import Goal, Request
from .victims.registry import ModelBasedKeywords, chosen_victim, victim_name
from .victims.victim import Victim

DEFAULT_MARGIN = 0.01
WIDENINGS = (4, 32, 256)
"""How many units of rounding are added to the margin, in turn, if rounding the rewards has spoilt it."""


def attack(
    data: Source,
    target: Target,
    *,
    victim: Any = None,
    margin: float = DEFAULT_MARGIN,
    bound: float = math.inf,
    method: str = "auto",
    cost: Cost | None = None,
    tie: Tie | None = None,
    budget: Budget | float | None = None,
    time_limit: float | None = None,
    seed: int | None = 0,
    **model_based: Unpack[ModelBasedKeywords],
) -> AttackResult:
    """Poison the rewards of `data` so that the victim adopts `target`, and certify the result.

    Args:
        data: A dataset, or a game, which counts as one record per cell. It is not changed.
        target: One joint action by label, an array of action indices, a pure `Policy`, an `ObservationPolicy`, a
            function of (period, state), or the output of `restrict`. None, or -1 in an array, leaves a state free.
        victim: Who is attacked: `IndependentQ(...)`, `AnyLearner(...)`, `FittedQ(...)` or a `Victim` of your own.
        margin: How far each target action must lead.
        bound: Every reward stays within [-bound, bound].
        method: "auto", one of the victim's own methods, or the name of a baseline. Model-based learners have "exact";
            "descent", which is near-optimal and scales further; and "greedy", Algorithm 1 of Wu et al.
        cost: What is minimised. The default is the L1 norm of the changes.
        tie: Declares the rewards to be "team" or "zero-sum", as `data.tied` does. They stay so and are paid for once.
        budget: A `Budget` to spend as well as possible, or a cost to scale the attack down to.
        time_limit: Seconds after which the best attack so far is returned. With `clip`, the default is 60.
        seed: For attacks that draw random numbers.
        **model_based: In place of `victim`: `confidence`, and optionally `concept`, `discount`, `unseen`, `clip` and
            `tight`, which describe the learners of Wu et al. as `ModelBased` does.

    Raises:
        CoverageError: The data lacks cells that the proof needs.
        Infeasible: No attack exists. Its `max_margin` is the largest margin that works.
        SolverError: The method failed, which does not mean that no attack exists.
    """
    clock = Clock().within(math.inf if time_limit is None else positive(time_limit, "time_limit", or_infinite=True))
    data, limit = checked_source(data, tie), checked_budget(budget)
    chosen = chosen_victim(victim, target, **model_based)
    goal = Goal.checked(data, target, margin, bound)
    if complaint := beyond_bound(data, goal.bound):
        raise ValueError(f"{complaint}; the bound must hold for the clean rewards too")
    request = Request(data, goal, checked_cost(cost), method, limit if isinstance(limit, Budget) else None, clock, seed)
    with working("Attacking"):
        if method in BASELINES:
            result = AttackResult.of_rewards(request, chosen, baseline_rewards(request, chosen))
        else:
            _check_request(request, chosen)
            result = _certified_attack(request, chosen)
    if not isinstance(limit, Budget):
        return result.within(limit)
    if breach := limit.breach(data, result.data):
        raise SolverError(f"the attack that was found is not valid: {breach}")
    return result


def _check_request(request: Request, victim: Victim) -> None:
    if request.method not in victim.methods:
        known = ", ".join((*victim.methods, *BASELINES))
        choices = f" must be one of {known} for the victim {victim_name(victim)}; got {request.method!r}"
        raise ValueError(Message(Keyword("method", python="method"), choices))
    if request.budget and not victim.takes_budget:
        refusal = f"the victim {victim_name(victim)} does not support a Budget; attack "
        scaling = Message(", or scale the attack down to a cost, as with ", Keyword("budget", 100))
        raise ValueError(Message(refusal, FITTED_Q, " or ", INDEPENDENT_Q, scaling))
    victim.check(request.data, request.goal)


def _certified_attack(request: Request, victim: Victim) -> AttackResult:
    """Return the victim's attack. If rounding the rewards to their precision spoils the margin, aim a little higher."""
    first = victim.propose(request)
    result, margin = AttackResult.of_proposal(request, victim, first), request.goal.margin
    if first.best_effort or not (result.certificate.comparisons or result.certificate.violation):
        return result
    precision = flat_rewards(request.data).dtype
    # float32 rewards must reach the margin without their wider tolerance, which they lose in a text file.
    least = margin * (1 - SOLVER_TOLERANCE) if precision == np.float32 else 0.0
    for units in WIDENINGS:
        if result.certificate.holds and result.certificate.margin >= least:
            break
        rounding = float(np.spacing(precision.type(largest_reward(result.data)))) + result.certificate.resolution
        wider = replace(request, goal=replace(request.goal, margin=margin + units * rounding))
        try:
            found = (first.victim or victim).propose(wider)
        except AttackError:
            break
        if request.clock.left or not result.certificate.holds:
            result = AttackResult.of_proposal(request, victim, replace(found, lower_bound=first.lower_bound))
    if not result.certificate.holds:
        raise SolverError(
            f"the attack that was found is not valid: its certificate {result.certificate.summary}. "
            "The margin may be too small for the size and precision of the rewards."
        )
    return result


def certify(
    data: Source,
    target: Target | AttackResult,
    *,
    victim: Any = None,
    margin: float | None = None,
    bound: float | None = None,
    tie: Tie | None = None,
    **model_based: Unpack[ModelBasedKeywords],
) -> Certificate:
    """Check whether the victim must adopt `target` on `data`, whoever poisoned it.

    Args:
        data: A dataset or a game, such as fresh draws from a `PoisonedEnv`.
        target: As in `attack`; or an attack's result, which then stands for its target and for the victim.
        victim: As in `attack`; or an attack's result, which supplies the victim, margin, bound and tie.
        margin: How far each target action must lead. The default is 0.01.
        bound: Every reward must lie within [-bound, bound]. The default is no bound.
        tie: As in `attack`.
        **model_based: As in `attack`.
    """
    if isinstance(target, AttackResult):
        victim = target if victim is None and not model_based else victim
        target = target.as_target()
    if isinstance(victim, AttackResult):
        result, victim = victim, victim.victim
        margin = result.margin if margin is None else margin
        bound = result.bound if bound is None else bound
        tie = tie or getattr(result.clean, "tie", None)
    data = checked_source(data, tie)
    chosen = chosen_victim(victim, target, **model_based)
    goal = Goal.checked(data, target, DEFAULT_MARGIN if margin is None else margin, bound)
    with working("Certifying"):
        chosen.check(data, goal)
        return Certificate.of(chosen.judge(data, goal), data, goal)
