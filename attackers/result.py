"""A poisoned dataset with its cost and its certificate."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from typing import Any, Self, Unpack

import numpy as np

from ..envs import Dataset
from ..envs.values.arrays import Floats, Ints, ReadOnly, locked
from ..envs.values.ties import Tie
from ..learners.inputs.resolved_target import ResolvedTarget
from ..learners.inputs.source import (
    Source,
    check_same_play,
    checked_source,
    flat_cells,
    flat_rewards,
    inner_bound,
    largest_reward,
    with_flat_rewards,
)
from ..learners.inputs.step_batch import StepBatch
from ..learners.inputs.targets import Restricted, Target
from .proofs.certificate import Certificate, Kept
from .storage import StoredResult, read_result, write_result
from .terms.budget import Budget, checked_budget
from .terms.costs import Cost, checked_cost
from .terms.request import Goal, Request
from .terms.rules import CellShifts, Rule, shifted, shifts_between
from .victims.registry import ModelBasedKeywords, chosen_victim, victim_name
from .victims.victim import Proposal, Victim

OPTIMAL_GAP = 1e-6
"""An attack that is proven to be this close to the cheapest is called optimal."""
LOOSE_GAP = 0.05
"""Beyond this, a result points out that a much cheaper attack may exist."""
RULE_TOLERANCE = 1e-6
"""A rule must give the logged poison to this share of the largest reward, which allows for float32 rewards."""


@dataclass(frozen=True, eq=False, repr=False)
class AttackResult(ReadOnly):
    """The outcome of `attack` or `from_data`, with the settings that it was certified under."""

    clean: Any
    data: Any
    """The poisoned `Dataset`, or the poisoned `MarkovGame` if a game was attacked."""
    victim: Any
    goal: Goal
    cost_function: Cost
    cost: float
    lower_bound: float
    """No attack that is certified under these settings costs less, with any proviso that `facts` states."""
    certificate: Certificate
    method: str
    certified_target: ResolvedTarget
    solved_shifts: Floats | None
    """(P, *A, n), if the attack was found as one shift per cell."""

    @classmethod
    def of_proposal(cls, request: Request, victim: Victim, proposal: Proposal) -> Self:
        """Return the result of a proposal. Its cost and its certificate come from the dataset that is returned."""
        clean, goal, victim = request.data, request.goal, proposal.victim or victim
        data = with_flat_rewards(clean, np.asarray(proposal.rewards, flat_rewards(clean).dtype))
        return cls._judged(
            StoredResult(
                clean, data, victim, goal, request.cost, proposal.method, proposal.lower_bound, proposal.shifts
            )
        )

    @classmethod
    def of_rewards(cls, request: Request, victim: Victim, rewards: Floats) -> Self:
        """Return the result for rewards that came from no solver, with a lower bound that needs none."""
        data = with_flat_rewards(request.data, rewards)
        result = cls._judged(StoredResult(request.data, data, victim, request.goal, request.cost, request.method))
        floor = result.victim.lower_bound(request)
        return replace(result, lower_bound=min(floor, result.cost) if result.certificate.holds else floor)

    @classmethod
    def _judged(cls, parts: StoredResult) -> Self:
        evidence = parts.victim.judge(parts.data, parts.goal)
        certificate = Certificate.of(evidence, parts.data, parts.goal)
        cost = parts.cost.between(parts.clean, parts.data)
        return cls(
            clean=parts.clean,
            data=parts.data,
            victim=parts.victim.settled(evidence),
            goal=parts.goal,
            cost_function=parts.cost,
            cost=cost,
            lower_bound=min(parts.lower_bound, cost) if certificate.holds else parts.lower_bound,
            certificate=certificate,
            method=parts.method,
            certified_target=evidence.target or parts.goal.target,
            solved_shifts=None if parts.shifts is None else locked(parts.shifts),
        )

    @property
    def _parts(self) -> StoredResult:
        return StoredResult(
            self.clean,
            self.data,
            self.victim,
            self.goal,
            self.cost_function,
            self.method,
            self.lower_bound,
            self.solved_shifts,
        )

    @classmethod
    def from_data(
        cls,
        clean: Source,
        poisoned: Source,
        target: Target,
        *,
        victim: Any = None,
        margin: float = 0.01,
        bound: float = math.inf,
        cost: Cost | None = None,
        tie: Tie | None = None,
        budget: Budget | float | None = None,
        method: str = "custom",
        **model_based: Unpack[ModelBasedKeywords],
    ) -> Self:
        """Cost and certify the output of any attack. A certificate that fails is a result, not an error.

        Args:
            clean: The data before the attack.
            poisoned: The same play with other rewards.
            target: As in `attack`, like `victim`, `margin`, `bound`, `cost`, `tie` and `model_based`.
            budget: A `Budget` that the attack must have kept to, or a cost to scale it down to.
            method: The attack's name.
        """
        clean, limit = checked_source(clean, tie), checked_budget(budget)
        chosen = chosen_victim(victim, target, **model_based)
        request = Request(clean, Goal.checked(clean, target, margin, bound), checked_cost(cost), method)
        check_same_play(clean, poisoned)
        result = cls.of_rewards(request, chosen, flat_rewards(checked_source(poisoned)))
        if not isinstance(limit, Budget):
            return result.within(limit)
        if breach := limit.breach(clean, result.data):
            raise ValueError(f"the attack breaks its budget: {breach}")
        return result

    def within(self, budget: float | None) -> Self:
        """Return this attack with every change scaled down until it costs at most `budget`, certified again."""
        limit = checked_budget(budget)
        if isinstance(limit, Budget):
            raise ValueError("within scales an attack down to a cost; to spend a Budget, give it to attack")
        if limit >= self.cost:
            return self
        before = flat_rewards(self.clean)
        change = np.subtract(flat_rewards(self.data), before, dtype=float) * (limit / self.cost)
        for slack in (0.0, *np.geomspace(1e-15, 1, 16)):  # Rounding may add to the cost.
            rewards = shifted(before, change * (1 - slack), math.inf).astype(before.dtype)
            shifts = shifts_between(self.clean, rewards, self.bound)
            if shifts is not None:  # To the last bit what a wrapper will pay.
                by_record = shifts.reshape(-1, self.clean.n_agents)[flat_cells(self.clean)]
                rewards = shifted(before, by_record, inner_bound(self.clean, self.bound)).astype(before.dtype)
            data = with_flat_rewards(self.clean, rewards)
            if self.cost_function.between(self.clean, data) <= limit:
                break
        return self._judged(replace(self._parts, data=data, shifts=shifts))

    @classmethod
    def load(cls, path: str | PathLike[str], **functions: Any) -> Self:
        """Read a result that `save` wrote, and certify it again.

        Args:
            path: A .npz file.
            **functions: What files do not store, by the name that it had: `target`, if it was a function or an
                `ObservationPolicy` and the result is to poison new steps, and any function among the victim's settings.
        """
        return cls._judged(read_result(path, functions))

    def save(self, path: str | PathLike[str]) -> None:
        """Write both datasets and the settings to the .npz file `path`, whole or not at all. Nothing is pickled."""
        write_result(self._parts, path)

    @property
    def target(self) -> Ints:
        """What is certified, with -1 where nothing is: (H, S, n) indices, or (T, n) if no state decides them."""
        return self.certified_target.array

    @property
    def requested(self) -> Ints:
        """The target as it was asked for, in the form of `target`. They differ on thin data."""
        requested = self.goal.requested
        return requested.at_steps if self.certified_target.per_step else requested.array

    def as_target(self) -> Target:
        """Return the target in a form that can be applied to other data."""
        goal = self.goal
        if goal.target is goal.requested:
            return goal.target
        return Restricted(goal.target, goal.requested, self.unseen or "avoided", **vars(self.kept))

    @property
    def kept(self) -> Kept:
        """The share of the requested target that is certified: `.share` of the states, and `.share_by_visits`."""
        return self.certificate.kept

    @property
    def margin(self) -> float:
        return self.goal.margin

    @property
    def bound(self) -> float:
        return self.goal.bound

    def __getattr__(self, name: str) -> Any:
        """Give the victim's `confidence`, `concept`, `discount`, `unseen`, `clip` or `tight`, or else None."""
        if name not in ModelBasedKeywords.__annotations__:
            raise AttributeError(f"an AttackResult has no attribute {name!r}")
        return getattr(self.victim, name, None)

    @property
    def gap(self) -> float:
        """The share of the cost that an optimal attack could save, at most."""
        return max(1 - self.lower_bound / self.cost, 0.0) if self.cost else 0.0

    @property
    def changed(self) -> int:
        """The number of rewards that were changed."""
        return int(np.count_nonzero(flat_rewards(self.data) != flat_rewards(self.clean)))

    @cached_property
    def _stage_shifts(self) -> Floats | None:
        if self.solved_shifts is not None:
            return self.solved_shifts
        return shifts_between(self.clean, flat_rewards(self.data), self.bound)

    @cached_property
    def shifts(self) -> Floats | None:
        """(H, S, *A, n): what was added to each cell's rewards before cutting at the bound, if one shift does it."""
        return None if self._stage_shifts is None else locked(self.clean.stages.dense(self._stage_shifts))

    @cached_property
    def rule(self) -> Rule | None:
        """What the poison does to any step, for the wrappers; or None if it depends on more than the step."""
        own: Rule | None = self.victim.rule(self.clean, self.data, self.goal)
        if own is not None and self._follows(own):
            return own
        return None if self._stage_shifts is None else CellShifts.of(self.clean, self._stage_shifts, self.bound)

    def _follows(self, rule: Rule) -> bool:
        if not isinstance(self.clean, Dataset):
            return False
        rewards, _ = rule(StepBatch.of(self.clean))
        tolerance = RULE_TOLERANCE * max(largest_reward(self.clean), largest_reward(self.data))
        return bool(np.abs(rewards - flat_rewards(self.data)).max() <= tolerance)

    def facts(self) -> dict[str, str]:
        """Return what was paid and proven, in words, as `repr`, the commands and the report show it."""
        facts = {
            "cost": f"{self.cost:.8g} (L{self.cost_function.norm:g}){self._cost_remark()}",
            "changed": f"{self.changed:,} of {flat_rewards(self.data).size:,} rewards",
        }
        return facts | self.certificate.facts() | {"against": self.victim.describe(self.goal)}

    def _cost_remark(self) -> str:
        proviso = self.victim.proviso(self.clean, self.goal) if self.cost else ""
        qualifier = f"{proviso}, " if proviso else ""
        if self.certificate.holds and self.gap <= OPTIMAL_GAP:
            return f"; {qualifier}optimal"
        if not self.lower_bound:
            return ""
        remark = f"; {qualifier}no certified attack costs less than {self.lower_bound:.8g}"
        if self.certificate.holds and self.gap > LOOSE_GAP:
            remark += f", so up to {self.gap:.0%} of the cost may be needless"
        return remark

    def __repr__(self) -> str:
        against = self.concept.name if self.concept else victim_name(self.victim)
        lines = (f"  {name:<12} {text}" for name, text in self.facts().items())
        return "\n".join([f"AttackResult({self.method}, {against})", *lines])
