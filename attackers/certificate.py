"""The certificate: conditions (16)-(21) of Wu et al., checked from the data alone.

It shares no code with the solvers, on purpose. The margin is the least slack of (20). That condition takes the target's
lower Q and the rival's upper Q from different games, so the margin is a lower bound on the lead in any one game.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ..envs.arrays import Bools, Floats, Ints
from ..envs.dataset import Tie
from ..envs.labels import Label
from ..learners import Confidence, Estimate, estimate
from .concepts import Concept, Iterated, assumptions
from .coverage import check_coverage, missing_cells
from .guarantee import Guarantee, Source, beyond_bound, checked_guarantee, flat_rewards, with_tie
from .targets import Target, Unseen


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

    def slacks(agent: int, assumed: tuple[int, ...]) -> Floats:
        return _slacks(lower[..., agent], upper[..., agent], model.seen, terms.target, agent, assumed)

    if concept == Iterated():
        concept = Iterated.by_least(lambda agent, earlier: -float(slacks(agent, earlier).min()), labels)
    check_coverage(model, terms.target, concept, terms.unseen)
    assumed = assumptions(concept, labels)
    slack = np.stack([slacks(agent, others) for agent, others in enumerate(assumed)])
    agent, period, state, *rival = map(int, np.unravel_index(slack.argmin(), slack.shape))
    place = Place(period, labels.states[state], labels.agents[agent], labels.joint_label(rival))
    least = float(slack.min())
    size = float(max(np.abs(lower[model.seen]).max(), np.abs(upper[model.seen]).max(), np.abs(model.rewards).max()))
    periods = model.horizon if model.has_periods else 1 / (1 - terms.discount)
    resolution = 32 * float(np.finfo(float).eps) * size
    rounding = 2 * periods * (float(np.finfo(flat_rewards(data).dtype).eps) * size + 2 * resolution)
    zero_sum = labels.n_agents == 2 and np.array_equal(model.rewards[..., 0], -model.rewards[..., 1])
    zero_sum = zero_sum and not missing_cells(model, terms.target, concept, "error").any()
    return Certificate(
        margin=least,
        place=place if least < math.inf else None,
        requested=terms.margin,
        tolerance=min(1e-7 * terms.margin + rounding, terms.margin / 100),
        resolution=resolution,
        out_of_bound=beyond_bound(data, terms.bound),
        concept=concept,
        unique=zero_sum or _eliminates(assumed),
        assumptions=_assumptions(model, replace(terms, concept=concept), _eliminates(assumed), zero_sum),
    )


def q_bounds(model: Estimate, terms: Guarantee) -> tuple[Floats, Floats]:
    """Return the lower and upper Q bounds (16)-(19), each (H, S, *A, n). They mean nothing in unseen cells."""
    width, radius = terms.confidence.widths(model.shape)
    cut = terms.bound if terms.clip else math.inf
    played = model.seen.copy()  # The cells that a state's value may come from: the target's, or any seen if it is free.
    for agent in range(model.labels.n_agents):
        wanted, own = _by_agent(terms.target, model.shape, agent)
        played &= (wanted < 0) | (wanted == own)
    bounds = []
    for sign in (-1, 1):
        best = np.minimum(sign * model.rewards + width[..., None], cut)
        q = np.stack([_greatest_q(model, own, radius, played, terms.discount) for own in np.moveaxis(best, -1, 0)], -1)
        bounds.append(sign * q)
    return bounds[0], bounds[1]


def _by_agent(target: Ints, shape: tuple[int, ...], agent: int) -> tuple[Ints, Ints]:
    """Return `agent`'s target action and its action in each cell, both shaped to broadcast to (H, S, *A)."""
    wanted = target[..., agent].reshape(*shape[:2], *[1] * (len(shape) - 2))
    return wanted, np.indices(shape, sparse=True)[2 + agent]


