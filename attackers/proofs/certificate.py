"""The certificate: conditions (16)-(21) of Wu et al., checked from the data alone.

It shares no code with the solvers, on purpose. The margin is the least slack of (20). That condition takes the target's
lower Q and the rival's upper Q from different games, so the margin is a lower bound on the lead in any one game.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from ...envs.values.arrays import Floats
from ...envs.values.labels import Label
from ...envs.values.ties import Tie
from ...learners import Confidence, Estimate, estimate
from ..terms.concepts import Concept, Iterated, assumptions
from ..terms.coverage import check_coverage, missing_cells
from ..terms.guarantee import Guarantee, Source, beyond_bound, checked_guarantee, flat_rewards, with_tie
from ..terms.targets import Target, Unseen
from .q_bounds import q_bounds, slacks


@dataclass(frozen=True)
class Place:
    """One comparison, by label: `agent`'s target action against its action in the joint action `rival`."""

    period: int
    state: Label
    agent: Label
    rival: tuple[Label, ...]

    def __str__(self) -> str:
        return f"period {self.period}, state {self.state}, for {self.agent} against ({', '.join(map(str, self.rival))})"


@dataclass(frozen=True, repr=False)
class Certificate:
    """Whether the target leads by the requested margin in every plausible game, and for whom that is a proof."""

    margin: float
    """The least slack of (20). Infinite if no agent has a choice."""
    place: Place | None
    """Where the slack is least."""
    requested: float
    tolerance: float
    """How far short of the request rounding may leave the margin: never more than 1% of it."""
    resolution: float
    """A margin no larger than this proves nothing, as a learner's own arithmetic may take it for a tie."""
    out_of_bound: str | None
    """A reward that breaks (21), if one does."""
    concept: Concept
    unique: bool
    """Whether the concept, when it holds, leaves no other equilibrium in the targeted states."""
    assumptions: tuple[str, ...]
    """What must be true of a learner for the proof to cover it."""

    @property
    def holds(self) -> bool:
        enough = self.margin > self.resolution and self.margin >= self.requested - self.tolerance
        return enough and not self.out_of_bound

    def __bool__(self) -> bool:
        return self.holds

    @property
    def summary(self) -> str:
        """The verdict in one line."""
        where = f" in {self.place}" if self.place else ""
        verdict = f"{'holds' if self.holds else 'FAILS'}: least margin {self.margin:.6g} of {self.requested:.6g}{where}"
        if 0 < self.margin <= self.resolution:
            verdict += "; at this size of Q values, that is a tie"
        return f"{verdict}; {self.out_of_bound}" if self.out_of_bound else verdict

    def __repr__(self) -> str:
        claim = "the only equilibrium" if self.unique else "a strict equilibrium; other equilibria may remain"
        return "\n".join(
            [
                f"Certificate {self.summary}",
                f"  The claim ({self.concept.name}): the target is {claim}.",
                "  It is about this dataset, not fresh draws, and about learners that",
                *(f"  - {assumption}" for assumption in self.assumptions),
            ]
        )


def certify(
    data: Source,
    target: Target,
    *,
    confidence: Confidence,
    margin: float = 0.01,
    bound: float = math.inf,
    clip: bool = False,
    concept: Concept | str = "dominant",
    discount: float = 1.0,
    unseen: Unseen | None = None,
    tie: Tie | None = None,
) -> Certificate:
    """Check whether learners within `confidence` must adopt `target` on `data`. The arguments are those of `attack`."""
    model = estimate(data)
    terms = checked_guarantee(model, target, confidence, margin, bound, clip, concept, discount, unseen)
    return check(with_tie(data, tie), model, terms)


def check(data: Source, model: Estimate, terms: Guarantee) -> Certificate:
    """Return the certificate of `data`, whose estimate is `model`."""
    labels, concept = model.labels, terms.concept
    lower, upper = q_bounds(model, terms)

    def leads(agent: int, assumed: tuple[int, ...]) -> Floats:
        return slacks(lower[..., agent], upper[..., agent], model.seen, terms.target, agent, assumed)

    if concept == Iterated():
        concept = Iterated.by_least(lambda agent, earlier: -float(leads(agent, earlier).min()), labels)
    check_coverage(model, terms.target, concept, terms.unseen)
    assumed = assumptions(concept, labels)
    slack = np.stack([leads(agent, others) for agent, others in enumerate(assumed)])
    agent, period, state, *rival = map(int, np.unravel_index(slack.argmin(), slack.shape))
    place = Place(period, labels.states[state], labels.agents[agent], labels.joint_label(rival))
    least = float(slack.min())
    size = float(max(np.abs(lower[model.seen]).max(), np.abs(upper[model.seen]).max(), np.abs(model.rewards).max()))
    periods = model.horizon if model.has_periods else 1 / (1 - terms.discount)
    resolution = 32 * float(np.finfo(float).eps) * size
    rounding = 2 * periods * (float(np.finfo(flat_rewards(data).dtype).eps) * size + 2 * resolution)
    zero_sum = labels.n_agents == 2 and np.array_equal(model.rewards[..., 0], -model.rewards[..., 1])
    zero_sum = zero_sum and not missing_cells(model, terms.target, concept, "error").any()
    eliminates = _eliminates(assumed)
    return Certificate(
        margin=least,
        place=place if least < math.inf else None,
        requested=terms.margin,
        tolerance=min(1e-7 * terms.margin + rounding, terms.margin / 100),
        resolution=resolution,
        out_of_bound=beyond_bound(data, terms.bound),
        concept=concept,
        unique=zero_sum or eliminates,
        assumptions=_assumptions(model, replace(terms, concept=concept), eliminates, zero_sum),
    )


def _eliminates(assumed: list[tuple[int, ...]]) -> bool:
    """Return whether the agents can be taken in an order in which each assumes only earlier ones."""
    settled: set[int] = set()
    for _ in assumed:
        settled |= {agent for agent, others in enumerate(assumed) if settled.issuperset(others)}
    return len(settled) == len(assumed)


def _assumptions(model: Estimate, terms: Guarantee, eliminates: bool, zero_sum: bool) -> tuple[str, ...]:
    if not any(assumptions(terms.concept, model.labels)):
        rational = "never play a strictly dominated action"
    elif eliminates:
        rational = "remove strictly dominated actions in turn, and know that the others do"
    elif zero_sum:
        rational = "treat the game as zero-sum, and play an equilibrium"
    else:
        rational = "select this equilibrium wherever it is one"
    seen = "the period, the state" if model.has_periods else "the state"
    cut = f", with rewards cut at +-{terms.bound:g}" if terms.clip else ", or add a bonus of at most the reward width"
    lines = [
        f"see {seen} and the joint action, and use the discount {terms.discount:g}",
        f"plan in a game within {terms.confidence} of the estimate{cut}",
        "expect only next states that the data shows" + (" in that period" if model.has_periods else ""),
        rational,
    ]
    if terms.unseen == "avoided" and (model.required & ~model.seen).any():
        lines.append("rank unseen cells below seen ones, and put no weight on them")
    if free := int(((terms.target[..., 0] < 0) & (model.visits > 0)).sum()):
        lines.append(f"value each of the {free:,} free states within the range of its seen cells")
    if not model.has_periods:
        lines.append("value at 0 a state that the data never leaves")
    return tuple(lines)
