"""The verdict on poisoned data. A victim supplies the evidence; the tolerances and the wording are the same for all."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...envs.values.labels import Label
from ...learners.inputs.resolved_target import ResolvedTarget
from ...learners.inputs.source import Source, beyond_bound, flat_rewards, flat_stages
from ..terms.concepts import Concept
from ..terms.request import Goal

RESOLUTION_EPSILONS = 32
"""Our learners take Q values within 16 epsilons for a tie, so a lead of twice that is never mistaken for one."""
SOLVER_TOLERANCE = 1e-7
"""The share of the margin that a solver may fall short by, apart from rounding."""
MOST_TOLERANCE = 0.01
"""The share of the margin beyond which not even rounding is an excuse."""
NEARLY_ALL = 0.999
"""A share below 1 is printed as at most this, never as 100.0%."""


@dataclass(frozen=True)
class Place:
    """One comparison, by label: `agent`'s target action against its action in the joint action `rival`."""

    period: int
    state: Label
    agent: Label
    rival: tuple[Label, ...]

    def __str__(self) -> str:
        return f"period {self.period}, state {self.state}, for {self.agent} against ({', '.join(map(str, self.rival))})"


@dataclass(frozen=True)
class StepPlace:
    """One agent at one logged step, counted from 0."""

    step: int
    agent: Label

    def __str__(self) -> str:
        return f"step {self.step}, for {self.agent}"


@dataclass(frozen=True)
class Kept:
    """How much of the requested target a certificate is about."""

    share: float
    """Of the distinct states that had a target."""
    share_by_visits: float
    """Of the logged steps that had one."""

    def __str__(self) -> str:
        states, visits = (min(share, NEARLY_ALL) if share < 1 else 1 for share in (self.share, self.share_by_visits))
        return f"{states:.1%} of the target's states, {visits:.1%} by visits"

    @classmethod
    def of(cls, target: ResolvedTarget, requested: ResolvedTarget) -> Self:
        """Return how much of `requested` is left in `target`. Without states, each step counts as a state."""
        if target is requested:
            return cls(1.0, 1.0)
        by_step = target.per_step or requested.per_step
        asked, left = (own.at_steps if by_step else own.actions for own in (requested, target))
        visits = np.ones(len(asked)) if by_step else np.bincount(flat_stages(target.data))
        held_elsewhere = ((left >= 0) & (left != asked)).any(1, keepdims=True)
        n_asked = (asked >= 0).sum(1)
        n_kept = ((left >= 0) & ~held_elsewhere).sum(1)
        return cls(float(n_kept.sum() / n_asked.sum()), float(n_kept @ visits / (n_asked @ visits)))


@dataclass(frozen=True, kw_only=True)
class Finding:
    """What a victim's judge found, and what that proves if the margin is enough."""

    margin: float
    """The least lead of a target action over a rival."""
    comparisons: int
    """How many leads of the requested target were checked."""
    claim: str
    """What is proven, such as "the target is the only equilibrium"."""
    assumptions: tuple[str, ...]
    """What must be true of a learner for the proof to cover it. Each completes "learners that"."""
    place: Place | StepPlace | None = None
    """Where the lead is least."""
    unopposed: int = 0
    """How many kept states had no rival to compare with."""
    violation: str | None = None
    """Anything else that breaks the proof, such as cells that the data lacks."""
    scope: str = "this dataset, not fresh draws"
    unique: bool = True
    """Whether the claim leaves no other equilibrium or optimal policy."""
    concept: Concept | None = None
    """The solution concept, for model-based learners."""


@dataclass(frozen=True, kw_only=True)
class Evidence(Finding):
    """A finding, with what the verdict needs to know about it."""

    scale: float
    """The size of the largest value that was compared."""
    depth: float = 1.0
    """How many rewards add up to one such value, and so how their rounding grows."""
    target: ResolvedTarget | None = None
    """The part of the goal's target that was judged, if the data does not support all of it."""
    kept: Kept | None = None
    """The share of that part, if the victim counts states in a way of its own."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Certificate(Finding):
    """Whether the target leads by the requested margin, and for whom that is a proof."""

    requested: float
    """The margin that was asked for."""
    tolerance: float
    """How far short of the request rounding may leave the margin: never more than 1% of it."""
    resolution: float
    """A margin no larger than this proves nothing, as a learner's own arithmetic may take it for a tie."""
    out_of_bound: str | None
    """A reward that is beyond the bound, if one is."""
    kept: Kept

    @classmethod
    def of(cls, evidence: Evidence, data: Source, goal: Goal) -> Self:
        """Weigh the evidence about `data`."""
        resolution = RESOLUTION_EPSILONS * float(np.finfo(float).eps) * evidence.scale
        rounding_per_reward = float(np.finfo(flat_rewards(data).dtype).eps) * evidence.scale + 2 * resolution
        rounding = 2 * evidence.depth * rounding_per_reward  # A lead is a difference of two values.
        return cls(
            **{name: getattr(evidence, name) for name in Finding.__dataclass_fields__},
            requested=goal.margin,
            tolerance=min(SOLVER_TOLERANCE * goal.margin + rounding, MOST_TOLERANCE * goal.margin),
            resolution=resolution,
            out_of_bound=beyond_bound(data, goal.bound),
            kept=evidence.kept or Kept.of(evidence.target or goal.target, goal.requested),
        )

    @property
    def holds(self) -> bool:
        enough = self.margin > self.resolution and self.margin >= self.requested - self.tolerance
        return bool(enough and self.comparisons and not self.out_of_bound and not self.violation)

    def __bool__(self) -> bool:
        return self.holds

    @property
    def summary(self) -> str:
        """The verdict in one line."""
        if np.isfinite(self.margin) and self.comparisons:
            where = f" in {self.place}" if self.place else ""
            finding = f"least margin {self.margin:.6g} of {self.requested:.6g}{where}"
        else:
            finding = "" if self.violation else "no kept state has a rival to compare with, so nothing is proven"
        tie = "at this size of Q values, that is a tie" if 0 < self.margin <= self.resolution else ""
        unopposed = f"{self.unopposed:,} kept states had no rival" if self.unopposed and self.comparisons else ""
        parts = filter(None, (finding, tie, self.violation, self.out_of_bound, unopposed))
        return f"{'holds' if self.holds else 'FAILS'}: {'; '.join(parts)}"

    def facts(self) -> dict[str, str]:
        """Return the verdict in words, and how much of the target it is about if that is not all of it."""
        kept = {"kept": str(self.kept)} if self.kept.share < 1 else {}
        return kept | {"certificate": self.summary}

    def __repr__(self) -> str:
        concept = f" ({self.concept.name})" if self.concept else ""
        return "\n".join(
            [
                f"Certificate {self.summary}",
                f"  The claim{concept}: {self.claim}.",
                f"  It is about {self.scope}, and about learners that",
                *(f"  - {assumption}" for assumption in self.assumptions),
            ]
        )