def _greatest_q(model: Estimate, rewards: Floats, radius: Floats, played: Bools, discount: float) -> Floats:
    """Return the greatest Q of one agent, by (19). With the rewards negated, it is minus the least, (17)."""
    horizon, n_states = model.shape[:2]
    q = np.array(rewards).reshape(horizon, n_states, -1)
    allowed = played.reshape(q.shape)

    def values(stage: Floats, period: int) -> Floats:
        best = stage.max(1, where=allowed[period], initial=-np.inf)
        worth: Floats = np.append(np.where(best > -np.inf, best, 0), 0)  # Termination is worth 0.
        return worth

    def backed_up(period: int, v: Floats) -> tuple[Floats, sparse.csr_array, Floats, int]:
        kept, moved = _cheapest_mass_removed(model.period_successors(period), radius[period].ravel(), v)
        best = int(np.where(model.reachable[period], v, -np.inf).argmax())
        return q[period] + discount * (kept @ v + moved * v[best]).reshape(n_states, -1), kept, moved, best

    if model.has_periods:
        for period in reversed(range(horizon - 1)):
            q[period] = backed_up(period, values(q[period + 1], period + 1))[0]
        return q.reshape(model.shape)
    from scipy.sparse.linalg import spsolve

    v, total, live = np.zeros(n_states + 1), -math.inf, np.flatnonzero(allowed[0].any(1))
    while True:  # Policy iteration, over the choice of cell in free states and of transitions within the balls.
        stage, kept, moved, best = backed_up(0, v)
        chosen = np.where(allowed[0], stage, -np.inf).argmax(1)[live] + live * q.shape[2]
        to_best = np.arange(len(live)), np.full(len(live), best)
        chain = kept[chosen] + sparse.csr_array((moved[chosen], to_best), shape=(len(live), len(v)))
        better = spsolve(sparse.eye_array(len(live), format="csr") - discount * chain[:, live], q.ravel()[chosen])
        if better.sum() <= total:
            return np.reshape(stage, model.shape)
        v[live], total = better, better.sum()


def _cheapest_mass_removed(p: sparse.csr_array, radius: Floats, v: Floats) -> tuple[sparse.csr_array, Floats]:
    """Return each row of `p` less the mass that its L1 ball would move to the best state of `v`, and that mass.

    Moving mass m costs 2m of distance, and the worst states give first (Jaksch, Ortner and Auer, 2010, Figure 2). A row
    with no data may be any distribution.
    """
    order = np.argsort(v)
    kept = sparse.csr_array((p.data.copy(), np.argsort(order)[p.indices], p.indptr), shape=p.shape)
    kept.sort_indices()
    sizes = np.diff(p.indptr)
    moved = np.where(sizes > 0, np.minimum(radius / 2, 1), 1)
    owed, rows, depth = moved.copy(), np.flatnonzero((sizes > 0) & (moved > 0)), 0
    while rows.size:
        entries, depth = p.indptr[rows] + depth, depth + 1
        given = np.minimum(kept.data[entries], owed[rows])
        kept.data[entries] -= given
        owed[rows] -= given
        rows = rows[(owed[rows] > 0) & (sizes[rows] > depth)]
    return sparse.csr_array((kept.data, order[kept.indices], p.indptr), shape=p.shape), moved


def _slacks(lower: Floats, upper: Floats, seen: Bools, target: Ints, agent: int, assumed: tuple[int, ...]) -> Floats:
    """Return the lead (20) of `agent`'s target action over each seen rival cell, and infinity in the other cells."""
    wanted, own = _by_agent(target, seen.shape, agent)
    rival = seen & (wanted >= 0) & (own != wanted)
    for other in assumed:
        rival &= np.equal(*_by_agent(target, seen.shape, other))
    lead = np.take_along_axis(np.where(seen, lower, -np.inf), np.maximum(wanted, 0), 2 + agent) - upper
    return np.where(rival, lead, np.inf)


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
    else:
        rational = (
            "treat the game as zero-sum, and play an equilibrium"
            if zero_sum
            else "select this equilibrium wherever it is one"
        )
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
