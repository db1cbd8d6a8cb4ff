"""`attack`: the cheapest change to logged rewards that makes rational learners adopt a target policy.

This is problem (13)-(21) of Wu, McMahan, Zhu and Xie, "Reward Poisoning Attacks on Offline Multi-Agent Reinforcement
Learning". "Optimal", `lower_bound` and `Infeasible` refer to attacks that satisfy its sufficient condition (20).
"""

import math
from dataclasses import replace

import numpy as np

from ..envs.values.arrays import positive
from ..envs.values.ties import Tie
from ..learners import Confidence, estimate
from .baselines import BASELINES, baseline_rewards
from .result import AttackResult, certified, check_budget, checked_cost, unoptimised
from .solvers.backends import Clock
from .solvers.propose import METHODS, Proposal, check_support, propose
from .solvers.streams import Streams
from .terms.concepts import Concept, Iterated, Nash
from .terms.costs import Cost
from .terms.coverage import check_coverage
from .terms.errors import AttackError, SolverError
from .terms.guarantee import Source, beyond_bound, checked_guarantee, with_tie
from .terms.targets import Target, Unseen


def attack(
    data: Source,
    target: Target,
    *,
    confidence: Confidence,
    margin: float = 0.01,
    bound: float = math.inf,
    clip: bool = False,
    method: str = "auto",
    concept: Concept | str = "dominant",
    cost: Cost | None = None,
    discount: float = 1.0,
    unseen: Unseen | None = None,
    tie: Tie | None = None,
    budget: float | None = None,
    time_limit: float | None = None,
    seed: int | None = 0,
) -> AttackResult:
    """Poison `data` so that every learner within `confidence` adopts `target`, and certify it.

    Args:
        data: A dataset, or a game, which counts as one record a cell. It is not changed.
        target: One joint action by label, an (H, S, n) array of indices, a pure `Policy`, a function of
            (period, state), or the output of `restrict`. None, or -1 in an array, leaves a state free.
        confidence: The widths of the learners that the proof covers.
        margin: How far each target action must lead.
        bound: Every reward stays within [-bound, bound].
        clip: Cover only learners that cut their reward intervals at the bound. It is cheaper, but a MILP.
        method: "exact"; "descent", which is near-optimal and scales further; "auto", which is exact wherever that is
            quick; "greedy", the paper's Algorithm 1; or a baseline: "random-noise", "sign-flip" or "plus-minus".
        concept: "dominant", "iterated", "nash" or a `Concept`, such as `Iterated(order)`.
        cost: What is minimised. The default is the L1 norm of the changes.
        discount: The learners' discount. Data without periods needs one below 1.
        unseen: "error" demands data for every legal rival; "avoided" covers only learners that shun unseen cells.
            The default is "error", or the rule that `restrict` used for this target.
        tie: Declares the rewards to be "team" or "zero-sum", as `data.tied` does. They stay so and are paid for once.
        budget: Scale the attack down to this cost. Its certificate may then fail.
        time_limit: Seconds after which the best attack so far is returned. With `clip`, the default is 60.
        seed: For "random-noise".

    Raises:
        CoverageError: The data lacks cells that the proof needs.
        Infeasible: No attack exists. Its `max_margin` is the largest margin that works.
        SolverError: The method failed, which does not mean that no attack exists.
    """
    clock = Clock().within(math.inf if time_limit is None else positive(time_limit, "time_limit", or_infinite=True))
    if method not in (*METHODS, *BASELINES):
        raise ValueError(f"method must be one of {', '.join((*METHODS, *BASELINES))}; got {method!r}")
    check_budget(budget)
    model = estimate(data)
    data = with_tie(data, tie)
    terms = checked_guarantee(model, target, confidence, margin, bound, clip, concept, discount, unseen)
    if complaint := beyond_bound(data, terms.bound):
        raise ValueError(f"{complaint}; the bound must hold for the clean rewards too")
    check_coverage(model, terms.target, Nash() if terms.concept == Iterated() else terms.concept, terms.unseen)
    streams = Streams(data, model, terms, checked_cost(cost))
    if method in BASELINES:
        return unoptimised(streams, baseline_rewards(streams, method, seed), method).within(budget)

    check_support(streams, method)
    if terms.concept == Iterated():
        streams = replace(streams, terms=replace(terms, concept=streams.cheap_order(clock)))
        check_coverage(model, terms.target, streams.terms.concept, terms.unseen)
    return _optimised(streams, method, clock).within(budget)


def _optimised(streams: Streams, method: str, clock: Clock) -> AttackResult:
    """Return a certified attack. If rounding the rewards to their precision spoils the margin, aim a little higher."""
    terms, first = streams.terms, propose(streams, method, clock)

    def judged(found: Proposal) -> AttackResult:
        return certified(
            streams.data, found.rewards, terms, streams.cost, found.method, first.lower_bound, found.shifts
        )

    result = judged(first)
    # float32 rewards must reach the margin without their wider tolerance, which they lose in a text file.
    least = terms.margin * (1 - 1e-7) if first.rewards.dtype == np.float32 else 0.0
    for steps in (4, 32, 256):
        if result.certificate.holds and result.certificate.margin >= least:
            break
        step = float(np.spacing(np.abs(first.rewards).max())) + result.certificate.resolution
        wider = replace(streams, terms=replace(terms, margin=terms.margin + steps * step))
        try:
            found = propose(wider, method, clock)
        except AttackError:
            break
        if clock.left or not result.certificate.holds:
            result = judged(found)
    if not result.certificate.holds:
        raise SolverError(
            f"the attack that was found is not valid: its certificate {result.certificate.summary}. "
            "The margin may be too small for the size and precision of the rewards."
        )
    return result
